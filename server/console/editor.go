package console

import (
	"html/template"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
)

type editorView struct {
	Draft *draft
	// New says that the person also chooses the path, starting from the folder at Draft.Path.
	New      bool
	Markdown bool
}

var editorPage = newPage[editorView]("editor", "draft")

func showEditor(v *visit) error {
	d, err := v.current()
	if err != nil {
		return err
	}
	if err := v.Auth.Require(v.caller, v.writing(d.Path, d.LockedFor)); err != nil {
		return err
	}
	if d.Path == docpath.AccessFile {
		return v.redirect(v.To("access"))
	}
	started, err := v.newDraft(d.Path, d)
	if err != nil {
		return err
	}
	if err := v.openTree(d.Path); err != nil {
		return err
	}
	return editorPage.show(v, editorView{Draft: started, Markdown: isMarkdown(d.Path)})
}

func saveDocument(v *visit) error {
	path, err := v.documentPath()
	if err != nil {
		return err
	}
	if path == docpath.AccessFile {
		return saveAccess(v)
	}
	d := v.postedDraft(path)
	if err = v.findBase(d); err == nil {
		_, err = v.docs.WriteOne(v.ctx, document.Write{Path: path, Make: d.content})
	}
	if err != nil {
		return v.reopenEditor(editorView{Draft: d, Markdown: isMarkdown(path)}, err)
	}
	if v.Saved = d.Name; d.merged {
		return v.done(v.To("docs", path), "Saved. The document had changed while you were editing, and both changes were kept.")
	}
	return v.done(v.To("docs", path), "Saved.")
}

// reopenEditor hands the typed text back, whatever went wrong.
func (v *visit) reopenEditor(page editorView, cause error) error {
	if err := v.keep(page.Draft, cause); err != nil {
		problem := api.ProblemFor(v.c.Request(), err)
		v.status, v.Problem = problem.Status, problem.Detail
	}
	_ = v.openTree(page.Draft.Path) // the text matters more than the sidebar
	return editorPage.show(v, page)
}

func showNew(v *visit) error {
	folder, err := v.folderPath()
	if err != nil {
		return err
	}
	if err := v.Auth.Require(v.caller, v.writing(folder+"new.md", nil)); err != nil {
		return err
	}
	started, err := v.newDraft(folder, nil)
	if err != nil {
		return err
	}
	if err := v.openTree(folder); err != nil {
		return err
	}
	return editorPage.show(v, editorView{Draft: started, New: true, Markdown: true})
}

func createDocument(v *visit) error {
	folder, err := v.folderPath()
	if err != nil {
		return err
	}
	d := v.postedDraft(folder)
	path, err := canonical(docpath.Document(v.Field("path")))
	if err == nil {
		_, err = v.docs.WriteOne(v.ctx, document.Write{Path: path, Make: func(current *document.Document) ([]byte, error) {
			if path == docpath.AccessFile {
				return nil, fault.New(fault.InvalidPath, "Write the access file on the Access page, which shows who would gain and lose by it.")
			}
			if current != nil {
				return nil, fault.New(fault.AlreadyExists, "There is a document %q already. Choose another name.", path)
			}
			return []byte(d.Text), nil
		}})
	}
	if err != nil {
		return v.reopenEditor(editorView{Draft: d, New: true, Markdown: true}, err)
	}
	v.Saved = d.Name
	return v.done(v.To("docs", path), "Created.")
}

var previewPage = newPage[template.HTML]("preview")

func showPreview(v *visit) error {
	if err := v.Auth.Require(v.caller, v.writing("new.md", nil)); err != nil {
		return err
	}
	html, _ := v.renderMarkdown(v.param("*"), v.c.Request().PostFormValue("text"))
	return previewPage.part(v, "preview", html)
}
