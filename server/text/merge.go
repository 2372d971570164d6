package text

import "strings"

// Conflict is a place that both sides changed differently.
type Conflict struct {
	// Line is where its opening marker stands in the merged text.
	Line               int
	Base, Ours, Theirs string
}

// The lines that open and close a conflict in a merged text.
const (
	OursMarker   = "<<<<<<< ours"
	TheirsMarker = ">>>>>>> theirs"
)

// Marked is the conflict as it stands in the merged text.
func (c Conflict) Marked() string {
	return joinLines(OursMarker, c.Ours, "=======", c.Theirs, TheirsMarker)
}

// Both is our side followed by theirs.
func (c Conflict) Both() string { return joinLines(c.Ours) + c.Theirs }

// joinLines ends the last line of each part that has any.
func joinLines(parts ...string) string {
	var joined strings.Builder
	for _, part := range parts {
		if joined.WriteString(part); !atLineStart(part, len(part)) {
			joined.WriteByte('\n')
		}
	}
	return joined.String()
}

// Merged is the outcome of a three-way merge.
type Merged struct {
	// Stored is the merged document. It holds both sides of each conflict
	// between markers, so it is fit to save only when there are none.
	Stored    []byte
	Conflicts []Conflict
}

// Merge combines, line by line, the changes that ours and theirs each made to
// base. To undo one version, merge with that version as base, the current one
// as ours and the one before as theirs. A side's change of encoding, or of all
// its line endings, is kept like any other change.
func Merge(base, ours, theirs *Text) Merged {
	m := merger{base: base.Body}
	bodies := [2]string{ours.Body, theirs.Body}
	crlf := false
	if base.uniform() && ours.uniform() && theirs.uniform() {
		m.base, bodies = base.withLF(), [2]string{ours.withLF(), theirs.withLF()}
		crlf = theirs.CRLF
		if ours.hasEndings() && ours.CRLF != base.CRLF || !theirs.hasEndings() {
			crlf = ours.CRLF
		}
	}
	for i, body := range bodies {
		m.sides[i] = mergeSide{body: body, changes: changedLines(m.base, body, span{0, len(m.base), 0, len(body)})}
	}
	body := m.run()
	if crlf {
		body = strings.ReplaceAll(body, "\n", "\r\n")
	}
	enc := theirs.Encoding
	if ours.Encoding != base.Encoding {
		enc = ours.Encoding
	}
	return Merged{Stored: enc.encode(body), Conflicts: m.conflicts}
}

func (t *Text) hasEndings() bool { return strings.Contains(t.Body, "\n") }

func (t *Text) uniform() bool { return t.CRLF || !strings.Contains(t.Body, "\r\n") }

func (t *Text) withLF() string {
	if t.CRLF {
		return toLF(t.Body)
	}
	return t.Body
}

type mergeSide struct {
	body    string
	changes []span
	// grown is how far the changes taken so far have moved later offsets.
	grown int
}

type merger struct {
	base      string
	sides     [2]mergeSide
	out       strings.Builder
	lines     int
	conflicts []Conflict
}

func (m *merger) run() string {
	ours, theirs := &m.sides[0], &m.sides[1]
	done := 0
	for len(ours.changes)+len(theirs.changes) > 0 {
		ourGrowth, theirGrowth := ours.grown, theirs.grown
		start, end := m.takeRegion()
		m.write(m.base[done:start])
		m.resolve(m.base[start:end], ours.body[start+ourGrowth:end+ours.grown], theirs.body[start+theirGrowth:end+theirs.grown])
		done = end
	}
	m.write(m.base[done:])
	return m.out.String()
}

// takeRegion consumes the next change and all that collide with it. Changes
// to neighbouring lines do not collide, but an insertion does with whatever
// it touches, because their order would be a guess.
func (m *merger) takeRegion() (start, end int) {
	start = len(m.base)
	for _, side := range m.sides {
		if len(side.changes) > 0 {
			start = min(start, side.changes[0].a0)
		}
	}
	end = start
	openEnd := true
	for taken := true; taken; {
		taken = false
		for i := range m.sides {
			side := &m.sides[i]
			if len(side.changes) == 0 {
				continue
			}
			c := side.changes[0]
			inserts := c.a0 == c.a1
			if c.a0 < end || c.a0 == end && (openEnd || inserts) {
				if c.a1 >= end {
					// A last line without an ending must not have more put after it.
					end, openEnd = c.a1, inserts || !atLineStart(side.body, c.b1)
				}
				side.grown, side.changes, taken = side.grown+c.growth(), side.changes[1:], true
			}
		}
	}
	return start, end
}

func (m *merger) resolve(base, ours, theirs string) {
	switch {
	case ours == base:
		m.write(theirs)
	case theirs == base || theirs == ours:
		m.write(ours)
	default:
		conflict := Conflict{Line: m.lines + 1, Base: base, Ours: ours, Theirs: theirs}
		m.conflicts = append(m.conflicts, conflict)
		m.write(conflict.Marked())
	}
}

func (m *merger) write(s string) {
	m.out.WriteString(s)
	m.lines += strings.Count(s, "\n")
}
