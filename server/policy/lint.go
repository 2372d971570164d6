package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/postern-mcp/postern/compiler"
)

// Check names a kind of finding.
type Check string

// The checks. The last five need a server.
const (
	CheckDefect          Check = "defect"
	CheckFailingTest     Check = "failing-test"
	CheckShadowedEntry   Check = "shadowed-entry"
	CheckRedundantPrefix Check = "redundant-prefix"
	CheckEveryoneWrites  Check = "everyone-writes"
	CheckUnknownToken    Check = "unknown-token"
	CheckDeadToken       Check = "dead-token"
	CheckUnknownUser     Check = "unknown-user"
	CheckEmptyPrefix     Check = "empty-prefix"
	CheckUnusedEntry     Check = "unused-entry"
)

// Level is how much a finding weighs.
type Level string

// A file with an error cannot be saved. One with only warnings can.
const (
	Error   Level = "error"
	Warning Level = "warning"
)

// Finding is something wrong or doubtful in an access file.
type Finding struct {
	File string `json:"file"`
	compiler.Position
	Level   Level  `json:"level"`
	Check   Check  `json:"check"`
	Message string `json:"message"`
}

func (f Finding) String() string {
	return fmt.Sprintf("%s:%d:%d: %s: %s [%s]", printable(f.File), f.Line, f.Column, f.Level, printable(f.Message), f.Check)
}

// Findings are in the file's order, once sorted.
type Findings []Finding

// Sort puts the findings in the file's order.
func (f Findings) Sort() {
	slices.SortStableFunc(f, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}

// HasError reports whether the file would be refused.
func (f Findings) HasError() bool {
	return slices.ContainsFunc(f, func(finding Finding) bool { return finding.Level == Error })
}

// Warn makes a warning about a place in the file.
func (f *File) Warn(at compiler.Position, check Check, format string, args ...any) Finding {
	return Finding{f.Name, at, Warning, check, fmt.Sprintf(format, args...)}
}

// Lint finds a file's defects and failing tests, and what is legal but probably
// not meant.
func (e *Engine) Lint(file *File) (Findings, error) {
	if len(file.Defects) > 0 {
		return errorsOf(CheckDefect, file.Defects), nil
	}
	findings := errorsOf(CheckFailingTest, e.failingTests(file))
	s := e.survey(file)
	reached := s.reached()
	for i, entry := range file.Entries {
		if _, ok := reached[i]; !ok {
			findings = append(findings, file.Warn(entry.At, CheckShadowedEntry,
				"entry %q can never match: all its callers match %s first; move it up or remove it",
				entry.Name, s.shadowing(entry)))
		} else if entry.Mode == compiler.ReadWrite && entry.Token == "" && len(entry.Users) == 0 {
			findings = append(findings, file.Warn(entry.At, CheckEveryoneWrites,
				"entry %q gives rw to everyone whose role allows it; name a token or users", entry.Name))
		}
		findings = append(findings, file.redundantPrefixes(entry)...)
	}
	findings.Sort()
	return findings, s.err
}

func errorsOf(check Check, defects compiler.Defects) Findings {
	findings := make(Findings, len(defects))
	for i, defect := range defects {
		findings[i] = Finding{defect.File, defect.Position, Error, check, defect.Cause}
	}
	return findings
}

// shadowing names the entries that an entry's callers match instead.
func (s *survey) shadowing(entry compiler.Entry) string {
	users := entry.Users
	if len(users) == 0 {
		users = []string{""}
	}
	var positions []int
	for _, user := range users {
		for class := range new(population).classes(compiler.Caller{User: user, Token: entry.Token, OAuth: entry.OAuth}) {
			positions = append(positions, s.position(class.member()))
		}
	}
	slices.Sort(positions)
	var names []string
	for _, position := range slices.Compact(positions) {
		names = append(names, strconv.Quote(s.entryName(position)))
	}
	return abridge(names, 5)
}

func (f *File) redundantPrefixes(entry compiler.Entry) Findings {
	first := map[string]int{}
	for i, prefix := range slices.Backward(entry.Paths) {
		first[prefix] = i
	}
	var findings Findings
	for i, prefix := range entry.Paths {
		wider := []string{prefix}
		for folder := prefix; folder != ""; folder = parentOf(folder) {
			if isFolder(folder) {
				wider = append(wider, folder, folder[:len(folder)-1])
			}
		}
		for _, other := range wider {
			if j, listed := first[other]; listed && j != i {
				findings = append(findings, f.Warn(entry.PathsAt[i], CheckRedundantPrefix,
					"path %q adds nothing to entry %q: %q already covers it", prefix, entry.Name, other))
				break
			}
		}
	}
	return findings
}
