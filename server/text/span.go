package text

import (
	"iter"
	"strings"
)

// span says that the bytes a0..a1 of an old text became b0..b1 of a new one.
// In a list of spans, what lies between them is the same in both texts.
type span struct{ a0, a1, b0, b1 int }

func (s span) growth() int { return (s.b1 - s.b0) - (s.a1 - s.a0) }

// maxSpans is more than a bounded diff can show. The last span takes in the rest.
const maxSpans = 1024

func addSpan(spans []span, s span) []span {
	if len(spans) < maxSpans {
		return append(spans, s)
	}
	last := &spans[len(spans)-1]
	last.a1, last.b1 = s.a1, s.b1
	return spans
}

// compose turns the spans from A to B and those from B to C into those from A to C.
func compose(first, second []span) []span {
	if len(first) == 0 {
		return second
	}
	both := make([]span, 0, min(maxSpans, len(first)+len(second)))
	grewFirst, grewSecond := 0, 0
	for len(first)+len(second) > 0 {
		var end int // in B
		if len(second) == 0 || len(first) > 0 && first[0].b0 < second[0].a0 {
			end = first[0].b0
		} else {
			end = second[0].a0
		}
		joined := span{a0: end - grewFirst, b0: end + grewSecond}
		for {
			if len(first) > 0 && first[0].b0 <= end {
				end, grewFirst, first = max(end, first[0].b1), grewFirst+first[0].growth(), first[1:]
				continue
			}
			if len(second) == 0 || second[0].a0 > end {
				break
			}
			end, grewSecond, second = max(end, second[0].a1), grewSecond+second[0].growth(), second[1:]
		}
		joined.a1, joined.b1 = end-grewFirst, end+grewSecond
		both = addSpan(both, joined)
	}
	return both
}

// wholeLines widens spans to line boundaries, joining those that share a line.
func wholeLines(a, b string, spans []span) iter.Seq[span] {
	return func(yield func(span) bool) {
		for rest := spans; len(rest) > 0; {
			s := rest[0]
			rest = rest[1:]
			back := s.a0 - LinesBack(a, s.a0, 0)
			s.a0, s.b0 = s.a0-back, s.b0-back
			for !atLineStart(a, s.a1) || !atLineStart(b, s.b1) {
				next := span{len(a), len(a), len(b), len(b)}
				if len(rest) > 0 {
					next = rest[0]
				}
				if ending := strings.IndexByte(a[s.a1:next.a0], '\n'); ending >= 0 {
					s.a1, s.b1 = s.a1+ending+1, s.b1+ending+1
					break
				}
				s.a1, s.b1 = next.a1, next.b1
				if len(rest) == 0 {
					break
				}
				rest = rest[1:]
			}
			if !yield(s) {
				return
			}
		}
	}
}
