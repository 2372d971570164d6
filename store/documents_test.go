package store_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

const gone = "\x00deleted"

// save stores each content in turn as the next version of path, in one change.
func (f fixture) save(path string, contents ...string) {
	f.t.Helper()
	ctx := f.t.Context()
	f.change(func(c *store.Change) error {
		last, err := c.LastVersions(ctx, "t", "p", []string{path})
		f.ok(err)
		var before *store.Document
		if current, err := c.Document(ctx, "t", "p", path); !errors.Is(err, store.ErrNotFound) {
			f.ok(err)
			before = &current
		}
		var steps []store.Step
		for i, content := range contents {
			after := &store.Document{Version: store.Version{Path: path, Number: last[path] + int64(i) + 1, Modified: c.Now}}
			if content != gone {
				after.Content = []byte(content)
				after.Hash, after.Size = store.Hash(after.Content), int64(len(content))
			}
			steps = append(steps, store.NewStep(before, after))
			if before = after; content == gone {
				before = nil
			}
		}
		return c.SaveDocuments(ctx, "p", steps)
	})
}

func (f fixture) list(page store.Page) (paths []string) {
	f.t.Helper()
	page.Limit = 100
	rows, err := f.ListSizes(f.t.Context(), "t", "p", page)
	f.ok(err)
	for _, row := range rows {
		paths = append(paths, row.Path)
	}
	return paths
}

func (f fixture) folders(page store.Page) (counts []string) {
	f.t.Helper()
	page.Limit = 100
	rows, err := f.ListFolders(f.t.Context(), "t", "p", page)
	f.ok(err)
	for _, row := range rows {
		counts = append(counts, fmt.Sprint(row.Path, " ", row.Documents))
	}
	return counts
}

func TestAFolderHoldsExactlyItsOwnBytes(t *testing.T) {
	eachStore(t, func(_ *testing.T, f fixture) {
		for _, path := range []string{"a/z", "a/B", "a/é", "a/s/t/u", "A/c", "a-old/c", "a0", "a.md", "á/c", "\U0010FFFF"} {
			f.save(path, "x")
		}
		f.same(f.list(store.Page{Folder: "a/", Recursive: true}), []string{"a/B", "a/s/t/u", "a/z", "a/é"})
		f.same(f.list(store.Page{Folder: "a/", After: "a/B"}), []string{"a/z", "a/é"})
		f.same(f.list(store.Page{Folder: "a/", Recursive: true, After: "A"}), []string{"a/B", "a/s/t/u", "a/z", "a/é"})
		f.same(f.list(store.Page{Recursive: true, After: "a0"}), []string{"á/c", "\U0010FFFF"})
		f.same(f.folders(store.Page{}), []string{"A/ 1", "a-old/ 1", "a/ 4", "á/ 1"})
		f.same(f.folders(store.Page{Folder: "a/", Recursive: true}), []string{"a/s/ 1", "a/s/t/ 1"})

		f.save("a/s/t/u", gone)
		f.same(f.folders(store.Page{Recursive: true}), []string{"A/ 1", "a-old/ 1", "a/ 3", "á/ 1"})
	})
}

func TestEveryVersionComesBack(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		history := []string{"", "\xff\x00 any bytes", gone, "again", gone, ""}
		for i := range 300 {
			history = append(history, fmt.Sprint(strings.Repeat("same ", 50), i, strings.Repeat(" same", i%7)))
		}
		f.save("a.md", history[:3]...)
		f.save("a.md", history[3:]...)
		for i, want := range history {
			d, err := f.DocumentAt(t.Context(), "t", "p", "a.md", int64(i+1))
			f.ok(err)
			got := string(d.Content)
			if d.Deleted() {
				got = gone
			}
			f.same(got, want)
		}
		_, err := f.DocumentAt(t.Context(), "t", "p", "a.md", int64(len(history)+1))
		f.is(err, store.ErrNotFound)
	})
}

func TestSmallEditsToALargeDocumentStoreLittle(t *testing.T) {
	db := storetest.SQLite(t)
	f := fixture{db.Open(t), t}
	f.addTenant("t")
	var body strings.Builder
	for i := 0; body.Len() < 1<<20; i++ {
		fmt.Fprintln(&body, "line", i)
	}
	for i := range 60 {
		f.save("large.md", fmt.Sprint("first ", i, "\n", body.String(), "last ", i))
	}
	f.ok(f.Close())
	file, err := os.Stat(db.File())
	f.ok(err)
	if file.Size() > 4<<20 {
		t.Errorf("60 versions of 1 MiB take %d bytes", file.Size())
	}
}
