// Command host is a small MCP server built from server/mcp and store/token alone.
// It prints its URL and a token, then serves until it is stopped.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"time"

	_ "modernc.org/sqlite"

	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/store/token"
)

type addArguments struct {
	Terms []float64 `json:"terms" mcp:"signed" jsonschema:"The numbers to add."`
}

var add = mcp.NewTool(
	mcp.Definition{Name: "add", Description: "Adds numbers.", Hints: mcp.Hints{ReadOnly: true}},
	func(_ context.Context, caller token.Token, a addArguments) (mcp.Result, error) {
		sum := 0.0
		for _, term := range a.Terms {
			sum += term
		}
		return mcp.Text(fmt.Sprintf("%v, for %s", sum, caller.Scope)), nil
	})

func newServer(db *sql.DB) (http.Handler, error) {
	return mcp.New(mcp.Config[token.Token, token.Token]{
		Info:  mcp.Info{Name: "adder", Version: "1.0.0"},
		Tools: []mcp.Tool[token.Token]{add},
		Authenticate: func(ctx context.Context, authorization string) (mcp.Identity[token.Token], error) {
			text, _ := token.ParseBearer(authorization)
			caller, err := token.Verify(ctx, db, text)
			if errors.Is(err, token.ErrInvalid) {
				err = &mcp.Error{Status: http.StatusUnauthorized, Message: err.Error()}
			}
			return mcp.Identity[token.Token]{Principal: caller, AllowedTools: caller.AllowedTools}, err
		},
	})
}

func run(ctx context.Context) error {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1) // each connection to :memory: is a database of its own
	schema, err := fs.ReadFile(token.Migrations(), "00001_tokens.sql")
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, string(schema)); err != nil {
		return err
	}
	_, text, err := token.Create(ctx, db, "acme", token.Details{Label: "example"})
	if err != nil {
		return err
	}
	handler, err := newServer(db)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s %s\n", listener.Addr(), text)
	return (&http.Server{Handler: handler, ReadTimeout: 30 * time.Second}).Serve(listener)
}

func main() { log.Fatal(run(context.Background())) }
