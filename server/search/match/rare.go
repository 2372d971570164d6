package match

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/postern-mcp/postern/server/text"
)

// requiredBytes returns bytes that every match of re holds.
func requiredBytes(re *syntax.Regexp) (required []byte) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if re.Flags&syntax.FoldCase == 0 || unicode.SimpleFold(r) == r {
				required = append(required, string(r)...)
			}
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			required = append(required, requiredBytes(sub)...)
		}
	case syntax.OpAlternate:
		required = requiredBytes(re.Sub[0])
		for _, sub := range re.Sub[1:] {
			also := requiredBytes(sub)
			required = slices.DeleteFunc(required, func(b byte) bool { return !slices.Contains(also, b) })
		}
	default:
	}
	slices.Sort(required)
	return slices.Compact(required)
}

// rareByte learns which required byte is rarest in the texts at hand, by
// trying one rival in each block. Counting a byte costs a twentieth of a scan.
type rareByte struct {
	required    []byte
	best, rival int
}

// within returns a required byte, if one is in so few of the lines that
// reading only those beats reading all of them in lanes.
func (r *rareByte) within(block string, lines int) (b byte, ok bool) {
	if len(r.required) == 0 {
		return 0, false
	}
	count := strings.Count(block, string(r.required[r.best:][:1]))
	if r.rival = (r.rival + 1) % len(r.required); count > 0 && r.rival != r.best {
		if rivals := strings.Count(block, string(r.required[r.rival:][:1])); rivals < count {
			r.best, count = r.rival, rivals
		}
	}
	return r.required[r.best], count <= lines/len(Scanner{}.lanes)
}

// readLinesWith reads only the lines that hold the byte, all in the first lane.
func (s *Scanner) readLinesWith(b byte, start, end int) {
	l := &s.lanes[0]
	for !s.stopped {
		at := strings.IndexByte(s.body[start:end], b)
		if at < 0 {
			return
		}
		l.at, l.end, l.state = text.LinesBack(s.body, start+at, 0), text.LinesForward(s.body, start+at, 1), lineStart
		s.finishLane(l)
		start = l.end
	}
}
