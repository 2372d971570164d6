package tools

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/search"
)

var grepTool = mcp.Definition{
	Name: "doc_grep_path", Title: "Search documents", Hints: reads,
	Description: "Search the documents under a folder, or one document, line by line. The result's first line is JSON; " +
		"each row after it is path:line number:text, or path-line number-text for context. A line over 500 characters is cut around its first match. " +
		"skipped counts documents that are not text. " + howToPage + " A slow search stops after 10 seconds, so even an empty page can have a next one.",
}

type grepArguments struct {
	Pattern string `json:"pattern" jsonschema:"An RE2 regular expression, with no look-around or back-references. It never matches across lines."`
	folderArgument
	Literal         bool `json:"literal,omitempty" jsonschema:"Read pattern as plain text."`
	CaseInsensitive bool `json:"caseInsensitive,omitempty" jsonschema:"Ignore letter case."`
	ContextBefore   int  `json:"contextBefore,omitempty" jsonschema:"Lines to show before each match."`
	ContextAfter    int  `json:"contextAfter,omitempty" jsonschema:"Lines to show after each match."`
	globArgument
	OutputMode string `json:"outputMode,omitempty" mcp:"enum=content|files_with_matches" jsonschema:"content (the default) returns lines; files_with_matches returns only paths."`
	Limit      int    `json:"limit,omitempty" mcp:"clamp=1000" jsonschema:"The most matches to return. Default 100, at most 1000."`
	cursorArgument
	commonArguments
}

type grepHead struct {
	MatchCount int    `json:"matchCount"`
	Skipped    int    `json:"skipped"`
	Truncated  bool   `json:"truncated"`
	NextCursor string `json:"nextCursor,omitempty"`
}

const defaultMatches = 100

func (s *Set) grep(ctx context.Context, c *Call, a grepArguments) (mcp.Result, error) {
	folder := a.folder()
	name := strings.TrimSuffix(folder, "/")
	from, err := a.position(grepTool.Name, name)
	if err == nil && from.Path != name {
		_, err = a.position(grepTool.Name, folder)
	}
	if err != nil {
		return mcp.Result{}, err
	}
	query := search.Query{
		Tenant: c.Caller.Tenant.Name, Project: c.Standing.Route.Project, User: c.Caller.User,
		Within: folder, Glob: a.Glob, Visible: s.auth.Policy.Visible(c.Standing),
		Pattern: a.Pattern, Literal: a.Literal, IgnoreCase: a.CaseInsensitive,
		Before: a.ContextBefore, After: a.ContextAfter, PathsOnly: a.OutputMode == "files_with_matches",
		From: from, Limit: cmp.Or(a.Limit, defaultMatches),
	}
	found, err := s.search.Search(ctx, query)
	// A document that may not be read gets the same answer as one that is not there.
	if err == nil && found.Absent && name != "" && c.Facts.Paths[0].Value == name && s.auth.Policy.MaySee(c.Standing, name).Allowed {
		query.Within = name
		found, err = s.search.Search(ctx, query)
	}
	if err != nil {
		return mcp.Result{}, err
	}
	if found.Absent && name != "" && a.Cursor == "" {
		return mcp.Result{}, noFolder(folder)
	}
	return c.answerSearch(found)
}

func (c *Call) answerSearch(found *search.Result) (mcp.Result, error) {
	page := rows{limit: math.MaxInt} // the search has sized the page
	for i, match := range found.Matches {
		if i == 0 || match.Path != found.Matches[i-1].Path {
			c.note(audit.Found, match.Path, match.Version)
		}
		if match.Lines == nil {
			page.add(match.Path)
		}
		for _, line := range match.Lines {
			separator := ":"
			if line.Context {
				separator = "-"
			}
			page.add(match.Path, separator, strconv.Itoa(line.Number), separator, line.Text)
		}
	}
	head := grepHead{MatchCount: len(found.Matches), Skipped: found.Skipped}
	if found.Next != nil {
		head.Truncated, head.NextCursor = true, encodeCursor(grepTool.Name, *found.Next)
	}
	return answer(head, page.String())
}
