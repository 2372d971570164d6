package review

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
)

// Pinned is a token or an OAuth grant for one project's door, and its standing there.
type Pinned struct {
	Credential
	// Home is the project that its user belongs to, if any.
	Home              string
	Expires, LastUsed time.Time
	Standing          *policy.Standing
}

// PinnedQuery selects a page of a project's credentials.
type PinnedQuery struct {
	// ID selects one credential, whatever its status.
	ID string
	// Revoked selects the revoked ones, in place of the others.
	Revoked bool
	// Text is part of the user's name, the label or the id.
	Text        string
	From, Limit int
}

func (p PinnedQuery) selects(h *holder) bool {
	if p.ID != "" {
		return h.ID == p.ID
	}
	return (h.Status == Revoked) == p.Revoked && strings.Contains(strings.ToLower(h.User+" "+h.Label+" "+h.ID), strings.ToLower(p.Text))
}

// Pinned lists the credentials that are pinned to a project, by user, and counts all that match.
func (s *Service) Pinned(ctx context.Context, caller *auth.Caller, project string, query PinnedQuery) (page []Pinned, total int, _ error) {
	q, err := s.open(ctx, caller, project)
	if err != nil {
		return nil, 0, err
	}
	// The latest uses may still wait in the audit log's batch.
	if err := s.log.Flush(ctx, q.tenant); err != nil {
		return nil, 0, err
	}
	file, r, err := q.fileAndRoster(ctx)
	if err != nil {
		return nil, 0, err
	}
	matching := slices.DeleteFunc(r.holders, func(h *holder) bool { return h.facts.Credential.Project != q.project || !query.selects(h) })
	slices.SortStableFunc(matching, func(a, b *holder) int { return cmp.Compare(a.User, b.User) })
	for _, h := range matching[min(query.From, len(matching)):min(query.From+query.Limit, len(matching))] {
		page = append(page, Pinned{h.Credential, h.facts.Home, h.expires, h.lastUsed, q.policy.Who(&h.facts, q.route(policy.ProjectDoor), file)})
	}
	return page, len(matching), nil
}
