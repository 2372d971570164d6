package main

import (
	"context"
	"net/http"
	"os"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/signin"
)

type loginLinkCommand struct {
	User string `arg:"" optional:"" help:"The person to sign in (default: you). Only a tenant admin can name another."`
	cli.Connection
	cli.Output
}

func (*loginLinkCommand) Help() string {
	return `The link works once, within 10 minutes. Whoever holds it can sign in, so send it privately.

Examples:

	postern login-link
	postern login-link ana`
}

func (c *loginLinkCommand) Run(ctx context.Context) error {
	api, err := c.Client()
	if err != nil {
		return err
	}
	link, err := loginLink(ctx, api, c.User)
	if err != nil {
		return err
	}
	return c.Print(link, func() {
		cli.Say("%s", link.URL)
		cli.Remark("It signs in %s, once, until %s.", link.User, cli.Time(link.ExpiresAt))
	})
}

// loginLink makes a link for a user, or for the token's holder if user is "".
func loginLink(ctx context.Context, api *client.Client, user string) (signin.Link, error) {
	if user == "" {
		me, err := client.Get[admin.Identity](ctx, api, "/me")
		if err != nil {
			return signin.Link{}, err
		}
		user = me.User
	}
	return client.Call[signin.Link](ctx, api, http.MethodPost, client.Path("users", user, "login-link"), nil)
}

// offerConsole prints a login link on a terminal only, since a log must not hold one.
func offerConsole(ctx context.Context, api *client.Client) {
	if !cli.IsTerminal(os.Stdout) {
		return
	}
	link, err := loginLink(ctx, api, "")
	if err != nil {
		cli.Remark("There is no login link for the console: %v", err)
		return
	}
	cli.Say("Console: %s", link.URL)
	cli.Say(`That link signs in %s, once, within 10 minutes. "postern login-link" makes another.`, link.User)
}

type userUnlinkCommand struct {
	User string `arg:"" help:"The person."`
	cli.Connection
}

func (*userUnlinkCommand) Help() string {
	return `Use it when a person has a new account at the OIDC provider. Their sessions end, and their next sign-in finds them by email address again.

Example:

	postern user unlink ana`
}

func (c *userUnlinkCommand) Run(ctx context.Context) error {
	api, err := c.Client()
	if err != nil {
		return err
	}
	if err := api.Send(ctx, http.MethodDelete, client.Path("users", c.User, "identity"), nil); err != nil {
		return err
	}
	cli.Say("Unlinked %s from the OIDC provider, and signed them out.", c.User)
	return nil
}
