package tools

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/search"
)

func FuzzCursor(f *testing.F) {
	f.Add(encodeCursor(grepTool.Name, search.Position{Path: "spec/é.md", Line: 300}), "spec/", "spec/a.md", uint16(7))
	f.Add(encodeCursor(grepTool.Name, search.Position{Path: "hr/\xff", Line: -1}), "", "", uint16(0))
	f.Add("AAAA\n", "", "a\x00", uint16(1))
	f.Fuzz(func(t *testing.T, cursor, prefix, path string, line uint16) {
		at, err := cursorArgument{cursor}.position(grepTool.Name, prefix)
		switch {
		case err != nil && fault.CodeOf(err) != fault.InvalidArgument:
			t.Fatalf("error = %v", err)
		case err == nil && cursor != "" && (!strings.HasPrefix(at.Path, prefix) || at.Line < 0 || encodeCursor(grepTool.Name, at) != cursor):
			t.Fatalf("%q was read as %+v", cursor, at)
		}

		want := search.Position{Path: path, Line: int(line)}
		made := encodeCursor(listTool.Name, want)
		storable := utf8.ValidString(path) && !strings.Contains(path, "\x00") && len(made) <= maxCursorBytes
		if got, ok := decodeCursor(listTool.Name, made); ok != storable || ok && got != want {
			t.Fatalf("%+v came back as %+v, %v", want, got, ok)
		}
		if _, ok := decodeCursor(grepTool.Name, made); ok {
			t.Fatalf("another tool took the cursor for %+v", want)
		}
	})
}
