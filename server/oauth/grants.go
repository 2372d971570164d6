package oauth

import (
	"context"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/oauth/registration"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// Grant is one client's access to one project's door in one person's name.
// Whatever takes a token's id, to revoke it or roll it back, takes a grant's.
type Grant struct {
	ID           string    `json:"id" jsonschema:"Names the credential in the audit log and in versions, across refreshes."`
	User         string    `json:"user"`
	Project      string    `json:"project"`
	ClientID     string    `json:"clientId"`
	ClientName   string    `json:"clientName" jsonschema:"As the client gave it."`
	RedirectHost string    `json:"redirectHost"`
	Active       bool      `json:"active"`
	CreatedAt    time.Time `json:"createdAt"`
	ExpiresAt    time.Time `json:"expiresAt"`
	LastUsedAt   time.Time `json:"lastUsedAt,omitzero"`
	RevokedAt    time.Time `json:"revokedAt,omitzero"`
}

// GrantFilter narrows a list of grants.
type GrantFilter struct {
	User    string `query:"user" doc:"Only this user's."`
	Project string `query:"project" doc:"Only this project's."`
	All     bool   `query:"all" doc:"Also the expired and the revoked."`
}

// Grants lists the grants that the caller may see, oldest first.
func (s *Service) Grants(ctx context.Context, caller *auth.Caller, filter GrantFilter) ([]Grant, error) {
	tenant := caller.Tenant
	// The latest uses may still wait in the audit log's batch.
	if err := s.log.Flush(ctx, tenant.Name); err != nil {
		return nil, err
	}
	stored, err := tenant.Store().OAuthGrants(ctx, tenant.Name,
		store.TokenFilter{User: strings.ToLower(filter.User), Project: strings.ToLower(filter.Project)})
	var grants []Grant
	for _, g := range stored {
		action := policy.Action{Verb: policy.ReadCredential, User: policy.Account{Name: g.User, Kind: policy.Human}, Credential: auth.GrantFacts(g)}
		if grant := s.describeGrant(g); (grant.Active || filter.All) && s.auth.Require(caller, action) == nil {
			grants = append(grants, grant)
		}
	}
	return grants, err
}

func (s *Service) describeGrant(g store.OAuthGrant) Grant {
	grant := Grant{
		ID: g.ID, User: g.User, Project: g.Project, ClientID: g.ClientID, ClientName: g.ClientName, Active: g.Active(s.now()),
		CreatedAt: g.Created, ExpiresAt: g.Expires, LastUsedAt: g.LastUsed, RevokedAt: g.Revoked,
	}
	if redirect, err := registration.ParseRedirect(g.RedirectURI); err == nil {
		grant.RedirectHost = redirect.Host()
	}
	return grant
}
