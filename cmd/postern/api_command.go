package main

import (
	"context"
	"net/http"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
)

// apiFlags are those of a command that calls the API and prints the answer.
type apiFlags struct {
	cli.Connection
	cli.Output
}

// projectFlag is the --project of a command that cannot do without.
type projectFlag struct {
	Project string `required:"" short:"p" placeholder:"NAME" help:"The project."`
}

// filterFlags narrow a listing.
type filterFlags struct {
	User    string `placeholder:"NAME" help:"Only this user's."`
	Project string `short:"p" placeholder:"NAME" help:"Only this project's."`
}

func (f filterFlags) query() string { return client.Query("user", f.User, "project", f.Project) }

type lifetimeFlag struct {
	ExpiresIn cli.Duration `placeholder:"365d" help:"How long the token lasts."`
}

func (f lifetimeFlag) lifetime() admin.Lifetime {
	if f.ExpiresIn == 0 {
		return admin.Lifetime{}
	}
	return admin.Lifetime{ExpiresIn: new(f.ExpiresIn.Seconds())}
}

// request makes one API call.
func request[Out any](ctx context.Context, connection cli.Connection, method, route string, body any) (none Out, _ error) {
	api, err := connection.Client()
	if err != nil {
		return none, err
	}
	return client.Call[Out](ctx, api, method, route, body)
}

// requestAndPrint makes one API call and prints its answer.
func requestAndPrint[Out any](ctx context.Context, flags apiFlags, method, route string, body any, forPeople func(Out)) error {
	answer, err := request[Out](ctx, flags.Connection, method, route, body)
	if err != nil {
		return err
	}
	return flags.Print(answer, func() { forPeople(answer) })
}

// requestList prints a list from the API.
func requestList[T any](ctx context.Context, flags apiFlags, route string, header []string, row func(T) []string) error {
	items, err := request[[]T](ctx, flags.Connection, http.MethodGet, route, nil)
	if err != nil {
		return err
	}
	return cli.List(flags.Output, items, header, row)
}

// requestDelete deletes what a route names, and says so.
func requestDelete(ctx context.Context, connection cli.Connection, route, format string, args ...any) error {
	_, err := request[struct{}](ctx, connection, http.MethodDelete, route, nil)
	if err == nil {
		cli.Say(format, args...)
	}
	return err
}
