package text_test

import (
	"testing"

	"github.com/postern-mcp/postern/server/text"
)

var retypings = []struct{ stored, typed, want string }{
	{"a\nb\n", "a\r\nB\r\n", "a\nB\n"},
	{"a\r\nb\r\n", "a\r\nb\r\nc\r\n", "a\r\nb\r\nc\r\n"},
	{"\xef\xbb\xbfa\r\nb", "A\nb", "\xef\xbb\xbfA\r\nb"},
	{"\xff\xfea\x00\n\x00", "b\r\n", "\xff\xfeb\x00\n\x00"},
	{"a\r\nb\nc\r\nd\re", "a\nB\nc\nd\ne", "a\r\nB\nc\r\nd\re"},
	{"a\r\nb\n", "A\nA\nb\n", "A\r\nA\r\nb\n"},
	{"a\rb\n", "a\n\nb\n", "a\r\n\nb\n"},
	{"", "a\r\n", "a\n"},
}

func TestRetypeKeepsEndingsAndEncoding(t *testing.T) {
	for _, c := range retypings {
		if got, err := text.Decode([]byte(c.stored)).Retype(c.typed); err != nil || string(got) != c.want {
			t.Errorf("%q retyped as %q: got %q, %v; want %q", c.stored, c.typed, got, err, c.want)
		}
	}
}

func FuzzRetype(f *testing.F) {
	for _, c := range retypings {
		f.Add(c.stored, c.typed)
	}
	f.Fuzz(func(t *testing.T, stored, typed string) {
		before, clean := text.Decode([]byte(stored)), text.Decode([]byte(typed))
		if before == nil || clean == nil || clean.Encoding != text.UTF8 {
			return
		}
		after, err := before.Retype(typed)
		if err != nil {
			t.Fatal(err)
		}
		if got := text.AsTyped(text.Decode(after).Body); got != text.AsTyped(typed) {
			t.Errorf("%q retyped as %q reads %q", stored, typed, got)
		}
	})
}
