// Package text reads and changes a document's text: encodings, characters,
// lines, edits, diffs and merges. Every function is pure.
package text

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Encoding is how a text is stored.
type Encoding uint8

// The encodings that count as text. UTF-16 always has a byte order mark.
const (
	UTF8 Encoding = iota
	UTF8WithBOM
	UTF16LE
	UTF16BE
)

const bom = "\uFEFF"

// Text is a decoded document. The zero value is an empty UTF-8 document.
type Text struct {
	// Body is the text as UTF-8, without the byte order mark.
	Body     string
	Encoding Encoding
	// Chars counts code points.
	Chars int
	Lines int
	// CRLF is true when there are line endings and all of them are CRLF.
	CRLF bool
}

// Decode returns the text that stored holds, or nil unless it is UTF-8 or
// UTF-16 with a byte order mark, without NUL. A UTF-8 text shares its bytes
// with stored, which must never change afterwards.
func Decode(stored []byte) *Text {
	enc := encodingOf(stored)
	body := stored
	switch enc {
	case UTF8:
	case UTF8WithBOM:
		body = stored[len(bom):]
	case UTF16LE, UTF16BE:
		body, _ = enc.utf16().NewDecoder().Bytes(stored)
		// The decoder replaces what is malformed, and an edit would save that.
		if !bytes.Equal(enc.encode(view(body)), stored) {
			return nil
		}
	}
	if bytes.IndexByte(body, 0) >= 0 || !utf8.Valid(body) {
		return nil
	}
	return measure(view(body), enc)
}

func measure(body string, enc Encoding) *Text {
	t := &Text{Body: body, Encoding: enc, Chars: CountChars(body), Lines: countLines(body)}
	if first := strings.IndexByte(body, '\n'); first > 0 && body[first-1] == '\r' {
		t.CRLF = strings.Count(body, "\r\n") == strings.Count(body, "\n")
	}
	return t
}

func countLines(s string) int {
	if atLineStart(s, len(s)) {
		return strings.Count(s, "\n")
	}
	return strings.Count(s, "\n") + 1
}

// ExtraBytes is the memory that t holds beyond the bytes it was decoded from.
// It is 0 for nil.
func (t *Text) ExtraBytes() int {
	if t == nil || t.Encoding == UTF8 || t.Encoding == UTF8WithBOM {
		return 0
	}
	return len(t.Body)
}

func encodingOf(stored []byte) Encoding {
	switch s := view(stored); {
	case strings.HasPrefix(s, bom):
		return UTF8WithBOM
	case strings.HasPrefix(s, "\xFF\xFE"):
		return UTF16LE
	case strings.HasPrefix(s, "\xFE\xFF"):
		return UTF16BE
	default:
		return UTF8
	}
}

func (e Encoding) utf16() encoding.Encoding {
	if e == UTF16BE {
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
}

func (e Encoding) encode(body string) []byte {
	switch e {
	case UTF8:
		return unsafe.Slice(unsafe.StringData(body), len(body)) //nolint:gosec // stored bytes are never changed
	case UTF8WithBOM:
		return append(append(make([]byte, 0, len(bom)+len(body)), bom...), body...)
	default:
		// Every code point has a UTF-16 form, so this cannot fail.
		stored, _ := e.utf16().NewEncoder().Bytes([]byte(body))
		return stored
	}
}

// CountChars counts the code points of valid UTF-8, eight bytes at a time.
func CountChars(s string) int {
	const highBits = 0x8080808080808080
	chars := len(s)
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64([]byte(s[:8]))
		chars -= bits.OnesCount64(word &^ (word << 1) & highBits) // bytes of the form 10xxxxxx
	}
	for i := range len(s) {
		if !utf8.RuneStart(s[i]) {
			chars--
		}
	}
	return chars
}

// view reads b as a string without copying it.
func view(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b)) //nolint:gosec // stored bytes are never changed
}
