package document

import (
	"context"
	"errors"
	"slices"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/intake"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

// Find returns the current document, or nil if there is none. For a large one,
// the request first waits for room.
func (p *Project) Find(ctx context.Context, path string) (*Document, error) {
	d, err := p.load(ctx, path, intake.SmallBytes)
	if err != nil || d == nil || d.Size <= intake.SmallBytes {
		return d, err
	}
	// Nothing uses d after this, so a waiting request keeps no content alive.
	if err := intake.Hold(ctx, d.Size); err != nil {
		return nil, err
	}
	return p.load(ctx, path, MaxBytes)
}

// load leaves out the content of an uncached document of more than that many bytes.
func (p *Project) load(ctx context.Context, path string, bytes int64) (*Document, error) {
	key := p.key(path)
	if d, ok := replica.Cached[*Document](p.Caller.Tenant, key); ok {
		return d, nil
	}
	fill := p.Caller.Tenant.BeginFill(key)
	stored, err := p.store().SmallDocument(ctx, p.tenant(), p.Name, path, bytes)
	var d *Document
	if err == nil {
		d = &Document{Document: stored}
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if stored.Size <= bytes {
		fill.Keep(d, d.bytes())
	}
	return d, nil
}

// Get returns the current document, or [NotFound].
func (p *Project) Get(ctx context.Context, path string) (*Document, error) {
	d, err := p.Find(ctx, path)
	if err == nil && d == nil {
		return nil, NotFound(path)
	}
	return d, err
}

// FindAll is Find for many paths, with one query for all that are not cached.
// It adds nothing to the cache, so that a sweep does not push out what is in
// use. The caller must bound the documents' total size.
func (p *Project) FindAll(ctx context.Context, paths []string) ([]*Document, error) {
	return p.findAgain(ctx, paths, make([]*Document, len(paths)))
}

// findAgain is FindAll given what an earlier read found, or nil, at each path. It makes
// no second copy of a large document that has not changed.
func (p *Project) findAgain(ctx context.Context, paths []string, earlier []*Document) ([]*Document, error) {
	found := make([]*Document, len(paths))
	var missing []string
	for i, path := range paths {
		var known bool
		if found[i], known = replica.Cached[*Document](p.Caller.Tenant, p.key(path)); !known && earlier[i] != nil && earlier[i].Size > intake.SmallBytes {
			now, err := p.load(ctx, path, 0)
			if err != nil {
				return nil, err
			}
			found[i], known = earlier[i], sameVersion(earlier[i], now)
		}
		if !known {
			found[i], missing = nil, append(missing, path)
		}
	}
	if len(missing) == 0 {
		return found, nil
	}
	return found, p.fill(ctx, &p.store().Queries, found, paths, missing)
}

// fill reads the missing paths into their places in found.
func (p *Project) fill(ctx context.Context, q *store.Queries, found []*Document, paths, missing []string) error {
	stored, err := q.Documents(ctx, p.tenant(), p.Name, missing)
	byPath := make(map[string]*Document, len(stored))
	for _, d := range stored {
		byPath[d.Path] = &Document{Document: d}
	}
	for i, path := range paths {
		if d, ok := byPath[path]; ok {
			found[i] = d
		}
	}
	return err
}

// Versions returns a document's history, newest first, from below the given
// number; 0 starts at the newest. A deleted document keeps its history.
func (p *Project) Versions(ctx context.Context, path string, below int64, limit int) ([]store.Version, error) {
	versions, err := p.store().Versions(ctx, p.tenant(), p.Name, path, below, limit)
	if err == nil && len(versions) == 0 && below == 0 {
		return nil, NotFound(path)
	}
	return versions, err
}

// At returns a document as it was at one version, which may be its deletion.
func (p *Project) At(ctx context.Context, path string, number int64) (*Document, error) {
	// Rebuilding it starts from a later version, whose size is not known here.
	if err := intake.Hold(ctx, MaxBytes); err != nil {
		return nil, err
	}
	stored, err := p.store().DocumentAt(ctx, p.tenant(), p.Name, path, number)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fault.New(fault.NotFound, "The document %q has no version %d. Its history lists those that are kept.", path, number)
	}
	return &Document{Document: stored}, err
}

// ContentAt is At for a version that must have content.
func (p *Project) ContentAt(ctx context.Context, path string, number int64) (*Document, error) {
	d, err := p.At(ctx, path, number)
	if err == nil && d.Deleted() {
		return nil, fault.New(fault.InvalidArgument, "Version %d of %q is its deletion, so it has no content. Take the version before it.", number, path)
	}
	return d, err
}

// NoteRead records that the caller was given these versions. The doors do not
// call it, since they record every call themselves.
func (p *Project) NoteRead(versions ...store.Version) error {
	return p.note("document.read", audit.Read, versions)
}

// NoteFound is NoteRead for the results of a search.
func (p *Project) NoteFound(versions ...store.Version) error {
	return p.note("document.search", audit.Found, versions)
}

func (p *Project) note(action string, use audit.Use, versions []store.Version) error {
	for some := range slices.Chunk(versions, documentsPerRecord) {
		record := p.Caller.Record(action, p.Name)
		for _, v := range some {
			record.Paths = append(record.Paths, v.Path)
			record.Documents = append(record.Documents, audit.Document{Path: v.Path, Version: v.Number, Use: use})
		}
		if err := p.service.log.Note(p.tenant(), record); err != nil {
			return err
		}
	}
	return nil
}
