package console

import (
	"html/template"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/console/markdown"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/review"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store"
)

// A page of source ends at whichever of these comes first.
const (
	sourceLines = 1000
	sourceBytes = 256 << 10
	// sourceLineChars is where one line is cut.
	sourceLineChars = 10_000
)

const shownAgents = 8

// content is a document's body in the form that suits it.
type content struct {
	Path       string
	IsText     bool
	IsMarkdown bool
	// Unrendered says that Markdown is shown as source because rendering it would cost too much.
	Unrendered bool
	HTML       template.HTML
	Lines      []sourceLine
	Pager      pager
	ImageURL   string
}

type sourceLine struct {
	Number int
	Text   string
	Cut    bool
}

func isMarkdown(name string) bool {
	return slices.Contains([]string{".md", ".markdown"}, strings.ToLower(path.Ext(name)))
}

func (v *visit) renderMarkdown(name, source string) (template.HTML, bool) {
	return markdown.Render(source, markdown.Place{
		Path:  name,
		Page:  func(to string) string { return v.To("docs", to) },
		Image: func(to string) string { return v.To("image", to) },
	})
}

func (v *visit) contentOf(d *document.Document) content {
	t := d.Text()
	c := content{Path: d.Path, IsText: t != nil, IsMarkdown: t != nil && isMarkdown(d.Path)}
	if t == nil {
		if imageType(d.Content) != "" {
			c.ImageURL = query(v.To("image", d.Path), "version", d.Number)
		}
		return c
	}
	if c.IsMarkdown && v.Field("line") == "" {
		var rendered bool
		if c.HTML, rendered = v.renderMarkdown(d.Path, t.Body); rendered {
			return c
		}
		c.Unrendered = true
	}
	first, bytes := min(max(int(v.number("line")), 1), max(t.Lines, 1)), 0
	for line := range text.Lines(t.Body[t.LineOffset(first):]) {
		if len(c.Lines) == sourceLines || bytes > sourceBytes {
			c.Pager.Next = v.With("line", first+len(c.Lines))
			break
		}
		shown := text.FirstChars(line, sourceLineChars)
		c.Lines, bytes = append(c.Lines, sourceLine{first + len(c.Lines), shown, len(shown) < len(line)}), bytes+len(shown)
	}
	if c.Pager.Summary = count(t.Lines, "line") + " in all"; first > 1 {
		c.Pager.First = v.With("line", 1)
	}
	return c
}

type lockSwitch struct {
	Holder, Label string
	On, MayFlip   bool
}

type documentView struct {
	*document.Document
	Body               content
	Locks              []lockSwitch
	MayEdit, MayDelete bool
	// Audience is nil for a person who may not review access.
	Audience *review.Audience
}

var documentPage = newPage[documentView]("document", "content")

func showDocument(v *visit, d *document.Document) (err error) {
	mayWrite := v.may(v.writing(d.Path, d.LockedFor))
	page := documentView{
		Document: d, Body: v.contentOf(d), MayEdit: mayWrite && d.Text() != nil,
		// Deleting the access file would hand the project to the tenant's, unreviewed.
		MayDelete: mayWrite && d.Path != docpath.AccessFile,
	}
	for _, lock := range []lockSwitch{{Holder: document.LockAI, Label: "Locked for agents"}, {Holder: document.LockUser, Label: "Locked for people"}} {
		lock.On = slices.Contains(d.LockedFor, lock.Holder)
		lock.MayFlip = v.may(policy.Action{
			Verb: policy.LockDocument, Project: v.Project, Path: d.Path,
			LockedFor: d.LockedFor, NewLockedFor: withLock(d.LockedFor, lock.Holder, !lock.On),
		})
		page.Locks = append(page.Locks, lock)
	}
	if v.May(policy.ReviewPolicy) {
		if page.Audience, err = v.Review.Who(v.ctx, v.caller, v.Project, review.WhoQuery{Path: d.Path, Agents: true, Limit: shownAgents}); err != nil {
			return err
		}
	}
	if err := v.openTree(d.Path); err != nil {
		return err
	}
	if err := v.docs.NoteRead(d.Version); err != nil {
		return err
	}
	return documentPage.show(v, page)
}

func withLock(lockedFor []string, holder string, on bool) []string {
	others := slices.DeleteFunc(slices.Clone(lockedFor), func(h string) bool { return h == holder })
	if on {
		return append(others, holder)
	}
	return others
}

// current returns the document that the route names.
func (v *visit) current() (*document.Document, error) {
	name, err := v.documentPath()
	if err != nil {
		return nil, err
	}
	return v.docs.Get(v.ctx, name)
}

func setLock(v *visit) error {
	d, err := v.current()
	if err != nil {
		return err
	}
	if _, err := v.docs.SetLock(v.ctx, d.Path, withLock(d.LockedFor, v.Field("holder"), v.Field("on") == "true")); err != nil {
		return err
	}
	return v.redirect(v.To("docs", d.Path))
}

func deleteDocument(v *visit) error {
	name, err := v.documentPath()
	if err != nil {
		return err
	}
	if _, err := v.docs.WriteOne(v.ctx, document.Remove(name, v.Field("hash"))); err != nil {
		return err
	}
	return v.done(v.To("history", name), "Deleted. Its versions are kept, so you can restore it.")
}

var changePage = newPage[store.Version]("change")

// showChange answers an open page's question whether its document has changed.
func showChange(v *visit) error {
	name, err := v.documentPath()
	if err != nil {
		return err
	}
	newest, err := v.docs.Versions(v.ctx, name, 0, 1)
	if err != nil {
		return err
	}
	if newest[0].Number <= max(v.number("version"), v.number("told")) {
		return v.c.NoContent(http.StatusNoContent)
	}
	v.pollNext(v.With("told", newest[0].Number))
	return changePage.part(v, "change", newest[0])
}

// requested returns the version that the query names, or else the current one, and records the read.
func (v *visit) requested() (*document.Document, error) {
	if version := v.number("version"); version > 0 {
		return v.History.Content(v.ctx, v.caller, v.Project, v.param("*"), version)
	}
	d, err := v.current()
	if err != nil {
		return nil, err
	}
	return d, v.docs.NoteRead(d.Version)
}

// inert is the policy of a document's own bytes, should a browser open them.
const inert = "default-src 'none'; sandbox"

func download(v *visit) error {
	d, err := v.requested()
	if err != nil {
		return err
	}
	v.c.Response().Header().Set("Content-Security-Policy", inert)
	return api.Exchange{Writer: v.c.Response()}.Download(&d.Document)
}

// imageType knows only formats that cannot hold a script, which SVG can.
func imageType(content []byte) string {
	if kind := http.DetectContentType(content); slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return kind
	}
	return ""
}

func showImage(v *visit) error {
	d, err := v.requested()
	if err != nil {
		return err
	}
	kind := imageType(d.Content)
	if kind == "" {
		return fault.New(fault.NotFound, "The document %q is not a PNG, JPEG, GIF or WebP image.", d.Path)
	}
	v.c.Response().Header().Set("Content-Security-Policy", inert)
	v.c.Response().Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	return v.c.Blob(http.StatusOK, kind, d.Content)
}
