package compiler

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

var bot = Entry{Name: "bot@docs", Token: "007", Mode: ReadWrite, Paths: []string{"spec/", "a, b"}}

// layouts each have an entry "a", which is read-only for x.
var layouts = map[string]string{
	"block": `# Who gets in.
default: deny
access:   # first match wins

    # Ana's laptop
    -   name: a
        mode: ro   # for now
        paths:
            - x   # the manual
            - y

    # The rest
    -   name: é
        mode: ro
# The end
`,
	"unindented, no final newline": "default: deny\naccess:\n- mode: 'ro'\n  paths: x # one\n  name: a",
	"flow items":                   "access:\n  - {name: é, mode: ro}\n  - {name: a, mode: ro} # all\ndefault: deny\n",
	"one line":                     `{default: deny, access: [{name: "é]", mode: ro}, {name: a, paths: [x], mode: ro}]}`,
	"flow lines":                   "default: deny\naccess: [ # list\n  {name: a, mode: ro, paths: x},\n  {name: 'it''s', mode: ro}, # last\n]\n",
	"merged":                       "default: deny\naccess:\n  - &base {name: b, mode: ro, paths: x}\n  - <<: *base\n    name: a\n",
}

var edits = []struct {
	name string
	do   func(src []byte) ([]byte, error)
}{
	{"add", func(src []byte) ([]byte, error) { return AddEntry("f", src, bot) }},
	{"change", func(src []byte) ([]byte, error) { return ChangeEntry("f", src, "a", ReadWrite, []string{"x", "true"}) }},
	{"open", func(src []byte) ([]byte, error) { return ChangeEntry("f", src, "a", ReadOnly, nil) }},
	{"remove", func(src []byte) ([]byte, error) { return RemoveEntry("f", src, "a") }},
}

func TestEditsKeepTheLayout(t *testing.T) {
	savers := map[string]func(string) string{
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16":       func(text string) string { return encode(t, text, unicode.LittleEndian) },
	}
	var report []string
	for name, text := range layouts {
		for _, edit := range edits {
			got, err := edit.do([]byte(text))
			if err != nil {
				t.Fatalf("%s, %s: %v", name, edit.name, err)
			}
			report = append(report, "== "+name+": "+edit.name+"\n"+string(got)+"$\n")
			for how, save := range savers {
				if saved, err := edit.do([]byte(save(text))); err != nil || string(saved) != save(string(got)) {
					t.Errorf("%s, %s, saved with %s: %q, %v", name, edit.name, how, saved, err)
				}
			}
		}
	}
	slices.Sort(report)
	matchGolden(t, "testdata/edits.out", strings.Join(report, ""))
}

func TestRemovingAnAddedEntryRestoresTheFile(t *testing.T) {
	texts := []string{Empty, "default: deny\naccess: [] # nobody", "{default: deny, access: []}"}
	for _, text := range layouts {
		texts = append(texts, text)
	}
	for _, text := range texts {
		added, err := AddEntry("f", []byte(text), bot)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		restored, err := RemoveEntry("f", added, bot.Name)
		if diff := cmp.Diff(text, string(restored)); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestEditsThatWouldReachFurtherAreRefused(t *testing.T) {
	merged := []byte(layouts["merged"])
	if _, err := ChangeEntry("f", merged, "b", ReadWrite, nil); !errors.Is(err, ErrEntangled) {
		t.Errorf("changing an entry that another merges: %v", err)
	}
	if _, err := RemoveEntry("f", merged, "b"); !errors.Is(err, ErrEntangled) {
		t.Errorf("removing an entry that another merges: %v", err)
	}
	if _, err := RemoveEntry("f", merged, "c"); !errors.Is(err, ErrNoEntry) {
		t.Errorf("removing a missing entry: %v", err)
	}
	if _, err := AddEntry("f", merged, Entry{Name: "a", Mode: ReadOnly}); err == nil || !strings.Contains(err.Error(), "repeated") {
		t.Errorf("adding a name twice: %v", err)
	}
}

func TestAnyPathStaysText(t *testing.T) {
	const tricky = `-a1 #:,'"&!|>%@{}[]~?.`
	paths := []string{"null", "2026-01-31", "1e3", "<<", "---", "é/😀", "a\u2028b", "\ufeffa", "a: b", "a #b"}
	for _, first := range tricky {
		for _, second := range tricky {
			paths = append(paths, string(first)+string(second))
		}
	}
	for _, written := range paths {
		path, err := Prefix(written)
		if err != nil {
			continue
		}
		for _, layout := range []string{"block", "one line"} {
			edited, err := AddEntry("f", []byte(layouts[layout]), Entry{Name: "new", Mode: ReadOnly, Paths: []string{path}})
			if err == nil {
				edited, err = ChangeEntry("f", edited, "a", ReadOnly, []string{path})
			}
			if err == nil {
				_, err = RemoveEntry("f", edited, "new")
			}
			if err != nil {
				t.Errorf("%q in the layout %s: %v", path, layout, err)
			}
		}
	}
}

func FuzzEdit(f *testing.F) {
	addSeeds(f)
	for _, text := range layouts {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		for _, edit := range edits {
			if edited, err := edit.do(src); err == nil {
				if _, err := Compile("f", edited); err != nil {
					t.Fatalf("%s gives %q: %v", edit.name, edited, err)
				}
			}
		}
	})
}
