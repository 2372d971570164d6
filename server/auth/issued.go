package auth

import (
	"context"
	"errors"

	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// Issued is a token or an OAuth grant, active or not, as something acted on.
type Issued struct {
	policy.Credential
	// User is "" if the tenant has no token or grant with that id.
	User string
}

// RequireOn asks the policy whether the caller may do something to the
// credential with the given id. An unknown id is decided as one that is pinned
// to nothing, so that a refusal does not tell which ids exist.
func (s *Service) RequireOn(ctx context.Context, c *Caller, verb policy.Verb, id string) (Issued, error) {
	issued, err := findIssued(ctx, c.Tenant.Store(), c.Tenant.Name, id)
	if err != nil {
		return Issued{}, err
	}
	action := policy.Action{Verb: verb, Credential: issued.Credential, User: policy.Account{Name: issued.User}}
	owner, err := LoadAccount(ctx, c.Tenant, issued.User)
	if err != nil {
		return Issued{}, err
	}
	if owner != nil {
		action.User = owner.Target()
	}
	return issued, s.Require(c, action)
}

func findIssued(ctx context.Context, st *store.Store, tenant, id string) (Issued, error) {
	t, err := st.Token(ctx, tenant, id)
	if !errors.Is(err, store.ErrNotFound) {
		return Issued{TokenFacts(t), t.User}, err
	}
	grant, err := st.OAuthGrant(ctx, tenant, id)
	if !errors.Is(err, store.ErrNotFound) {
		return Issued{GrantFacts(grant), grant.User}, err
	}
	return Issued{Credential: policy.Credential{ID: id}}, nil
}

// GrantFacts describes an OAuth grant to the policy.
func GrantFacts(g store.OAuthGrant) policy.Credential {
	return policy.Credential{ID: g.ID, Profile: policy.ProfileProject, Project: g.Project, OAuth: true}
}
