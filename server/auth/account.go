package auth

import (
	"context"
	"errors"

	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

// Account is a user with their roles. It must not be modified.
type Account struct {
	store.User
	TenantRole   policy.Role
	ProjectRoles map[string]policy.Role
}

// NewAccount joins a user and the grants that they hold.
func NewAccount(user store.User, grants []store.Grant) *Account {
	a := &Account{User: user, ProjectRoles: make(map[string]policy.Role, len(grants))}
	for _, grant := range grants {
		if grant.Project == "" {
			a.TenantRole = policy.Role(grant.Role)
		} else {
			a.ProjectRoles[grant.Project] = policy.Role(grant.Role)
		}
	}
	return a
}

// LoadAccount returns the named user's account, or nil if there is none.
func LoadAccount(ctx context.Context, tenant *replica.Tenant, name string) (*Account, error) {
	return replica.Load(tenant, store.Key{Kind: store.KindUser, Name: name}, func() (account *Account, bytes int, err error) {
		// One snapshot, or a user could be paired with a namesake's grants.
		err = tenant.Store().Snapshot(ctx, func(q *store.Queries) error {
			user, err := q.User(ctx, tenant.Name, name)
			if errors.Is(err, store.ErrNotFound) {
				return nil
			}
			if err != nil {
				return err
			}
			grants, err := q.GrantsOf(ctx, tenant.Name, name)
			account, bytes = NewAccount(user, grants), 512+96*len(grants)
			return err
		})
		return account, bytes, err
	})
}

// Facts describes the account, using a credential, as the one who asks.
func (a *Account) Facts(credential policy.Credential) policy.Caller {
	return policy.Caller{
		User: a.Name, Kind: policy.Kind(a.Kind), Home: a.Project,
		TenantRole: a.TenantRole, ProjectRoles: a.ProjectRoles, Credential: credential,
	}
}

// Target describes the account as the one who is acted on.
func (a *Account) Target() policy.Account {
	return policy.Account{Name: a.Name, Kind: policy.Kind(a.Kind), Home: a.Project, TenantRole: a.TenantRole, Disabled: a.Disabled}
}
