package store

import (
	"context"
	"time"
)

// Written is a document that a credential wrote, and the first version in question.
type Written struct {
	Project, Path string
	First         int64
}

// WrittenBy returns the documents that a credential has written since a time, in order.
func (q *Queries) WrittenBy(ctx context.Context, tenant, credential string, since time.Time) ([]Written, error) {
	return selectAll(Patient(ctx), q, func(w *Written) []any { return []any{&w.Project, &w.Path, &w.First} },
		`SELECT project, path, MIN(version) FROM versions WHERE tenant = $1 AND credential = $2 AND modified_at >= $3
		GROUP BY project, path ORDER BY project, path`, tenant, credential, since.UnixMilli())
}

// VersionsFrom returns a document's history from one version on, oldest first.
func (q *Queries) VersionsFrom(ctx context.Context, tenant, project, path string, first int64) ([]Version, error) {
	return selectAll(ctx, q, versionFields, "SELECT "+versionColumns+whereDocument+" AND version >= $4 ORDER BY version",
		tenant, project, path, first)
}

// ListDeleted returns a page of the documents, at any depth, whose last version is a deletion.
func (q *Queries) ListDeleted(ctx context.Context, tenant, project string, p Page) ([]Version, error) {
	after, before := p.bounds()
	return selectAll(ctx, q, versionFields, "SELECT "+versionColumns+` FROM versions v
		WHERE tenant = $1 AND project = $2 AND path > $3 AND path < $4 AND hash = '' AND NOT EXISTS (
			SELECT 1 FROM versions later
			WHERE later.tenant = $1 AND later.project = $2 AND later.path = v.path AND later.version > v.version)
		ORDER BY path LIMIT $5`, tenant, project, after, before, p.Limit)
}

// Prunable is a document with versions that were replaced before some time.
type Prunable struct {
	Path string
	// Keep is the version that stood at that time, and Older counts those before it.
	Keep, Older int64
}

// ListPrunable returns the documents after a path that have such versions.
func (q *Queries) ListPrunable(ctx context.Context, tenant, project string, cutoff time.Time, after string, limit int) ([]Prunable, error) {
	return selectAll(Patient(ctx), q, func(p *Prunable) []any { return []any{&p.Path, &p.Keep, &p.Older} },
		`SELECT path, MAX(version), MAX(version) - MIN(version) FROM versions
		WHERE tenant = $1 AND project = $2 AND path > $3 AND modified_at < $4
		GROUP BY path HAVING COUNT(*) > 1 ORDER BY path LIMIT $5`, tenant, project, after, cutoff.UnixMilli(), limit)
}

// PruneVersions removes a document's versions before p.Keep.
func (c *Change) PruneVersions(ctx context.Context, project string, p Prunable) error {
	ctx = Patient(ctx)
	if err := c.exec(ctx, "DELETE"+whereDocument+" AND version < $4", c.Tenant, project, p.Path, p.Keep); err != nil {
		return err
	}
	// The kept version's undo is the last pruned version's text.
	return c.exec(ctx, "UPDATE versions SET undo = $5 WHERE tenant = $1 AND project = $2 AND path = $3 AND version = $4",
		c.Tenant, project, p.Path, p.Keep, []byte{})
}

// PurgeVersions removes the whole history of a deleted document, and returns how many versions it had.
func (c *Change) PurgeVersions(ctx context.Context, project, path string) (int64, error) {
	return c.affect(Patient(ctx), "DELETE"+whereDocument, c.Tenant, project, path)
}

// Scrub clears removed content out of the database's files, as far as the engine can.
func (s *Store) Scrub(ctx context.Context) error {
	return s.engine.scrub(Patient(ctx), &Queries{db: s.writes, engine: s.engine})
}
