package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/text"
)

type auditVerifyCommand struct {
	Checkpoint []string `help:"A checkpoint that an earlier run printed, or a file that --save wrote. May be repeated." placeholder:"SEQ:HASH" sep:"none"`
	Save       string   `help:"If the log verifies, write its checkpoint to this file." placeholder:"FILE" type:"path"`
	Offline    bool     `help:"Read the store in --data or --database directly, and trust no server."`
	cli.Remote
	storeFlags
	cli.Output
}

func (*auditVerifyCommand) Help() string {
	return `Only a checkpoint kept outside the store shows a cut tail or a rewritten chain. The exit status is 1 if anything is found.

Examples:

	postern audit verify --save audit.checkpoint
	postern audit verify --checkpoint audit.checkpoint --save audit.checkpoint`
}

func (c *auditVerifyCommand) Run(ctx context.Context) error {
	checkpoints := make([]audit.Checkpoint, len(c.Checkpoint))
	for i, given := range c.Checkpoint {
		var err error
		if checkpoints[i], err = readCheckpoint(given); err != nil {
			return err
		}
	}
	report, err := c.verify(ctx, checkpoints)
	if err != nil {
		return err
	}
	if err := c.Print(report, func() { printVerification(report, len(checkpoints) > 0) }); err != nil {
		return err
	}
	if !report.Intact {
		return errors.New("the audit log does not verify")
	}
	if c.Save == "" {
		return nil
	}
	return os.WriteFile(c.Save, []byte(report.Checkpoint.String()+"\n"), 0o600)
}

func readCheckpoint(given string) (audit.Checkpoint, error) {
	checkpoint, err := audit.ParseCheckpoint(given)
	if err == nil {
		return checkpoint, nil
	}
	saved, readErr := os.ReadFile(given)
	if content := text.Decode(saved); readErr == nil && content != nil {
		checkpoint, err = audit.ParseCheckpoint(content.Body)
	}
	if err != nil {
		return checkpoint, cli.Usage("--checkpoint %.200s is neither SEQ:HASH nor a readable file that holds one", given)
	}
	return checkpoint, nil
}

func (c *auditVerifyCommand) verify(ctx context.Context, checkpoints []audit.Checkpoint) (audit.Report, error) {
	if c.Offline {
		return c.verifyStore(ctx, checkpoints)
	}
	server, err := c.Connect(c.DataFolder)
	if errors.Is(err, client.ErrNoServer) {
		cli.Remark("No server is running, so the store is read directly.")
		return c.verifyStore(ctx, checkpoints)
	}
	if err != nil {
		return audit.Report{}, err
	}
	query := make([]string, 0, 2*len(checkpoints))
	for _, checkpoint := range checkpoints {
		query = append(query, "checkpoint", checkpoint.String())
	}
	return client.Get[audit.Report](ctx, server, "/audit/verify"+client.Query(query...))
}

func (c *auditVerifyCommand) verifyStore(ctx context.Context, checkpoints []audit.Checkpoint) (audit.Report, error) {
	st, err := c.openExisting(ctx)
	if err != nil {
		return audit.Report{}, err
	}
	defer func() { _ = st.Close() }()
	// The empty log of a misspelt tenant would verify.
	tenant := client.TenantOf(c.Tenant, os.Getenv("POSTERN_TOKEN"))
	if tenants, err := st.Tenants(ctx); err != nil || !slices.Contains(tenants, tenant) {
		return audit.Report{}, cmp.Or(err, fmt.Errorf("the store has no tenant %s", tenant))
	}
	return audit.Verify(ctx, st, tenant, checkpoints...)
}

func printVerification(report audit.Report, pinned bool) {
	for _, finding := range report.Findings {
		cli.Say("%s", finding)
	}
	if !report.Intact {
		return
	}
	cli.Say("Verified %s.", english.Plural(int(report.Records), "record", ""))
	if report.Pruned > 0 {
		cli.Say("Retention removed records 1 to %d.", report.Pruned)
	}
	if pinned {
		cli.Say("The log still holds all that it held at the earlier checkpoint.")
	}
	cli.Say("Checkpoint: %s", report.Checkpoint)
}
