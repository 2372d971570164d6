package text

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// skipBlock is how many bytes are counted at once on the way to an offset.
const skipBlock = 4096

// Window returns up to limit characters, starting offset characters in.
func (t *Text) Window(offset, limit int) string {
	if offset >= t.Chars {
		return ""
	}
	if t.Chars == len(t.Body) {
		return t.Body[offset : offset+min(limit, t.Chars-offset)]
	}
	rest := t.Body[len(FirstChars(t.Body, offset)):]
	return FirstChars(rest, limit)
}

// FirstChars returns the first n characters of s.
func FirstChars(s string, n int) string {
	if n >= len(s) {
		return s
	}
	end := 0
	for n > skipBlock && end+skipBlock <= len(s) {
		n -= CountChars(s[end : end+skipBlock])
		end += skipBlock
	}
	for ; end < len(s); end++ {
		if utf8.RuneStart(s[end]) {
			if n == 0 {
				break
			}
			n--
		}
	}
	return s[:end]
}

func lastChars(s string, n int) string {
	start := len(s)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	return s[start:]
}

// LineOffset returns the byte at which the 1-based line starts, or the length
// of the text if there is no such line.
func (t *Text) LineOffset(line int) int {
	offset, breaks := 0, line-1
	for offset+skipBlock <= len(t.Body) {
		inBlock := strings.Count(t.Body[offset:offset+skipBlock], "\n")
		if inBlock >= breaks {
			break
		}
		offset, breaks = offset+skipBlock, breaks-inBlock
	}
	return LinesForward(t.Body, offset, breaks)
}

// LinesForward returns the offset just past the nth line break from offset
// on, or the end of s.
func LinesForward(s string, offset, n int) int {
	for ; n > 0; n-- {
		next := strings.IndexByte(s[offset:], '\n')
		if next < 0 {
			return len(s)
		}
		offset += next + 1
	}
	return offset
}

// LinesBack returns the start of the line that is n lines above the one
// holding offset, or 0.
func LinesBack(s string, offset, n int) int {
	for ; n >= 0 && offset >= 0; n-- {
		offset = strings.LastIndexByte(s[:offset], '\n')
	}
	return offset + 1
}

// Lines yields each line of s without its ending.
func Lines(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(s) {
			if !yield(TrimEnding(line)) {
				return
			}
		}
	}
}

// TrimEnding drops one final LF or CRLF.
func TrimEnding(line string) string {
	if line, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(line, "\r")
	}
	return line
}

// MaxLineChars is the most of one line that a search or an edit's diff shows.
const MaxLineChars = 500

// IsLong reports whether Excerpt would cut line.
func IsLong(line string) bool { return len(FirstChars(line, MaxLineChars)) < len(line) }

// Excerpt cuts a long line to MaxLineChars around the bytes from..to, and
// marks each cut with an ellipsis.
func Excerpt(line string, from, to int) string {
	if !IsLong(line) {
		return line
	}
	const room = MaxLineChars - 2
	focus := CountChars(FirstChars(line[from:to], room))
	after := CountChars(FirstChars(line[from:], room))
	start := from - len(lastChars(line[:from], max((room-focus)/2, room-after)))
	shown := FirstChars(line[start:], room)
	if start+len(shown) < len(line) {
		shown += "…"
	}
	if start > 0 {
		shown = "…" + shown
	}
	return shown
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func toCRLF(s string) string { return strings.ReplaceAll(toLF(s), "\n", "\r\n") }

func atLineStart(s string, offset int) bool { return offset == 0 || s[offset-1] == '\n' }

func lineNumber(s string, offset int) int { return strings.Count(s[:offset], "\n") + 1 }

// RuneStart moves offset back to the start of the character that holds it.
func RuneStart(s string, offset int) int {
	for offset > 0 && offset < len(s) && !utf8.RuneStart(s[offset]) {
		offset--
	}
	return offset
}
