package docpath

import (
	"errors"
	"strings"
	"testing"
)

var longest = strings.Repeat("a", MaxBytes)

var cases = []struct {
	raw, want string
	err       error
}{
	{raw: "spec/a.md", want: "spec/a.md"},
	{raw: " \t//spec/./x//a b.md\r\n", want: "spec/x/a b.md"},
	{raw: "spec//", want: "spec/"},
	{raw: "spec/.", want: "spec/"},
	{raw: "/", want: ""},
	{raw: "./", want: ""},
	{raw: "cafe\u0301.md", want: "caf\u00e9.md"},
	{raw: "%2e%2e/a", want: "%2e%2e/a"},
	{raw: ".../..a", want: ".../..a"},
	{raw: "/" + longest + "/", want: longest + "/"},
	{raw: strings.Repeat("e\u0301", 512), want: strings.Repeat("\u00e9", 512)},
	{raw: longest + "a", err: ErrTooLong},
	{raw: "spec/../hr", err: ErrParent},
	{raw: "..", err: ErrParent},
	{raw: "/ spec", err: ErrSpace},
	{raw: "spec /", err: ErrSpace},
	{raw: "spec\u00a0/a", err: ErrSpace},
	{raw: `spec\a`, err: ErrBackslash},
	{raw: "a\x00b", err: ErrControl},
	{raw: "a\x7fb", err: ErrControl},
	{raw: "a\u009bb", err: ErrControl},
	{raw: "a\xffb", err: ErrEncoding},
}

func TestParse(t *testing.T) {
	for _, c := range cases {
		if got, err := Parse(c.raw); got.String() != c.want || !errors.Is(err, c.err) {
			t.Errorf("Parse(%q) = %q, %v; want %q, %v", c.raw, got, err, c.want, c.err)
		}
	}
}

func TestDocument(t *testing.T) {
	for raw, want := range map[string]error{"/a": nil, "": ErrEmpty, "/": ErrEmpty, "a/": ErrFolder, "a/..": ErrParent} {
		if _, err := Document(raw); !errors.Is(err, want) {
			t.Errorf("Document(%q): %v, want %v", raw, err, want)
		}
	}
}

func TestFolder(t *testing.T) {
	for raw, want := range map[string]string{"": "", "*": "", "/": "", "a": "a/", "/a": "a/", "a/": "a/", "a ": "a/", "*/": "*/"} { //nolint:gocritic // the space is the case
		if got, err := Folder(raw); got != want || err != nil {
			t.Errorf("Folder(%q) = %q, %v; want %q", raw, got, err, want)
		}
	}
}

func TestIsReserved(t *testing.T) {
	for path, want := range map[string]bool{"_vance": true, "_VANCE/a": true, AccessFile: true, "_vanced/a": false, "a/_vance/b": false} {
		if got := IsReserved(path); got != want {
			t.Errorf("IsReserved(%q) = %v", path, got)
		}
	}
}

func TestCleanPathsDoNotAllocate(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		_, _ = Document("spec/api/read me.md")
		_, _ = Folder("spec/api/")
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range cases {
		f.Add(c.raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		path, err := Parse(raw)
		if name, slowErr := rebuild(strings.TrimSpace(raw)); name != path.Name || !errors.Is(err, slowErr) {
			t.Fatalf("Parse(%q) = %q, %v; without the fast path %q, %v", raw, path, err, name, slowErr)
		}
		if again, err := Parse(path.String()); again != path || err != nil {
			t.Fatalf("%q becomes %q, then %q, %v", raw, path, again, err)
		}
	})
}
