package policy

import (
	"github.com/open-policy-agent/opa/v1/ast"
)

// Mode is how far an entry opens its paths.
type Mode string

// The modes. NoAccess is that of a caller whom no entry matches.
const (
	NoAccess  Mode = "none"
	ReadOnly  Mode = "ro"
	ReadWrite Mode = "rw"
)

// Standing is what a caller may do on a route. It must not be modified, and it
// holds until the caller, the route's project or the access file changes.
type Standing struct {
	// Gate says whether the caller may use the route at all. A refusal is 403.
	Gate  Decision
	Route Route
	Role  Role
	// Entry names the matching entry of the access file, if any.
	Entry string
	Mode  Mode
	// Prefixes are the entry's paths. None means the whole project.
	Prefixes []string
	// Tools are those that the caller may use, before the operator's rules.
	// Engine.Tools answers tools/list.
	Tools []string
	// FileHash identifies the access file that was consulted, if any.
	FileHash string

	caller, summary *ast.Term
}

// Who works out a caller's standing. The file is the one that governs the
// project, and nil if there is none or the route is not the project door.
func (e *Engine) Who(caller *Caller, route Route, file *File) *Standing {
	rules := e.rules.Load()
	s := &Standing{Route: route, Mode: NoAccess, caller: caller.termOn(route), summary: object()}
	data := noAccessFile
	if file != nil {
		s.FileHash, data = file.Hash, file.data
	}
	summary, err := rules.eval(rules.standing, data, object(
		field("caller", s.caller),
		field("route", route.term()),
		field("server", e.server),
	), nil)
	if err != nil {
		s.Gate = rules.failed(err)
		return s
	}
	s.summary = summary
	s.Gate = rules.verdictOf(summary.Get(text("gate"))).Decision
	if role := stringAt(summary, "role"); role != "none" {
		s.Role = Role(role)
	}
	s.Entry = stringAt(summary, "entry")
	s.Mode = Mode(stringAt(summary, "mode"))
	s.Prefixes = stringsOf(summary.Get(text("prefixes")))
	s.Tools = stringsOf(summary.Get(text("tools")))
	return s
}
