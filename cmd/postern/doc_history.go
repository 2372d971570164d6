package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/history"
)

func (d documentCall) versions(ctx context.Context, below int64, limit string) ([]history.Version, error) {
	route := client.Path("history", d.Path) + client.Query("below", number(below), "limit", limit)
	return callProject[[]history.Version](ctx, d.projectCall, http.MethodGet, route, nil)
}

type docLogCommand struct {
	documentCall
	cli.Output
}

func (*docLogCommand) Help() string {
	return "Example:\n\n\tpostern doc log spec/api.md --project handbook"
}

func (c *docLogCommand) Run(ctx context.Context) error {
	versions, err := allPages(func(last *history.Version) ([]history.Version, error) {
		if last == nil {
			return c.versions(ctx, 0, "1000")
		}
		return c.versions(ctx, last.Version, "1000")
	})
	if err != nil {
		return err
	}
	return cli.List(c.Output, versions, []string{"VERSION", "TIME", "USER", "CREDENTIAL", "BYTES"}, func(v history.Version) []string {
		size := strconv.FormatInt(v.Size, 10)
		if v.Deleted {
			size = "deleted"
		}
		return []string{number(v.Version), cli.Time(v.Time), v.User, v.Credential, size}
	})
}

type docDiffCommand struct {
	documentCall
	From int64 `help:"The earlier version (default: the one before --to)." placeholder:"N"`
	To   int64 `help:"The later version (default: the newest)." placeholder:"N"`
	cli.Output
}

func (*docDiffCommand) Help() string {
	return "Example:\n\n\tpostern doc diff spec/api.md --project handbook --from 2 --to 5"
}

func (c *docDiffCommand) Run(ctx context.Context) error {
	route := client.Path("diff", c.Path) + client.Query("from", number(c.From), "to", number(c.To))
	d, err := callProject[history.Difference](ctx, c.projectCall, http.MethodGet, route, nil)
	switch {
	case err != nil:
		return err
	case d.Diff != "" && !c.JSON:
		return printContent(fmt.Sprintf("--- a/%s\tversion %d\n+++ b/%s\tversion %d\n%s", d.Path, d.From, d.Path, d.To, d.Diff))
	}
	return c.Print(d, func() { cli.Remark("%s", cmp.Or(d.Note, "The contents are the same.")) })
}

type docRestoreCommand struct {
	documentCall
	Version int64 `help:"The version to bring back (default: the one before the newest)." placeholder:"N"`
	cli.Output
}

func (*docRestoreCommand) Help() string {
	return "It writes a new version, so nothing is lost.\n\nExample:\n\n\tpostern doc restore spec/api.md --project handbook --version 3"
}

func (c *docRestoreCommand) Run(ctx context.Context) error {
	newest, err := c.versions(ctx, 0, "1")
	if err != nil {
		return err
	}
	restored, err := callProject[history.Version](ctx, c.projectCall, http.MethodPost, client.Path("restore", c.Path),
		api.Restoring{Version: c.Version, Hash: newest[0].ContentHash})
	if err != nil {
		return err
	}
	return c.Print(restored, func() { cli.Say("Restored %s. It is at version %d.", restored.Path, restored.Version) })
}

type docPruneCommand struct {
	OlderThan cli.Duration `help:"Remove the versions that were replaced longer ago than this, such as 90d." required:"" placeholder:"AGE"`
	projectCall
	cli.Consent
	cli.Output
}

func (*docPruneCommand) Help() string {
	return "Every document can still be restored to any moment within that age.\n\nExample:\n\n\tpostern doc prune --project handbook --older-than 90d"
}

func (c *docPruneCommand) Run(ctx context.Context) error {
	pruning := api.Pruning{Before: time.Now().Add(-time.Duration(c.OlderThan)), DryRun: true}
	removed, err := callProject[history.Removed](ctx, c.projectCall, http.MethodPost, "/prune", pruning)
	if err == nil && removed.Versions > 0 {
		if err := c.Ask("Remove " + describeRemoved(removed) + " for good?"); err != nil {
			return err
		}
		pruning.DryRun = false
		removed, err = callProject[history.Removed](ctx, c.projectCall, http.MethodPost, "/prune", pruning)
	}
	if err != nil {
		return err
	}
	return c.Print(removed, func() { cli.Say("Removed %s.", describeRemoved(removed)) })
}

func describeRemoved(r history.Removed) string {
	return english.Plural(int(r.Versions), "version", "") + " of " + english.Plural(int(r.Documents), "document", "")
}

type docPurgeCommand struct {
	documentCall
	cli.Consent
	cli.Output
}

func (*docPurgeCommand) Help() string {
	return "For a secret that was stored by mistake. Backups keep it, so change the secret too. A running share deletes the file.\n\nExample:\n\n\tpostern doc purge notes/keys.md --project handbook"
}

func (c *docPurgeCommand) Run(ctx context.Context) error {
	if _, err := c.versions(ctx, 0, "1"); err != nil {
		return err
	}
	if err := c.Ask("Remove " + c.Path + " and all its history for good?"); err != nil {
		return err
	}
	removed, err := callProject[history.Removed](ctx, c.projectCall, http.MethodDelete, client.Path("history", c.Path), nil)
	if err != nil {
		return err
	}
	return c.Print(removed, func() { cli.Say("Removed %s.", describeRemoved(removed)) })
}
