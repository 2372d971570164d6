package tools

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/search"
	"github.com/postern-mcp/postern/server/text"
)

const defaultRows = 200

type pageArguments struct {
	Limit int `json:"limit,omitempty" mcp:"clamp=1000" jsonschema:"The most rows to return. Default 200, at most 1000."`
	cursorArgument
}

type cursorArgument struct {
	Cursor string `json:"cursor,omitempty" mcp:"opaque" jsonschema:"The nextCursor of the previous page. Keep the other arguments the same."`
}

type pageHead struct {
	Count      int    `json:"count"`
	Truncated  bool   `json:"truncated"`
	NextCursor string `json:"nextCursor,omitempty"`
}

// rows is the body of a result, which holds whole rows only.
type rows struct {
	strings.Builder
	limit, count, chars int
}

// add writes a row, or reports that the page has no room for it.
func (r *rows) add(parts ...string) bool {
	chars := r.chars + len("\n")
	for _, part := range parts {
		chars += text.CountChars(part)
	}
	if r.count == r.limit || chars > maxBodyChars {
		return false
	}
	for _, part := range parts {
		r.WriteString(part)
	}
	r.WriteByte('\n')
	r.count, r.chars = r.count+1, chars
	return true
}

// head describes a page that ends before next, or is the last if next is "".
func (r *rows) head(next string) pageHead {
	return pageHead{Count: r.count, Truncated: next != "", NextCursor: next}
}

// maxCursorBytes is more than the longest path takes.
const maxCursorBytes = 2 * docpath.MaxBytes

// A cursor is a position that the caller has been shown or may see, and so is
// no secret. Its checksum only catches one that is mistyped or from another tool.
func encodeCursor(tool string, at search.Position) string {
	payload := append(binary.AppendUvarint(nil, uint64(at.Line)), at.Path...)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(payload, checksum(tool, payload)))
}

func checksum(tool string, payload []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(tool)), crc32.IEEETable, payload)
}

// position reads the cursor, which must lie under the given prefix.
func (a cursorArgument) position(tool, prefix string) (search.Position, error) {
	if a.Cursor == "" {
		return search.Position{}, nil
	}
	if at, ok := decodeCursor(tool, a.Cursor); ok && strings.HasPrefix(at.Path, prefix) {
		return at, nil
	}
	return search.Position{}, fault.New(fault.InvalidArgument,
		"The cursor is not one that %s gave for this path. Pass nextCursor unchanged with the same arguments, or leave it out to start again.", tool)
}

func decodeCursor(tool, cursor string) (at search.Position, ok bool) {
	if len(cursor) > maxCursorBytes {
		return at, false
	}
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(raw) <= crc32.Size {
		return at, false
	}
	payload := raw[:len(raw)-crc32.Size]
	line, size := binary.Uvarint(payload)
	if size <= 0 || line > math.MaxInt32 {
		return at, false
	}
	at = search.Position{Path: string(payload[size:]), Line: int(line)}
	return at, utf8.ValidString(at.Path) && !strings.Contains(at.Path, "\x00") && encodeCursor(tool, at) == cursor
}
