package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/setup"
)

type agentCommand struct {
	Add    agentAddCommand    `cmd:"" help:"Let an agent into a project, and print its set-up."`
	List   agentListCommand   `cmd:"" aliases:"ls" help:"List a project's agents."`
	Set    agentSetCommand    `cmd:"" help:"Change an agent's mode or paths."`
	Rotate agentRotateCommand `cmd:"" help:"Give an agent a new secret under the same id."`
	Remove agentRemoveCommand `cmd:"" aliases:"rm,delete" help:"Revoke an agent's token and remove its entry."`
}

type agentArgument struct {
	Name string `arg:"" help:"The agent's name."`
	projectFlag
}

func (a agentArgument) route(more ...string) string {
	return client.Path("projects", a.Project, "agents", a.Name) + client.Path(more...)
}

// secretFlags are those of a command that gives an agent a secret.
type secretFlags struct {
	Clients []setup.Client `name:"client" enum:"claude,claude-code,cursor,vscode,codex,gemini,gemini-cli" placeholder:"NAME" help:"Print only this client's set-up: claude, cursor, vscode, codex or gemini."`
	lifetimeFlag
	apiFlags
}

func (f secretFlags) issue(ctx context.Context, route string, body any) error {
	agent, err := request[admin.IssuedAgent](ctx, f.Connection, http.MethodPost, route, body)
	if err != nil {
		return err
	}
	agent.Setups = slices.DeleteFunc(agent.Setups, func(s setup.Setup) bool { return !s.IsFor(f.Clients) })
	return f.Print(agent, func() {
		sayAgent(agent.ChangedAgent)
		cli.Say("Its token %s expires %s. The secret is shown only once:", agent.TokenID, cli.Time(agent.ExpiresAt))
		fmt.Print(cli.SafeLines("\n  " + agent.Secret + "\n\n" + setup.Format(agent.Setups)))
	})
}

func sayAgent(agent admin.ChangedAgent) {
	switch agent.Mode {
	case policy.ReadWrite:
		cli.Say("%s can read and write %s.", agent.User, cli.Paths(agent.Paths))
	case policy.ReadOnly:
		cli.Say("%s can read %s.", agent.User, cli.Paths(agent.Paths))
	default:
		cli.Say("No entry of the access file lets %s in.", agent.User)
	}
	for _, remark := range agent.Remarks {
		cli.Say("%s", remark)
	}
}

type agentAddCommand struct {
	agentArgument
	Mode  cli.Mode  `placeholder:"ro|rw" help:"Read only (the default), or read and write."`
	Paths cli.Paths `placeholder:"A,B" help:"The folders and documents to open (default: the whole project)."`
	secretFlags
}

func (*agentAddCommand) Help() string {
	return `In one transaction it makes the service account NAME@PROJECT, the least role that serves, a token pinned to the project, and an entry at the top of the access file.

Example:

	postern agent add writer --project handbook --mode rw --paths spec,README.md`
}

func (c *agentAddCommand) Run(ctx context.Context) error {
	agent := admin.NewAgent{Name: c.Name, Mode: policy.Mode(c.Mode), Paths: c.Paths, Lifetime: c.lifetime()}
	return c.issue(ctx, client.Path("projects", c.Project, "agents"), agent)
}

type agentListCommand struct {
	projectFlag
	apiFlags
}

func (*agentListCommand) Help() string { return "Example:\n\n\tpostern agent list --project handbook" }

func (c *agentListCommand) Run(ctx context.Context) error {
	header := []string{"AGENT", "TOKEN", "STATUS", "MODE", "PATHS", "LAST USED", "EXPIRES"}
	return requestList(ctx, c.apiFlags, client.Path("projects", c.Project, "agents"), header, func(a admin.Agent) []string {
		paths := cli.Paths(a.Paths).String()
		if a.Mode == policy.NoAccess {
			paths = ""
		}
		return []string{a.Name, a.TokenID, string(a.Status), string(a.Mode), paths, cli.Time(a.LastUsedAt), cli.Time(a.ExpiresAt)}
	})
}

type agentSetCommand struct {
	agentArgument
	Mode         cli.Mode  `placeholder:"ro|rw" help:"Read only, or read and write."`
	Paths        cli.Paths `placeholder:"A,B" xor:"paths" help:"The folders and documents to open, in place of the present ones."`
	WholeProject bool      `xor:"paths" help:"Open the whole project."`
	apiFlags
}

func (*agentSetCommand) Help() string {
	return "The agent keeps its token, and whatever is not given.\n\nExample:\n\n\tpostern agent set writer --project handbook --mode ro"
}

func (c *agentSetCommand) Run(ctx context.Context) error {
	if c.Mode == "" && c.Paths == nil && !c.WholeProject {
		return cli.Usage("give --mode, --paths or --whole-project")
	}
	change := admin.AgentChange{Mode: policy.Mode(c.Mode), Paths: c.Paths, WholeProject: c.WholeProject}
	return requestAndPrint(ctx, c.apiFlags, http.MethodPatch, c.route(), change, sayAgent)
}

type agentRotateCommand struct {
	agentArgument
	secretFlags
}

func (*agentRotateCommand) Help() string {
	return "The old secret stops at once.\n\nExample:\n\n\tpostern agent rotate writer --project handbook --client claude"
}

func (c *agentRotateCommand) Run(ctx context.Context) error {
	return c.issue(ctx, c.route("rotate"), c.lifetime())
}

type agentRemoveCommand struct {
	agentArgument
	cli.Connection
	cli.Consent
}

func (*agentRemoveCommand) Help() string {
	return `Its account goes too. What it wrote stays; "postern token rollback" undoes that.

Example:

	postern agent remove writer --project handbook`
}

func (c *agentRemoveCommand) Run(ctx context.Context) error {
	api, err := c.Client()
	if err != nil {
		return err
	}
	plan, err := api.RemoveAgent(ctx, c.Project, c.Name, true)
	if err != nil {
		return err
	}
	widens, err := showAccessChange(ctx, api, c.Project, plan.After)
	if err == nil && widens {
		err = c.Ask(fmt.Sprintf("Without its entry the file is wider for the token %s, which is revoked in the same step. Remove the agent?", plan.TokenID))
	}
	if err != nil {
		return err
	}
	removed, err := api.RemoveAgent(ctx, c.Project, c.Name, false)
	if err == nil {
		cli.Say("Removed %s and revoked its token %s.", removed.User, removed.TokenID)
	}
	return err
}
