package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/review"
)

type policyCommand struct {
	Check   policyCheckCommand   `cmd:"" help:"Find an access file's defects, run its tests and lint it."`
	Diff    policyDiffCommand    `cmd:"" help:"List who gains and loses access between two access files."`
	Explain policyExplainCommand `cmd:"" help:"Say why a call is allowed or denied."`
	Who     policyWhoCommand     `cmd:"" help:"List who can read or write a path now."`
	Replay  policyReplayCommand  `cmd:"" help:"List the recorded calls that another access file would decide differently."`
	Compile policyCompileCommand `cmd:"" help:"Print an access file as OPA data."`
	Bundle  policyBundleCommand  `cmd:"" help:"Write the rules and an access file as an OPA bundle."`
}

// readProposal reads an access file, or standard input for "-". It stops just
// past the size limit, which the compiler then reports.
func readProposal(name string) (review.Proposal, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return review.Proposal{}, cli.Usage("%v", err)
		}
		defer file.Close()
	}
	content, err := io.ReadAll(io.LimitReader(file, compiler.MaxBytes+1))
	if err != nil {
		return review.Proposal{}, cli.Usage("%v", err)
	}
	return review.Proposal{Name: name, Content: content}, nil
}

func loadAccessFile(engine *policy.Engine, name string) (*policy.File, error) {
	proposal, err := readProposal(name)
	return engine.Load(name, proposal.Content), err
}

func loadSoundAccessFile(engine *policy.Engine, name string) (*policy.File, error) {
	file, err := loadAccessFile(engine, name)
	if err == nil && len(file.Defects) > 0 {
		err = file.Defects
	}
	return file, err
}

// askPolicy posts a question to one of a project's policy routes.
func askPolicy[Out any](ctx context.Context, connection cli.Connection, project, route string, body any) (Out, error) {
	return request[Out](ctx, connection, http.MethodPost, client.Path("projects", project, "policy")+"/"+route, body)
}

type policyCheckCommand struct {
	File    string `arg:"" help:"The access file, or - for standard input."`
	Project string `short:"p" help:"Also check it against this project's tokens, users, documents and audit log, on the server." placeholder:"P"`
	Strict  bool   `help:"Exit 1 on a warning too."`
	SARIF   bool   `name:"sarif" help:"Print SARIF, for code scanning."`
	apiFlags
}

func (policyCheckCommand) Help() string {
	return "Works offline without --project. Exits 1 if the file could not be saved.\n\nExample:\n\n\tpostern policy check mcp-access.yaml"
}

func (c *policyCheckCommand) Run(ctx context.Context) error {
	findings, err := c.find(ctx)
	if err != nil {
		return err
	}
	if c.SARIF {
		err = cli.Output{JSON: true}.Print(findings.SARIF(), nil)
	} else {
		err = c.Print(findings, func() {
			for _, finding := range findings {
				cli.Say("%s", finding)
			}
			if !findings.HasError() {
				cli.Say("%s: ok", c.File)
			}
		})
	}
	switch {
	case err != nil:
		return err
	case findings.HasError():
		return fmt.Errorf("%s would be refused", c.File)
	case c.Strict && len(findings) > 0:
		return fmt.Errorf("%s has warnings", c.File)
	}
	return nil
}

func (c *policyCheckCommand) find(ctx context.Context) (policy.Findings, error) {
	proposal, err := readProposal(c.File)
	if err != nil {
		return nil, err
	}
	if c.Project != "" {
		return askPolicy[policy.Findings](ctx, c.Connection, c.Project, "check", proposal)
	}
	engine, err := policy.New(policy.Options{})
	if err != nil {
		return nil, err
	}
	return engine.Lint(engine.Load(c.File, proposal.Content))
}

type policyDiffCommand struct {
	Old         string `arg:"" help:"The access file as it is. An empty or defective one denies everyone."`
	New         string `arg:"" help:"The access file as it would be."`
	NoNewAccess bool   `help:"Exit 1 if anyone gains anything, ro to rw included."`
	cli.Output
}

func (policyDiffCommand) Help() string {
	return "Works offline. Either file may be - for standard input.\n\nExample:\n\n" +
		"\tgit show main:mcp-access.yaml | postern policy diff - mcp-access.yaml --no-new-access"
}

func (c *policyDiffCommand) Run() error {
	if c.Old == "-" && c.New == "-" {
		return cli.Usage("only one of the files can be standard input")
	}
	engine, err := policy.New(policy.Options{})
	if err != nil {
		return err
	}
	before, err := loadAccessFile(engine, c.Old)
	if err != nil {
		return err
	}
	after, err := loadSoundAccessFile(engine, c.New)
	if err != nil {
		return err
	}
	if len(before.Defects) > 0 {
		cli.Remark("The old file is defective, so it denies everyone: %s", before.Defects[0])
	}
	diff, err := engine.Diff(before, after, nil)
	if err != nil {
		return err
	}
	if err := c.Print(diff, func() { fmt.Print(cli.SafeLines(diff.String())) }); err != nil {
		return err
	}
	if c.NoNewAccess && diff.Widens {
		return errors.New("the change gives new access")
	}
	return nil
}

type policyCompileCommand struct {
	File string `arg:"" help:"The access file, or - for standard input."`
	JSON bool   `hidden:"" help:"The output is always JSON."`
}

func (policyCompileCommand) Help() string {
	return "The output is the whole data document, so opa takes it with --data.\n\nExample:\n\n\tpostern policy compile mcp-access.yaml > data.json"
}

func (c *policyCompileCommand) Run() error {
	proposal, err := readProposal(c.File)
	if err != nil {
		return err
	}
	file, err := compiler.Compile(c.File, proposal.Content)
	if err != nil {
		return err
	}
	return cli.Output{JSON: true}.Print(map[string]compiler.Data{"access": file.Data()}, nil)
}

// operatorPolicy is the --policy flag of the commands that work offline.
type operatorPolicy struct {
	Policy string `help:"An operator's own Rego, as for serve." placeholder:"PATH" type:"path"`
}

func (f operatorPolicy) engine() (*policy.Engine, error) {
	return policy.New(policy.Options{OperatorPolicy: f.Policy})
}

type policyBundleCommand struct {
	File   string `arg:"" optional:"" help:"The access file to include. Without one, the project door denies everyone."`
	Output string `short:"o" default:"bundle.tar.gz" help:"Where to write the bundle." placeholder:"FILE"`
	operatorPolicy
}

func (policyBundleCommand) Help() string {
	return "Example:\n\n\tpostern policy bundle mcp-access.yaml\n\topa eval --bundle bundle.tar.gz --input input.json data.postern.door.decision"
}

func (c *policyBundleCommand) Run() error {
	engine, err := c.engine()
	if err != nil {
		return err
	}
	var file *policy.File
	if c.File != "" {
		if file, err = loadSoundAccessFile(engine, c.File); err != nil {
			return err
		}
	}
	var bundle bytes.Buffer
	if err := engine.WriteBundle(&bundle, file); err != nil {
		return err
	}
	if err := os.WriteFile(c.Output, bundle.Bytes(), 0o600); err != nil {
		return err
	}
	cli.Say("Wrote %s, with the rules of version %s.", c.Output, engine.Version())
	return nil
}
