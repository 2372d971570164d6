package tools

import (
	"context"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/text"
)

var writeTool = mcp.Definition{
	Name: "doc_write", Title: "Write a whole document", Hints: replaces,
	Description: "Create a document, with any folders that it needs, or replace all of one. To replace, read it first and pass its contentHash " +
		"as expectedContentHash; on a conflict, read it again. To change only a part, use doc_edit. A replaced document keeps its encoding and line endings.",
}

type contentArgument struct {
	Content string `json:"content" mcp:"empty" jsonschema:"The document's whole text."`
}

type writeArguments struct {
	documentArgument
	contentArgument
	Hash           string `json:"expectedContentHash,omitempty" mcp:"opaque" jsonschema:"The contentHash of the document being replaced. Leave it out for a new document."`
	OverwriteLarge bool   `json:"overwriteLarge,omitempty" jsonschema:"Confirms that a document of over 50,000 characters is to be replaced whole."`
	commonArguments
}

type writeHead struct {
	Path        string `json:"path"`
	ContentHash string `json:"contentHash"`
	Created     bool   `json:"created"`
}

func (s *Set) write(ctx context.Context, c *Call, a writeArguments) (mcp.Result, error) {
	return answerWrite(s.commit(ctx, c, false, document.Write{Path: a.Path, Make: func(current *document.Document) ([]byte, error) {
		if err := expect(current, a.Path, a.Hash); err != nil {
			return nil, err
		}
		if current == nil {
			return new(text.Text).Overwrite(a.Content)
		}
		old, err := textOf(current, a.Path)
		if err != nil {
			return nil, err
		}
		if old.Chars > maxBodyChars && !a.OverwriteLarge {
			return nil, fault.New(fault.PreconditionRequired,
				"The document %q has %d characters, more than one doc_read returns, so this write could drop text that you have not seen. "+
					"Use doc_edit for a part, or set overwriteLarge to replace all of it.", a.Path, old.Chars)
		}
		return old.Overwrite(a.Content)
	}}))
}

func answerWrite(written document.Result, err error) (mcp.Result, error) {
	if err != nil {
		return mcp.Result{}, err
	}
	return answer(writeHead{Path: written.After.Path, ContentHash: written.After.Hash, Created: written.Before == nil}, noteOn(written))
}

// expect is [document.Expect] in the tools' words.
func expect(current *document.Document, path, hash string) error {
	err := document.Expect(current, path, hash)
	if fault.CodeOf(err) == fault.PreconditionRequired {
		return fault.New(fault.PreconditionRequired,
			"The document %q exists, and this change needs its hash. Read it, then pass its contentHash as expectedContentHash.", path)
	}
	return err
}

// commit makes the writes together with the call's audit record, and returns the last one's result.
func (s *Set) commit(ctx context.Context, c *Call, dryRun bool, writes ...document.Write) (document.Result, error) {
	results, err := s.project(c).Write(ctx, document.Request{
		Writes: writes, DryRun: dryRun, Record: c.Record,
		Recheck: func(ctx context.Context, caller *auth.Caller) error { return s.decideAgain(ctx, c, caller) },
	})
	if err != nil {
		return document.Result{}, err
	}
	c.Recorded = !dryRun
	return results[len(results)-1], nil
}

// noteOn is the last line of a write's body, if there is more to say of the write.
func noteOn(written document.Result) string {
	if written.Note == "" {
		return ""
	}
	return "Note: " + written.Note + "\n"
}

func (s *Set) decideAgain(ctx context.Context, c *Call, caller *auth.Caller) error {
	standing, err := s.auth.Standing(ctx, caller, c.Standing.Route.Door, c.Standing.Route.Project)
	if err != nil {
		return err
	}
	decision := s.auth.Policy.What(standing.Standing, c.Facts)
	c.Record.Allowed, c.Record.Entry, c.Record.AccessHash = decision.Allowed, standing.Entry, standing.FileHash
	return decision.Err()
}
