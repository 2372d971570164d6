package tools

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/search"
	"github.com/postern-mcp/postern/server/text"
)

var historyTool = mcp.Definition{
	Name: "doc_history", Title: "List a document's versions", Hints: reads,
	Description: "List the versions of a document, deleted or not, newest first. The result's first line is JSON; each row after it has, between tabs, " +
		`the version, the time, the author, the size in bytes, and the contentHash or "deleted". ` + howToPage,
}

type historyArguments struct {
	documentArgument
	pageArguments
	commonArguments
}

type historyHead struct {
	Path string `json:"path"`
	pageHead
}

func (s *Set) history(ctx context.Context, c *Call, a historyArguments) (mcp.Result, error) {
	at, err := a.position(historyTool.Name, a.Path)
	if err != nil {
		return mcp.Result{}, err
	}
	page := rows{limit: cmp.Or(a.Limit, defaultRows)}
	versions, err := s.project(c).Versions(ctx, a.Path, int64(at.Line), page.limit+1)
	if err != nil {
		return mcp.Result{}, err
	}
	next := ""
	for _, v := range versions {
		if !page.add(strconv.FormatInt(v.Number, 10), "\t", v.Modified.Format(time.RFC3339), "\t", v.User, "\t",
			strconv.FormatInt(v.Size, 10), "\t", cmp.Or(v.Hash, "deleted")) {
			next = encodeCursor(historyTool.Name, search.Position{Path: a.Path, Line: int(v.Number + 1)})
			break
		}
	}
	return answer(historyHead{a.Path, page.head(next)}, page.String())
}

var restoreTool = mcp.Definition{
	Name: "doc_restore", Title: "Restore a version", Hints: replaces,
	Description: "Bring back an earlier version of a document as its newest, so that nothing is lost. Take the version from doc_history. " +
		"Unless the document is deleted, pass its present contentHash as expectedContentHash. The result's first line is JSON, and the rest is a diff.",
}

type restoreArguments struct {
	documentArgument
	Version int64  `json:"version" mcp:"min=1" jsonschema:"The version to bring back."`
	Hash    string `json:"expectedContentHash,omitempty" mcp:"opaque" jsonschema:"The document's present contentHash. Leave it out if the document is deleted."`
	dryRunArgument
	commonArguments
}

func (s *Set) restore(ctx context.Context, c *Call, a restoreArguments) (mcp.Result, error) {
	old, err := s.project(c).ContentAt(ctx, a.Path, a.Version)
	if err != nil {
		return mcp.Result{}, err
	}
	c.note(audit.Read, a.Path, a.Version)
	written, err := s.commit(ctx, c, a.DryRun, document.Write{Path: a.Path, Make: func(current *document.Document) ([]byte, error) {
		return old.Content, expect(current, a.Path, a.Hash)
	}})
	if err != nil {
		return mcp.Result{}, err
	}
	before, diff := new(text.Text), ""
	if written.Before != nil {
		before = written.Before.Text()
	}
	if before != nil && old.Text() != nil {
		diff = text.BriefDiff(before.Body, old.Text().Body)
	}
	if a.DryRun {
		return answer(writeHead{Path: a.Path, ContentHash: a.Hash}, dryRunNote+diff)
	}
	return answer(writeHead{a.Path, old.Hash, written.Before == nil}, diff+noteOn(written))
}
