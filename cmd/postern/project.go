package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
)

type projectCommand struct {
	Create projectCreateCommand `cmd:"" aliases:"add" help:"Create a project, unless it exists."`
	List   projectListCommand   `cmd:"" aliases:"ls" help:"List the projects that you can read."`
	Remove projectRemoveCommand `cmd:"" aliases:"rm,delete" help:"Delete a project and all that is in it."`
}

type projectCreateCommand struct {
	Name string `arg:"" help:"Letters, digits, dots, hyphens and underscores."`
	apiFlags
}

func (*projectCreateCommand) Help() string { return "Example:\n\n\tpostern project create handbook" }

func (c *projectCreateCommand) Run(ctx context.Context) error {
	return requestAndPrint(ctx, c.apiFlags, http.MethodPut, client.Path("projects", c.Name), nil, func(p admin.Project) {
		cli.Say("The project %s is ready.", p.Name)
	})
}

type projectListCommand struct{ apiFlags }

func (*projectListCommand) Help() string { return "Example:\n\n\tpostern project list --json" }

func (c *projectListCommand) Run(ctx context.Context) error {
	return requestList(ctx, c.apiFlags, "/projects", []string{"PROJECT", "DOCUMENTS", "CREATED"}, func(p admin.Project) []string {
		return []string{p.Name, strconv.FormatInt(p.Documents, 10), cli.Time(p.CreatedAt)}
	})
}

type projectRemoveCommand struct {
	Name string `arg:"" help:"The project."`
	cli.Connection
	cli.Consent
}

func (*projectRemoveCommand) Help() string {
	return `Its documents, their history, its grants and its service accounts go with it, and the tokens pinned to it are revoked. The audit log stays.

Example:

	postern project remove handbook --yes`
}

func (c *projectRemoveCommand) Run(ctx context.Context) error {
	route := client.Path("projects", c.Name)
	project, err := request[admin.Project](ctx, c.Connection, http.MethodGet, route, nil)
	if err != nil {
		return err
	}
	if err := c.Ask(fmt.Sprintf("Delete %s for good, with its documents (%d) and their history?", project.Name, project.Documents)); err != nil {
		return err
	}
	return requestDelete(ctx, c.Connection, route, "Deleted the project %s.", project.Name)
}
