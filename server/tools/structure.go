package tools

import (
	"context"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/text"
)

var createTool = mcp.Definition{
	Name: "doc_create", Title: "Create a document", Hints: adds,
	Description: "Create a new text document, with any folders that it needs. It fails if the path is taken; to replace a document, use doc_write.",
}

type createArguments struct {
	documentArgument
	contentArgument
	commonArguments
}

func (s *Set) create(ctx context.Context, c *Call, a createArguments) (mcp.Result, error) {
	return answerWrite(s.commit(ctx, c, false, creation(a.Path, func() ([]byte, error) { return new(text.Text).Overwrite(a.Content) })))
}

// creation writes a document where there is none.
func creation(path string, content func() ([]byte, error)) document.Write {
	return document.Write{Path: path, Make: func(current *document.Document) ([]byte, error) {
		if current != nil {
			return nil, fault.New(fault.AlreadyExists, "The document %q exists. Choose another path, or replace it with doc_write.", path)
		}
		return content()
	}}
}

// removal deletes the version with the given hash, and hands it to removed.
func removal(path, hash string, removed func(*document.Document)) document.Write {
	return document.Write{Path: path, Make: func(current *document.Document) ([]byte, error) {
		if current == nil {
			return nil, document.NotFound(path)
		}
		if err := expect(current, path, hash); err != nil {
			return nil, err
		}
		removed(current)
		return nil, document.Delete
	}}
}

var copyTool = mcp.Definition{
	Name: "doc_copy", Title: "Copy a document", Hints: adds,
	Description: "Copy a document, byte for byte, to a new path in the same project. It fails if newPath is taken.",
}

type newPathArgument struct {
	NewPath string `json:"newPath" jsonschema:"The path of the new document, from the project's root."`
}

type copyArguments struct {
	documentArgument
	newPathArgument
	Hash string `json:"expectedContentHash,omitempty" mcp:"opaque" jsonschema:"If given, the copy fails when the source no longer has this contentHash."`
	commonArguments
}

func (s *Set) copy(ctx context.Context, c *Call, a copyArguments) (mcp.Result, error) {
	source, err := s.project(c).Get(ctx, a.Path)
	if err == nil && a.Hash != "" {
		err = expect(source, a.Path, a.Hash)
	}
	if err != nil {
		return mcp.Result{}, err
	}
	c.note(audit.Read, source.Path, source.Number)
	return answerWrite(s.commit(ctx, c, false, creation(a.NewPath, func() ([]byte, error) { return source.Content, nil })))
}

const whereToFindHash = "It needs the document's contentHash, from doc_read or doc_history."

var moveTool = mcp.Definition{
	Name: "doc_move", Title: "Move a document", Hints: replaces,
	Description: "Move or rename a document within its project. " + whereToFindHash + " It fails if newPath is taken. The old path keeps its history.",
}

type moveArguments struct {
	documentArgument
	newPathArgument
	hashArgument
	commonArguments
}

func (s *Set) move(ctx context.Context, c *Call, a moveArguments) (mcp.Result, error) {
	var content []byte
	return answerWrite(s.commit(ctx, c, false,
		removal(a.Path, a.Hash, func(d *document.Document) { content = d.Content }),
		creation(a.NewPath, func() ([]byte, error) { return content, nil })))
}

var deleteTool = mcp.Definition{
	Name: "doc_delete", Title: "Delete a document", Hints: replaces,
	Description: "Delete a document. " + whereToFindHash + " Its history is kept, so doc_restore can bring it back.",
}

type deleteArguments struct {
	documentArgument
	hashArgument
	commonArguments
}

type deleteHead struct {
	Path    string `json:"path"`
	Deleted bool   `json:"deleted"`
	// LastVersion is the version that doc_restore takes to undo the deletion.
	LastVersion int64 `json:"lastVersion"`
}

func (s *Set) delete(ctx context.Context, c *Call, a deleteArguments) (mcp.Result, error) {
	head := deleteHead{Path: a.Path, Deleted: true}
	written, err := s.commit(ctx, c, false, removal(a.Path, a.Hash, func(d *document.Document) { head.LastVersion = d.Number }))
	if err != nil {
		return mcp.Result{}, err
	}
	return answer(head, noteOn(written))
}
