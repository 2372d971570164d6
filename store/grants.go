package store

import "context"

// Grant gives a user a role on one project, or on the tenant when Project is "".
type Grant struct {
	User    string
	Project string
	Role    string
}

const selectGrants = "SELECT user_name, project, role FROM grants WHERE tenant = $1"

func grantFields(g *Grant) []any { return []any{&g.User, &g.Project, &g.Role} }

// Grants returns every grant in the tenant.
func (q *Queries) Grants(ctx context.Context, tenant string) ([]Grant, error) {
	return selectAll(ctx, q, grantFields, selectGrants+" ORDER BY user_name, project", tenant)
}

// GrantsOf returns the grants that one user holds.
func (q *Queries) GrantsOf(ctx context.Context, tenant, user string) ([]Grant, error) {
	return selectAll(ctx, q, grantFields, selectGrants+" AND user_name = $2 ORDER BY project", tenant, user)
}

// GrantsOn returns the grants on one project, or the tenant-wide ones for "".
func (q *Queries) GrantsOn(ctx context.Context, tenant, project string) ([]Grant, error) {
	return selectAll(ctx, q, grantFields, selectGrants+" AND project = $2 ORDER BY user_name", tenant, project)
}

// PutGrant adds a grant or changes its role. The user must exist.
func (c *Change) PutGrant(ctx context.Context, g Grant) error {
	c.Touch(Key{Kind: KindUser, Name: g.User})
	return c.exec(ctx, `INSERT INTO grants (tenant, user_name, project, role) VALUES ($1, $2, $3, $4)
		ON CONFLICT (tenant, user_name, project) DO UPDATE SET role = excluded.role`, c.Tenant, g.User, g.Project, g.Role)
}

// DeleteGrant removes a grant, or returns ErrNotFound.
func (c *Change) DeleteGrant(ctx context.Context, user, project string) error {
	c.Touch(Key{Kind: KindUser, Name: user})
	return c.affectOne(ctx, ErrNotFound, "DELETE FROM grants WHERE tenant = $1 AND user_name = $2 AND project = $3", c.Tenant, user, project)
}

// CountHolders counts the enabled users, apart from one, who hold a role on the whole tenant.
func (q *Queries) CountHolders(ctx context.Context, tenant, role, except string) (int, error) {
	return selectOne(ctx, q, itself[int], `SELECT COUNT(*) FROM grants g JOIN users u ON u.tenant = g.tenant AND u.name = g.user_name
		WHERE g.tenant = $1 AND g.project = '' AND g.role = $2 AND g.user_name <> $3 AND NOT u.disabled`, tenant, role, except)
}
