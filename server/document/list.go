package document

import (
	"context"
	"iter"

	"github.com/postern-mcp/postern/store"
)

// largestFetch bounds one query of a listing that keeps being read.
const largestFetch = 4096

// rows yields all that follows page.After, fetching page.Limit rows at first
// and more each time that they run out.
func rows[T any](page store.Page, path func(T) string, fetch func(store.Page) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		page := page
		for page.Limit = max(page.Limit, 1); ; page.Limit = min(4*page.Limit, largestFetch) {
			fetched, err := fetch(page)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, row := range fetched {
				if !yield(row, nil) {
					return
				}
			}
			if len(fetched) < page.Limit {
				return
			}
			page.After = path(fetched[len(fetched)-1])
		}
	}
}

// visibleRows is rows less the documents that the caller may not see.
func visibleRows[T any](ctx context.Context, p *Project, page store.Page, path func(T) string,
	list func(context.Context, string, string, store.Page) ([]T, error),
) iter.Seq2[T, error] {
	all := rows(page, path, func(page store.Page) ([]T, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return list(ctx, p.tenant(), p.Name, page)
	})
	if p.Visible == nil {
		return all
	}
	return func(yield func(T, error) bool) {
		for row, err := range all {
			if (err != nil || p.Visible(path(row))) && !yield(row, err) {
				return
			}
		}
	}
}

// Sizes yields the paths and sizes of the documents that follow page.After.
// Here and in the other listings, page.Limit is only how many the caller expects to take.
func (p *Project) Sizes(ctx context.Context, page store.Page) iter.Seq2[store.Sized, error] {
	return visibleRows(ctx, p, page, func(s store.Sized) string { return s.Path }, p.store().ListSizes)
}

// Documents is Sizes with all that is known of each document but its content.
func (p *Project) Documents(ctx context.Context, page store.Page) iter.Seq2[store.Document, error] {
	return visibleRows(ctx, p, page, func(d store.Document) string { return d.Path }, p.store().ListDocuments)
}

// Folders yields the folders that follow page.After and hold a document that
// the caller may see, each with the number of those.
func (p *Project) Folders(ctx context.Context, page store.Page) iter.Seq2[store.Folder, error] {
	return func(yield func(store.Folder, error) bool) {
		for folder, err := range p.allFolders(ctx, page) {
			if err == nil && p.Visible != nil {
				folder.Documents, err = p.countVisible(ctx, folder.Path, folder.Documents)
			}
			if (err != nil || folder.Documents > 0) && !yield(folder, err) {
				return
			}
		}
	}
}

func (p *Project) allFolders(ctx context.Context, page store.Page) iter.Seq2[store.Folder, error] {
	return rows(page, func(f store.Folder) string { return f.Path }, func(page store.Page) ([]store.Folder, error) {
		return p.store().ListFolders(ctx, p.tenant(), p.Name, page)
	})
}

// countVisible counts a folder's visible documents, stopping at most.
func (p *Project) countVisible(ctx context.Context, folder string, most int64) (count int64, _ error) {
	for _, err := range p.Sizes(ctx, store.Page{Folder: folder, Recursive: true, Limit: int(min(most, largestFetch))}) {
		if err != nil {
			return 0, err
		}
		if count++; count == most {
			break
		}
	}
	return count, nil
}

// HasFolder reports whether the folder holds a document that the caller may
// see. The project's root, "", always exists.
func (p *Project) HasFolder(ctx context.Context, folder string) (bool, error) {
	if folder == "" {
		return true, nil
	}
	count, err := p.countVisible(ctx, folder, 1)
	return count > 0, err
}

// Entries is Sizes with, unless the page is recursive, the folder's subfolders
// in their place in the order. Their paths end in a slash.
func (p *Project) Entries(ctx context.Context, page store.Page) iter.Seq2[store.Sized, error] {
	if page.Recursive {
		return p.Sizes(ctx, page)
	}
	return func(yield func(store.Sized, error) bool) {
		next, stop := iter.Pull2(p.Sizes(ctx, page))
		defer stop()
		document, failure, more := next()
		// before yields the documents that sort before a path, or all of them for "".
		before := func(path string) bool {
			for ; more && (failure != nil || path == "" || document.Path < path); document, failure, more = next() {
				if !yield(document, failure) || failure != nil {
					return false
				}
			}
			return true
		}
		for folder, err := range p.allFolders(ctx, page) {
			shown := true
			if err == nil && p.Visible != nil {
				shown, err = p.HasFolder(ctx, folder.Path)
			}
			if err != nil {
				yield(store.Sized{}, err)
				return
			}
			if !before(folder.Path) || shown && !yield(store.Sized{Path: folder.Path}, nil) {
				return
			}
		}
		before("")
	}
}
