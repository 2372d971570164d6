package audit

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

// Filter selects records. A field left zero selects all, and the rest must all match.
type Filter struct {
	// Summaries answer these, so batches without a match are never opened.
	Project, User, Token, Entry string
	Denied                      bool
	// Since is inclusive and Until exclusive.
	Since, Until time.Time
	// After and Before are record numbers, both exclusive.
	After, Before      int64
	Tool, Action, Code string

	// Path is a document or folder that a record names, or lies above one. It is
	// tested record by record.
	Path string
}

// matcher is a filter whose strings have the form that they have in a line.
type matcher struct {
	Filter
	project, user, token, entry, tool, code, action, path []byte
}

func newMatcher(f Filter) *matcher {
	optional := func(value string) []byte {
		if value == "" {
			return nil
		}
		return quote(value)
	}
	m := &matcher{
		Filter:  f,
		project: optional(f.Project), user: optional(f.User), token: optional(f.Token), entry: optional(f.Entry),
		tool: optional(f.Tool), code: optional(f.Code), action: optional(f.Action),
	}
	m.Path = strings.Trim(f.Path, "/")
	m.path = bytes.TrimSuffix(appendText(nil, m.Path, maxPath), []byte(`"`))
	return m
}

func selects(wanted, value []byte) bool { return wanted == nil || bytes.Equal(wanted, value) }

func (m *matcher) source(s *source) bool {
	return (!m.Denied || !s.allowed) &&
		selects(m.token, s.token) && selects(m.user, s.user) && selects(m.project, s.project) && selects(m.entry, s.entry)
}

// mayHold reports whether a batch with this summary can hold a match.
func (m *matcher) mayHold(summary []byte) (found bool, err error) {
	words, _ := cutField(summary)
	if words != nil && (!bytes.Contains(words, m.tool) || !bytes.Contains(words, m.code) || !bytes.Contains(words, m.action)) {
		return false, nil
	}
	err = eachGroup(summary, func(g *group) {
		found = found || m.source(&g.source) && m.overlaps(g)
	})
	return found, err
}

func (m *matcher) overlaps(g *group) (found bool) {
	if !m.Since.IsZero() && g.latest < m.Since.UnixMicro() {
		return false
	}
	if m.Until.IsZero() {
		return true
	}
	until := minuteOf(m.Until)
	g.eachMinute(func(minute, _ int64) { found = found || minute <= until })
	return found
}

// skips is a quick test that rules out most lines before they are parsed.
func (m *matcher) skips(line []byte) bool {
	return !bytes.Contains(line, m.token) || !bytes.Contains(line, m.user) ||
		!bytes.Contains(line, m.action) || !bytes.Contains(line, m.path)
}

func (m *matcher) matches(h *header, line []byte) bool {
	return m.source(&h.source) && selects(m.tool, h.tool) && selects(m.code, h.code) && selects(m.action, h.action) &&
		!h.time.Before(m.Since) && (m.Until.IsZero() || h.time.Before(m.Until)) &&
		(m.Path == "" || m.touches(line))
}

func (m *matcher) touches(line []byte) bool {
	within := func(path string) bool { return path == m.Path || strings.HasPrefix(path, m.Path+"/") }
	r, _ := Decode(line) // what does not decode names no path
	return slices.ContainsFunc(r.Paths, within) ||
		slices.ContainsFunc(r.Documents, func(d Document) bool { return within(d.Path) })
}
