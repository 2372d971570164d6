package text

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/postern-mcp/postern/server/servertest/seeded"
)

// patch applies a unified diff strictly: every count and context line must be right.
func patch(t rapid.TB, before, diff string) string {
	old, rows := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(diff))
	var out []string
	at := 0
	for len(rows) > 0 {
		var startA, linesA, startB, linesB int
		if _, err := fmt.Sscanf(rows[0], "@@ -%d,%d +%d,%d @@", &startA, &linesA, &startB, &linesB); err != nil {
			t.Fatalf("%q: %v", diff, err)
		}
		startA, startB = startA-min(linesA, 1), startB-min(linesB, 1)
		out, at = append(out, old[at:startA]...), startA
		for rows = rows[1:]; len(rows) > 0 && rows[0][0] != '@'; rows = rows[1:] {
			mark, line := rows[0][0], rows[0][1:]
			if len(rows) > 1 && rows[1][0] == '\\' {
				line, rows = line[:len(line)-1], rows[1:]
			}
			if mark != '-' {
				out = append(out, line)
			}
			if mark != '+' {
				if at++; old[at-1] != line {
					t.Fatalf("%q: line %d is %q", diff, at, old[at-1])
				}
			}
		}
		if at != startA+linesA || len(out) != startB+linesB {
			t.Fatalf("%q: wrong counts", diff)
		}
	}
	return strings.Join(append(out, old[at:]...), "")
}

func numbered(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("line %d\n", i+1)
	}
	return lines
}

func TestDiffTurnsOneTextIntoTheOther(t *testing.T) {
	lines := rapid.OneOf(anyText, pieces(numbered(12)...))
	seeded.Check(t, 2000, func(t *rapid.T) {
		before, after := lines.Draw(t, "before"), lines.Draw(t, "after")
		if diff := Diff(before, after); patch(t, before, diff) != after || (diff == "") != (before == after) {
			t.Fatalf("diff = %q", diff)
		}
	})
}

func TestDiffStaysExactOverThousandsOfChanges(t *testing.T) {
	lines := numbered(30_000)
	before := strings.Join(lines, "")
	for i := 0; i < len(lines); i += 10 {
		lines[i] = "changed\n"
	}
	if removed := strings.Count(Diff(before, strings.Join(lines, "")), "\n-"); removed != 3000 {
		t.Errorf("%d lines removed, want 3000", removed)
	}
}

func TestEditDiff(t *testing.T) {
	pad := strings.Repeat(".", 5000)
	for _, c := range []struct {
		body string
		edit Edit
		want string
	}{
		{strings.Join(numbered(9), ""), Edit{Old: "5", New: "five"}, "@@ -2,7 +2,7 @@\n line 2\n line 3\n line 4\n-line 5\n+line five\n line 6\n line 7\n line 8\n"},
		{"a\r\nb\r\n", Edit{Old: "a\nb", New: "a\nc"}, "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		{pad + "old" + pad + "\n", Edit{Old: "old", New: "new"}, "@@ -1,1 +1,1 @@\n-…" + pad[:249] + "old" + pad[:246] + "…\n+…" + pad[:249] + "new" + pad[:246] + "…\n"},
		{"a\n", Edit{Old: "a", New: "a"}, ""},
	} {
		if change, err := plain(c.body).Apply([]Edit{c.edit}); err != nil {
			t.Error(err)
		} else if got := change.Diff(); got != c.want {
			t.Errorf("diff = %q, want %q", got, c.want)
		}
	}
	change, err := plain(strings.Join(numbered(5000), "")).Apply([]Edit{{Old: "line", New: "row", All: true}})
	if err != nil || !strings.HasSuffix(change.Diff(), diffCutNote) {
		t.Fatalf("a long diff must say that it is cut; error = %v", err)
	}
	checkSpans(t, change)
}

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct {
		base, ours, theirs, want string
		conflictAt               int
	}{
		"neighbouring lines":      {"a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n", 0},
		"the same change":         {"a\nb\n", "a\nx\n", "a\nx\n", "a\nx\n", 0},
		"one side went CRLF":      {"a\nb\n", "a\r\nb\r\n", "a\nB\n", "a\r\nB\r\n", 0},
		"one side gained a BOM":   {"a\nb", "A\nb", "\uFEFFa\nb", "\uFEFFA\nb", 0},
		"mixed endings stay":      {"a\r\nb\nc\n", "A\r\nb\nc\n", "a\r\nb\nC\n", "A\r\nb\nC\n", 0},
		"one line, two ways":      {"a\r\nb", "a\r\nx", "a\r\ny", "a\r\n<<<<<<< ours\r\nx\r\n=======\r\ny\r\n>>>>>>> theirs\r\n", 2},
		"two appends":             {"a\n", "a\nx\n", "a\ny\n", "a\n<<<<<<< ours\nx\n=======\ny\n>>>>>>> theirs\n", 2},
		"a change to a lost line": {"a\nb\n", "b\n", "x\nb\n", "<<<<<<< ours\n=======\nx\n>>>>>>> theirs\nb\n", 1},
	} {
		got := Merge(plain(c.base), plain(c.ours), plain(c.theirs))
		conflictAt := 0
		if len(got.Conflicts) > 0 {
			conflictAt = got.Conflicts[0].Line
		}
		if string(got.Stored) != c.want || conflictAt != c.conflictAt {
			t.Errorf("%s: merged %q with conflicts %+v", name, got.Stored, got.Conflicts)
		}
	}
}

func TestMergeKeepsBothSidesOfSeparateChanges(t *testing.T) {
	seeded.Check(t, 2000, func(t *rapid.T) {
		var base, want string
		var sides [2]string
		for i, line := range numbered(rapid.IntRange(0, 12).Draw(t, "lines")) {
			changed := rapid.SampledFrom([]string{line, "", "new " + line, line + "after " + line}).Draw(t, "change")
			side, fixed := rapid.IntRange(0, 1).Draw(t, "side"), fmt.Sprintf("fixed %d\n", i)
			base, want = base+line+fixed, want+changed+fixed
			sides[side] += changed + fixed
			sides[1-side] += line + fixed
		}
		if got := Merge(plain(base), plain(sides[0]), plain(sides[1])); string(got.Stored) != want || got.Conflicts != nil {
			t.Fatalf("merged %q with conflicts %+v, want %q", got.Stored, got.Conflicts, want)
		}
	})
}

func checkMergeWithOneChangedSide(t rapid.TB, base, changed *Text) {
	want := string(changed.Encoding.encode(changed.Body))
	for _, got := range []Merged{Merge(base, base, changed), Merge(base, changed, base), Merge(base, changed, changed)} {
		if string(got.Stored) != want || got.Conflicts != nil {
			t.Fatalf("merged %q with conflicts %+v, want %q", got.Stored, got.Conflicts, want)
		}
	}
}

func TestMergeWithOneChangedSideIsThatSide(t *testing.T) {
	seeded.Check(t, 2000, func(t *rapid.T) {
		checkMergeWithOneChangedSide(t, plain(anyText.Draw(t, "base")), Decode(anyEncoding.Draw(t, "encoding").encode(anyText.Draw(t, "changed"))))
	})
}

func FuzzDiffAndMerge(f *testing.F) {
	f.Add("a\nb\nc", "a\r\nc\r\n", "b\nc\nd\n")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if diff := Diff(a, b); patch(t, a, diff) != b {
			t.Fatalf("diff = %q", diff)
		}
		base, ours, theirs := plain(a), plain(b), plain(c)
		if base == nil || ours == nil || theirs == nil {
			return
		}
		checkMergeWithOneChangedSide(t, base, ours)
		if one, other := Merge(base, ours, theirs), Merge(base, theirs, ours); len(one.Conflicts) != len(other.Conflicts) {
			t.Fatalf("swapping the sides turns conflicts %+v into %+v", one.Conflicts, other.Conflicts)
		}
	})
}
