package console

import (
	"errors"
	"strings"

	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store"
)

// shownConflicts bounds those laid out side by side. The text holds all of them.
const shownConflicts = 20

// draft is the text in an editor, and the version that it started from.
type draft struct {
	// Name tells the browser's copy of this draft from others.
	Name    string
	Path    string
	Text    string
	Hash    string
	Version int64
	// Unsaved says that Text is the person's own, and came back with a post.
	Unsaved bool

	// Rival is the version that Conflicts are with.
	Rival     store.Version
	Conflicts abridged[text.Conflict]
	// Resolving says that Text was given markers which have to go before it is saved.
	Resolving bool
	// Reviving says that the person has been told of the document's deletion.
	Reviving bool
	// merged says that the last content took in someone else's change.
	merged bool
	base   *text.Text
}

// newDraft starts from a document, or from nothing.
func (v *visit) newDraft(path string, d *document.Document) (*draft, error) {
	started := &draft{Name: v.Tenant + "/" + v.User + "/" + v.Project + "/" + path, Path: path}
	if d == nil {
		return started, nil
	}
	if d.Text() == nil {
		return nil, errNotText(path)
	}
	started.Text, started.Hash, started.Version = d.Text().Body, d.Hash, d.Number
	return started, v.docs.NoteRead(d.Version)
}

func errNotText(path string) error {
	return fault.New(fault.NotText, "The document %q is not UTF-8 or UTF-16 text, so it cannot be edited here.", path)
}

func (v *visit) postedDraft(path string) *draft {
	d, _ := v.newDraft(path, nil) // fails only for a document
	d.Text, d.Hash, d.Version = text.AsTyped(v.c.Request().PostFormValue("text")), v.Field("hash"), v.number("version")
	d.Unsaved, d.Resolving, d.Reviving = true, v.Field("resolving") != "", v.Field("reviving") != ""
	return d
}

// findBase reads the version that a draft started from. If that is gone, all
// that differs from the current one counts as a conflict.
func (v *visit) findBase(d *draft) error {
	d.base = &text.Text{}
	base, err := v.docs.Find(v.ctx, d.Path)
	if err == nil && d.Hash != "" && (base == nil || base.Hash != d.Hash) {
		base, err = v.docs.At(v.ctx, d.Path, d.Version)
	}
	if err != nil && fault.CodeOf(err) != fault.NotFound {
		return err
	}
	if err == nil && base != nil && base.Hash == d.Hash && base.Text() != nil {
		d.base = base.Text()
	}
	return nil
}

// rebased is why a draft was not saved, and how it stands against the current document.
type rebased struct {
	error
	current *document.Document
	merged  text.Merged
}

func (r *rebased) Unwrap() error { return r.error }

var errDeletedMeanwhile = fault.New(fault.Conflict, "The document was deleted while you were editing. Save again to create it anew from your text.")

// content returns the bytes that save the draft over the current document.
func (d *draft) content(current *document.Document) ([]byte, error) {
	added := func(marker string) bool { return strings.Count(d.Text, marker) > strings.Count(d.base.Body, marker) }
	if d.Resolving && (added(text.OursMarker) || added(text.TheirsMarker)) {
		return nil, fault.New(fault.Conflict, "The text still has conflict markers. Keep what you want between them, remove the markers, and save again.")
	}
	ours, err := d.base.Retype(d.Text)
	d.merged = current != nil && current.Hash != d.Hash
	switch {
	case err != nil:
		return nil, err
	case current == nil && d.Hash != "" && !d.Reviving:
		return nil, errDeletedMeanwhile
	case !d.merged:
		return ours, nil
	}
	if current.Text() == nil || text.Decode(ours) == nil {
		return nil, errNotText(d.Path)
	}
	merged := text.Merge(d.base, text.Decode(ours), current.Text())
	if len(merged.Conflicts) == 0 {
		return merged.Stored, nil
	}
	return nil, &rebased{fault.New(fault.Conflict,
		"%s changed the same lines while you were editing, so nothing was saved yet. Choose what to keep, then save again.", current.User), current, merged}
}

// keep shows why a draft was refused, and moves it on to the current document if that was the reason.
func (v *visit) keep(d *draft, refusal error) error {
	d.Reviving = d.Reviving || errors.Is(refusal, errDeletedMeanwhile)
	if r, ok := errors.AsType[*rebased](refusal); ok {
		d.moveTo(r.current, r.merged.Stored)
		d.Rival, d.Conflicts, d.Resolving = r.current.Version, abridge(r.merged.Conflicts, shownConflicts), true
		if err := v.docs.NoteRead(r.current.Version); err != nil {
			return err
		}
	}
	return v.refused(refusal)
}

func (d *draft) moveTo(current *document.Document, content []byte) {
	d.Text, d.Hash, d.Version = text.Decode(content).Body, current.Hash, current.Number
}

// Typed returns text as the editor holds it.
func (*draft) Typed(s string) string { return text.AsTyped(s) }
