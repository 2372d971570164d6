package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/store/delta"
)

// wholeEvery bounds how many deltas stand between a version and its content.
const wholeEvery = 256

// Step takes a document from one version to the next.
type Step struct {
	// Before is nil when the document does not exist.
	Before *Document
	// After is a deletion when its Hash is "". Its Number follows the last version's.
	After *Document

	undo  []byte
	whole bool
}

// NewStep works out how to get back from after to before. That takes time
// with large documents, so call it outside the transaction where possible.
func NewStep(before, after *Document) Step {
	step := Step{Before: before, After: after}
	switch {
	case before == nil:
	case after.Deleted() || before.Number%wholeEvery == 0:
		step.whole, step.undo = true, delta.Make(nil, before.Content)
	default:
		step.undo = delta.Make(after.Content, before.Content)
	}
	return step
}

// LastVersions returns the highest version number of each path that has a history.
func (q *Queries) LastVersions(ctx context.Context, tenant, project string, paths []string) (map[string]int64, error) {
	oneOf, list := q.engine.oneOf("$3", paths)
	return selectCounts(ctx, q, "SELECT path, MAX(version) FROM versions WHERE tenant = $1 AND project = $2 AND path"+oneOf+" GROUP BY path",
		tenant, project, list)
}

// SaveDocuments stores the steps, in order, with a few statements for all of them.
func (c *Change) SaveDocuments(ctx context.Context, project string, steps []Step) error {
	versions := &bulk{table: "versions", columns: "tenant, project, " + versionColumns + ", whole, undo"}
	latest := make(map[string]*Document, len(steps))
	growth := map[string]int64{}
	for _, step := range steps {
		v := step.After.Version
		versions.add(c.Tenant, project, v.Path, v.Number, v.Hash, v.Size, v.User, v.Credential, v.Modified.UnixMilli(),
			step.whole, notNull(step.undo))
		latest[v.Path] = step.After
		if by := step.Growth(); by != 0 {
			for folder := range FoldersAbove(v.Path) {
				growth[folder] += by
			}
		}
	}
	if err := c.insert(ctx, versions); err != nil {
		return err
	}
	if err := c.saveLatest(ctx, project, latest); err != nil {
		return err
	}
	return c.growFolders(ctx, project, growth)
}

// Growth is the step's effect on the number of documents.
func (s Step) Growth() int64 {
	switch {
	case s.Before == nil:
		return 1
	case s.After.Deleted():
		return -1
	}
	return 0
}

func (c *Change) saveLatest(ctx context.Context, project string, latest map[string]*Document) error {
	documents := &bulk{
		table:   "documents",
		columns: "tenant, project, folder, " + versionColumns + ", locked_for, content",
		onConflict: `ON CONFLICT (tenant, project, path) DO UPDATE SET version = excluded.version, hash = excluded.hash,
			size = excluded.size, user_name = excluded.user_name, credential = excluded.credential,
			modified_at = excluded.modified_at, locked_for = excluded.locked_for, content = excluded.content`,
	}
	var deleted []string
	for _, path := range slices.Sorted(maps.Keys(latest)) {
		d := latest[path]
		c.logged.Touches = append(c.logged.Touches, Touch{Key{KindDocument, project, path}, d.Deleted()})
		if d.Deleted() {
			deleted = append(deleted, path)
			continue
		}
		documents.add(c.Tenant, project, parentOf(path), path, d.Number, d.Hash, d.Size, d.User, d.Credential,
			d.Modified.UnixMilli(), strings.Join(d.LockedFor, ","), notNull(d.Content))
	}
	if len(deleted) > 0 {
		oneOf, list := c.engine.oneOf("$3", deleted)
		if err := c.exec(ctx, "DELETE FROM documents WHERE tenant = $1 AND project = $2 AND path"+oneOf, c.Tenant, project, list); err != nil {
			return err
		}
	}
	return c.insert(ctx, documents)
}

func (c *Change) growFolders(ctx context.Context, project string, growth map[string]int64) error {
	folders := &bulk{
		table:      "folders",
		columns:    "tenant, project, path, parent, documents",
		onConflict: "ON CONFLICT (tenant, project, path) DO UPDATE SET documents = folders.documents + excluded.documents",
	}
	var shrunk []string
	for folder, by := range growth {
		if by != 0 {
			folders.add(c.Tenant, project, folder, parentOf(folder), by)
		}
		if by < 0 {
			shrunk = append(shrunk, folder)
		}
	}
	if err := c.insert(ctx, folders); err != nil || len(shrunk) == 0 {
		return err
	}
	oneOf, list := c.engine.oneOf("$3", shrunk)
	return c.exec(ctx, "DELETE FROM folders WHERE tenant = $1 AND project = $2 AND documents = 0 AND path"+oneOf, c.Tenant, project, list)
}
