package text

import (
	"strconv"
	"strings"
)

const (
	contextLines = 3
	// maxBriefDiff is the size in bytes at which an edit's diff stops.
	maxBriefDiff = 8000
	diffCutNote  = "… the diff is cut here; the rest of the change is not shown\n"
)

// Diff returns the hunks of a unified diff from one text to another, with no
// file header, or "" if they are equal. Lines keep their endings.
func Diff(before, after string) string {
	w := diffWriter{a: before, b: after}
	return w.write([]span{{0, len(before), 0, len(after)}})
}

// BriefDiff is Diff of bounded size, with LF endings and long lines cut.
func BriefDiff(before, after string) string {
	whole := Change{before: before, after: after, spans: []span{{0, len(before), 0, len(after)}}}
	return whole.Diff()
}

// Diff is the change's BriefDiff. Only the edited ranges are compared.
func (c *Change) Diff() string {
	w := diffWriter{a: c.before, b: c.after, brief: true}
	return w.write(c.spans)
}

type diffWriter struct {
	a, b  string
	brief bool
	cut   bool
	out   []byte

	// The open hunk: its rows, the lines above it and the lines in it.
	hunk           []byte
	aboveA, aboveB int
	linesA, linesB int
	// done is the offset in a up to which lines are written or counted.
	done int
}

func (w *diffWriter) write(spans []span) string {
	for wide := range wholeLines(w.a, w.b, spans) {
		for _, s := range changedLines(w.a, w.b, wide) {
			if !w.cut {
				w.writeChange(s)
			}
		}
		if w.cut {
			break
		}
	}
	w.closeHunk()
	if w.cut {
		w.out = append(w.out, diffCutNote...)
	}
	return view(w.out)
}

func (w *diffWriter) writeChange(s span) {
	lead := LinesBack(w.a, s.a0, contextLines)
	if len(w.hunk) == 0 || lead > LinesForward(w.a, w.done, contextLines) {
		w.closeHunk()
		skipped := strings.Count(w.a[w.done:lead], "\n")
		w.aboveA, w.aboveB, w.done = w.aboveA+skipped, w.aboveB+skipped, lead
	}
	removed, added := w.a[s.a0:s.a1], w.b[s.b0:s.b1]
	focus := commonPrefix(removed, added)
	w.writeRows(' ', w.a[w.done:s.a0], 0)
	w.writeRows('-', removed, focus)
	w.writeRows('+', added, focus)
	w.done = s.a1
}

func (w *diffWriter) closeHunk() {
	if len(w.hunk) == 0 {
		return
	}
	end := LinesForward(w.a, w.done, contextLines)
	w.writeRows(' ', w.a[w.done:end], 0)
	w.out = appendRange(append(w.out, "@@ -"...), w.aboveA, w.linesA)
	w.out = appendRange(append(w.out, " +"...), w.aboveB, w.linesB)
	w.out = append(append(w.out, " @@\n"...), w.hunk...)
	w.aboveA, w.aboveB = w.aboveA+w.linesA, w.aboveB+w.linesB
	w.hunk, w.linesA, w.linesB, w.done = w.hunk[:0], 0, 0, end
}

// appendRange follows the unified format, where an empty range names the line above it.
func appendRange(out []byte, above, lines int) []byte {
	out = strconv.AppendInt(out, int64(above+min(lines, 1)), 10)
	return strconv.AppendInt(append(out, ','), int64(lines), 10)
}

// writeRows shows a long first line around the byte at focus.
func (w *diffWriter) writeRows(mark byte, lines string, focus int) {
	for line := range strings.Lines(lines) {
		if w.cut = w.brief && len(w.out)+len(w.hunk) > maxBriefDiff; w.cut {
			return
		}
		shown, ended := strings.CutSuffix(line, "\n")
		if w.brief {
			shown = TrimEnding(line)
			focus = RuneStart(shown, min(focus, len(shown)))
			shown, focus = Excerpt(shown, focus, focus), 0
		}
		w.hunk = append(append(append(w.hunk, mark), shown...), '\n')
		if !ended {
			w.hunk = append(w.hunk, "\\ No newline at end of file\n"...)
		}
		if mark != '+' {
			w.linesA++
		}
		if mark != '-' {
			w.linesB++
		}
	}
}
