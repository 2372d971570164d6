package match

import (
	"strings"

	"github.com/postern-mcp/postern/server/text"
)

// workPerPause is about a third of a millisecond of building states.
const workPerPause = 20_000

// Line is a line that matched.
type Line struct {
	// Number counts from 1.
	Number int
	// Start is the line's offset in the text, and MatchEnd is about where its first match ends.
	Start, MatchEnd int
}

// Scanner runs one pattern over texts. It is for one goroutine.
type Scanner struct {
	pattern   *Pattern
	dfa       *dfa
	rare      rareByte
	pause     func() bool
	nextPause int
	stopped   bool
	body      string
	lanes     [4]lane
}

// lane is a run of whole lines. Each step of a DFA waits for the one before,
// so a processor reads four lanes in about the time of one.
type lane struct {
	at, end int
	state   stateID
	// matchEnds has an offset in each line that matched.
	matchEnds []int
}

// NewScanner returns a scanner that calls pause often during slow work, and
// gives up if that returns false.
func (p *Pattern) NewScanner(pause func() bool) *Scanner {
	return &Scanner{pattern: p, dfa: newDFA(p.program), rare: rareByte{required: p.bytes}, pause: pause, nextPause: workPerPause}
}

// Scan gives yield each matching line of body, in order from the line numbered
// from, until yield returns false. If it had to give up, it returns the first
// line that it has not finished, and otherwise 0.
func (s *Scanner) Scan(body string, x *Index, from int, yield func(Line) bool) (unfinished int) {
	s.body = body
	defer func() { s.body = "" }()
	for i, b := range x.blocks {
		var previous block
		if i > 0 {
			previous = x.blocks[i-1]
		}
		if int(b.lines)+1 < from || !s.pattern.mayMatch(x, previous, b) {
			continue
		}
		line := Line{Number: max(from, int(previous.lines)+1)}
		line.Start = text.LinesForward(body[:b.end], int(previous.end), line.Number-int(previous.lines)-1)
		if s.readBlock(line.Start, int(b.end), int(b.lines-previous.lines)); s.stopped {
			return line.Number
		}
		for i := range s.lanes {
			for _, end := range s.lanes[i].matchEnds {
				passed := body[line.Start:end]
				line = Line{line.Number + strings.Count(passed, "\n"), line.Start + strings.LastIndexByte(passed, '\n') + 1, end}
				if !yield(line) {
					return 0
				}
			}
		}
	}
	return 0
}

func (s *Scanner) readBlock(start, end, lines int) {
	for i := range s.lanes {
		s.lanes[i].state, s.lanes[i].matchEnds = lineStart, s.lanes[i].matchEnds[:0]
	}
	if b, ok := s.rare.within(s.body[start:end], lines); ok {
		s.readLinesWith(b, start, end)
		return
	}
	for i := range s.lanes {
		l := &s.lanes[i]
		l.at, l.end = start, text.LinesForward(s.body[:end], start+(end-start)/(len(s.lanes)-i), 1)
		start = l.end
	}
	for !s.stopped && s.runAllLanes() {
		for i := range s.lanes {
			s.stepLane(&s.lanes[i])
		}
	}
	for i := range s.lanes {
		s.finishLane(&s.lanes[i])
	}
}

func (s *Scanner) finishLane(l *lane) {
	for !s.stopped && s.runLane(l) {
		s.stepLane(l)
	}
	if l.state != lineStart && s.dfa.endsInMatch(l.state) {
		l.matchEnds = append(l.matchEnds, l.end)
	}
}

// runAllLanes advances the lanes together. It returns true at a byte that
// needs stepLane, and false when one lane is used up.
func (s *Scanner) runAllLanes() bool {
	l := &s.lanes
	n := min(l[0].end-l[0].at, l[1].end-l[1].at, l[2].end-l[2].at, l[3].end-l[3].at)
	a, b, c, d := s.body[l[0].at:][:n], s.body[l[1].at:][:n], s.body[l[2].at:][:n], s.body[l[3].at:][:n]
	table, classOf := s.dfa.table, &s.dfa.classOf
	sa, sb, sc, sd := l[0].state, l[1].state, l[2].state, l[3].state
	i := 0
	for ; i < n; i++ {
		na := table[uint32(sa)+uint32(classOf[a[i]])]
		nb := table[uint32(sb)+uint32(classOf[b[i]])]
		nc := table[uint32(sc)+uint32(classOf[c[i]])]
		nd := table[uint32(sd)+uint32(classOf[d[i]])]
		if na|nb|nc|nd < 0 {
			break
		}
		sa, sb, sc, sd = na, nb, nc, nd
	}
	l[0].state, l[1].state, l[2].state, l[3].state = sa, sb, sc, sd
	for j := range l {
		l[j].at += i
	}
	return i < n
}

// runLane is runAllLanes for one lane.
func (s *Scanner) runLane(l *lane) bool {
	table, classOf, state := s.dfa.table, &s.dfa.classOf, l.state
	rest := s.body[l.at:l.end]
	i := 0
	for ; i < len(rest); i++ {
		next := table[uint32(state)+uint32(classOf[rest[i]])]
		if next < 0 {
			break
		}
		state = next
	}
	l.at, l.state = l.at+i, state
	return i < len(rest)
}

// stepLane reads one byte, whether or not its transition is known.
func (s *Scanner) stepLane(l *lane) {
	b := s.body[l.at]
	next := s.dfa.table[l.state+stateID(s.dfa.classOf[b])]
	if next == unknown {
		if s.dfa.bytes > maxDFABytes {
			s.dfa.forget(s.lanes[:])
		}
		if next = s.dfa.learn(l.state, b); s.dfa.work > s.nextPause {
			s.stopped, s.nextPause = s.stopped || !s.pause(), s.dfa.work+workPerPause
		}
	}
	if next == matched {
		l.matchEnds = append(l.matchEnds, l.at)
		l.at, l.state = text.LinesForward(s.body[:l.end], l.at, 1), lineStart
		return
	}
	l.at, l.state = l.at+1, next
}
