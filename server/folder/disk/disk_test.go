//go:build unix

package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/server/folder/carry"
	"github.com/postern-mcp/postern/store"
)

func hash(text string) string { return store.Hash([]byte(text)) }

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	found := map[string]string{}
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		found[entry.Name()] = string(content)
	}
	return found
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestWhatIsLeftOut(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{
		"a.md", "cafe\u0301/re\u0301sume\u0301.md", "\u00e9", "e\u0301", ".env", "_vance/x", "data/postern.db", " space", `back\slash`, "line\nbreak", "big",
	} {
		put(t, dir, path, "")
	}
	must(t, os.Truncate(filepath.Join(dir, "big"), MaxFileSize+1))
	must(t, os.Symlink("a.md", filepath.Join(dir, "link")))
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	tree := scanned(t, dir)
	equal(t, slices.Sorted(tree.TakeChanged()), []string{"a.md", "caf\u00e9/r\u00e9sum\u00e9.md"})
	equal(t, maps.Collect(tree.LeftOut()), map[string]carry.Reason{
		"\u00e9": carry.Ambiguous, ".env": carry.Hidden, "_vance": carry.Reserved, "data": carry.DataFolder, "big": carry.TooLarge,
		" space": carry.InvalidName, `back\slash`: carry.InvalidName, "line\nbreak": carry.InvalidName, "link": carry.Link, "pipe": carry.Special, //nolint:gocritic // the space is the case
	})

	must(t, tree.Apply(Edit{"caf\u00e9/r\u00e9sum\u00e9.md", hash(""), hash("new")}, []byte("new")))
	equal(t, contents(t, filepath.Join(dir, "cafe\u0301")), map[string]string{"re\u0301sume\u0301.md": "new"})
}

func TestLinksMadeAfterTheScanAreNotFollowed(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{"a.md", "spec/a.md", "hr/a.md"} {
		put(t, dir, path, "text")
	}
	tree := scanned(t, dir)
	for name, target := range map[string]string{"a.md": "hr/a.md", "spec": "hr"} {
		must(t, os.RemoveAll(filepath.Join(dir, name)))
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	reader := tree.Reader()
	defer reader.Close()
	for _, path := range []string{"a.md", "spec/a.md"} {
		if _, err := reader.Append(nil, path); !errors.Is(err, ErrChanged) {
			t.Errorf("reading %s: %v", path, err)
		}
	}
	if err := tree.Apply(Edit{Path: "spec/new.md", To: hash("")}, nil); !errors.Is(err, ErrChanged) {
		t.Errorf("writing: %v", err)
	}
	equal(t, contents(t, filepath.Join(dir, "hr")), map[string]string{"a.md": "text"})
}

// eachWay runs a test with and without the atomic exchange, on one file "a.md".
func eachWay(t *testing.T, test func(t *testing.T, dir string, tree *Tree)) {
	for _, plain := range []bool{false, true} {
		t.Run(fmt.Sprint("plain=", plain), func(t *testing.T) {
			dir := t.TempDir()
			put(t, dir, "a.md", "old")
			must(t, os.Chmod(filepath.Join(dir, "a.md"), 0o750))
			tree := scanned(t, dir)
			tree.plainRenames = plain
			test(t, dir, tree)
		})
	}
}

var oldToNew = Edit{"a.md", hash("old"), hash("new")}

func TestReplaceKeepsTheMode(t *testing.T) {
	eachWay(t, func(t *testing.T, dir string, tree *Tree) {
		must(t, tree.Apply(oldToNew, []byte("new")))
		equal(t, contents(t, dir), map[string]string{"a.md": "new"})
		info, err := os.Stat(filepath.Join(dir, "a.md"))
		must(t, err)
		equal(t, info.Mode(), fs.FileMode(0o750))
	})
}

func TestASaveThatNoCheckBeforehandSeesKeepsItsName(t *testing.T) {
	eachWay(t, func(t *testing.T, dir string, tree *Tree) {
		file, _ := tree.File("a.md")
		put(t, dir, "a.md", "my!")
		must(t, os.Chtimes(filepath.Join(dir, "a.md"), file.info.ModTime(), file.info.ModTime()))
		for _, edit := range []Edit{oldToNew, {"a.md", hash("old"), ""}, {"a.md", "", hash("new")}} {
			if err := tree.Apply(edit, []byte("new")); !errors.Is(err, ErrChanged) {
				t.Errorf("%v: %v", edit, err)
			}
			equal(t, contents(t, dir), map[string]string{"a.md": "my!"})
		}
	})
}

func TestAWriteToAReplacedFileIsRescued(t *testing.T) {
	eachWay(t, func(t *testing.T, dir string, tree *Tree) {
		editor, err := os.OpenFile(filepath.Join(dir, "a.md"), os.O_WRONLY|os.O_APPEND, 0)
		must(t, err)
		defer editor.Close()
		must(t, tree.Apply(oldToNew, []byte("new")))
		_, err = editor.WriteString(" and more")
		must(t, err)
		equal(t, tree.TakeLateSaves(true), []LateSave{{"a.md", []byte("old and more")}})
	})
}

func TestRecoverFromEveryStep(t *testing.T) {
	mine := ConflictName("a.md", hash("mine"), 0)
	for name, c := range map[string]struct{ left, want map[string]string }{
		"while writing":         {map[string]string{"a.md": "old", "part": "ne"}, map[string]string{"a.md": "old"}},
		"before the exchange":   {map[string]string{"a.md": "old", "1": "new"}, map[string]string{"a.md": "old"}},
		"after the exchange":    {map[string]string{"a.md": "new", "1": "old"}, map[string]string{"a.md": "new"}},
		"between plain renames": {map[string]string{"part": "new", "1": "mine"}, map[string]string{"a.md": "mine"}},
		"with a save aside":     {map[string]string{"a.md": "new", "1": "mine"}, map[string]string{"a.md": "new", mine: "mine"}},
		"giving the name back":  {map[string]string{"1": "mine", "2": "new"}, map[string]string{"a.md": "mine"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			tree := scanned(t, dir)
			stem := strings.TrimSuffix(tree.newSwap(nil, oldToNew).part, "part")
			for file, content := range c.left {
				if file != "a.md" {
					file = stem + file
				}
				put(t, dir, file, content)
			}
			must(t, tree.Recover(oldToNew))
			equal(t, contents(t, dir), c.want)
		})
	}
}

// Where letter case is ignored, a name can be found that no entry has. So can ".".
func TestANameThatIsFoundButNotListedCollides(t *testing.T) {
	eachWay(t, func(t *testing.T, _ string, tree *Tree) {
		for name, want := range map[string]error{".": ErrCollision, "a.md": ErrChanged} {
			if err := explainExisting(tree.root, name, fs.ErrExist); !errors.Is(err, want) {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}
