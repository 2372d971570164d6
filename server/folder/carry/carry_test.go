package carry_test

import (
	"strings"
	"testing"

	"github.com/postern-mcp/postern/server/folder/carry"
)

func TestDocument(t *testing.T) {
	filter := carry.NewFilter(carry.Rules{
		Paths:   []string{"spec/", "notes/public", "README.md", "_vance/"},
		Ignores: map[string][]carry.IgnoreFile{"": {{Text: "*.log\nbuild/\n"}}, "spec/": {{Text: "!keep.log\n"}}},
		Blocked: map[string]carry.Reason{"spec/link": carry.Link},
		Windows: true,
	})
	for path, want := range map[string]carry.Reason{
		"spec/a.md":                        "",
		"spec/keep.log":                    "",
		"spec/build":                       "",
		"README.md":                        "",
		"notes/public":                     "",
		"notes/public/a.md":                "",
		"spec":                             carry.Outside,
		"spec-old/a.md":                    carry.Outside,
		"notes":                            carry.Outside,
		"notes/publicity.md":               carry.Outside,
		"spec/a.log":                       carry.Ignored,
		"spec/build/keep.log":              carry.Ignored,
		"spec/.git/hooks/pre-commit":       carry.Hidden,
		"_Vance/config/mcp-access.yaml":    carry.Reserved,
		"spec/link/a.md":                   carry.Link,
		"spec/nul.md":                      carry.Unnameable,
		"spec/a.md:stream":                 carry.Unnameable,
		"spec/" + strings.Repeat("a", 256): carry.Unnameable,
	} {
		if got, _ := filter.Document(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func FuzzIgnoreFile(f *testing.F) {
	f.Add("*.log\n!a/**/b\n[[:alpha:]-]?\\ \n[!a-", "a/b.log")
	f.Fuzz(func(t *testing.T, text, path string) {
		// Whatever comes before it, a last "*" ignores everything.
		filter := carry.NewFilter(carry.Rules{Ignores: map[string][]carry.IgnoreFile{"": {{Text: "*"}, {Text: text}}}})
		filter.Document(path)
		filter.SetIgnores("", []carry.IgnoreFile{{Text: text + "\n*"}})
		if why, _ := filter.Document(path); why == "" && path != "" {
			t.Errorf("%q is carried", path)
		}
	})
}
