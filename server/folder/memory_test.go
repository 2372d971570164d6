package folder_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/store"
)

var errCut = errors.New("the connection was cut")

// memory is a project without a server, whose calls a test can interrupt.
type memory struct {
	mu       sync.Mutex
	docs     map[string]string
	versions map[string]int64
	log      []folder.Entry
	changed  chan struct{}
	// cut, if set, is asked after each transfer whether to lose its answer.
	cut      func() bool
	uploaded int
}

func newMemory() *memory {
	return &memory{docs: map[string]string{}, versions: map[string]int64{}, changed: make(chan struct{})}
}

func hash(content string) string { return store.Hash([]byte(content)) }

func (m *memory) entry(path string) folder.Entry {
	if content, ok := m.docs[path]; ok {
		return folder.Entry{Path: path, Hash: hash(content), Size: int64(len(content)), Version: m.versions[path]}
	}
	return folder.Entry{Path: path}
}

func (m *memory) Changes(ctx context.Context, cursor string, wait bool) (folder.Listing, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	from, _ := strconv.Atoi(cursor)
	if changed := m.changed; wait && from == len(m.log) {
		m.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
	listing := folder.Listing{ProjectID: "id", Cursor: strconv.Itoa(len(m.log)), Complete: cursor == ""}
	for _, logged := range m.log[from:] {
		listing.Documents = append(listing.Documents, m.entry(logged.Path))
	}
	return listing, ctx.Err()
}

func (m *memory) apply(file folder.File) folder.Outcome {
	if m.entry(file.Path).Hash != file.IfMatch {
		return folder.Outcome{Code: fault.Conflict}
	}
	for path := range m.docs {
		if strings.HasPrefix(path, file.Path+"/") || strings.HasPrefix(file.Path, path+"/") {
			return folder.Outcome{Code: fault.PathConflict, Message: "a document and a folder"}
		}
	}
	if m.docs[file.Path] = string(file.Content); file.Delete {
		delete(m.docs, file.Path)
	}
	m.versions[file.Path]++
	m.log = append(m.log, m.entry(file.Path))
	close(m.changed)
	m.changed = make(chan struct{})
	return folder.Outcome{Hash: m.entry(file.Path).Hash, Version: m.versions[file.Path]}
}

func (m *memory) answer() error {
	if m.cut != nil && m.cut() {
		return errCut
	}
	return nil
}

func (m *memory) Upload(_ context.Context, files []folder.File) (outcomes []folder.Outcome, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.uploaded += len(files)
	for _, file := range files {
		outcomes = append(outcomes, m.apply(file))
	}
	return outcomes, m.answer()
}

func (m *memory) Download(_ context.Context, paths []string) (files []folder.File, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, path := range paths {
		if content, ok := m.docs[path]; ok {
			files = append(files, folder.File{Path: path, Content: []byte(content)})
		}
	}
	return files, m.answer()
}

func (m *memory) Unknown(_ context.Context, versions []folder.Entry) (paths []string, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, v := range versions {
		if !slices.ContainsFunc(m.log, func(e folder.Entry) bool { return e.Path == v.Path && e.Hash == v.Hash && e.Version >= v.Version }) {
			paths = append(paths, v.Path)
		}
	}
	return paths, nil
}

// change edits a document as an agent would. Returning "" deletes it.
func (m *memory) change(path string, edit func(old string) string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	content := edit(m.docs[path])
	return m.apply(folder.File{Path: path, IfMatch: m.entry(path).Hash, Content: []byte(content), Delete: content == ""}).Code == ""
}

func (m *memory) set(path, content string) { m.change(path, func(string) string { return content }) }

func (m *memory) snapshot() files {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.docs)
}
