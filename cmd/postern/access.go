package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/review"
	"github.com/postern-mcp/postern/server/text"
)

type accessCommand struct {
	Get    accessGetCommand    `cmd:"" help:"Print the access file that governs a project."`
	Set    accessSetCommand    `cmd:"" help:"Save a file as a project's access file."`
	Edit   accessEditCommand   `cmd:"" help:"Edit a project's access file in $$EDITOR."`
	Schema accessSchemaCommand `cmd:"" help:"Print the access file's JSON Schema, for editors."`
}

// projectAccess is a project's access file as a command found it.
type projectAccess struct {
	admin.AccessFile
	api     *client.Client
	project string
}

type accessFlags struct {
	projectFlag
	cli.Connection
}

func (f accessFlags) fetch(ctx context.Context) (*projectAccess, error) {
	api, err := f.Client()
	if err != nil {
		return nil, err
	}
	a := &projectAccess{api: api, project: strings.ToLower(f.Project)}
	if a.AccessFile, err = api.AccessFile(ctx, a.project); err != nil {
		return nil, err
	}
	if a.From != "" && a.From != a.project {
		cli.Remark("%s has no access file of its own, and inherits that of %s.", a.project, a.From)
	}
	return a, nil
}

// save checks content, shows what it changes, asks if that widens access, and
// stores it unless the project's file has changed since it was fetched.
func (a *projectAccess) save(ctx context.Context, name string, content []byte, consent cli.Consent) error {
	hash := ""
	if a.From == a.project {
		if hash = a.Hash; bytes.Equal(content, a.Content) {
			cli.Say("The access file of %s is unchanged.", a.project)
			return nil
		}
	}
	engine, err := policy.New(policy.Options{})
	if err != nil {
		return err
	}
	// Checked here first, so that a secret pasted into the file is never sent.
	if _, err := engine.Check(name, content); err != nil {
		return fmt.Errorf("the access file was not saved:\n%w", err)
	}
	widens, err := showAccessChange(ctx, a.api, a.project, content)
	if err == nil && widens {
		err = consent.Ask("This widens access. Save it?")
	}
	if err == nil {
		err = a.api.PutDocument(ctx, a.project, docpath.AccessFile, content, hash)
	}
	if err == nil {
		cli.Say("Saved the access file of %s.", a.project)
	}
	return err
}

// showAccessChange prints who would gain and lose what if content governed the project.
func showAccessChange(ctx context.Context, api *client.Client, project string, content []byte) (widens bool, _ error) {
	diff, err := client.Call[policy.Diff](ctx, api, http.MethodPost, client.Path("projects", project, "policy", "diff"), review.Proposal{Content: content})
	if err == nil {
		fmt.Println(cli.SafeLines(strings.TrimSpace(diff.String())))
	}
	return diff.Widens, err
}

type accessGetCommand struct {
	accessFlags
	cli.Output
}

func (*accessGetCommand) Help() string {
	return "Example:\n\n\tpostern access get --project handbook > mcp-access.yaml"
}

func (c *accessGetCommand) Run(ctx context.Context) error {
	file, err := c.fetch(ctx)
	if err != nil {
		return err
	}
	if file.From == "" {
		return fmt.Errorf(`%s has no access file, so its door denies everyone; "postern agent add" or "postern access edit" starts one`, file.project)
	}
	if !c.JSON && !cli.IsTerminal(os.Stdout) {
		_, err := os.Stdout.Write(file.Content)
		return err
	}
	shown := struct {
		From string `json:"from"`
		Hash string `json:"hash"`
		Text string `json:"text"`
	}{file.From, file.Hash, asText(file.Content).Body}
	return c.Print(shown, func() { fmt.Print(cli.SafeLines(shown.Text)) })
}

// asText also shows a file that is not text, so that it can be mended.
func asText(content []byte) *text.Text {
	if decoded := text.Decode(content); decoded != nil {
		return decoded
	}
	return &text.Text{Body: strings.ToValidUTF8(string(content), "\ufffd")}
}

type accessSetCommand struct {
	File string `arg:"" help:"The file, or - for standard input."`
	accessFlags
	cli.Consent
}

func (*accessSetCommand) Help() string {
	return `It shows who gains and loses what, and asks before it widens access. A defective file, or one whose tests fail, is refused. The project _tenant holds the file of every project without its own.

Example:

	postern access set mcp-access.yaml --project handbook`
}

func (c *accessSetCommand) Run(ctx context.Context) error {
	content, err := cli.ReadInput(c.File, compiler.MaxBytes)
	if err != nil {
		return err
	}
	file, err := c.fetch(ctx)
	if err != nil {
		return err
	}
	return file.save(ctx, c.File, content, c.Consent)
}

type accessSchemaCommand struct{}

func (*accessSchemaCommand) Help() string {
	return "Example:\n\n\tpostern access schema > mcp-access.schema.json"
}

func (*accessSchemaCommand) Run() error {
	_, err := fmt.Print(compiler.Schema)
	return err
}
