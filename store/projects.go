package store

import (
	"context"
	"crypto/rand"
	"time"
)

// Project is a set of documents.
type Project struct {
	Name string
	// ID is random, and tells the project from an earlier one of the same name.
	ID      string
	Created time.Time
}

func projectFields(p *Project) []any { return []any{&p.Name, &p.ID, millis{&p.Created}} }

// Project returns one project, or ErrNotFound.
func (q *Queries) Project(ctx context.Context, tenant, name string) (Project, error) {
	return selectOne(ctx, q, projectFields, "SELECT name, id, created_at FROM projects WHERE tenant = $1 AND name = $2", tenant, name)
}

// Projects returns the tenant's projects by name.
func (q *Queries) Projects(ctx context.Context, tenant string) ([]Project, error) {
	return selectAll(ctx, q, projectFields, "SELECT name, id, created_at FROM projects WHERE tenant = $1 ORDER BY name", tenant)
}

// CreateProject adds an empty project, or returns ErrExists.
func (c *Change) CreateProject(ctx context.Context, name string) error {
	err := c.affectOne(ctx, ErrExists, "INSERT INTO projects (tenant, name, id, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
		c.Tenant, name, rand.Text(), c.Now.UnixMilli())
	if err == nil {
		c.Touch(Key{Kind: KindProject, Project: name})
	}
	return err
}

// DeleteProject removes a project with its documents, history, grants and
// service accounts, and revokes the credentials pinned to it, so that a later
// project of the same name inherits nothing.
func (c *Change) DeleteProject(ctx context.Context, name string) error {
	ctx = Patient(ctx)
	if _, err := c.Project(ctx, c.Tenant, name); err != nil {
		return err
	}
	if err := c.revokeTokens(ctx, TokenFilter{Project: name}); err != nil {
		return err
	}
	if err := c.endOAuth(ctx, "project", name); err != nil {
		return err
	}
	members, err := selectAll(ctx, &c.Queries, itself[string], "SELECT name FROM users WHERE tenant = $1 AND project = $2", c.Tenant, name)
	if err != nil {
		return err
	}
	for _, member := range members {
		if err := c.DeleteUser(ctx, member); err != nil {
			return err
		}
	}
	for _, table := range []string{"documents", "folders", "versions", "shares", "grants"} {
		if err := c.exec(ctx, "DELETE FROM "+table+" WHERE tenant = $1 AND project = $2", c.Tenant, name); err != nil {
			return err
		}
	}
	c.Touch(Key{Kind: KindEverything})
	return c.exec(ctx, "DELETE FROM projects WHERE tenant = $1 AND name = $2", c.Tenant, name)
}
