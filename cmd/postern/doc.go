package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/history"
)

type docCommand struct {
	Ls      docListCommand    `cmd:"" help:"List a project's documents."`
	Cat     docCatCommand     `cmd:"" help:"Print a document."`
	Log     docLogCommand     `cmd:"" help:"List a document's versions, and who wrote each."`
	Diff    docDiffCommand    `cmd:"" help:"Compare two versions of a document."`
	Restore docRestoreCommand `cmd:"" help:"Bring back an earlier version, or a deleted document."`
	Lock    docLockCommand    `cmd:"" help:"Stop agents or people from changing a document."`
	Unlock  docUnlockCommand  `cmd:"" help:"Clear a document's lock."`
	Prune   docPruneCommand   `cmd:"" help:"Remove old versions for good."`
	Purge   docPurgeCommand   `cmd:"" help:"Remove one document and all its history for good."`
}

// projectCall holds the flags of a command that calls one project's routes.
type projectCall struct {
	projectFlag
	cli.Connection
}

// callProject sends a request to a route below the project.
func callProject[Out any](ctx context.Context, p projectCall, method, route string, body any) (out Out, _ error) {
	server, err := p.Client()
	if err != nil {
		return out, err
	}
	return client.Call[Out](ctx, server, method, client.Path("projects", p.Project)+route, body)
}

// allPages follows a listing whose next page starts after the last row of the one before.
func allPages[Row any](fetch func(last *Row) ([]Row, error)) ([]Row, error) {
	all, err := fetch(nil)
	for page := all; err == nil && len(page) > 0; {
		page, err = fetch(&page[len(page)-1])
		all = append(all, page...)
	}
	return all, err
}

// documentCall holds the arguments of a command about one document.
type documentCall struct {
	Path string `arg:"" help:"The document's path."`
	projectCall
}

// number leaves a zero out of a query.
func number(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

type docListCommand struct {
	Folder  string `arg:"" optional:"" help:"Only the documents under this folder."`
	Deleted bool   `help:"List the deleted documents, which can be restored."`
	projectCall
	cli.Output
}

func (*docListCommand) Help() string { return "Example:\n\n\tpostern doc ls spec --project handbook" }

func (c *docListCommand) Run(ctx context.Context) error {
	if c.Deleted {
		return c.listDeleted(ctx)
	}
	documents, err := allPages(func(last *api.Document) ([]api.Document, error) {
		after := ""
		if last != nil {
			after = last.Path
		}
		page, err := callProject[api.DocumentPage](ctx, c.projectCall, http.MethodGet, "/docs"+client.Query("prefix", c.Folder, "after", after, "limit", "10000"), nil)
		return page.Documents, err
	})
	if err != nil {
		return err
	}
	return cli.List(c.Output, documents, []string{"PATH", "BYTES", "VERSION", "CHANGED", "BY", "LOCKED FOR"}, func(d api.Document) []string {
		return []string{d.Path, strconv.FormatInt(d.Size, 10), number(d.Version), cli.Time(d.ModifiedAt), d.ModifiedBy, strings.Join(d.LockedFor, ",")}
	})
}

func (c *docListCommand) listDeleted(ctx context.Context) error {
	deletions, err := allPages(func(last *history.Version) ([]history.Version, error) {
		after := ""
		if last != nil {
			after = last.Path
		}
		return callProject[[]history.Version](ctx, c.projectCall, http.MethodGet, "/deleted"+client.Query("prefix", c.Folder, "after", after, "limit", "1000"), nil)
	})
	if err != nil {
		return err
	}
	return cli.List(c.Output, deletions, []string{"PATH", "DELETED", "BY", "CREDENTIAL"}, func(v history.Version) []string {
		return []string{v.Path, cli.Time(v.Time), v.User, v.Credential}
	})
}

type docCatCommand struct {
	documentCall
	Version int64 `help:"An earlier version's number, from doc log." placeholder:"N"`
}

func (*docCatCommand) Help() string {
	return "A pipe or a file gets the exact bytes. On a terminal, control characters are written out.\n\nExample:\n\n\tpostern doc cat spec/api.md --project handbook --version 3"
}

func (c *docCatCommand) Run(ctx context.Context) error {
	server, err := c.Client()
	if err != nil {
		return err
	}
	route := client.Path("projects", c.Project, "docs", c.Path)
	if c.Version != 0 {
		route = client.Path("projects", c.Project, "versions", number(c.Version), c.Path)
	}
	response, err := server.Do(ctx, http.MethodGet, route, nil, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return printContent(string(content))
}

// printContent keeps what an agent wrote from steering a terminal, and leaves it whole for a program.
func printContent(content string) error {
	if cli.IsTerminal(os.Stdout) {
		content = cli.SafeLines(content)
	}
	_, err := fmt.Print(content)
	return err
}

type docLockCommand struct {
	documentCall
	For []string `help:"AI stops the doors; USER stops the API and the console." default:"AI" placeholder:"AI,USER"`
	cli.Output
}

func (*docLockCommand) Help() string {
	return "It adds to any lock that the document has.\n\nExample:\n\n\tpostern doc lock spec/api.md --project handbook"
}

func (c *docLockCommand) Run(ctx context.Context) error {
	route := client.Path("locks", c.Path)
	lock, err := callProject[api.Lock](ctx, c.projectCall, http.MethodGet, route, nil)
	if err == nil {
		lock, err = callProject[api.Lock](ctx, c.projectCall, http.MethodPut, route, api.Lock{LockedFor: append(lock.LockedFor, c.For...)})
	}
	if err != nil {
		return err
	}
	return c.Print(lock, func() { cli.Say("%s is locked for %s.", c.Path, strings.Join(lock.LockedFor, " and ")) })
}

type docUnlockCommand struct {
	documentCall
	cli.Output
}

func (*docUnlockCommand) Help() string {
	return "Example:\n\n\tpostern doc unlock spec/api.md --project handbook"
}

func (c *docUnlockCommand) Run(ctx context.Context) error {
	lock, err := callProject[api.Lock](ctx, c.projectCall, http.MethodDelete, client.Path("locks", c.Path), nil)
	if err != nil {
		return err
	}
	return c.Print(lock, func() { cli.Say("%s is not locked.", c.Path) })
}
