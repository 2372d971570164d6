package console

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/postern-mcp/postern/server/text"
)

// A diff is shown up to whichever of these comes first.
const (
	diffRows  = 1000
	diffBytes = 256 << 10
)

type diffView struct {
	Rows           []diffRow
	Added, Removed int
	Cut            bool
}

// diffRow is a line, or the heading of a hunk. Old and New are 0 where the line is absent.
type diffRow struct {
	Kind, Sign string
	Old, New   int
	Text       marked
}

// marked is a line with one stretch of it highlighted.
type marked struct{ Before, Mark, After string }

// parseDiff lays out the hunks of a unified diff.
func parseDiff(hunks string) diffView {
	d := diffView{Added: strings.Count(hunks, "\n+"), Removed: strings.Count(hunks, "\n-")}
	var older, newer, bytes int
	for line := range text.Lines(hunks) {
		if d.Cut = len(d.Rows) == diffRows || bytes > diffBytes; d.Cut {
			break
		}
		sign, shown := text.FirstChars(line, 1), text.FirstChars(line, sourceLineChars)
		if bytes += len(shown); len(shown) < len(line) {
			shown += "…"
		}
		row := diffRow{Text: marked{Before: shown[len(sign):]}}
		switch sign {
		case "@":
			var span int
			_, _ = fmt.Sscanf(line, "@@ -%d,%d +%d", &older, &span, &newer) // text.Diff wrote it
			if row.Kind, row.Text.Before = "hunk", fmt.Sprintf("From line %d", max(newer, 1)); len(d.Rows) == 0 && older <= 1 {
				continue
			}
		case "+":
			row.Kind, row.Sign, row.New = "added", "+", newer
			newer++
		case "-":
			row.Kind, row.Sign, row.Old = "removed", "−", older
			older++
		case " ":
			row.Old, row.New = older, newer
			older, newer = older+1, newer+1
		default:
			row.Kind = "hunk"
		}
		d.Rows = append(d.Rows, row)
	}
	markChangedWords(d.Rows)
	return d
}

// markChangedWords pairs each run of removed lines with the added ones after it.
func markChangedWords(rows []diffRow) {
	var removed []*marked
	for i := range rows {
		switch row := &rows[i]; {
		case row.Kind == "removed":
			removed = append(removed, &row.Text)
		case row.Kind == "added" && len(removed) > 0:
			markDifference(removed[0], &row.Text)
			removed = removed[1:]
		case row.Kind == "":
			removed = nil
		}
	}
}

// markDifference highlights the words between what two lines start and end with alike.
func markDifference(older, newer *marked) {
	a, b := older.Before, newer.Before
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	// Bytes of a character that was cut in two read as RuneError.
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == utf8.RuneError }
	head = len(strings.TrimRightFunc(a[:head], inWord))
	tail = len(strings.TrimLeftFunc(a[len(a)-tail:], inWord))
	if 4*(head+tail) < min(len(a), len(b)) {
		return // the lines have too little in common for it to help
	}
	*older = marked{a[:head], a[head : len(a)-tail], a[len(a)-tail:]}
	*newer = marked{b[:head], b[head : len(b)-tail], b[len(b)-tail:]}
}
