package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/release"
	"github.com/postern-mcp/postern/store"
)

// standardStream in place of a file's name means standard input or output.
const standardStream = "-"

type backupCommand struct {
	File string `arg:"" help:"The file to create, or - for standard output."`
	storeFlags
	cli.Output
}

func (*backupCommand) Help() string {
	return `It opens the store directly and copies every tenant as of one moment, whether or not a server is running. The file holds all documents and is not encrypted.

Example:

	postern backup monday.backup`
}

func (c *backupCommand) Run(ctx context.Context) error {
	if c.File == standardStream && (c.JSON || cli.IsTerminal(os.Stdout)) {
		return cli.Usage("a backup on standard output needs a pipe or a file there, and no --json")
	}
	st, err := c.openExisting(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = st.Close() }()
	var info store.BackupInfo
	write := func(w io.Writer) (err error) {
		info, err = st.Backup(ctx, w, release.Version())
		return err
	}
	if c.File == standardStream {
		return write(os.Stdout)
	}
	if err := createWhole(c.File, write); err != nil {
		return err
	}
	return c.Print(info, func() { cli.Say("Saved %s in %s.", contentsOf(info), c.File) })
}

// createWhole gives a new private file its name only once it is complete and on disk.
func createWhole(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already; choose another name, or remove it first", path)
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	if err := errors.Join(write(partial), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

func contentsOf(info store.BackupInfo) string {
	return fmt.Sprintf("%s, %s and %s", english.Plural(info.Rows["tenants"], "tenant", ""),
		english.Plural(info.Rows["documents"], "document", ""), english.Plural(info.Rows["versions"], "version", ""))
}

type restoreCommand struct {
	File string `arg:"" help:"A file from \"postern backup\", or - for standard input."`
	storeFlags
	cli.Output
}

func (*restoreCommand) Help() string {
	return `It fills a new data folder or an empty database, on either engine, and overwrites nothing. Run it before the first "postern serve" there.

Examples:

	postern restore monday.backup --data /srv/postern
	postern backup - | postern restore - --database postgres://postern@db/postern`
}

func (c *restoreCommand) Run(ctx context.Context) (err error) {
	backup := os.Stdin
	if c.File != standardStream {
		if backup, err = os.Open(c.File); err != nil {
			return err
		}
		defer backup.Close()
	}
	st, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = st.Close() }()
	info, err := server.Restore(ctx, st, backup)
	if err != nil {
		return err
	}
	return c.Print(info, func() {
		cli.Say("Restored %s, as they were at %s.", contentsOf(info), cli.Time(info.Taken))
		cli.Remark("The tokens of that time work again, even those revoked since. If you have no admin's token, run \"postern recover\".")
	})
}
