package tools

import (
	"cmp"
	"context"
	"iter"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/search"
	"github.com/postern-mcp/postern/store"
)

const howToPage = "If truncated is true, call again with cursor set to nextCursor."

type globArgument struct {
	Glob string `json:"glob,omitempty" jsonschema:"Keep only the documents that match, such as *.md or spec/**/*.{yaml,json}. Without a slash it matches the file name, otherwise the full path. ** crosses slashes and * does not."`
}

var listTool = mcp.Definition{
	Name: "doc_list_in_folder", Title: "List documents", Hints: reads,
	Description: "List the documents in a folder, or find them by name with recursive and glob. The result's first line is JSON; " +
		"each row after it is a full path, a tab and the size in bytes. Unless recursive is set, subfolders are rows too, ending in a slash. " + howToPage,
}

type listArguments struct {
	folderArgument
	Recursive bool `json:"recursive,omitempty" jsonschema:"List the documents at every depth, not only the folder's own."`
	globArgument
	pageArguments
	commonArguments
}

func (s *Set) list(ctx context.Context, c *Call, a listArguments) (mcp.Result, error) {
	wanted, err := search.Glob(a.Glob)
	if err != nil {
		return mcp.Result{}, err
	}
	return s.listing(ctx, c, a.folder(), a.pageArguments, func(p *document.Project, page store.Page) iter.Seq2[listed, error] {
		page.Recursive = a.Recursive
		return func(yield func(listed, error) bool) {
			for entry, err := range p.Entries(ctx, page) {
				row := listed{path: entry.Path}
				if err == nil && !strings.HasSuffix(entry.Path, "/") {
					if !wanted(entry.Path) {
						continue
					}
					row.detail = "\t" + strconv.FormatInt(entry.Size, 10)
				}
				if !yield(row, err) {
					return
				}
			}
		}
	})
}

var listFoldersTool = mcp.Definition{
	Name: "doc_list_folders", Title: "List folders", Hints: reads,
	Description: "Get an overview of the folders at every depth below a folder. The result's first line is JSON; " +
		"each row after it is a folder's full path, a tab and the number of documents anywhere under it. " + howToPage,
}

type listFoldersArguments struct {
	folderArgument
	pageArguments
	commonArguments
}

func (s *Set) listFolders(ctx context.Context, c *Call, a listFoldersArguments) (mcp.Result, error) {
	return s.listing(ctx, c, a.folder(), a.pageArguments, func(p *document.Project, page store.Page) iter.Seq2[listed, error] {
		page.Recursive = true
		return func(yield func(listed, error) bool) {
			for folder, err := range p.Folders(ctx, page) {
				if !yield(listed{folder.Path, "\t" + strconv.FormatInt(folder.Documents, 10)}, err) {
					return
				}
			}
		}
	})
}

// listed is a row of a listing.
type listed struct{ path, detail string }

// listing answers with one page of what is visible under a folder.
func (s *Set) listing(ctx context.Context, c *Call, folder string, a pageArguments,
	source func(*document.Project, store.Page) iter.Seq2[listed, error],
) (mcp.Result, error) {
	at, err := a.position(c.Facts.Tool, folder)
	if err != nil {
		return mcp.Result{}, err
	}
	project := s.project(c)
	project.Visible = s.auth.Policy.Visible(c.Standing)
	page := rows{limit: cmp.Or(a.Limit, defaultRows)}
	for row, err := range source(project, store.Page{Folder: folder, After: at.Path, Limit: page.limit + 1}) {
		if err != nil {
			return mcp.Result{}, err
		}
		if !page.add(row.path, row.detail) {
			return answer(page.head(encodeCursor(c.Facts.Tool, at)), page.String())
		}
		at.Path = row.path
	}
	if page.count == 0 {
		if exists, err := project.HasFolder(ctx, folder); err != nil || !exists {
			return mcp.Result{}, cmp.Or(err, noFolder(folder))
		}
	}
	return answer(page.head(""), page.String())
}

func noFolder(folder string) error {
	return fault.New(fault.NotFound, "There is no folder %q. List the folder above it to see what is there, or use doc_read for a document.", folder)
}
