package text

import "strings"

// longNeedle is the length past which strings.Index, which compares the whole
// needle at each false start, can be driven to quadratic time.
const longNeedle = 1024

// matcher finds a needle whose line breaks match either ending. It searches a
// copy of the body with LF endings, and maps offsets back.
type matcher struct {
	body, haystack, needle string
	// borders is the Knuth-Morris-Pratt table of a long needle.
	borders []int32
	// The last offset that was mapped, in the haystack and in the body.
	mappedFrom, mappedTo int
}

func newMatcher(body, needle string) matcher {
	m := matcher{body: body, haystack: body, needle: needle}
	// A needle that stops between CR and LF has no counterpart in the LF copy.
	halfEnding := strings.HasSuffix(needle, "\r") && strings.Contains(body, "\r\n")
	if strings.Contains(needle, "\n") && !halfEnding {
		m.haystack, m.needle = toLF(body), toLF(needle)
	}
	if len(m.needle) > longNeedle && len(m.needle) <= len(m.haystack) {
		m.borders = make([]int32, len(m.needle))
		for i := 1; i < len(m.needle); i++ {
			m.borders[i] = m.advance(m.borders[i-1], m.needle[i])
		}
	}
	return m
}

func (m *matcher) advance(matched int32, next byte) int32 {
	for matched > 0 && m.needle[matched] != next {
		matched = m.borders[matched-1]
	}
	if m.needle[matched] == next {
		matched++
	}
	return matched
}

// index returns the haystack's first match at or after from, or -1.
func (m *matcher) index(from int) int {
	if m.borders == nil {
		if at := strings.Index(m.haystack[from:], m.needle); at >= 0 {
			return from + at
		}
		return -1
	}
	var matched int32
	for i := from; i < len(m.haystack); i++ {
		if matched = m.advance(matched, m.haystack[i]); int(matched) == len(m.needle) {
			return i + 1 - len(m.needle)
		}
	}
	return -1
}

// original maps an offset of the haystack to the body. Offsets must not decrease.
func (m *matcher) original(offset int) int {
	if len(m.haystack) == len(m.body) {
		return offset
	}
	for ; m.mappedFrom < offset; m.mappedFrom++ {
		if strings.HasPrefix(m.body[m.mappedTo:], "\r\n") {
			m.mappedTo++
		}
		m.mappedTo++
	}
	return m.mappedTo
}

// work estimates the cost of one pass, in bytes of a plain search.
func (m *matcher) work() int64 {
	const bytewise = 4
	if m.borders != nil || len(m.haystack) != len(m.body) {
		return bytewise*int64(len(m.body)) + workPerEdit
	}
	return int64(len(m.body)) + workPerEdit
}
