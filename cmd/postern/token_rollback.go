package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/history"
)

type tokenRollbackCommand struct {
	tokenArgument
	Since  moment `help:"Only what it wrote from this time on: 2h or 7d ago, a date, or an RFC 3339 time." placeholder:"TIME"`
	Diff   bool   `help:"Show each change in the preview."`
	DryRun bool   `help:"Show the preview, and change nothing."`
	cli.Consent
	cli.Output
	cli.Connection
}

func (*tokenRollbackCommand) Help() string {
	return `It takes the id of a token or an OAuth grant, and first shows what it would do. It writes new versions, so it can itself be undone. Others' later work is kept: where it cannot be merged, the document is left to you and the status is 1. It does not revoke the credential.

Example:

	postern token rollback tok_k3v9q2m7x4c8b5n6 --since 2h --diff`
}

func (c *tokenRollbackCommand) Run(ctx context.Context) error {
	server, err := c.Client()
	if err != nil {
		return err
	}
	// The flag has been checked, and one that is absent is the zero time.
	since, _ := time.Parse(time.RFC3339, string(c.Since))
	rollBack := func(dryRun bool) (history.Rollback, error) {
		return client.Call[history.Rollback](ctx, server, http.MethodPost, client.Path("tokens", c.ID, "rollback"), api.RollingBack{Since: since, DryRun: dryRun})
	}
	report, err := rollBack(true)
	if err != nil {
		return err
	}
	if !c.JSON {
		c.preview(report)
	}
	if undoable, _ := countUndone(report); undoable != "" && !c.DryRun {
		if err := c.Ask("Roll back " + undoable + "?"); err != nil {
			return err
		}
		if report, err = rollBack(false); err != nil {
			return err
		}
	}
	return c.conclude(report)
}

func (c *tokenRollbackCommand) preview(report history.Rollback) {
	if len(report.Documents) == 0 {
		cli.Say("Nothing that %s wrote is left to undo.", c.ID)
		return
	}
	var rows [][]string
	for _, d := range report.Documents {
		rows = append(rows, []string{string(d.Outcome), d.Project, d.Path, d.Reason})
		if c.Diff && d.Diff != "" {
			cli.Say("=== %s: %s", d.Project, d.Path)
			fmt.Println(cli.SafeLines(d.Diff))
		}
	}
	cli.Table([]string{"ACTION", "PROJECT", "PATH", "NOTE"}, rows)
}

func (c *tokenRollbackCommand) conclude(report history.Rollback) error {
	undone, left := countUndone(report)
	err := c.Print(report, func() {
		if report.Applied && undone != "" {
			cli.Say("Rolled back %s.", undone)
		}
	})
	if err != nil || left == "" {
		return err
	}
	for _, d := range report.Documents {
		if d.Outcome == history.Left && report.Applied {
			cli.Remark("Left %s in %s. %s", d.Path, d.Project, d.Reason)
		}
	}
	return fmt.Errorf("%s must be put right by hand; see postern doc log and postern doc diff", left)
}

// countUndone words how many documents the rollback changes and leaves, with "" for none.
func countUndone(report history.Rollback) (undone, left string) {
	word := func(n int) string {
		if n == 0 {
			return ""
		}
		return english.Plural(n, "document", "")
	}
	conflicts := 0
	for _, d := range report.Documents {
		if d.Outcome == history.Left {
			conflicts++
		}
	}
	return word(len(report.Documents) - conflicts), word(conflicts)
}
