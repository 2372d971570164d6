package auth

import (
	"context"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
)

// Caller is whoever made the present request. It must not be modified.
type Caller struct {
	policy.Caller
	Origin
	Tenant *replica.Tenant

	source     Source
	credential *Credential
	account    *Account
	// seen is the tenant's count of access changes when the facts were read.
	seen uint64
}

// Current returns the caller itself if nobody's access has changed since it
// was identified, and otherwise identifies it again.
func (c *Caller) Current(ctx context.Context) (*Caller, error) {
	if c.Tenant.AccessChanges() == c.seen {
		return c, nil
	}
	return Identify(ctx, c.Tenant, c.source, c.Origin)
}

// Record starts the audit record of something that the caller was allowed to do.
func (c *Caller) Record(action, project string) *audit.Record {
	return &audit.Record{
		User: c.User, Token: c.Credential.ID, Via: c.Via, Address: c.Address,
		Action: action, Project: project, Allowed: true,
	}
}

// Change runs work as the tenant's next revision, with the caller as they are
// once nothing else can commit. Ask the policy inside it, about that caller.
func (c *Caller) Change(ctx context.Context, work func(*replica.Change, *Caller) error) error {
	return c.Tenant.Change(ctx, func(change *replica.Change) error {
		current, err := c.Current(ctx)
		if err != nil {
			return err
		}
		return work(change, current)
	})
}

// Require asks the policy whether the caller may do something, and returns its denial if not.
func (s *Service) Require(c *Caller, action policy.Action) error {
	action.Via = policyInterfaces[c.Via]
	return s.Policy.May(&c.Caller, action).Err()
}

var policyInterfaces = map[audit.Via]policy.Via{
	audit.ViaProjectDoor: policy.ViaDoor,
	audit.ViaGlobalDoor:  policy.ViaDoor,
	audit.ViaAPI:         policy.ViaAPI,
	audit.ViaOAuth:       policy.ViaAPI,
	audit.ViaOperator:    policy.ViaAPI,
	audit.ViaConsole:     policy.ViaConsole,
	audit.ViaShare:       policy.ViaFolder,
}
