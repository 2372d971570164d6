package main

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/oauth"
)

type oauthCommand struct {
	List   oauthListCommand   `cmd:"" help:"List the grants that people have given to applications."`
	Revoke oauthRevokeCommand `cmd:"" help:"Revoke a grant, at once."`
	Client struct {
		Add    clientAddCommand    `cmd:"" help:"Register an application that cannot register itself."`
		List   clientListCommand   `cmd:"" help:"List the applications in use."`
		Remove clientRemoveCommand `cmd:"" help:"Remove an application and revoke its grants."`
	} `cmd:"" help:"Manage the tenant's registered applications."`
}

type oauthListCommand struct {
	Project string `short:"p" help:"Only grants on this project." placeholder:"P"`
	User    string `help:"Only this person's." placeholder:"NAME"`
	All     bool   `help:"Also the expired and the revoked."`
	cli.Connection
	cli.Output
}

func (*oauthListCommand) Help() string {
	return `You see your own grants, and those on the projects that you administer.

Example:

	postern oauth list --project handbook`
}

func (c *oauthListCommand) Run(ctx context.Context) error {
	api, err := c.Client()
	if err != nil {
		return err
	}
	query := client.Query("project", c.Project, "user", c.User, "all", strconv.FormatBool(c.All))
	grants, err := client.Get[[]oauth.Grant](ctx, api, "/oauth/grants"+query)
	if err != nil {
		return err
	}
	return cli.List(c.Output, grants, []string{"ID", "USER", "PROJECT", "CLIENT", "RETURNS TO", "LAST USED", "EXPIRES"}, func(g oauth.Grant) []string {
		expires := cli.Time(g.ExpiresAt)
		if !g.RevokedAt.IsZero() {
			expires = "revoked"
		} else if !g.Active {
			expires = "expired"
		}
		return []string{g.ID, g.User, g.Project, g.ClientName, g.RedirectHost, cli.Time(g.LastUsedAt), expires}
	})
}

type oauthRevokeCommand struct {
	ID string `arg:"" help:"The grant's id."`
	cli.Connection
}

func (*oauthRevokeCommand) Help() string {
	return `To undo what its agent wrote as well, give the same id to "postern token rollback".

Example:

	postern oauth revoke grant_k2x7mq4vd3hzp6ta`
}

func (c *oauthRevokeCommand) Run(ctx context.Context) error {
	api, err := c.Client()
	if err != nil {
		return err
	}
	if err := api.Send(ctx, http.MethodDelete, client.Path("tokens", c.ID), nil); err != nil {
		return err
	}
	cli.Say("Revoked %s.", c.ID)
	return nil
}

type clientAddCommand struct {
	Name         string   `arg:"" help:"The name that people see when they consent."`
	RedirectURI  []string `required:"" sep:"none" help:"A redirect URI of the application's. Repeat it for more." placeholder:"URI"`
	Confidential bool     `help:"Give it a secret, which is shown once."`
	cli.Connection
	cli.Output
}

func (*clientAddCommand) Help() string {
	return `Example:

	postern oauth client add "Team wiki" --redirect-uri https://wiki.example.com/callback --confidential`
}

func (c *clientAddCommand) Run(ctx context.Context) error {
	api, err := c.Client()
	if err != nil {
		return err
	}
	wanted := oauth.NewClient{Name: c.Name, RedirectURIs: c.RedirectURI, Confidential: c.Confidential}
	added, err := client.Call[oauth.Client](ctx, api, http.MethodPost, "/oauth/clients", wanted)
	if err != nil {
		return err
	}
	return c.Print(added, func() {
		cli.Say("Client id:     %s", added.ID)
		if added.Confidential {
			cli.Say("Client secret: %s", added.Secret)
			cli.Remark("The secret is shown only this once.")
		}
	})
}

type clientListCommand struct {
	cli.Connection
	cli.Output
}

func (*clientListCommand) Help() string {
	return `An application that registered itself is listed once someone has consented to it.

Example:

	postern oauth client list`
}

func (c *clientListCommand) Run(ctx context.Context) error {
	api, err := c.Client()
	if err != nil {
		return err
	}
	clients, err := client.Get[[]oauth.Client](ctx, api, "/oauth/clients")
	if err != nil {
		return err
	}
	return cli.List(c.Output, clients, []string{"ID", "NAME", "ADDED BY", "EXPIRES", "REDIRECT URIS"}, func(c oauth.Client) []string {
		return []string{c.ID, c.Name, cmp.Or(c.CreatedBy, "(itself)"), cli.Time(c.ExpiresAt), strings.Join(c.RedirectURIs, " ")}
	})
}

type clientRemoveCommand struct {
	ID string `arg:"" help:"The client's id."`
	cli.Connection
	cli.Consent
}

func (*clientRemoveCommand) Help() string {
	return `Example:

	postern oauth client remove client_w5rj3ne7bq2ycf4m --yes`
}

func (c *clientRemoveCommand) Run(ctx context.Context) error {
	api, err := c.Client()
	if err != nil {
		return err
	}
	if err := c.Ask("Remove " + c.ID + " and revoke all its grants?"); err != nil {
		return err
	}
	if err := api.Send(ctx, http.MethodDelete, client.Path("oauth", "clients", c.ID), nil); err != nil {
		return err
	}
	cli.Say("Removed %s.", c.ID)
	return nil
}
