package console

import (
	"fmt"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/history"
)

// past is what every page of a document's history needs.
type past struct {
	Path string
	// Current is nil if the document is deleted.
	Current    *document.Document
	MayRestore bool

	v *visit
}

func (v *visit) openPast() (p past, err error) {
	if p.Path, err = v.documentPath(); err != nil {
		return p, err
	}
	if p.Current, err = v.docs.Find(v.ctx, p.Path); err != nil {
		return p, err
	}
	var inTree string
	if p.Current != nil {
		inTree = p.Path
	}
	p.v, p.MayRestore = v, v.may(v.writing(p.Path, locksOf(p.Current)))
	return p, v.openTree(inTree)
}

// restoreOffer is the button that restores one version.
type restoreOffer struct {
	Action, Review, FormToken, Hash string
	Version                         int64
}

// Restore returns nil where the version cannot be restored, or is the document as it is.
func (p past) Restore(version history.Version) *restoreOffer {
	v := p.v
	offer := &restoreOffer{Action: v.To("restore", p.Path), FormToken: v.FormToken, Version: version.Version}
	if p.Current != nil {
		offer.Hash = p.Current.Hash
	}
	if p.Path == docpath.AccessFile { // the Access page shows what it would change
		offer.Review = query(v.To("access"), "restore", version.Version)
	}
	if !p.MayRestore || version.Deleted || version.ContentHash == offer.Hash {
		return nil
	}
	return offer
}

type historyView struct {
	past
	Versions []history.Version
	Pager    pager
}

var historyPage = newPage[historyView]("history", "restore")

func showHistory(v *visit) error {
	p, err := v.openPast()
	if err != nil {
		return err
	}
	page := historyView{past: p}
	if page.Versions, err = v.History.Log(v.ctx, v.caller, v.Project, p.Path, v.number("below"), pageRows+1); err != nil {
		return err
	}
	if len(page.Versions) > pageRows {
		page.Versions, page.Pager.Next = page.Versions[:pageRows], query(v.To("history", p.Path), "below", page.Versions[pageRows-1].Version)
	}
	if v.number("below") > 0 {
		page.Pager.First = v.To("history", p.Path)
	}
	return historyPage.show(v, page)
}

type versionView struct {
	past
	Version history.Version
	// Either Difference or Body is set.
	Difference *history.Difference
	Body       content
}

var versionPage = newPage[versionView]("version", "restore", "content")

func showVersion(v *visit) error {
	p, err := v.openPast()
	if err != nil {
		return err
	}
	number := v.number("version")
	found, err := v.History.Log(v.ctx, v.caller, v.Project, p.Path, number+1, 1)
	if err != nil {
		return err
	}
	if len(found) == 0 || found[0].Version != number {
		return fault.New(fault.NotFound, "The document %q has no version %d. Its history lists those that are kept.", p.Path, number)
	}
	page := versionView{past: p, Version: found[0]}
	if v.Field("show") != "content" || page.Version.Deleted {
		difference, err := v.History.Diff(v.ctx, v.caller, v.Project, p.Path, v.number("since"), number)
		if fault.CodeOf(err) == fault.NotFound {
			difference.Note, err = "The earlier version is no longer kept, so there is nothing to compare with.", nil
		}
		if page.Difference = &difference; err != nil {
			return err
		}
		return versionPage.show(v, page)
	}
	d, err := v.requested()
	if err != nil {
		return err
	}
	page.Body = v.contentOf(d)
	return versionPage.show(v, page)
}

func restoreVersion(v *visit) error {
	restored, err := v.History.Restore(v.ctx, v.caller, v.Project, v.param("*"), v.number("version"), v.Field("hash"))
	if err != nil {
		return err
	}
	return v.done(v.To("docs", restored.Path), fmt.Sprintf("Restored version %d, as version %d.", v.number("version"), restored.Version))
}
