package text

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/server/fault"
)

// Edit replaces the one place where Old occurs, or with All every place.
type Edit struct {
	Old, New string
	All      bool
}

// Each edit searches the whole text, so one call's work is capped. It is
// counted in bytes searched; a slower step is charged as that many bytes.
const (
	maxEditWork   = 2 << 30
	workPerEdit   = 4096
	workPerMatch  = 64
	listedMatches = 10
)

// Apply makes the edits in order, each on the result of the one before. A
// line break in Old matches either ending; all else matches exactly.
func (t *Text) Apply(edits []Edit) (*Change, error) {
	e := editor{text: t, body: t.Body}
	for i, edit := range edits {
		if e.work+int64(len(edits)-i)*int64(len(e.body)+workPerEdit) > maxEditWork {
			return nil, fault.New(fault.TooLarge,
				"%d edits are too many for a document of this size: one call may search %d GiB in all. Send them in several calls.",
				len(edits), maxEditWork>>30)
		}
		if err := e.apply(edit); err != nil {
			if f, ok := errors.AsType[*fault.Error](err); ok && len(edits) > 1 {
				return nil, fault.New(f.Code, "Edit %d of %d failed, so none was applied: %s", i+1, len(edits), f.Message)
			}
			return nil, err
		}
	}
	if len(edits) != 1 || edits[0].All {
		e.current = []byte(e.body) // the result is kept, so it sheds spare capacity
	}
	return t.change(e.current, e.spans, e.replacements)
}

// editor writes each edit's result into the buffer that the last one read.
type editor struct {
	text           *Text
	body           string
	current, spare []byte
	spans          []span
	replacements   int
	work           int64
}

func (e *editor) apply(edit Edit) error {
	if edit.Old == "" {
		return fault.New(fault.InvalidArgument,
			"oldText is empty. Quote the text to replace, or insert with doc_replace_lines.")
	}
	replacement, err := e.text.admit(edit.New)
	if err != nil {
		return err
	}
	m := newMatcher(e.body, edit.Old)
	e.work += m.work()
	first := m.index(0)
	if first < 0 {
		return noMatch(toLF(e.body), toLF(edit.Old))
	}
	if !edit.All && m.index(first+1) >= 0 {
		return ambiguous(&m, first)
	}

	next := slices.Grow(e.spare[:0], max(0, len(e.body)+len(replacement)-len(m.needle)))
	var spans []span
	copied := 0
	for at := first; at >= 0; at = m.index(at + len(m.needle)) {
		start, end := m.original(at), m.original(at+len(m.needle))
		if len(next)+start-copied+len(replacement) > e.text.maxBody() {
			return errTooLarge()
		}
		next = append(append(next, e.body[copied:start]...), replacement...)
		spans = addSpan(spans, span{start, end, len(next) - len(replacement), len(next)})
		copied = end
		e.replacements++
		e.work += workPerMatch
		if !edit.All {
			break
		}
	}
	next = append(next, e.body[copied:]...)
	e.spans = compose(e.spans, spans)
	e.work += int64(len(e.spans)) * workPerMatch
	e.body, e.current, e.spare = view(next), next, e.current
	return nil
}

func ambiguous(m *matcher, first int) error {
	var lines []string
	at := first
	for ; at >= 0 && len(lines) < listedMatches; at = m.index(at + 1) {
		lines = append(lines, strconv.Itoa(lineNumber(m.haystack, at)))
	}
	count := strconv.Itoa(len(lines))
	if at >= 0 {
		count = "more than " + count
		lines = append(lines, "…")
	}
	return fault.New(fault.AmbiguousMatch,
		"oldText occurs %s times, at lines %s. Add surrounding text until it is unique, or set replaceAll to change every one.",
		count, strings.Join(lines, ", "))
}
