package admin

import (
	"context"
	"errors"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// account returns nil if there is no such user. It passes the cache by, which
// knows nothing of the turn's own changes.
func (t *turn) account(ctx context.Context, name string) (*auth.Account, error) {
	user, err := t.rows.User(ctx, t.tenant, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	grants, err := t.rows.GrantsOf(ctx, t.tenant, name)
	return auth.NewAccount(user, grants), err
}

// directory holds a tenant's accounts by name.
type directory map[string]*auth.Account

func (t *turn) accounts(ctx context.Context) (directory, error) {
	return auth.ReadAccounts(ctx, t.rows, t.tenant)
}

// target describes a user to the policy. Of one who is gone, only the name is known.
func (d directory) target(name string) policy.Account {
	if account := d[name]; account != nil {
		return account.Target()
	}
	return policy.Account{Name: name}
}

// openUser completes an action with the facts about the named user, and asks
// the policy. Only a caller who is allowed learns that there is no such user.
func (t *turn) openUser(ctx context.Context, action *policy.Action, name string) (*auth.Account, error) {
	name, err := userName(name)
	if err != nil {
		return nil, err
	}
	action.User = policy.Account{Name: name}
	account, err := t.account(ctx, name)
	if err == nil && account != nil {
		err = t.aimAt(ctx, action, account)
	}
	if err == nil {
		err = t.require(*action)
	}
	if err == nil && account == nil {
		err = fault.New(fault.NotFound, "There is no user %q.", name)
	}
	return account, err
}

func (t *turn) aimAt(ctx context.Context, action *policy.Action, account *auth.Account) (err error) {
	action.User = account.Target()
	// Counting for every row would make an import quadratic, and 0 errs towards refusing.
	if account.TenantRole == policy.Admin {
		action.OtherAdmins, err = t.rows.CountHolders(ctx, t.tenant, string(policy.Admin), account.Name)
	}
	return err
}
