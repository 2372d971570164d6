package console

import (
	"html/template"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/history"
	"github.com/postern-mcp/postern/store"
)

const folderRows = 100

// showPath shows whichever of a document and a folder has the name.
func showPath(v *visit) error {
	parsed, err := docpath.Parse(v.param("*"))
	path, err := canonical(parsed.String(), err)
	if err != nil {
		return err
	}
	if !isFolder(path) {
		d, err := v.docs.Find(v.ctx, path)
		if err != nil {
			return err
		}
		if d != nil {
			return showDocument(v, d)
		}
	}
	folder, _ := docpath.Folder(path) // it is canonical already
	exists, err := v.docs.HasFolder(v.ctx, folder)
	switch {
	case err != nil:
		return err
	case exists:
		return showFolder(v, folder)
	case isFolder(path):
		return fault.New(fault.NotFound, "There is no folder %q. A folder lasts as long as it holds a document.", path)
	}
	if _, err := v.docs.Versions(v.ctx, path, 0, 1); err != nil {
		return err
	}
	return v.redirect(v.To("history", path))
}

type folderRow struct {
	store.Document
	// Documents counts what a subfolder holds.
	Documents int64
}

type folderView struct {
	Path       string
	Rows       []folderRow
	Pager      pager
	MayWrite   bool
	ReadmePath string
	Readme     template.HTML
}

var folderPage = newPage[folderView]("folder")

func showFolder(v *visit, folder string) error {
	from := store.Page{Folder: folder, After: v.c.QueryParam("after"), Limit: folderRows + 1}
	folders, _, err := take(v.docs.Folders(v.ctx, from), from.Limit)
	if err != nil {
		return err
	}
	documents, _, err := take(v.docs.Documents(v.ctx, from), from.Limit)
	if err != nil {
		return err
	}
	page := folderView{Path: folder, MayWrite: v.may(v.writing(folder+"new.md", nil))}
	for _, f := range folders {
		page.Rows = append(page.Rows, folderRow{store.Document{Version: store.Version{Path: f.Path}}, f.Documents})
	}
	for _, d := range documents {
		page.Rows = append(page.Rows, folderRow{Document: d})
		if strings.EqualFold(baseName(d.Path), "README.md") {
			page.ReadmePath = d.Path
		}
	}
	slices.SortFunc(page.Rows, func(a, b folderRow) int { return strings.Compare(a.Path, b.Path) })
	if len(page.Rows) > folderRows {
		page.Rows = page.Rows[:folderRows]
		page.Pager.Next = v.With("after", page.Rows[folderRows-1].Path)
	}
	if from.After != "" {
		page.Pager.First = v.With("after", "")
	}
	slices.SortStableFunc(page.Rows, func(a, b folderRow) int { return foldersFirst(a.Path, b.Path) })
	if err := page.addReadme(v); err != nil {
		return err
	}
	if err := v.openTree(folder); err != nil {
		return err
	}
	return folderPage.show(v, page)
}

func (f *folderView) addReadme(v *visit) error {
	if f.ReadmePath == "" {
		return nil
	}
	d, err := v.docs.Find(v.ctx, f.ReadmePath)
	if d == nil || d.Text() == nil {
		return err
	}
	f.Readme, _ = v.renderMarkdown(d.Path, d.Text().Body)
	return v.docs.NoteRead(d.Version)
}

type deletedView struct {
	Path     string
	Versions []history.Version
	Pager    pager
}

var deletedPage = newPage[deletedView]("deleted")

func showDeleted(v *visit) error {
	folder, err := v.folderPath()
	if err != nil {
		return err
	}
	page := deletedView{Path: folder}
	if page.Versions, err = v.History.Deleted(v.ctx, v.caller, v.Project, folder, v.c.QueryParam("after"), pageRows+1); err != nil {
		return err
	}
	if len(page.Versions) > pageRows {
		page.Versions, page.Pager.Next = page.Versions[:pageRows], v.With("after", page.Versions[pageRows-1].Path)
	}
	if err := v.openTree(""); err != nil {
		return err
	}
	return deletedPage.show(v, page)
}
