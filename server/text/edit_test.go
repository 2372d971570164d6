package text

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/servertest/seeded"
)

// plainEdit is the rule for one edit, written the slow and obvious way.
func plainEdit(body string, crlf bool, edit Edit) (string, fault.Code) {
	pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(toLF(edit.Old)), "\n", "\r?\n"))
	if crlf {
		edit.New = toCRLF(edit.New)
	}
	var out strings.Builder
	matches, copied := 0, 0
	for at := range body {
		found := pattern.FindString(body[at:])
		if found == "" || body[at] == '\n' && strings.HasSuffix(body[:at], "\r") {
			continue
		}
		if matches++; at >= copied {
			out.WriteString(body[copied:at] + edit.New)
			copied = at + len(found)
		}
	}
	switch {
	case matches == 0:
		return "", fault.NoMatch
	case matches > 1 && !edit.All:
		return "", fault.AmbiguousMatch
	default:
		return out.String() + body[copied:], ""
	}
}

func TestEditsChangeNoByteOutsideTheirRange(t *testing.T) {
	short := rapid.Map(pieces("a", "b", "é", "\n", "\r\n"), func(s string) string { return strings.TrimSuffix(FirstChars(s, 3), "\r") })
	anyEdit := rapid.Custom(func(t *rapid.T) Edit {
		return Edit{short.Filter(func(s string) bool { return s != "" }).Draw(t, "old"), short.Draw(t, "new"), rapid.Bool().Draw(t, "all")}
	})
	seeded.Check(t, 2000, func(t *rapid.T) {
		enc := anyEncoding.Draw(t, "encoding")
		text := Decode(enc.encode(anyText.Draw(t, "body")))
		edits := rapid.SliceOfN(anyEdit, 1, 4).Draw(t, "edits")
		want, code := text.Body, fault.Code("")
		for i := 0; i < len(edits) && code == ""; i++ {
			want, code = plainEdit(want, text.CRLF, edits[i])
		}
		change, err := text.Apply(edits)
		if fault.CodeOf(err) != code {
			t.Fatalf("error = %v, want code %q", err, code)
		}
		if err == nil {
			if !bytes.Equal(change.Stored, enc.encode(want)) {
				t.Fatalf("stored %q, want the text %q", change.Stored, want)
			}
			checkSpans(t, change)
		}
	})
}

// checkSpans holds a change's ranges to account: the diff drawn from them
// alone must turn the old text into the new.
func checkSpans(t rapid.TB, c *Change) {
	w := diffWriter{a: c.before, b: c.after}
	if diff := w.write(c.spans); patch(t, c.before, diff) != c.after {
		t.Fatalf("%q does not turn %q into %q", diff, c.before, c.after)
	}
}

func TestReplaceLines(t *testing.T) {
	for _, c := range []struct {
		body          string
		from, to      int
		content, want string
	}{
		{"a\nb\n", 1, 1, "x", "x\nb\n"},
		{"a\nb\n", 2, 2, "x\n", "a\nx\n"},
		{"a\nb", 2, 2, "x\n", "a\nx"},
		{"a\nb\n", 1, 0, "x", "x\na\nb\n"},
		{"a\nb\n", 3, 2, "x", "a\nb\nx\n"},
		{"a\r\nb", 3, 2, "x\ny\n", "a\r\nb\r\nx\r\ny"},
		{"a\r\nb", 2, 2, "", "a"},
		{"a\nb\n", 1, 2, "", ""},
		{"a\nb\n", 1, 1, "\n", "\nb\n"},
		{"a\nb", 2, 2, "\n", "a\n\n"},
		{"a\r\nb\nc\n", 1, 1, "x", "x\r\nb\nc\n"},
		{"", 1, 0, "x", "x"},
		{"a", 2, 1, "", "a"},
	} {
		change, err := plain(c.body).ReplaceLines(c.from, c.to, c.content)
		if err != nil || string(change.Stored) != c.want {
			t.Errorf("%+v: got %+v, %v", c, change, err)
		}
	}
	for _, r := range [][2]int{{0, 0}, {0, 1}, {2, 3}, {4, 3}, {3, 1}} {
		if _, err := plain("a\nb\n").ReplaceLines(r[0], r[1], "x"); fault.CodeOf(err) != fault.InvalidArgument {
			t.Errorf("lines %v: error = %v", r, err)
		}
	}
}

func TestReplaceLinesKeepsEveryOtherLine(t *testing.T) {
	lines := rapid.OneOf(pieces("a", "é", "\n"), pieces("a", "\r\n"), pieces("b", "\n", "\r\n"))
	seeded.Check(t, 2000, func(t *rapid.T) {
		text, content := plain(lines.Draw(t, "body")), lines.Draw(t, "content")
		from := rapid.IntRange(1, text.Lines+1).Draw(t, "from")
		to := rapid.IntRange(from-1, text.Lines).Draw(t, "to")
		change, err := text.ReplaceLines(from, to, content)
		if err != nil {
			t.Fatal(err)
		}
		want := slices.Replace(slices.Collect(Lines(text.Body)), from-1, to, slices.Collect(Lines(content))...)
		if got := slices.Collect(Lines(change.after)); !slices.Equal(got, want) || change.Lines() != len(want) {
			t.Fatalf("lines = %q, want %q", got, want)
		}
		if n := len(want); n > 0 && want[n-1] != "" && strings.HasSuffix(change.after, "\n") != strings.HasSuffix(text.Body, "\n") {
			t.Fatalf("the final newline changed: %q", change.after)
		}
		checkSpans(t, change)
	})
}

func TestOverwriteKeepsEncodingAndEndings(t *testing.T) {
	for _, c := range [][3]string{
		{"a\r\n", "x\ny\r\n", "x\r\ny\r\n"},
		{"a\n", "x\r\n", "x\r\n"},
		{"\uFEFFa", "x", "\uFEFFx"},
		{"\uFEFFa", "\uFEFFx", "\uFEFFx"},
		{"\xFF\xFEa\x00", "", "\xFF\xFE"},
		{"\xFE\xFF\x00a", "x", "\xFE\xFF\x00x"},
	} {
		if got, err := plain(c[0]).Overwrite(c[1]); err != nil || string(got) != c[2] {
			t.Errorf("%q: got %q, %v", c, got, err)
		}
	}
}

func TestFailedEditsExplainThemselves(t *testing.T) {
	var long strings.Builder
	for i := range 400 {
		fmt.Fprintf(&long, "step %d of the plan\n", i)
	}
	for _, c := range []struct{ body, old, says string }{
		{"intro\nKim’s map\nend\n", "Kim's map", "line 2:\nKim’s map"},
		{"a\nif x {\n\treturn y\n}\n", "if x {\n    return y", "white space"},
		{"a\nThe Plan\n", "the plan", "letter case"},
		{"abc", "xyz", "nor is anything like it"},
		{"", "x", "nor is anything like it"},
		{long.String(), strings.Replace(long.String(), "300 of", "300 in", 1), "step 300 of the plan"},
		{"x\nopen\r\nopen\n", "open\n", "2 times, at lines 2, 3."},
		{strings.Repeat("o", 99), "oo", "more than 10 times"},
	} {
		_, err := plain(c.body).Apply([]Edit{{Old: c.old}})
		if err == nil || !strings.Contains(err.Error(), c.says) || len(err.Error()) > 2500 {
			t.Errorf("%.40q: error = %v, want it to say %q", c.old, err, c.says)
		}
	}
}

// Each of these would run for minutes, or exhaust memory, if the work were quadratic.
func TestHostileEdits(t *testing.T) {
	period := "a" + strings.Repeat("b", 31)
	full := plain(strings.Repeat(period, MaxBytes/len(period)))
	for name, c := range map[string]struct {
		edits []Edit
		want  fault.Code
	}{
		"a long needle that fails late": {[]Edit{{Old: full.Body[:MaxBytes/2] + "c"}}, fault.NoMatch},
		"a long overlapping needle":     {[]Edit{{Old: full.Body[:MaxBytes/2]}}, fault.AmbiguousMatch},
		"growth past the limit":         {[]Edit{{Old: "b", New: full.Body[:1<<20], All: true}}, fault.TooLarge},
		"one byte past the limit":       {[]Edit{{Old: full.Body, New: full.Body + "x"}}, fault.TooLarge},
		"very many edits":               {slices.Repeat([]Edit{{Old: "a", New: "a", All: true}}, 100_000), fault.TooLarge},
		"a NUL":                         {[]Edit{{Old: "a", New: "\x00", All: true}}, fault.NotText},
		"millions of matches":           {[]Edit{{Old: "b", New: "\n", All: true}}, ""},
	} {
		change, err := full.Apply(c.edits)
		if fault.CodeOf(err) != c.want {
			t.Errorf("%s: error = %.200v, want code %q", name, err, c.want)
		} else if err == nil && len(change.Diff()) > 2*maxBriefDiff {
			t.Errorf("%s: the diff has %d bytes", name, len(change.Diff()))
		}
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("tea\r\njam\r\n", "tea\njam", "fig", false, 1, 2)
	f.Add("ééé\n", "é", "\n", true, 2, 1)
	f.Add("a\r\nb\r\n", "a\r\nb\r", "", false, 0, 0)
	f.Fuzz(func(t *testing.T, body, old, replacement string, all bool, from, to int) {
		text := plain(body)
		if text == nil || !utf8.ValidString(old) || !utf8.ValidString(replacement) {
			return
		}
		check := func(change *Change, err error) {
			if err != nil {
				if fault.CodeOf(err) == "" || !utf8.ValidString(err.Error()) {
					t.Fatalf("error = %q", err)
				}
				return
			}
			if checkSpans(t, change); Decode(change.Stored) == nil || !utf8.ValidString(change.Diff()) {
				t.Fatalf("stored %q with the diff %q", change.Stored, change.Diff())
			}
		}
		check(text.Apply([]Edit{{old, replacement, all}}))
		check(text.ReplaceLines(from, to, replacement))
	})
}
