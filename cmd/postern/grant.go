package main

import (
	"cmp"
	"context"
	"net/http"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/policy"
)

type grantCommand struct {
	Set    grantSetCommand    `cmd:"" aliases:"add" help:"Give a user a role on a project or on the tenant."`
	List   grantListCommand   `cmd:"" aliases:"ls" help:"List the grants that you can see."`
	Remove grantRemoveCommand `cmd:"" aliases:"rm,delete" help:"Take a grant away."`
}

// grantScope has no default, so that a forgotten --project never means every project.
type grantScope struct {
	Project    string `short:"p" placeholder:"NAME" help:"The project that the role is on."`
	TenantWide bool   `help:"The role is on every project of the tenant."`
}

func (s grantScope) route(user string) (string, error) {
	switch {
	case s.TenantWide == (s.Project != ""):
		return "", cli.Usage("give either --project or --tenant-wide")
	case s.TenantWide:
		return client.Path("grants", user), nil
	}
	return client.Path("projects", s.Project, "grants", user), nil
}

func scopeOf(project string) string { return cmp.Or(project, "the whole tenant") }

type grantSetCommand struct {
	User string      `arg:"" help:"The user's name."`
	Role policy.Role `arg:"" enum:"reader,writer,admin" help:"reader, writer or admin."`
	grantScope
	apiFlags
}

func (*grantSetCommand) Help() string {
	return "Of a user's grants on a project and on the tenant, the higher applies.\n\nExample:\n\n\tpostern grant set ana writer --project handbook"
}

func (c *grantSetCommand) Run(ctx context.Context) error {
	route, err := c.route(c.User)
	if err != nil {
		return err
	}
	return requestAndPrint(ctx, c.apiFlags, http.MethodPut, route, admin.GrantRole{Role: c.Role}, func(g admin.Grant) {
		cli.Say("%s is granted %s on %s.", g.User, g.Role, scopeOf(g.Project))
	})
}

type grantListCommand struct {
	filterFlags
	apiFlags
}

func (*grantListCommand) Help() string { return "Example:\n\n\tpostern grant list --user ana" }

func (c *grantListCommand) Run(ctx context.Context) error {
	return requestList(ctx, c.apiFlags, "/grants"+c.query(), []string{"USER", "ROLE", "ON"}, func(g admin.Grant) []string {
		return []string{g.User, string(g.Role), scopeOf(g.Project)}
	})
}

type grantRemoveCommand struct {
	User string `arg:"" help:"The user's name."`
	grantScope
	cli.Connection
}

func (*grantRemoveCommand) Help() string {
	return "Example:\n\n\tpostern grant remove ana --project handbook"
}

func (c *grantRemoveCommand) Run(ctx context.Context) error {
	route, err := c.route(c.User)
	if err != nil {
		return err
	}
	return requestDelete(ctx, c.Connection, route, "Removed the grant of %s on %s.", c.User, scopeOf(c.Project))
}
