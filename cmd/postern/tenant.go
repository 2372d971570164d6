package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/token"
)

type tenantCommand struct {
	Create tenantCreateCommand `cmd:"" help:"Create a tenant and print its admin's token."`
	List   tenantListCommand   `cmd:"" help:"List the store's tenants."`
}

type tenantCreateCommand struct {
	Name string `arg:"" help:"Letters, digits and hyphens."`
	storeFlags
	cli.Output
}

func (*tenantCreateCommand) Help() string {
	return `It opens the store directly, whether or not a server is running.

Example:

	export POSTERN_TOKEN=$(postern tenant create acme)`
}

type createdTenant struct {
	Tenant string `json:"tenant"`
	User   string `json:"user"`
	Token  string `json:"token"`
}

func (c *tenantCreateCommand) Run(ctx context.Context) error {
	name, err := names.Tenant(c.Name)
	if err != nil {
		return cli.Usage("%v", err)
	}
	secret, err := token.Mint(name)
	if err != nil {
		return err
	}
	st, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = st.Close() }()
	err = server.CreateTenant(ctx, st, secret, ctx.Err)
	if errors.Is(err, store.ErrExists) {
		return fmt.Errorf("the tenant %s exists already", name)
	}
	if err != nil {
		return err
	}
	return c.Print(createdTenant{name, server.FirstAdmin, secret.Text()}, func() {
		cli.Remark("Created the tenant %s. This token of its user %s is shown only once:", name, server.FirstAdmin)
		cli.Say("%s", secret.Text())
	})
}

type tenantListCommand struct {
	storeFlags
	cli.Output
}

func (*tenantListCommand) Help() string { return "Example:\n\n\tpostern tenant list --json" }

func (c *tenantListCommand) Run(ctx context.Context) error {
	st, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = st.Close() }()
	tenants, err := st.Tenants(ctx)
	if err != nil {
		return err
	}
	return cli.List(c.Output, tenants, []string{"TENANT"}, func(name string) []string { return []string{name} })
}
