package compiler

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxDefects keeps the answer to a file that is no access file at all small.
const maxDefects = 1000

// Defect is one reason to refuse an access file.
type Defect struct {
	File string `json:"file"`
	Position
	// Cause names the key at fault. It never holds a token's secret.
	Cause string `json:"cause"`
}

func (d Defect) String() string {
	return fmt.Sprintf("%s:%d:%d: %s", d.File, d.Line, d.Column, d.Cause)
}

// Defects are all that is wrong with a file, in the file's order.
type Defects []Defect //nolint:errname // named for what it lists

// Error gives one line to each defect.
func (d Defects) Error() string {
	lines := make([]string, len(d))
	for i, defect := range d {
		lines[i] = defect.String()
	}
	return strings.Join(lines, "\n")
}

var (
	// secretLike errs towards hiding: it also matches a secret that was cut short.
	secretLike = regexp.MustCompile(`(?i)vk_[a-z0-9-]+_[a-z0-9]*`)
	// wholeSecret is too long to be a name or a path that someone chose.
	wholeSecret = regexp.MustCompile(`vk_[a-z0-9-]+_[A-Za-z0-9]{32,}`)
)

func hideSecrets(text string) string {
	return secretLike.ReplaceAllLiteralString(text, "vk_…")
}

// Quote makes text that someone typed fit for a message: short, on one line,
// and without a token's secret.
func Quote(text string) string {
	const shown = 80
	head := hideSecrets(text[:min(len(text), 8*shown)])
	if runes := []rune(head); len(runes) > shown {
		head = string(runes[:shown]) + "…"
	}
	return strconv.Quote(head)
}

// report notes a defect once, however many aliases lead to it.
func (r *reader) report(at Position, format string, args ...any) {
	if r.stopped {
		return
	}
	defect := Defect{File: r.name, Position: at, Cause: fmt.Sprintf(format, args...)}
	if len(r.defects) == maxDefects {
		defect.Cause = "more defects follow; only the first 1,000 are listed"
		r.stopped = true
	}
	r.defects[defect] = struct{}{}
}

func (r *reader) sortedDefects() Defects {
	defects := make(Defects, 0, len(r.defects))
	for defect := range r.defects {
		defects = append(defects, defect)
	}
	slices.SortFunc(defects, func(a, b Defect) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Cause, b.Cause))
	})
	return defects
}
