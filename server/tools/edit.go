package tools

import (
	"context"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/text"
)

var editTool = mcp.Definition{
	Name: "doc_edit", Title: "Edit a document", Hints: replaces,
	Description: "Replace exact text in a document. Give oldText and newText, or a list of edits that apply in order, all or none. " +
		"oldText must occur exactly once unless replaceAll is set, so quote enough of its surroundings. Line endings need not match; all else must. " +
		"The result's first line is JSON with the new contentHash, and the rest is a diff.",
}

type dryRunArgument struct {
	DryRun bool `json:"dryRun,omitempty" jsonschema:"Show the diff and save nothing."`
}

const dryRunNote = "Dry run: nothing was saved, and contentHash is that of the document as it stands.\n"

type editArguments struct {
	documentArgument
	OldText    string       `json:"oldText,omitempty" mcp:"alias=old_string" jsonschema:"The text to replace, copied exactly and without line numbers."`
	NewText    *string      `json:"newText,omitempty" mcp:"alias=new_string,empty" jsonschema:"The text to put in its place, taken literally. Empty deletes."`
	ReplaceAll bool         `json:"replaceAll,omitempty" mcp:"alias=replace_all" jsonschema:"Replace every occurrence."`
	Edits      []editInList `json:"edits,omitempty" jsonschema:"Several edits, in place of oldText and newText. Each sees the result of the one before."`
	Hash       string       `json:"expectedContentHash,omitempty" mcp:"opaque" jsonschema:"If given, the edit fails when the document no longer has this contentHash."`
	dryRunArgument
	commonArguments
}

type editInList struct {
	OldText    string `json:"oldText" mcp:"alias=old_string"`
	NewText    string `json:"newText" mcp:"alias=new_string,empty"`
	ReplaceAll bool   `json:"replaceAll,omitempty" mcp:"alias=replace_all"`
}

// edits reads either form. Some models fill in the unused one with "", false and [].
func (a *editArguments) edits() ([]text.Edit, error) {
	switch {
	case len(a.Edits) > 0 && (a.OldText != "" || a.ReplaceAll || a.NewText != nil && *a.NewText != ""):
		return nil, fault.New(fault.InvalidArgument, "Give either edits, or oldText, newText and replaceAll, but not both. Put every edit in edits.")
	case len(a.Edits) > 0:
		edits := make([]text.Edit, len(a.Edits))
		for i, edit := range a.Edits {
			edits[i] = text.Edit{Old: edit.OldText, New: edit.NewText, All: edit.ReplaceAll}
		}
		return edits, nil
	case a.OldText == "":
		return nil, fault.New(fault.InvalidArgument,
			"oldText is missing or empty. Give oldText and newText, or a list of edits. To insert lines, use doc_replace_lines.")
	case a.NewText == nil:
		return nil, fault.New(fault.InvalidArgument, `oldText needs newText. To delete the text, give newText as "".`)
	default:
		return []text.Edit{{Old: a.OldText, New: *a.NewText, All: a.ReplaceAll}}, nil
	}
}

type editHead struct {
	Path         string `json:"path"`
	ContentHash  string `json:"contentHash"`
	Replacements int    `json:"replacements"`
}

func (s *Set) edit(ctx context.Context, c *Call, a editArguments) (mcp.Result, error) {
	edits, err := a.edits()
	if err != nil {
		return mcp.Result{}, err
	}
	change, written, err := s.change(ctx, c, a.Path, a.DryRun, func(current *document.Document, t *text.Text) (*text.Change, error) {
		if a.Hash != "" {
			if err := expect(current, a.Path, a.Hash); err != nil {
				return nil, err
			}
		}
		return t.Apply(edits)
	})
	if err != nil {
		return mcp.Result{}, err
	}
	if a.DryRun {
		return answer(editHead{a.Path, written.Before.Hash, change.Replacements}, dryRunNote+change.Diff())
	}
	return answer(editHead{a.Path, written.After.Hash, change.Replacements}, change.Diff()+noteOn(written))
}

// change edits the text of a document that exists.
func (s *Set) change(ctx context.Context, c *Call, path string, dryRun bool, edit func(*document.Document, *text.Text) (*text.Change, error),
) (change *text.Change, written document.Result, err error) {
	var version int64
	written, err = s.commit(ctx, c, dryRun, document.Write{Path: path, Make: func(current *document.Document) ([]byte, error) {
		t, err := textOf(current, path)
		if err != nil {
			return nil, err
		}
		version = current.Number
		if change, err = edit(current, t); err != nil {
			return nil, err
		}
		return change.Stored, nil
	}})
	// A dry run and a failed match tell of the text without leaving a version to show it.
	if code := fault.CodeOf(err); err == nil && dryRun || code == fault.NoMatch || code == fault.AmbiguousMatch {
		c.note(audit.Read, path, version)
	}
	return change, written, err
}

var replaceLinesTool = mcp.Definition{
	Name: "doc_replace_lines", Title: "Replace lines", Hints: replaces,
	Description: "Replace, insert or delete lines by number. Take the numbers and contentHash from doc_read_lines. " +
		"To insert before line N, use fromLine N and toLine N-1; to append, fromLine totalLines+1 and toLine totalLines. " +
		"The result's first line is JSON with the new contentHash, and the rest is a diff. Later lines may have moved.",
}

type hashArgument struct {
	Hash string `json:"expectedContentHash" mcp:"opaque,unenforced" jsonschema:"The document's contentHash when you last read it."`
}

type replaceLinesArguments struct {
	documentArgument
	FromLine   int    `json:"fromLine" mcp:"min=1" jsonschema:"The first line to replace, counting from 1."`
	ToLine     int    `json:"toLine" jsonschema:"The last line to replace. fromLine - 1 inserts."`
	NewContent string `json:"newContent" mcp:"empty" jsonschema:"The new lines. A trailing newline adds no blank line. Empty deletes."`
	hashArgument
	commonArguments
}

type replaceLinesHead struct {
	Path        string `json:"path"`
	ContentHash string `json:"contentHash"`
	TotalLines  int    `json:"totalLines"`
}

func (s *Set) replaceLines(ctx context.Context, c *Call, a replaceLinesArguments) (mcp.Result, error) {
	change, written, err := s.change(ctx, c, a.Path, false, func(current *document.Document, t *text.Text) (*text.Change, error) {
		if err := expect(current, a.Path, a.Hash); err != nil {
			return nil, err
		}
		return t.ReplaceLines(a.FromLine, a.ToLine, a.NewContent)
	})
	if err != nil {
		return mcp.Result{}, err
	}
	return answer(replaceLinesHead{a.Path, written.After.Hash, change.Lines()}, change.Diff()+noteOn(written))
}
