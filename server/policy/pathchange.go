package policy

import (
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler/docpath"
)

// Span is a part of a project. Its path reads like an entry's: `spec/` is a
// folder, `spec` the document and the folder, and "" the whole project.
type Span struct {
	Path string `json:"path"`
	// DocumentOnly leaves out the folder of that name.
	DocumentOnly bool `json:"documentOnly,omitzero"`
	// AnyCase extends the reserved name to all its letter cases.
	AnyCase bool `json:"anyCase,omitzero"`
}

func (s Span) String() string {
	if s.Path == "" {
		return "the whole project"
	}
	if s.DocumentOnly {
		return "the document " + printable(s.Path)
	}
	return printable(s.Path)
}

// PathChange is one change of access to a span, less the spans in Except.
type PathChange struct {
	Span
	Except []Span `json:"except,omitempty"`
	From   Mode   `json:"from"`
	To     Mode   `json:"to"`
	Gain   bool   `json:"gain"`
	// Witness is a call that one file allows these callers and the other denies.
	Witness Witness `json:"witness"`
}

// Witness is a concrete call.
type Witness struct {
	Tool string `json:"tool"`
	Path string `json:"path"`
}

func (m Mode) level() int { return slices.Index([]Mode{NoAccess, ReadOnly, ReadWrite}, m) }

func gains(before, after *chart) bool {
	gained := func(r region) bool { return after.at(r.path).level() > before.at(r.path).level() }
	return slices.ContainsFunc(after.regions, gained) || slices.ContainsFunc(before.regions, gained)
}

// pathChanges names a region only where it fares differently from the folder around it.
func pathChanges(before, after *chart) []PathChange {
	const unchanged = -1
	transition := func(path string) [2]Mode { return [2]Mode{before.at(path), after.at(path)} }
	var changes []PathChange
	changeOf := map[string]int{}
	for _, r := range regionsOf(before.prefixes, after.prefixes) {
		if _, done := changeOf[r.path]; done {
			continue
		}
		modes, outer := transition(r.path), unchanged
		if r.path != "" {
			outer = nearest(changeOf, parentOf(r.path))
			if outer == unchanged && modes[0] == modes[1] ||
				outer != unchanged && modes == [2]Mode{changes[outer].From, changes[outer].To} {
				continue
			}
		}
		span := Span{Path: r.path, DocumentOnly: !isFolder(r.path) && transition(r.path+"/") != modes}
		if r.path == anyReserved {
			span = Span{Path: docpath.ReservedFolder, AnyCase: true}
		}
		if outer != unchanged {
			changes[outer].Except = append(changes[outer].Except, span)
		}
		changeOf[r.path] = unchanged
		if modes[0] != modes[1] {
			changeOf[r.path] = len(changes)
			changes = append(changes, newPathChange(span, modes[0], modes[1], r.example))
		}
		if !span.DocumentOnly {
			changeOf[folderOf(r.path)] = changeOf[r.path]
		}
	}
	return changes
}

func newPathChange(span Span, from, to Mode, example string) PathChange {
	witness := Witness{"doc_read", example}
	if from == ReadWrite || to == ReadWrite {
		witness.Tool = "doc_write"
	}
	return PathChange{Span: span, From: from, To: to, Gain: to.level() > from.level(), Witness: witness}
}

// Where words the part of the project that changes.
func (p PathChange) Where() string {
	if len(p.Except) == 0 {
		return p.String()
	}
	except := make([]string, len(p.Except))
	for i, span := range p.Except {
		except[i] = span.String()
	}
	return p.String() + " except " + strings.Join(except, ", ")
}
