package history

import (
	"bytes"
	"context"
	"slices"

	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store"
)

// state is a document's content, or its absence.
type state struct {
	exists  bool
	content []byte
}

func stateOf(d *document.Document) state {
	if d == nil || d.Deleted() {
		return state{}
	}
	return state{true, d.Content}
}

func (s state) equal(other state) bool {
	return s.exists == other.exists && bytes.Equal(s.content, other.content)
}

// turn is an unbroken run of versions that one credential wrote.
type turn struct{ first, last int64 }

func turnsOf(credential string, versions []store.Version) []turn {
	var turns []turn
	for _, v := range versions {
		switch last := len(turns) - 1; {
		case v.Credential != credential:
		case last >= 0 && turns[last].last == v.Number-1:
			turns[last].last = v.Number
		default:
			turns = append(turns, turn{v.Number, v.Number})
		}
	}
	return turns
}

// undo is one document with a credential's changes taken out.
type undo struct {
	// current is nil if the document is deleted.
	current *document.Document
	target  state
	// merged says that somebody else's later changes are kept in target.
	merged bool
}

// planUndo takes the credential's turns out of the current document, the last
// one first. Where that would cost somebody else's work, it fails with a fault.
func planUndo(ctx context.Context, p *document.Project, credential string, w store.Written) (undo, error) {
	current, err := p.Find(ctx, w.Path)
	if err != nil {
		return undo{}, err
	}
	versions, err := p.Caller.Tenant.Store().VersionsFrom(ctx, p.Caller.Tenant.Name, p.Name, w.Path, w.First)
	if err != nil {
		return undo{}, err
	}
	u := undo{current: current, target: stateOf(current)}
	for _, t := range slices.Backward(turnsOf(credential, versions)) {
		before, err := stateAt(ctx, p, w.Path, t.first-1)
		if err != nil {
			return undo{}, err
		}
		after, err := stateAt(ctx, p, w.Path, t.last)
		if err != nil {
			return undo{}, err
		}
		if err := u.takeOut(before, after); err != nil {
			return undo{}, err
		}
	}
	return u, nil
}

func stateAt(ctx context.Context, p *document.Project, path string, version int64) (state, error) {
	if version == 0 {
		return state{}, nil
	}
	d, err := p.At(ctx, path, version)
	if fault.CodeOf(err) == fault.NotFound {
		return state{}, needsAPerson("The version from before the change has been pruned.")
	}
	return stateOf(d), err
}

func needsAPerson(reason string) error { return fault.New(fault.Conflict, "%s", reason) }

// takeOut removes from the target the change that led from before to after.
func (u *undo) takeOut(before, after state) error {
	switch {
	case u.target.equal(after):
		u.target = before
		return nil
	case u.target.equal(before) || before.equal(after) || !u.target.exists:
		return nil // undone already, nothing to undo, or since deleted by somebody else
	case !before.exists:
		return needsAPerson("The credential created it, and somebody else has changed it since.")
	case !after.exists:
		return needsAPerson("The credential deleted it, and somebody else has created it again.")
	}
	base, ours, theirs := text.Decode(after.content), text.Decode(u.target.content), text.Decode(before.content)
	if base == nil || ours == nil || theirs == nil {
		return needsAPerson("Somebody else has changed it since, and it is not text that can be merged.")
	}
	merged := text.Merge(base, ours, theirs)
	if len(merged.Conflicts) > 0 {
		return needsAPerson("Somebody else has since changed the same lines.")
	}
	u.target.content, u.merged = merged.Stored, true
	return nil
}

// write applies the undo, unless the document has changed since it was planned.
func (u *undo) write(path string) document.Write {
	hash := ""
	if u.current != nil {
		hash = u.current.Hash
	}
	if !u.target.exists {
		return document.Remove(path, hash)
	}
	return document.Put(path, u.target.content, hash)
}
