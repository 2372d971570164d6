package audit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"
)

// A batch's summary is its only index. It starts with the tools, codes and actions
// that occur. Then, for each source, it holds the time of the latest record and the
// number of requests in each minute. A search reads a thousand summaries in place
// of a million records, and verifying rebuilds each summary from its batch, so an
// altered one hides nothing for long.

var errBadSummary = errors.New("an audit batch's summary is damaged")

// group is the part of a summary that describes one source.
type group struct {
	source
	latest int64 // microseconds since the epoch
	// minutes holds pairs of varints: minutes since the last pair, and requests.
	minutes []byte
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

// eachMinute calls visit for the minutes in which the source made requests.
func (g *group) eachMinute(visit func(minute, requests int64)) {
	var minute int64
	for rest := g.minutes; len(rest) > 0; {
		step, n := binary.Varint(rest)
		if n <= 0 {
			return
		}
		requests, m := binary.Varint(rest[n:])
		if m <= 0 {
			return
		}
		minute, rest = minute+step, rest[n+m:]
		visit(minute, requests)
	}
}

// summarizer builds a summary. The same lines always give the same bytes.
type summarizer struct {
	// words are the distinct tools, codes and actions, quoted and end to end.
	words    []byte
	tallies  []*tally
	bySource map[string]*tally
	key      []byte
}

type tally struct {
	source  string
	latest  int64
	minutes []minuteCount
}

type minuteCount struct{ minute, requests int64 }

func (s *summarizer) add(h *header) {
	for _, word := range [...][]byte{h.tool, h.code, h.action} {
		if !bytes.Contains(s.words, word) {
			s.words = append(s.words, word...)
		}
	}
	s.key = s.key[:0]
	for _, field := range [...][]byte{h.project, h.user, h.token, h.entry} {
		s.key = appendField(s.key, field)
	}
	if s.key = append(s.key, 0); h.allowed {
		s.key[len(s.key)-1] = 1
	}
	t := s.bySource[string(s.key)]
	if t == nil {
		if s.bySource == nil {
			s.bySource = map[string]*tally{}
		}
		t = &tally{source: string(s.key)}
		s.bySource[t.source], s.tallies = t, append(s.tallies, t)
	}
	t.latest = max(t.latest, h.time.UnixMicro())
	if minute := minuteOf(h.time); len(t.minutes) == 0 || t.minutes[len(t.minutes)-1].minute != minute {
		t.minutes = append(t.minutes, minuteCount{minute: minute})
	}
	t.minutes[len(t.minutes)-1].requests += h.weight
}

func (s *summarizer) encode() []byte {
	var minutes []byte
	summary := appendField(nil, s.words)
	for _, t := range s.tallies {
		minutes = minutes[:0]
		var previous int64
		for _, m := range t.minutes {
			minutes = binary.AppendVarint(binary.AppendVarint(minutes, m.minute-previous), m.requests)
			previous = m.minute
		}
		summary = binary.BigEndian.AppendUint64(append(summary, t.source...), uint64(t.latest))
		summary = appendField(summary, minutes)
	}
	return summary
}

// eachGroup calls visit for each source in a summary.
func eachGroup(summary []byte, visit func(*group)) error {
	const fixed = 1 + 8 // allowed and latest
	var g group
	words, rest := cutField(summary)
	if words == nil {
		return errBadSummary
	}
	for len(rest) > 0 {
		g.project, rest = cutField(rest)
		g.user, rest = cutField(rest)
		g.token, rest = cutField(rest)
		g.entry, rest = cutField(rest)
		if len(rest) < fixed {
			return errBadSummary
		}
		g.allowed, g.latest = rest[0] == 1, int64(binary.BigEndian.Uint64(rest[1:]))
		if g.minutes, rest = cutField(rest[fixed:]); g.minutes == nil {
			return errBadSummary
		}
		visit(&g)
	}
	return nil
}

func appendField(b, field []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

// cutField undoes appendField. Damaged bytes give two nils.
func cutField(b []byte) (field, rest []byte) {
	length, n := binary.Uvarint(b)
	if n <= 0 || length > uint64(len(b)-n) {
		return nil, nil
	}
	return b[n : n+int(length)], b[n+int(length):]
}
