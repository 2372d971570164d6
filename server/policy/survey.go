package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unique"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/postern-mcp/postern/server/fault"
)

// MaxQuestions bounds the work of one file's tests, lint or side of a diff.
const MaxQuestions = 1_000_000

// unmatched is the position of a caller whom no entry matches. It sorts last.
const unmatched = 1 << 30

var errTooManyQuestions = fault.New(fault.TooLarge,
	"an exact answer is past the limit of 1,000,000 policy questions; use fewer or narrower tests, or change less at once")

// survey puts questions about one access file to the shipped rules. Its callers
// are admins, so that only the file narrows them. After an error every answer
// is void: check err at the end.
type survey struct {
	engine    *Engine
	file      *File
	positions map[member]int
	ceilings  []unique.Handle[string] // by position
	standings map[unique.Handle[string]]*Standing
	asked     int
	err       error
}

const surveyProject = "project"

func (e *Engine) survey(file *File) *survey {
	shipped := &Engine{server: e.server}
	err := shipped.Reload()
	s := &survey{
		engine: shipped, file: file, err: err,
		positions: map[member]int{}, standings: map[unique.Handle[string]]*Standing{},
	}
	for _, entry := range file.Entries {
		s.ceilings = append(s.ceilings, unique.Make(entry.Mode+"\n"+strings.Join(entry.Paths, "\n")))
	}
	return s
}

func (m member) caller() *Caller {
	return &Caller{
		User: m.user, Kind: Human, TenantRole: Admin,
		Credential: Credential{ID: m.token, Profile: ProfileProject, Project: surveyProject, OAuth: m.oauth},
	}
}

// spend counts work against the limit, in units of one simple question.
func (s *survey) spend(questions int) bool {
	if s.asked += questions; s.asked > MaxQuestions {
		s.err = cmp.Or(s.err, error(errTooManyQuestions))
	}
	return s.err == nil
}

// position finds the entry that a caller matches.
func (s *survey) position(m member) int {
	if !s.spend(1) {
		return unmatched
	}
	position, known := s.positions[m]
	if known {
		return position
	}
	rules := s.engine.rules.Load()
	result, err := rules.eval(rules.position, s.file.data, object(field("caller", m.caller().term())), nil)
	switch {
	case errors.Is(err, errUndefined):
		position = unmatched
	case err != nil:
		s.err = err
	default:
		position, _ = result.Value.(ast.Number).Int()
	}
	s.positions[m] = position
	return position
}

// ceiling is equal for entries that have the same mode and paths.
func (s *survey) ceiling(position int) unique.Handle[string] {
	if position == unmatched {
		return unique.Handle[string]{}
	}
	return s.ceilings[position]
}

// standing is that of the caller, or of another under the same ceiling.
func (s *survey) standing(m member) *Standing {
	ceiling := s.ceiling(s.position(m))
	standing, known := s.standings[ceiling]
	if !known {
		standing = s.engine.Who(m.caller(), Route{Door: ProjectDoor, Project: surveyProject, Exists: true}, s.file)
		if err := standing.Gate.Err(); err != nil {
			s.err = fmt.Errorf("survey %s: %w", s.file.Name, err)
		}
		s.standings[ceiling] = standing
	}
	return standing
}

func (s *survey) access(standing *Standing, document string) Mode {
	rules := s.engine.rules.Load()
	allows := func(tool string) bool {
		return s.spend(1+len(standing.Prefixes)/500) &&
			rules.decide(rules.call, rules.callInput(standing, documentCall(tool, document), time.Time{})).Allowed
	}
	if !allows("doc_read") {
		return NoAccess
	}
	if !allows("doc_write") {
		return ReadOnly
	}
	return ReadWrite
}

func (s *survey) entryName(position int) string {
	if position == unmatched {
		return ""
	}
	return s.file.Entries[position].Name
}

// reached gives a class of callers for each entry that anyone matches, by position.
func (s *survey) reached() map[int]Class {
	reached := map[int]Class{}
	for class := range populationOf(s.file).classes(everyCaller) {
		position := s.position(class.member())
		if _, known := reached[position]; !known {
			reached[position] = class
		}
	}
	return reached
}
