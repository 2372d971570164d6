// Postern lets a project's admin open chosen folders of documents to an
// outside AI agent over MCP.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server"
)

// commands lists the program's commands. A Run method may take a context.Context,
// which ends at the first interrupt.
type commands struct {
	Serve serveCommand `cmd:"" help:"Run the server."`
	Share shareCommand `cmd:"" help:"Open a folder to an agent, and keep it in step."`
	Push  pushCommand  `cmd:"" help:"Send a folder's changes to a project."`
	Pull  pullCommand  `cmd:"" help:"Bring a project's changes into a folder."`

	LoginLink loginLinkCommand `cmd:"" help:"Print a link that signs a person in, once."`
	OAuth     oauthCommand     `cmd:"" name:"oauth" help:"List and revoke OAuth grants, and register clients."`

	Agent   agentCommand   `cmd:"" help:"Let agents in, and take them out."`
	Doc     docCommand     `cmd:"" help:"Read documents, their history and their locks."`
	Access  accessCommand  `cmd:"" help:"Read and change a project's access file."`
	Project projectCommand `cmd:"" help:"Create, list and delete projects."`
	User    userCommand    `cmd:"" help:"Manage people and service accounts."`
	Grant   grantCommand   `cmd:"" help:"Give and take roles."`
	Token   tokenCommand   `cmd:"" help:"Issue, list and revoke tokens."`

	Tenant  tenantCommand  `cmd:"" help:"Create tenants."`
	Policy  policyCommand  `cmd:"" help:"Check, compare and explain access files."`
	Audit   auditCommand   `cmd:"" help:"Read, follow and verify the audit log."`
	Backup  backupCommand  `cmd:"" help:"Copy the whole store into a file."`
	Restore restoreCommand `cmd:"" help:"Fill an empty store from a backup, on either engine."`
	Recover recoverCommand `cmd:"" help:"Get an admin's token when all are lost."`
	Version versionCommand `cmd:"" help:"Print the program's version."`

	Completion completionCommand `cmd:"" help:"Print a shell's completion script."`
	Complete   completeCommand   `cmd:"" hidden:""`
}

const (
	exitRefused = 1
	exitUsage   = 2
)

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second interrupt then ends the program at once.
	context.AfterFunc(ctx, stop)

	parser := kong.Must(&commands{},
		kong.Name("postern"),
		kong.Description("Open chosen folders of documents to an outside AI agent over MCP."),
		kong.DefaultEnvars("POSTERN"),
		kong.ConfigureHelp(kong.HelpOptions{NoExpandSubcommands: true, Compact: true}),
		kong.BindFor(ctx),
	)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		report(err)
		fmt.Fprintln(os.Stderr, "Add --help to see what a command takes.")
		return exitUsage
	}
	if err = command.Run(); err == nil {
		return 0
	}
	report(err)
	if _, wrong := errors.AsType[cli.UsageError](err); wrong || errors.Is(err, server.ErrConfig) {
		return exitUsage
	}
	return exitRefused
}

func report(err error) { fmt.Fprintln(os.Stderr, "postern:", cli.SafeLines(err.Error())) }
