package tools

import (
	"cmp"
	"context"
	"strconv"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/text"
)

var readTool = mcp.Definition{
	Name: "doc_read", Title: "Read a document", Hints: reads,
	Description: "Read a text document. The result's first line is JSON and the rest is the text, exactly as stored. " +
		"Keep contentHash: a write needs it as expectedContentHash. One call returns up to 50,000 characters; " +
		"if truncated is true, call again with offset set to nextOffset. For line numbers, use doc_read_lines.",
}

type readArguments struct {
	documentArgument
	Offset int `json:"offset,omitempty" jsonschema:"How many characters to skip. Default 0."`
	commonArguments
}

type readHead struct {
	Path          string `json:"path"`
	ContentHash   string `json:"contentHash"`
	ContentLength int    `json:"contentLength"`
	TotalLines    int    `json:"totalLines"`
	Truncated     bool   `json:"truncated"`
	NextOffset    int    `json:"nextOffset,omitzero"`
}

func (s *Set) read(ctx context.Context, c *Call, a readArguments) (mcp.Result, error) {
	d, t, err := s.open(ctx, c, a.Path)
	if err != nil {
		return mcp.Result{}, err
	}
	kept := d.Answer()
	if kept != nil && a.Offset == 0 {
		return mcp.Result{Escaped: *kept}, nil
	}
	head := readHead{Path: d.Path, ContentHash: d.Hash, ContentLength: t.Chars, TotalLines: t.Lines}
	if t.Chars-a.Offset > maxBodyChars {
		head.Truncated, head.NextOffset = true, a.Offset+maxBodyChars
	}
	result, err := answer(head, t.Window(a.Offset, maxBodyChars))
	if err == nil && a.Offset == 0 && d.WantsAnswer() {
		result = mcp.Result{Escaped: mcp.Escape(result.Text + result.Body)}
		d.KeepAnswer(result.Escaped)
	}
	return result, err
}

// open reads a text document for the caller, and records that it did.
func (s *Set) open(ctx context.Context, c *Call, path string) (*document.Document, *text.Text, error) {
	d, err := s.project(c).Find(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	t, err := textOf(d, path)
	if err == nil {
		c.note(audit.Read, d.Path, d.Number)
	}
	return d, t, err
}

var readLinesTool = mcp.Definition{
	Name: "doc_read_lines", Title: "Read numbered lines", Hints: reads,
	Description: "Read some lines of a text document. The result's first line is JSON; each row after it is a line number, a tab and the line. " +
		"The number and the tab are not part of the document. If truncated is true, go on from startLine + returnedLines. " +
		"A line too long for one result is cut, and nextOffset is then where doc_read can continue it.",
}

type readLinesArguments struct {
	documentArgument
	StartLine int `json:"startLine,omitempty" jsonschema:"The first line to return, counting from 1. Default 1."`
	MaxLines  int `json:"maxLines,omitempty" mcp:"clamp=2000" jsonschema:"The most lines to return. Default 200, at most 2000."`
	commonArguments
}

type readLinesHead struct {
	Path          string `json:"path"`
	ContentHash   string `json:"contentHash"`
	TotalLines    int    `json:"totalLines"`
	StartLine     int    `json:"startLine"`
	ReturnedLines int    `json:"returnedLines"`
	Truncated     bool   `json:"truncated"`
	NextOffset    int    `json:"nextOffset,omitzero"`
}

const defaultLines = 200

func (s *Set) readLines(ctx context.Context, c *Call, a readLinesArguments) (mcp.Result, error) {
	d, t, err := s.open(ctx, c, a.Path)
	if err != nil {
		return mcp.Result{}, err
	}
	head := readLinesHead{Path: d.Path, ContentHash: d.Hash, TotalLines: t.Lines, StartLine: max(a.StartLine, 1)}
	start := t.LineOffset(head.StartLine)
	page := rows{limit: cmp.Or(a.MaxLines, defaultLines)}
	for line := range text.Lines(t.Body[start:]) {
		number := strconv.Itoa(head.StartLine + page.count)
		if page.add(number, "\t", line) {
			continue
		}
		if page.count == 0 {
			part := text.FirstChars(line, maxBodyChars-len(number+"\t\n"))
			page.add(number, "\t", part)
			head.NextOffset = text.CountChars(t.Body[:start+len(part)])
		}
		head.Truncated = true
		break
	}
	head.ReturnedLines = page.count
	return answer(head, page.String())
}
