package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/folder/disk"
	"github.com/postern-mcp/postern/server/folder/share"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/setup"
)

type shareCommand struct {
	Folder          string    `arg:"" name:"dir" help:"The folder."`
	Paths           *[]string `help:"Share only these folders and files; . is everything (default: as last time, or everything)." placeholder:"a,b"`
	Mode            string    `help:"ro, or rw to let the agent edit (default: as last time, or ro)." placeholder:"MODE"`
	Project         string    `short:"p" help:"Use this project, in place of one named after the folder." placeholder:"P" env:"POSTERN_SHARE_PROJECT"`
	AcceptDeletions bool      `help:"Start although most of the files have been deleted since the last time."`
	Forget          bool      `help:"Untie the folder from its project, and exit."`
	cli.Remote
	serveFlags
}

func (*shareCommand) Help() string {
	return `Runs the server, or joins the one that is running on --data or at --url. Keeps the folder and a project in step both ways, and prints how to connect an agent. Dotfiles, links and what git ignores are never shared.

Examples:

	postern share ~/code/app --paths docs --mode rw
	postern share ~/handbook --url https://postern.example.com`
}

func (c *shareCommand) Run(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	host := &shareHost{flags: c.serveFlags, remote: c.Remote, stopped: stop}
	defer func() { err = errors.Join(err, host.close()) }()
	options, err := c.options(ctx, host)
	if err != nil {
		return err
	}
	s, err := share.Open(options)
	if err != nil {
		return err
	}
	defer s.Close()
	if !c.Forget {
		return c.explain(s.Run(ctx), s.ProjectName())
	}
	project, err := s.Forget(ctx)
	if err == nil {
		cli.Say("The project %s is no longer tied to %s. It keeps its documents and its agent.", project, s.Dir)
	}
	return err
}

func (c *shareCommand) options(ctx context.Context, host *shareHost) (o share.Options, err error) {
	bar := newProgressBar()
	o = share.Options{
		Dir: c.Folder, Project: c.Project, Mode: policy.Mode(strings.ToLower(c.Mode)), AcceptDeletions: c.AcceptDeletions,
		Connect: host.connect, Progress: bar.draw, Changed: printChanges, Outage: printOutage,
		Started: func(start share.Start) {
			bar.clear()
			c.printStart(ctx, start, host)
		},
	}
	switch {
	case c.Folder == "":
		return o, cli.Usage("name a folder; the current one is .")
	case !slices.Contains([]string{"", compiler.ReadOnly, compiler.ReadWrite}, string(o.Mode)):
		return o, cli.Usage("--mode is ro or rw")
	case c.Paths != nil:
		if o.Paths, err = sharedPaths(*c.Paths); err != nil {
			return o, err
		}
	}
	o.DataDir, err = c.Dir()
	return o, err
}

func sharedPaths(written []string) ([]string, error) {
	if len(written) == 0 {
		return nil, cli.Usage("--paths is empty; name a folder, or give . to share everything")
	}
	paths := []string{}
	if len(written) == 1 && (written[0] == "." || written[0] == "./") {
		return paths, nil
	}
	for _, item := range written {
		prefix, err := compiler.Prefix(item)
		if err != nil {
			return nil, cli.Usage("--paths has %q, but %v", item, err)
		}
		if docpath.IsReserved(prefix) {
			return nil, cli.Usage("--paths has %q, but the project's configuration is never shared", item)
		}
		if !slices.Contains(paths, prefix) {
			paths = append(paths, prefix)
		}
	}
	return paths, nil
}

func (c *shareCommand) printStart(ctx context.Context, start share.Start, host *shareHost) {
	agent := start.Agent
	cli.Say("Sharing %s as the project %s: %s.", start.Dir, agent.Project, plural(start.Report.Files, "file"))
	if agent.Secret != "" {
		// That every file was sent is no news.
		start.Report.Events = slices.DeleteFunc(start.Report.Events, func(e folder.Event) bool { return e.Action == folder.Sent })
	}
	printChanges(start.Report)
	printLeftOut(start.Report)
	for _, remark := range agent.Remarks {
		cli.Say("%s", remark)
	}
	if verb := map[string]string{compiler.ReadOnly: "read", compiler.ReadWrite: "read and edit"}[string(agent.Mode)]; verb != "" {
		cli.Say("The agent may %s %s (mode %s).", verb, share.DescribePaths(agent.Paths), agent.Mode)
	}
	cli.Say("MCP endpoint: %s", cmp.Or(agent.URL, host.doorURL(agent.Project)))
	rotate := fmt.Sprintf("postern agent rotate %s --project %s%s", agent.Name, agent.Project, c.connectionFlags())
	switch {
	case agent.Secret != "":
		cli.Say("Token, shown only now: %s", agent.Secret)
		fmt.Printf("\n%s\n", setup.Format(agent.Setups))
	case agent.Status == admin.Active:
		cli.Say("The agent keeps its token. For a new one, run: %s", rotate)
	case agent.Status == admin.Disabled:
		cli.Say("The agent's account %s is disabled.", agent.User)
	default:
		cli.Say("The agent's token has expired. For a new one, run: %s", rotate)
	}
	offerConsole(ctx, host.api)
	cli.Say("Watching for changes. Press Ctrl-C to stop.")
}

// connectionFlags are those that another command needs to find the same server.
func (c *shareCommand) connectionFlags() string {
	switch {
	case c.URL != "":
		return " --url " + setup.ShellWord(c.URL)
	case c.Data != "":
		return " --data " + setup.ShellWord(c.Data)
	}
	return ""
}

func printOutage(err error) {
	if err == nil {
		cli.Say("In step again.")
		return
	}
	cli.Remark("Lost the server: %v. Changes stay on disk until it is back.", err)
}

// explain says what to do after a share has stopped to protect its files.
func (c *shareCommand) explain(err error, project string) error {
	restore := fmt.Sprintf(`To get them back, run "postern serve" if no server is running, and then: postern pull %s --project %s%s`,
		setup.ShellWord(c.Folder), project, c.connectionFlags())
	if _, ok := errors.AsType[*folder.MostlyGoneError](err); ok {
		return fmt.Errorf("%w, so the share has stopped, and the project keeps them.\nIf they were meant to go, share again with --accept-deletions.\n%s", err, restore)
	}
	if errors.Is(err, disk.ErrVanished) {
		return fmt.Errorf("%w, so the share has stopped, and the project keeps its files.\n%s", err, restore)
	}
	return err
}
