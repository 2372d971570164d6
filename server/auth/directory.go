package auth

import (
	"context"

	"github.com/postern-mcp/postern/store"
)

// ReadAccounts returns all of a tenant's accounts by name, past the cache.
func ReadAccounts(ctx context.Context, rows *store.Queries, tenant string) (map[string]*Account, error) {
	users, err := rows.Users(ctx, tenant)
	if err != nil {
		return nil, err
	}
	grants, err := rows.Grants(ctx, tenant)
	if err != nil {
		return nil, err
	}
	held := map[string][]store.Grant{}
	for _, grant := range grants {
		held[grant.User] = append(held[grant.User], grant)
	}
	accounts := make(map[string]*Account, len(users))
	for _, user := range users {
		accounts[user.Name] = NewAccount(user, held[user.Name])
	}
	return accounts, nil
}
