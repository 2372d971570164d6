package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/token"
)

type recoverCommand struct {
	Tenant string `help:"The tenant to get back into." default:"default"`
	User   string `help:"The person who gets the token: created, enabled and made a tenant admin as needed." default:"admin"`
	storeFlags
	cli.Output
}

func (*recoverCommand) Help() string {
	return `It opens the store directly, whether or not a server is running, and leaves an audit record. For the default tenant it also saves the token as admin-token in the data folder. Earlier tokens keep working until you revoke them.

Example:

	export POSTERN_TOKEN=$(postern recover --tenant acme)`
}

func (c *recoverCommand) Run(ctx context.Context) error {
	tenant, tenantErr := names.Tenant(c.Tenant)
	user, userErr := names.User(c.User)
	if err := cmp.Or(tenantErr, userErr); err != nil {
		return cli.Usage("%v", err)
	}
	secret, err := token.Mint(tenant)
	if err != nil {
		return err
	}
	st, err := c.openExisting(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = st.Close() }()
	err = server.RecoverAdmin(ctx, st, user, secret)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("there is no tenant %s; \"postern tenant list\" names them", tenant)
	}
	if err != nil {
		return err
	}
	if tenant == client.DefaultTenant {
		c.save(secret)
	}
	return c.Print(createdTenant{tenant, user, secret.Text()}, func() {
		cli.Remark("%s is an admin of the tenant %s. This token is shown only once:", user, tenant)
		cli.Say("%s", secret.Text())
	})
}

// save puts the token where commands look for it, if there is a data folder.
// A failure is only a remark, since the token is printed too.
func (c *recoverCommand) save(secret token.Secret) {
	dir, err := c.Dir()
	if _, missing := os.Stat(dir); err != nil || missing != nil {
		return
	}
	file := filepath.Join(dir, client.AdminTokenFile)
	if err := server.SaveToken(file, secret); err != nil {
		cli.Remark("The token was not saved: %v", err)
		return
	}
	cli.Remark("Saved the token in %s.", file)
}
