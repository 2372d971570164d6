package store

import (
	"context"
	"time"
)

// User is a person or a service account.
type User struct {
	Name     string
	Kind     string
	Email    string
	Disabled bool
	// Project is the one that a service account belongs to, if any.
	Project string
	Created time.Time
}

const selectUsers = "SELECT name, kind, email, disabled, project, created_at FROM users WHERE tenant = $1"

func userFields(u *User) []any {
	return []any{&u.Name, &u.Kind, &u.Email, &u.Disabled, &u.Project, millis{&u.Created}}
}

// User returns one user, or ErrNotFound.
func (q *Queries) User(ctx context.Context, tenant, name string) (User, error) {
	return selectOne(ctx, q, userFields, selectUsers+" AND name = $2", tenant, name)
}

// Users returns the tenant's users by name.
func (q *Queries) Users(ctx context.Context, tenant string) ([]User, error) {
	return selectAll(ctx, q, userFields, selectUsers+" ORDER BY name", tenant)
}

// UsersByEmail returns the users with exactly this address.
func (q *Queries) UsersByEmail(ctx context.Context, tenant, email string) ([]User, error) {
	return selectAll(ctx, q, userFields, selectUsers+" AND email = $2 ORDER BY name", tenant, email)
}

// PutUser adds the user or replaces the one of that name. It ignores Created.
// A disabled user is signed out, so that enabling them revives no session.
func (c *Change) PutUser(ctx context.Context, u User) error {
	if u.Kind == serviceAccount {
		if err := c.endSignIns(ctx, u.Name); err != nil {
			return err
		}
	} else if u.Disabled {
		if err := c.SignOutUser(ctx, u.Name); err != nil {
			return err
		}
	}
	c.Touch(Key{Kind: KindUser, Name: u.Name})
	return c.exec(ctx, `INSERT INTO users (tenant, name, kind, email, disabled, project, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (tenant, name) DO UPDATE
		SET kind = excluded.kind, email = excluded.email, disabled = excluded.disabled, project = excluded.project`,
		c.Tenant, u.Name, u.Kind, u.Email, u.Disabled, u.Project, c.Now.UnixMilli())
}

// DeleteUser removes a user with their grants, sessions and identities, and
// revokes their credentials so that none works for a later user of the same name.
func (c *Change) DeleteUser(ctx context.Context, name string) error {
	if err := c.endSignIns(ctx, name); err != nil {
		return err
	}
	if err := c.affectOne(ctx, ErrNotFound, "DELETE FROM users WHERE tenant = $1 AND name = $2", c.Tenant, name); err != nil {
		return err
	}
	c.Touch(Key{Kind: KindUser, Name: name})
	return c.revokeTokens(ctx, TokenFilter{User: name})
}
