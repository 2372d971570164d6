package search

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/google/btree"

	"github.com/postern-mcp/postern/server/search/match"
	"github.com/postern-mcp/postern/store"
)

const (
	catalogueOverhead = 2048
	entryOverhead     = 192
	// typicalEntry is for judging whether a folder is worth cataloguing.
	typicalEntry = entryOverhead + 64
	listingPage  = 1024
)

// entry is one version of one document.
type entry struct {
	path, hash    string
	version, size int64
	// id is the key of its text, or 0 if the entry is in no catalogue.
	id uint64
	// digest is nil until the document has been read, and while there is no room.
	digest  atomic.Pointer[digest]
	removed bool // guarded by memory.mu
}

// digest is what a search can know of a document without its text.
type digest struct {
	// index is nil if the document is not text.
	index *match.Index
}

func newEntry(d *store.Document) *entry {
	return &entry{path: d.Path, hash: d.Hash, version: d.Number, size: d.Size}
}

func (e *entry) bytes() int64 { return int64(entryOverhead+len(e.path)) + e.digest.Load().bytes() }

func (d *digest) bytes() int64 {
	if d == nil || d.index == nil {
		return 0
	}
	return int64(d.index.Bytes())
}

type entryTree = btree.BTreeG[*entry]

// catalogue lists the folders of one project that have been searched.
//
// It cannot go stale: touches are collected from before the first listing, and
// an update takes them before it reads the store, so a change that races a
// read is still waiting for the next update.
type catalogue struct {
	memory          *memory
	tenant, project string

	// updating guards entries and listed.
	updating tickets
	entries  *entryTree
	listed   map[string]bool

	// The rest is guarded by memory.mu.
	touched      map[string]bool
	touchedBytes int64
	// distrusted says that touches were missed, so every folder must be listed again.
	distrusted bool
	dropped    bool
	bytes      int64
	lastUsed   uint64
}

func newCatalogue(m *memory, tenant, project string) *catalogue {
	return &catalogue{
		memory: m, tenant: tenant, project: project, updating: make(tickets, 1),
		entries: btree.NewG(32, func(a, b *entry) bool { return a.path < b.path }),
		listed:  map[string]bool{}, touched: map[string]bool{},
	}
}

// snapshot brings a folder up to date and returns entries that no later change
// affects. They are nil if the folder is empty or too large to catalogue.
func (c *catalogue) snapshot(ctx context.Context, s Store, folder string) (*entryTree, error) {
	if err := c.updating.take(ctx); err != nil {
		return nil, err
	}
	defer c.updating.give()
	err := c.readTouched(ctx, s)
	if err == nil && !c.covers(folder) {
		err = c.list(ctx, s, folder)
	}

	c.memory.mu.Lock()
	defer c.memory.mu.Unlock()
	if !c.memory.makeRoom(c, 0) {
		c.memory.drop(c)
	}
	if err != nil || !c.covers(folder) {
		return nil, err
	}
	return c.entries.Clone(), nil
}

func (c *catalogue) covers(path string) bool {
	for folder := range store.FoldersAbove(path) {
		if c.listed[folder] {
			return true
		}
	}
	return false
}

func (c *catalogue) readTouched(ctx context.Context, s Store) error {
	c.memory.mu.Lock()
	touched := c.touched
	if c.distrusted {
		clear(c.listed)
	}
	c.memory.grow(c, -c.touchedBytes)
	c.touched, c.touchedBytes, c.distrusted = map[string]bool{}, 0, false
	c.memory.mu.Unlock()

	maps.DeleteFunc(touched, func(path string, _ bool) bool { return !c.covers(path) })
	if len(touched) == 0 {
		return nil
	}
	documents, err := s.DescribeDocuments(ctx, c.tenant, c.project, slices.Collect(maps.Keys(touched)))
	if err != nil {
		clear(c.listed) // the touches are lost
		return err
	}
	for i := range documents {
		c.put(&documents[i])
		delete(touched, documents[i].Path)
	}
	for path := range touched {
		c.remove(path)
	}
	return nil
}

// list makes the entries under a folder those of the store, and keeps the
// signatures of documents that have not changed.
func (c *catalogue) list(ctx context.Context, s Store, folder string) error {
	count, err := s.CountDocuments(ctx, c.tenant, c.project, folder)
	if err != nil || count == 0 || count*typicalEntry > c.memory.catalogueLimit() {
		return err
	}
	gone := map[string]bool{}
	c.entries.AscendGreaterOrEqual(&entry{path: folder}, func(e *entry) bool {
		inside := strings.HasPrefix(e.path, folder)
		if inside {
			gone[e.path] = true
		}
		return inside
	})
	for page := (store.Page{Folder: folder, Recursive: true, Limit: listingPage}); ; {
		documents, err := s.ListDocuments(ctx, c.tenant, c.project, page)
		if err != nil {
			return err
		}
		for i := range documents {
			c.put(&documents[i])
			delete(gone, documents[i].Path)
		}
		if len(documents) < page.Limit {
			break
		}
		page.After = documents[len(documents)-1].Path
	}
	for path := range gone {
		c.remove(path)
	}
	c.listed[strings.Clone(folder)] = true
	return nil
}

func (c *catalogue) put(d *store.Document) {
	e := newEntry(d)
	if old, ok := c.entries.Get(e); ok && old.hash == e.hash && old.version == e.version {
		return
	}
	e.id = c.memory.ids.Add(1)
	old, _ := c.entries.ReplaceOrInsert(e)
	c.account(old, e.bytes())
}

func (c *catalogue) remove(path string) {
	old, _ := c.entries.Delete(&entry{path: path})
	c.account(old, 0)
}

func (c *catalogue) account(removed *entry, added int64) {
	c.memory.mu.Lock()
	defer c.memory.mu.Unlock()
	if removed != nil {
		removed.removed = true
		added -= removed.bytes()
		c.memory.texts.Invalidate(removed.id)
	}
	c.memory.grow(c, added)
}
