package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/policy"
)

type userCommand struct {
	Add     userAddCommand     `cmd:"" aliases:"create,set" help:"Create a user, or change the fields given."`
	List    userListCommand    `cmd:"" aliases:"ls" help:"List the users that you can see."`
	Disable userDisableCommand `cmd:"" help:"Stop all of a user's credentials from working."`
	Enable  userEnableCommand  `cmd:"" help:"Let a disabled user back in."`
	Remove  userRemoveCommand  `cmd:"" aliases:"rm,delete" help:"Delete a user and their grants, and revoke their credentials."`
	Import  userImportCommand  `cmd:"" help:"Create, grant and disable in bulk from a CSV file."`
	Unlink  userUnlinkCommand  `cmd:"" help:"Forget who a person is at the OIDC provider."`
}

type userArgument struct {
	Name string `arg:"" help:"The user's name."`
}

func (u userArgument) route() string { return client.Path("users", u.Name) }

func userStatus(u admin.User) string {
	if u.Disabled {
		return "disabled"
	}
	return "enabled"
}

func describeUser(u admin.User) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s, %s, %s", u.Name, u.Kind, userStatus(u), u.Email), ", ")
}

func sayUser(u admin.User) { cli.Say("%s", describeUser(u)) }

type userAddCommand struct {
	userArgument
	Kind    *policy.Kind `enum:"human,service" placeholder:"human|service" help:"A person (the default for a new user) or a program."`
	Email   *string      `placeholder:"ADDRESS" help:"The address by which a person's first sign-in finds the account."`
	Belongs string       `name:"belongs-to" placeholder:"PROJECT" help:"The project whose admins manage this service account."`
	apiFlags
}

func (*userAddCommand) Help() string {
	return "A new user has no role until \"postern grant set\" gives one.\n\nExample:\n\n\tpostern user add ana --email ana@example.com"
}

func (c *userAddCommand) Run(ctx context.Context) error {
	change := admin.UserChange{Email: c.Email, Project: c.Belongs}
	if c.Kind != nil {
		change.Kind = *c.Kind
	}
	return requestAndPrint(ctx, c.apiFlags, http.MethodPut, c.route(), change, sayUser)
}

type userListCommand struct{ apiFlags }

func (*userListCommand) Help() string { return "Example:\n\n\tpostern user list --json" }

func (c *userListCommand) Run(ctx context.Context) error {
	return requestList(ctx, c.apiFlags, "/users", []string{"USER", "KIND", "STATUS", "EMAIL", "BELONGS TO"}, func(u admin.User) []string {
		return []string{u.Name, string(u.Kind), userStatus(u), u.Email, u.Project}
	})
}

type userSwitch struct {
	userArgument
	apiFlags
}

// set looks the user up first, or a mistyped name would be created and the real user left as they were.
func (c *userSwitch) set(ctx context.Context, disabled bool) error {
	if _, err := request[admin.User](ctx, c.Connection, http.MethodGet, c.route(), nil); err != nil {
		return err
	}
	return requestAndPrint(ctx, c.apiFlags, http.MethodPut, c.route(), admin.UserChange{Disabled: &disabled}, sayUser)
}

type userDisableCommand struct{ userSwitch }

func (*userDisableCommand) Help() string {
	return "It takes effect at once. The user's grants and tokens are kept.\n\nExample:\n\n\tpostern user disable ana"
}

func (c *userDisableCommand) Run(ctx context.Context) error { return c.set(ctx, true) }

type userEnableCommand struct{ userSwitch }

func (*userEnableCommand) Help() string { return "Example:\n\n\tpostern user enable ana" }

func (c *userEnableCommand) Run(ctx context.Context) error { return c.set(ctx, false) }

type userRemoveCommand struct {
	userArgument
	cli.Connection
	cli.Consent
}

func (*userRemoveCommand) Help() string { return "Example:\n\n\tpostern user remove ana --yes" }

func (c *userRemoveCommand) Run(ctx context.Context) error {
	user, err := request[admin.User](ctx, c.Connection, http.MethodGet, c.route(), nil)
	if err != nil {
		return err
	}
	if err := c.Ask(fmt.Sprintf("Delete %s, with their grants and credentials?", user.Name)); err != nil {
		return err
	}
	return requestDelete(ctx, c.Connection, c.route(), "Deleted the user %s.", user.Name)
}

type userImportCommand struct {
	File   string `arg:"" help:"A CSV file, or - for standard input."`
	DryRun bool   `help:"Say what would change, and change nothing."`
	apiFlags
}

func (*userImportCommand) Help() string {
	return `The header names the columns: name, and any of email, kind, disabled, project and role. An empty cell changes nothing. The project * is the whole tenant. Give a user one row for each grant. All rows apply, or none.

Example:

	printf 'name,email,project,role\nana,ana@example.com,handbook,writer\n' | postern user import -`
}

func (c *userImportCommand) Run(ctx context.Context) error {
	saved, err := cli.ReadInput(c.File, maxImportBytes)
	if err != nil {
		return err
	}
	rows, err := admin.ParseImport(saved)
	if err != nil {
		return err
	}
	return requestAndPrint(ctx, c.apiFlags, http.MethodPost, "/user-imports", admin.Import{Rows: rows, DryRun: c.DryRun}, func(done admin.Imported) {
		for _, u := range done.Created {
			cli.Say("create  %s", describeUser(u))
		}
		for _, u := range done.Changed {
			cli.Say("change  %s", describeUser(u))
		}
		for _, g := range done.Granted {
			cli.Say("grant   %s: %s on %s", g.User, g.Role, scopeOf(g.Project))
		}
		cli.Say("%d created, %d changed, %d granted.", len(done.Created), len(done.Changed), len(done.Granted))
		if c.DryRun {
			cli.Say("This was a dry run, so nothing was changed.")
		}
	})
}

const maxImportBytes = 8 << 20
