package search

import (
	"slices"
	"strings"

	"github.com/postern-mcp/postern/server/search/match"
	"github.com/postern-mcp/postern/server/text"
)

// maxContextChars bounds the context on each side, so that any one match fits on a page.
const maxContextChars = MaxPageChars/2 - 3000

// hit is a match and what a page needs to know of it.
type hit struct {
	Match
	chars int
	// skippedBefore is the batch's count of skipped documents at this point.
	skippedBefore int
}

func (h *hit) firstLine() int {
	if len(h.Lines) == 0 {
		return 0
	}
	return h.Lines[0].Number
}

// add copies the line, so that a result never keeps a whole document in memory.
func (h *hit) add(number int, line string, context bool) {
	h.Lines = append(h.Lines, Line{number, strings.Clone(line), context})
	h.chars += text.CountChars(h.Path) + text.CountChars(line) + len("::\n")
	for ; number > 0; number /= 10 {
		h.chars++
	}
}

// quoter gives the matches of one document their lines, and shows none twice.
type quoter struct {
	*run
	body string
	// free is the first line that has not been shown.
	free int
}

// quote stops the context before the line numbered next, unless that is 0.
func (q *quoter) quote(h *hit, line match.Line, next int) {
	if q.PathsOnly {
		h.chars = text.CountChars(h.Path) + 1
		return
	}
	end := line.Start
	for n := line.Number - 1; n >= max(q.free, line.Number-q.Before) && h.chars < maxContextChars; n-- {
		start := text.LinesBack(q.body, end, 1)
		h.add(n, text.Excerpt(text.TrimEnding(q.body[start:end]), 0, 0), true)
		end = start
	}
	slices.Reverse(h.Lines)

	end = text.LinesForward(q.body, line.Start, 1)
	h.add(line.Number, q.pattern.Excerpt(text.TrimEnding(q.body[line.Start:end]), line.MatchEnd-line.Start), false)
	q.free = line.Number + 1

	for limit := h.chars + maxContextChars; q.free-line.Number <= q.After && q.free != next && end < len(q.body) && h.chars < limit; q.free++ {
		start := end
		end = text.LinesForward(q.body, start, 1)
		h.add(q.free, text.Excerpt(text.TrimEnding(q.body[start:end]), 0, 0), true)
	}
}
