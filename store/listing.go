package store

import (
	"context"
	"iter"
	"slices"
	"strings"
)

// Page selects rows under one folder, in byte order of their paths.
type Page struct {
	// Folder ends in a slash, or is "" for the whole project.
	Folder string
	// Recursive takes rows at every depth, not only the folder's own.
	Recursive bool
	// After is the path that the rows follow.
	After string
	Limit int
}

// Folder is a folder and the number of documents at any depth under it.
type Folder struct {
	Path      string
	Documents int64
}

// afterEveryPath sorts last: it is longer than a path can be, and all of the highest character.
var afterEveryPath = strings.Repeat("\U0010FFFF", 257)

// bounds returns the open interval that holds the page's paths. It is a range
// and never LIKE, which SQLite matches without regard to case.
func (p Page) bounds() (after, before string) {
	if p.Folder == "" {
		return p.After, afterEveryPath
	}
	return max(p.Folder, p.After), strings.TrimSuffix(p.Folder, "/") + "0"
}

// selectPage finishes a query whose table names each row's own folder in parentColumn.
func selectPage[T any](ctx context.Context, q *Queries, fields func(*T) []any, from, parentColumn, tenant, project string, p Page) ([]T, error) {
	after, before := p.bounds()
	where, bound := parentColumn+" = $4", p.Folder
	if p.Recursive {
		where, bound = "path < $4", before
	}
	return selectAll(ctx, q, fields, from+" WHERE tenant = $1 AND project = $2 AND path > $3 AND "+where+" ORDER BY path LIMIT $5",
		tenant, project, after, bound, p.Limit)
}

// ListDocuments returns a page of documents without their content.
func (q *Queries) ListDocuments(ctx context.Context, tenant, project string, p Page) ([]Document, error) {
	return selectPage(ctx, q, listedFields, "SELECT "+versionColumns+", locked_for FROM documents", "folder", tenant, project, p)
}

// Sized is the least that a listing says of a document.
type Sized struct {
	Path string
	Size int64
}

// ListSizes is ListDocuments for callers that need no more than paths and sizes.
func (q *Queries) ListSizes(ctx context.Context, tenant, project string, p Page) ([]Sized, error) {
	return selectPage(ctx, q, func(s *Sized) []any { return []any{&s.Path, &s.Size} },
		"SELECT path, size FROM documents", "folder", tenant, project, p)
}

// ListFolders returns a page of folders.
func (q *Queries) ListFolders(ctx context.Context, tenant, project string, p Page) ([]Folder, error) {
	return selectPage(ctx, q, func(f *Folder) []any { return []any{&f.Path, &f.Documents} },
		"SELECT path, documents FROM folders", "parent", tenant, project, p)
}

// CountDocuments returns how many documents are under a folder, at any depth.
func (q *Queries) CountDocuments(ctx context.Context, tenant, project, folder string) (int64, error) {
	counts, err := selectAll(ctx, q, itself[int64], "SELECT documents FROM folders WHERE tenant = $1 AND project = $2 AND path = $3",
		tenant, project, folder)
	return slices.Max(append(counts, 0)), err
}

// FoldersAbove yields each folder that holds the path, from the root "" down.
func FoldersAbove(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield("") {
			return
		}
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i+1]) {
				return
			}
		}
	}
}

// parentOf returns the folder that directly holds a document or folder. The
// root's parent is "/", which is no folder's path.
func parentOf(path string) string {
	if path == "" {
		return "/"
	}
	return path[:strings.LastIndexByte(path[:len(path)-1], '/')+1]
}
