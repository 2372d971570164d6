// Package tools holds the tools of both doors. A tool runs only after the
// policy has allowed its call, and on the very paths that the policy saw.
package tools

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/search"
	"github.com/postern-mcp/postern/server/text"
)

const (
	// maxBodyChars bounds the body of every result.
	maxBodyChars = search.MaxPageChars
	// maxResultChars leaves room for the longest head.
	maxResultChars = maxBodyChars + 4000
)

// Call is what a door knows of one allowed call.
type Call struct {
	Caller *auth.Caller
	// Standing is the caller's on the project that the call is about.
	Standing *policy.Standing
	// Facts is what [Facts] returned, and the policy decided on.
	Facts policy.Call
	// Record is the call's audit record, to which a tool adds the documents it used.
	Record *audit.Record
	// Recorded says that Record has committed with a write, and must not be logged again.
	Recorded bool
}

// Set makes the tools.
type Set struct {
	auth      *auth.Service
	documents *document.Service
	search    *search.Engine
}

// New returns the tools over these services.
func New(a *auth.Service, documents *document.Service, engine *search.Engine) *Set {
	return &Set{auth: a, documents: documents, search: engine}
}

// All returns the project door's eight tools, then the global door's seven more.
func (s *Set) All() []mcp.Tool[*Call] {
	return []mcp.Tool[*Call]{
		define(s, readTool, s.read),
		define(s, readLinesTool, s.readLines),
		define(s, listTool, s.list),
		define(s, listFoldersTool, s.listFolders),
		define(s, grepTool, s.grep),
		define(s, writeTool, s.write),
		define(s, editTool, s.edit),
		define(s, replaceLinesTool, s.replaceLines),
		define(s, projectListTool, s.listProjects),
		define(s, createTool, s.create),
		define(s, copyTool, s.copy),
		define(s, moveTool, s.move),
		define(s, deleteTool, s.delete),
		define(s, historyTool, s.history),
		define(s, restoreTool, s.restore),
	}
}

var (
	reads    = mcp.Hints{ReadOnly: true, Idempotent: true}
	adds     = mcp.Hints{Idempotent: true}
	replaces = mcp.Hints{Destructive: true}
)

func define[A any](s *Set, definition mcp.Definition, run func(context.Context, *Call, A) (mcp.Result, error)) mcp.Tool[*Call] {
	definition.MaxResultChars = maxResultChars
	searches := definition.Name == grepTool.Name
	return mcp.NewTool(definition, func(ctx context.Context, c *Call, arguments A) (mcp.Result, error) {
		if !searches {
			s.search.MakeWay()
		}
		return run(ctx, c, arguments)
	})
}

func (s *Set) project(c *Call) *document.Project {
	return s.documents.Admitted(c.Caller, c.Standing.Route.Project)
}

func (c *Call) note(use audit.Use, path string, version int64) {
	c.Record.Documents = append(c.Record.Documents, audit.Document{Path: path, Version: version, Use: use})
}

// answer puts the head, as one line of JSON, before the body.
func answer[H any](head H, body string) (mcp.Result, error) {
	line, err := json.Marshal(&head)
	return mcp.Result{Text: string(line) + "\n", Body: body}, err
}

// textOf returns the text of a document that may be absent or not text.
func textOf(d *document.Document, path string) (*text.Text, error) {
	switch {
	case d == nil:
		return nil, document.NotFound(path)
	case d.Text() == nil:
		return nil, fault.New(fault.NotText,
			"The document %q is binary, or text in an encoding that cannot be told for certain. Ask its owner to save it as UTF-8.", path)
	default:
		return d.Text(), nil
	}
}
