package store

import (
	"context"
	"strings"
	"time"
)

// Version describes one state of a document and who wrote it.
type Version struct {
	Path string
	// Number counts from 1, and goes on counting after a deletion.
	Number int64
	// Hash is the content's SHA-256 in hex, or "" for a deletion.
	Hash       string
	Size       int64
	User       string
	Credential string
	Modified   time.Time
}

// Deleted reports whether this version removed the document.
func (v Version) Deleted() bool { return v.Hash == "" }

// Document is the current version of a document.
type Document struct {
	Version
	LockedFor []string
	// Content is nil in a listing.
	Content []byte
}

const (
	versionColumns  = "path, version, hash, size, user_name, credential, modified_at"
	selectDocuments = "SELECT " + versionColumns + ", locked_for, content FROM documents WHERE tenant = $1 AND project = $2"
)

func versionFields(v *Version) []any {
	return []any{&v.Path, &v.Number, &v.Hash, &v.Size, &v.User, &v.Credential, millis{&v.Modified}}
}

func listedFields(d *Document) []any {
	return append(versionFields(&d.Version), commaList{&d.LockedFor})
}

func documentFields(d *Document) []any { return append(listedFields(d), uncopied{&d.Content}) }

// Document returns one document with its content, or ErrNotFound.
func (q *Queries) Document(ctx context.Context, tenant, project, path string) (Document, error) {
	return selectOne(ctx, q, documentFields, selectDocuments+" AND path = $3", tenant, project, path)
}

// SmallDocument is Document, but leaves out content of more than that many bytes.
func (q *Queries) SmallDocument(ctx context.Context, tenant, project, path string, bytes int64) (Document, error) {
	return selectOne(ctx, q, documentFields, "SELECT "+versionColumns+`, locked_for, CASE WHEN size <= $4 THEN content END
		FROM documents WHERE tenant = $1 AND project = $2 AND path = $3`, tenant, project, path, bytes)
}

// Documents returns those of the named documents that exist, with their content, in any order.
func (q *Queries) Documents(ctx context.Context, tenant, project string, paths []string) ([]Document, error) {
	oneOf, list := q.engine.oneOf("$3", paths)
	return selectAll(ctx, q, documentFields, selectDocuments+" AND path"+oneOf, tenant, project, list)
}

// CountNames returns how many documents are at each name or, if it ends in a
// slash, under it. It leaves out names that have none.
func (q *Queries) CountNames(ctx context.Context, tenant, project string, names []string) (map[string]int64, error) {
	oneOf, list := q.engine.oneOf("$3", names)
	where := " WHERE tenant = $1 AND project = $2 AND path" + oneOf
	return selectCounts(ctx, q, "SELECT path, 1 FROM documents"+where+" UNION ALL SELECT path, documents FROM folders"+where,
		tenant, project, list)
}

// SetLock replaces the interfaces that a document is locked for, or returns ErrNotFound.
func (c *Change) SetLock(ctx context.Context, project, path string, lockedFor []string) error {
	c.Touch(Key{Kind: KindDocument, Project: project, Name: path})
	return c.affectOne(ctx, ErrNotFound, "UPDATE documents SET locked_for = $4 WHERE tenant = $1 AND project = $2 AND path = $3",
		c.Tenant, project, path, strings.Join(lockedFor, ","))
}
