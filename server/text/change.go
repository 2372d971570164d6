package text

import (
	"strings"

	"github.com/postern-mcp/postern/server/fault"
)

// MaxBytes is the size of the largest document, as stored.
const MaxBytes = 8 << 20

// Change is a text after an edit.
type Change struct {
	// Stored is the new document, in the old one's encoding.
	Stored []byte
	// Replacements counts the places that Apply changed.
	Replacements int

	before, after string
	spans         []span
}

// Lines counts the lines of the new text.
func (c *Change) Lines() int { return countLines(c.after) }

// Overwrite returns the bytes that store content in place of t, with t's
// encoding and line endings.
func (t *Text) Overwrite(content string) ([]byte, error) {
	if t.Encoding != UTF8 {
		content = strings.TrimPrefix(content, bom)
	}
	content, err := t.admit(content)
	if err != nil {
		return nil, err
	}
	return checkSize(t.Encoding.encode(content))
}

// ReplaceLines puts content in place of the lines from..to, which are 1-based
// and inclusive. With to = from-1 it inserts, and with no content it deletes.
func (t *Text) ReplaceLines(from, to int, content string) (*Change, error) {
	switch {
	case from < 1:
		return nil, fault.New(fault.InvalidArgument, "fromLine must be at least 1, as lines are numbered from 1.")
	case to > t.Lines:
		return nil, fault.New(fault.InvalidArgument,
			"toLine %d is past the end: the document has %d lines. To append, use fromLine %d and toLine %d.",
			to, t.Lines, t.Lines+1, t.Lines)
	case to < from-1:
		return nil, fault.New(fault.InvalidArgument,
			"toLine %d is before fromLine %d. Give toLine >= fromLine to replace, or toLine = fromLine - 1 to insert.", to, from)
	}
	content, err := t.admit(content)
	if err != nil {
		return nil, err
	}
	start := t.LineOffset(from)
	end := LinesForward(t.Body, start, to-from+1)
	before, after := t.Body[:start], t.Body[end:]
	ending := "\n"
	if t.CRLF || strings.HasSuffix(t.Body[start:end], "\r\n") {
		ending = "\r\n"
	}
	if content != "" && !strings.HasSuffix(content, "\n") {
		content += ending
	}
	if content != "" && !atLineStart(t.Body, start) {
		content = ending + content
	}
	body := append(append(append(make([]byte, 0, len(before)+len(content)+len(after)), before...), content...), after...)
	if !strings.HasSuffix(t.Body, "\n") {
		// An empty last line keeps its ending, without which it would not be a line.
		if open := TrimEnding(view(body)); !atLineStart(open, len(open)) {
			body = body[:len(open)]
		}
	}
	start = min(start, len(body)-len(after))
	return t.change(body, []span{{start, end, start, len(body) - len(after)}}, 0)
}

// admit readies text that is about to be written into t.
func (t *Text) admit(s string) (string, error) {
	if strings.IndexByte(s, 0) >= 0 {
		return "", fault.New(fault.NotText, "The new text holds a NUL character. Send UTF-8 text without NUL.")
	}
	if len(s) > t.maxBody() {
		return "", errTooLarge()
	}
	if t.CRLF {
		return toCRLF(s), nil
	}
	return s, nil
}

// maxBody is a length past which a body cannot fit in t's encoding.
func (t *Text) maxBody() int {
	if t.Encoding == UTF16LE || t.Encoding == UTF16BE {
		return MaxBytes / 2 * 3
	}
	return MaxBytes
}

func (t *Text) change(body []byte, spans []span, replacements int) (*Change, error) {
	stored := body
	if t.Encoding != UTF8 {
		stored = t.Encoding.encode(view(body))
	}
	stored, err := checkSize(stored)
	if err != nil {
		return nil, err
	}
	return &Change{Stored: stored, Replacements: replacements, before: t.Body, after: view(body), spans: spans}, nil
}

func checkSize(stored []byte) ([]byte, error) {
	if len(stored) > MaxBytes {
		return nil, errTooLarge()
	}
	return stored, nil
}

func errTooLarge() error {
	return fault.New(fault.TooLarge, "The document would pass the limit of %d MiB. Split it into several documents.", MaxBytes>>20)
}
