package text

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/postern-mcp/postern/server/servertest/seeded"
)

// pieces draws text from a small alphabet, so that matches and repeats are common.
func pieces(alphabet ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(alphabet), 0, 40), func(p []string) string { return strings.Join(p, "") })
}

var (
	anyText = rapid.OneOf(
		pieces("a", "b", "é", "🌲", "\n", "\n"),
		pieces("a", "b", "é", "\r\n"),
		pieces("a", "b", "\n", "\r\n", "\r"))
	anyEncoding = rapid.SampledFrom([]Encoding{UTF8, UTF8WithBOM, UTF16LE, UTF16BE})
)

func plain(body string) *Text { return Decode([]byte(body)) }

func TestDecode(t *testing.T) {
	for stored, want := range map[string]*Text{
		"":                              {},
		"a\nb":                          {Body: "a\nb", Chars: 3, Lines: 2},
		"a\nb\n":                        {Body: "a\nb\n", Chars: 4, Lines: 2},
		"a\rb\f\u2028":                  {Body: "a\rb\f\u2028", Chars: 5, Lines: 1},
		"a\r\nb":                        {Body: "a\r\nb", Chars: 4, Lines: 2, CRLF: true},
		"a\r\nb\n":                      {Body: "a\r\nb\n", Chars: 5, Lines: 2},
		"\uFEFF":                        {Encoding: UTF8WithBOM},
		"\uFEFF🌲":                       {Body: "🌲", Encoding: UTF8WithBOM, Chars: 1, Lines: 1},
		"\xFF\xFE":                      {Encoding: UTF16LE},
		"\xFF\xFEa\x00\r\x00\n\x00":     {Body: "a\r\n", Encoding: UTF16LE, Chars: 3, Lines: 1, CRLF: true},
		"\xFE\xFF\xD8\x3C\xDF\x32":      {Body: "🌲", Encoding: UTF16BE, Chars: 1, Lines: 1},
		"Z\xFCrich":                     nil,
		"a\x00":                         nil,
		"\xFF\xFEa":                     nil,
		"\xFE\xFF\xD8\x3C\x00a":         nil,
		"\xFF\xFE\x00\x00a\x00\x00\x00": nil,
	} {
		if got := Decode([]byte(stored)); (got == nil) != (want == nil) || got != nil && *got != *want {
			t.Errorf("Decode(%q) = %+v, want %+v", stored, got, want)
		}
	}
}

func TestDecodeSharesUTF8(t *testing.T) {
	stored := bytes.Repeat([]byte("é\n"), 1000)
	if allocs := testing.AllocsPerRun(10, func() { Decode(stored) }); allocs > 1 {
		t.Errorf("Decode made %v allocations, want only the Text", allocs)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\n", "\uFEFF\uFEFFé", "\xFF\xFEa\x00", "\xFE\xFF\xD8\x3C\xDF\x32", "\xFF\xFE\xFF\xFE"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		text := Decode(stored)
		if text == nil {
			return
		}
		if again := text.Encoding.encode(text.Body); !bytes.Equal(again, stored) {
			t.Errorf("%q is stored again as %q", stored, again)
		}
		if want := utf8.RuneCountInString(text.Body); text.Chars != want {
			t.Errorf("Chars = %d, want %d", text.Chars, want)
		}
	})
}

func TestWindowsAndLinesAgreeWithPlainCounting(t *testing.T) {
	seeded.Check(t, 2000, func(t *rapid.T) {
		body := strings.Repeat(anyText.Draw(t, "body"), rapid.SampledFrom([]int{1, 400}).Draw(t, "repeat"))
		text, chars := plain(body), []rune(body)
		offset, limit := rapid.IntRange(0, len(chars)+1).Draw(t, "offset"), rapid.IntRange(0, len(chars)+1).Draw(t, "limit")
		if got, want := text.Window(offset, limit), string(chars[min(offset, len(chars)):min(offset+limit, len(chars))]); got != want {
			t.Fatalf("Window = %q, want %q", got, want)
		}
		lines := strings.SplitAfter(body, "\n")
		line := rapid.IntRange(1, len(lines)+1).Draw(t, "line")
		if got, want := text.LineOffset(line), len(strings.Join(lines[:line-1], "")); got != want {
			t.Fatalf("LineOffset = %d, want %d", got, want)
		}
	})
}

func TestExcerptKeepsTheFocusWithinTheLimit(t *testing.T) {
	seeded.Check(t, 2000, func(t *rapid.T) {
		before, after := strings.Repeat("é", rapid.IntRange(0, 900).Draw(t, "before")), strings.Repeat(".", rapid.IntRange(0, 900).Draw(t, "after"))
		focus := strings.Repeat("x", rapid.IntRange(0, MaxLineChars-2).Draw(t, "focus"))
		line := before + focus + after
		got := Excerpt(line, len(before), len(before)+len(focus))
		if !utf8.ValidString(got) || CountChars(got) > MaxLineChars || !strings.Contains(got, focus) {
			t.Fatalf("Excerpt = %q", got)
		}
		if (got == line) != (CountChars(line) <= MaxLineChars) {
			t.Fatalf("a line of %d characters became one of %d", CountChars(line), CountChars(got))
		}
	})
}
