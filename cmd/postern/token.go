package main

import (
	"context"
	"net/http"
	"slices"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/policy"
)

type tokenCommand struct {
	Issue    tokenIssueCommand    `cmd:"" aliases:"create" help:"Issue a token and print its secret, once."`
	List     tokenListCommand     `cmd:"" aliases:"ls" help:"List the tokens that you can see."`
	Rotate   tokenRotateCommand   `cmd:"" help:"Give a token a new secret under the same id."`
	Revoke   tokenRevokeCommand   `cmd:"" help:"End a token at once."`
	Rollback tokenRollbackCommand `cmd:"" help:"Undo what a token or an OAuth grant wrote."`

	Exposure tokenExposureCommand `cmd:"" help:"After a leak: what a token can reach, and what it read and changed."`
}

type tokenArgument struct {
	ID string `arg:"" help:"The token's id, never its secret."`
}

// Validate keeps a secret out of the URL, where a proxy would log it.
func (t tokenArgument) Validate() error { return admin.CheckTokenID(t.ID) }

// saySecret leaves only the secret on standard output, for $(…).
func saySecret(t admin.IssuedToken) {
	cli.Remark("The %s token %s of %s expires %s. Its secret is shown only once:", t.Profile, t.ID, t.User, cli.Time(t.ExpiresAt))
	cli.Say("%s", t.Secret)
}

type tokenIssueCommand struct {
	User         string         `placeholder:"NAME" help:"Whose token it is (default: yours)."`
	Profile      policy.Profile `enum:"mcp-project,mcp-global,account" default:"mcp-project" help:"What it reaches: one project's door (mcp-project), the global door (mcp-global), or both and the API (account)."`
	Project      string         `short:"p" placeholder:"NAME" help:"The project that an mcp-project token is pinned to."`
	Label        string         `placeholder:"TEXT" help:"A note on what it is for."`
	AllowedTools *[]string      `placeholder:"A,B" help:"The only tools that it may call."`
	lifetimeFlag
	apiFlags
}

func (*tokenIssueCommand) Help() string {
	return "To let an agent in, \"postern agent add\" does this and the rest.\n\nExample:\n\n\tpostern token issue --project handbook --label laptop --expires-in 90d"
}

func (c *tokenIssueCommand) Run(ctx context.Context) error {
	body := admin.TokenRequest{User: c.User, Profile: c.Profile, Project: c.Project, Label: c.Label, Lifetime: c.lifetime()}
	if c.AllowedTools != nil {
		if body.AllowedTools = *c.AllowedTools; len(body.AllowedTools) == 0 {
			return cli.Usage("--allowed-tools is empty; leave it out to allow every tool")
		}
	}
	if c.Profile == policy.ProfileProject && c.Project == "" {
		return cli.Usage("give the --project that the token is pinned to, or another --profile")
	}
	return requestAndPrint(ctx, c.apiFlags, http.MethodPost, "/tokens", body, saySecret)
}

type tokenListCommand struct {
	filterFlags
	All bool `help:"Also list the tokens that are revoked or expired."`
	apiFlags
}

func (*tokenListCommand) Help() string { return "Example:\n\n\tpostern token list --project handbook" }

func (c *tokenListCommand) Run(ctx context.Context) error {
	tokens, err := request[[]admin.Token](ctx, c.Connection, http.MethodGet, "/tokens"+c.query(), nil)
	if err != nil {
		return err
	}
	tokens = slices.DeleteFunc(tokens, func(t admin.Token) bool { return !c.All && t.Status != admin.Active })
	header := []string{"ID", "USER", "PROFILE", "PROJECT", "STATUS", "LAST USED", "EXPIRES", "LABEL"}
	return cli.List(c.Output, tokens, header, func(t admin.Token) []string {
		return []string{t.ID, t.User, string(t.Profile), t.Project, string(t.Status), cli.Time(t.LastUsedAt), cli.Time(t.ExpiresAt), t.Label}
	})
}

type tokenRotateCommand struct {
	tokenArgument
	lifetimeFlag
	apiFlags
}

func (*tokenRotateCommand) Help() string {
	return "The old secret stops at once. Access files name the id, so they need no change.\n\nExample:\n\n\tpostern token rotate tok_xwagh6z22ibu6f6n"
}

func (c *tokenRotateCommand) Run(ctx context.Context) error {
	return requestAndPrint(ctx, c.apiFlags, http.MethodPost, client.Path("tokens", c.ID, "rotate"), c.lifetime(), saySecret)
}

type tokenRevokeCommand struct {
	tokenArgument
	cli.Connection
}

func (*tokenRevokeCommand) Help() string {
	return "Example:\n\n\tpostern token revoke tok_xwagh6z22ibu6f6n"
}

func (c *tokenRevokeCommand) Run(ctx context.Context) error {
	return requestDelete(ctx, c.Connection, client.Path("tokens", c.ID), "Revoked the token %s.", c.ID)
}
