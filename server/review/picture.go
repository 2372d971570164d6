package review

import (
	"context"
	"slices"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
)

// triedUsers bounds the search among an entry's users for one whom no earlier entry takes.
const triedUsers = 50

// Picture has a caller for each of some entries of the access file in force.
type Picture struct {
	Callers []*Subject
	// Total counts the entries, and one more for everyone whom none names.
	Total int
}

// Subject stands for the callers of one entry. It is the real holder of the
// entry's token, or else a supposed caller with the writer role.
type Subject struct {
	Position int
	// Entry is zero for everyone whom no entry names.
	Entry compiler.Entry
	// Decider is the entry that decides for the caller, which is another if Entry is shadowed.
	Decider string
	// Credential is zero for a supposed caller.
	Credential Credential

	q        *inquiry
	file     *policy.File
	holder   *holder
	standing *policy.Standing
}

// Picture returns up to limit subjects, from a position in the file on.
func (s *Service) Picture(ctx context.Context, caller *auth.Caller, project string, from, limit int) (*Picture, error) {
	q, err := s.open(ctx, caller, project)
	if err != nil {
		return nil, err
	}
	file, r, err := q.fileAndRoster(ctx)
	if err != nil {
		return nil, err
	}
	var entries []compiler.Entry
	if file != nil {
		entries = file.Entries
	}
	p := &Picture{Total: len(entries) + 1}
	for i := max(from, 0); i < p.Total && len(p.Callers) < limit; i++ {
		subject := &Subject{Position: i, q: q, file: file}
		if i < len(entries) {
			subject.Entry = entries[i]
		}
		subject.findCaller(r)
		p.Callers = append(p.Callers, subject)
	}
	return p, nil
}

func (s *Subject) findCaller(r *roster) {
	if h := r.byID[s.Entry.Token]; s.q.concerns(h) {
		s.Credential = h.Credential
		s.become(h)
		return
	}
	users := s.Entry.Users[:min(len(s.Entry.Users), triedUsers)]
	if len(users) == 0 {
		users = []string{""}
	}
	kinds := []bool{true, false}
	if s.Entry.OAuth != nil {
		kinds = []bool{*s.Entry.OAuth}
	} else if s.Entry.Token != "" {
		kinds = []bool{false}
	}
	for _, user := range users {
		for _, oauth := range kinds {
			// Only a question's tool and door can be wrong, and this names neither.
			supposed, _ := Question{User: user, Token: s.Entry.Token, OAuth: oauth}.Suppose(s.q.project, nil)
			if s.become(&holder{Credential: Credential{Status: Active}, facts: *supposed.Caller}); s.Decider == s.Entry.Name {
				return
			}
		}
	}
}

func (s *Subject) become(h *holder) {
	s.holder, s.standing = h, s.q.policy.Who(&h.facts, s.q.route(policy.ProjectDoor), s.file)
	s.Decider = s.standing.Entry
}

// Sample is a document, which need not exist, and the access to it.
type Sample struct {
	Path string
	Mode policy.Mode
}

// Samples has one document for each kind of access at a canonical path. A
// folder ends in a slash, and "" is the whole project.
func (s *Subject) Samples(path string) (samples []Sample) {
	documents := []string{path}
	if (&Audience{Path: path}).isFolder() {
		documents = s.standing.Examples(path)
	}
	for _, document := range documents {
		if path == "" && docpath.IsReserved(document) {
			continue // it would make every writer's access to the project look partial
		}
		mode := s.modeOf(document)
		if !slices.ContainsFunc(samples, func(known Sample) bool { return known.Mode == mode }) {
			samples = append(samples, Sample{document, mode})
		}
	}
	return samples
}

func (s *Subject) modeOf(document string) policy.Mode {
	switch {
	case s.holder.Status != Active || !s.standing.Gate.Allowed:
		return policy.NoAccess
	case s.q.canWrite(s.holder, s.standing, document, nil):
		return policy.ReadWrite
	case s.q.canRead(s.holder, s.standing, document):
		return policy.ReadOnly
	}
	return policy.NoAccess
}

// Explain gives the call that marks the edge of a sample's access: a read for
// none, and otherwise a write.
func (s *Subject) Explain(sample Sample) (*policy.Explanation, error) {
	call := policy.Call{Tool: "doc_write", Paths: []policy.Path{{Argument: "path", Value: sample.Path}}}
	if sample.Mode == policy.NoAccess {
		call.Tool = "doc_read"
	}
	return s.q.explainFor(s.holder.Status, policy.Question{Caller: &s.holder.facts, Route: s.standing.Route, File: s.file, Call: call})
}
