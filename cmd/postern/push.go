package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/folder/remote"
)

// transferFlags are the flags of push and pull.
type transferFlags struct {
	Folder string `arg:"" name:"dir" help:"The folder."`
	projectFlag
	Delete bool `help:"Also carry the deletions made since the last push or pull."`
	DryRun bool `help:"List what would be done, and change nothing."`
	cli.Output
	cli.Connection
}

type pushCommand struct{ transferFlags }

func (*pushCommand) Help() string {
	return `Sends the files that have changed on disk, and creates the project if there is none. Where a document has changed too, the project's version is kept as a conflict copy beside the file. Dotfiles, links and what git ignores are left out.

Example:

	postern push ~/handbook --project handbook --delete`
}

func (c *pushCommand) Run(ctx context.Context) error { return c.run(ctx, folder.Push) }

type pullCommand struct{ transferFlags }

func (*pullCommand) Help() string {
	return `Brings the documents that have changed in the project, and creates the folder if there is none. Where a file has changed too, it stays, and the project's version becomes a conflict copy beside it.

Example:

	postern pull ~/handbook --project handbook --dry-run`
}

func (c *pullCommand) Run(ctx context.Context) error { return c.run(ctx, folder.Pull) }

func (f *transferFlags) run(ctx context.Context, direction folder.Direction) error {
	if f.Folder == "" {
		return cli.Usage("name a folder; the current one is .")
	}
	bar := newProgressBar()
	sync, err := f.open(ctx, folder.Options{Dir: f.Folder, Direction: direction, Delete: f.Delete, DryRun: f.DryRun, Progress: bar.draw})
	if err != nil {
		return err
	}
	report, err := sync.Run(ctx)
	err = errors.Join(err, sync.Close())
	bar.clear()
	if printErr := f.Print(report, func() { printReport(report, f.DryRun, err == nil) }); printErr != nil {
		return printErr
	}
	switch failed := report.Count(folder.Failed); {
	case ctx.Err() != nil:
		return errors.New("interrupted; the same command goes on from here")
	case err == nil && failed > 0:
		return fmt.Errorf("%s could not be carried", plural(failed, "file"))
	}
	return err
}

func (f *transferFlags) open(ctx context.Context, options folder.Options) (*folder.Sync, error) {
	api, err := f.Client()
	if err != nil {
		return nil, err
	}
	if options.DataDir, err = f.Dir(); err != nil {
		return nil, err
	}
	project := remote.Project{Client: api, Name: f.Project}
	sync, err := folder.Open(ctx, project, options)
	if options.Direction != folder.Push || fault.CodeOf(err) != fault.NotFound {
		return sync, err
	}
	if f.DryRun {
		cli.Remark("There is no project %s. A push would create it.", f.Project)
		return folder.Open(ctx, unmadeProject{}, options)
	}
	if _, err := api.PutProject(ctx, f.Project); err != nil {
		return nil, fmt.Errorf("there is no project %q, and it cannot be created: %w", f.Project, err)
	}
	cli.Remark("Created the project %s.", f.Project)
	return folder.Open(ctx, project, options)
}

// unmadeProject is as much of an empty project as a dry run asks for.
type unmadeProject struct{ folder.Project }

func (unmadeProject) Changes(context.Context, string, bool) (folder.Listing, error) {
	return folder.Listing{Complete: true}, nil
}
