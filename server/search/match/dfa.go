package match

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A stateID is the offset of a state's row in the transition table, or one of
// the two negative values.
type stateID = int32

const (
	lineStart stateID = 0
	unknown   stateID = -1
	matched   stateID = -2

	// maxDFABytes is the size at which the table is thrown away and built anew.
	maxDFABytes   = 4 << 20
	stateOverhead = 128
	// edge stands for the character before a line's first and after its last.
	edge rune = -1
)

// state is a place in a line.
type state struct {
	// threads are the sorted instructions that wait for the next character, two bytes each.
	threads string
	// pending is what has been read without being decided: the start of a
	// character, or a CR that may be part of the line's ending.
	pending string
	// previous stands for the last character, as far as assertions can tell.
	previous rune
}

// dfa reads valid UTF-8 a byte at a time, and works out each transition when
// it is first needed. A line break returns it to lineStart.
type dfa struct {
	*program
	table  []stateID
	states []state
	ids    map[state]stateID
	bytes  int
	// work counts the instructions visited.
	work int

	visited      []int
	stack, ready []uint32
	packed       []byte
}

func newDFA(p *program) *dfa {
	d := &dfa{program: p, ids: map[state]stateID{}, visited: make([]int, len(p.Inst))}
	d.intern(state{previous: edge})
	return d
}

func (d *dfa) state(id stateID) state { return d.states[int(id)/d.classes] }

func (d *dfa) intern(s state) stateID {
	id, known := d.ids[s]
	if !known {
		id = stateID(len(d.table))
		d.ids[s], d.states = id, append(d.states, s)
		for range d.classes {
			d.table = append(d.table, unknown)
		}
		d.bytes += 4*d.classes + len(s.threads) + stateOverhead
	}
	return id
}

// forget empties the table, and renames the states of the lanes to suit.
func (d *dfa) forget(lanes []lane) {
	old := d.states
	d.states, d.table, d.bytes = make([]state, 0, len(old)), d.table[:0], 0
	clear(d.ids)
	d.intern(state{previous: edge})
	for i := range lanes {
		lanes[i].state = d.intern(old[int(lanes[i].state)/d.classes])
	}
}

// learn fills in the transition from a state on a byte.
func (d *dfa) learn(from stateID, b byte) stateID {
	to := matched
	if next, found := d.read(d.state(from), b); !found {
		to = d.intern(next)
	}
	d.table[from+stateID(d.classOf[b])] = to
	return to
}

// read returns the state after b, or reports that a match has ended before it.
func (d *dfa) read(s state, b byte) (next state, found bool) {
	switch {
	case b == '\n':
		return state{previous: edge}, d.expand(s, edge)
	case s.pending == "\r":
		if s, found = d.step(s, "\r"); found {
			return s, true
		}
		return d.read(s, b)
	case b == '\r':
		s.pending = "\r"
		return s, false
	case s.pending == "" && !utf8.RuneStart(b):
		return s, false // the character was decided by its first bytes
	default:
		return d.step(s, s.pending+string([]byte{b}))
	}
}

// endsInMatch reports whether a last line with no ending matches.
func (d *dfa) endsInMatch(id stateID) bool {
	s, found := d.state(id), false
	if s.pending == "\r" {
		s, found = d.step(s, "\r")
	}
	return found || d.expand(s, edge)
}

// step passes over the character that starts with prefix, or waits for more
// of it if the threads could tell such characters apart.
func (d *dfa) step(s state, prefix string) (next state, found bool) {
	first, last := charactersStarting(prefix)
	if d.expand(s, first) {
		return s, true
	}
	survivors := d.ready[:0]
	for _, pc := range d.ready {
		switch covers(d.ranges[pc], first, last) {
		case some:
			s.pending = prefix
			return s, false
		case all:
			survivors = append(survivors, d.Inst[pc].Out)
		case none:
		}
	}
	slices.Sort(survivors)
	d.packed = d.packed[:0]
	for _, pc := range slices.Compact(survivors) {
		d.packed = binary.BigEndian.AppendUint16(d.packed, uint16(pc))
	}
	next = state{threads: string(d.packed), previous: ' '}
	if d.testsWords() && syntax.IsWordChar(first) {
		next.previous = 'a'
	}
	return next, false
}

// expand follows the threads, and a new one, up to the next character. It
// leaves those that read one in d.ready, and reports whether any matched.
func (d *dfa) expand(s state, next rune) bool {
	holds := syntax.EmptyOpContext(s.previous, next)
	d.stack, d.ready = append(d.stack[:0], uint32(d.Start)), d.ready[:0]
	for i := 0; i < len(s.threads); i += 2 {
		d.stack = append(d.stack, uint32(s.threads[i])<<8|uint32(s.threads[i+1]))
	}
	d.work++
	for round := d.work; len(d.stack) > 0; d.work++ {
		pc := d.stack[len(d.stack)-1]
		d.stack = d.stack[:len(d.stack)-1]
		if d.visited[pc] == round {
			continue
		}
		d.visited[pc] = round
		switch inst := &d.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstAlt, syntax.InstAltMatch:
			d.stack = append(d.stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			d.stack = append(d.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				d.stack = append(d.stack, inst.Out)
			}
		case syntax.InstFail:
		default:
			d.ready = append(d.ready, pc)
		}
	}
	return false
}
