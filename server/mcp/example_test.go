package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/mcp"
)

type greetArguments struct {
	Name  string `json:"name" jsonschema:"Whom to greet."`
	Times int    `json:"times,omitzero" mcp:"min=1,clamp=3"`
}

var greet = mcp.NewTool(
	mcp.Definition{Name: "greet", Description: "Greets someone.", Hints: mcp.Hints{ReadOnly: true}},
	func(_ context.Context, user string, a greetArguments) (mcp.Result, error) {
		return mcp.Text(strings.Repeat("Hello! ", max(a.Times, 1)) + a.Name + ", this is " + user + "."), nil
	})

func authenticate(_ context.Context, authorization string) (mcp.Identity[string], error) {
	if authorization != "Bearer open-sesame" {
		return mcp.Identity[string]{}, &mcp.Error{Status: http.StatusUnauthorized, Message: "unknown token"}
	}
	return mcp.Identity[string]{Principal: "build-bot"}, nil
}

func printGreeting(config mcp.Config[string, string], arguments string) {
	server, err := mcp.New(config)
	if err != nil {
		log.Fatal(err)
	}
	response := server.Dispatch(context.Background(), mcp.Request{
		Authorization: "Bearer open-sesame",
		Body:          []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"greet","arguments":` + arguments + `}}`),
	})
	fmt.Println(response.Status, string(response.Body))
}

func Example() {
	printGreeting(mcp.Config[string, string]{
		Info:         mcp.Info{Name: "greeter", Version: "1.0.0"},
		Tools:        []mcp.Tool[string]{greet},
		Authenticate: authenticate,
	}, `{"name":"World","times":"2"}`)
	// Output:
	// 200 {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"Hello! Hello! World, this is build-bot."}],"isError":false}}
}

func ExampleNewTool() {
	fmt.Println(string(greet.InputSchema()))
	// Output:
	// {"type":"object","properties":{"name":{"type":"string","description":"Whom to greet."},"times":{"type":"integer","minimum":1}},"required":["name"]}
}

// Authorize answers before the arguments are validated, and WrapToolCall sees its denials.
func ExampleConfig_authorize() {
	printGreeting(mcp.Config[string, string]{
		Tools:        []mcp.Tool[string]{greet},
		Authenticate: authenticate,
		Authorize: func(_ context.Context, user string, call *mcp.Call) error {
			return errors.New(user + " may not " + call.Name)
		},
		WrapToolCall: func(ctx context.Context, user string, call *mcp.Call, run func(context.Context) (mcp.Result, error)) (mcp.Result, error) {
			result, err := run(ctx)
			fmt.Printf("audit: user=%s tool=%q ok=%v\n", user, call.Name, err == nil)
			return result, err
		},
	}, `{"misspelt":true}`)
	// Output:
	// audit: user=build-bot tool="greet" ok=false
	// 200 {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"build-bot may not greet"}],"isError":true}}
}

type busyError struct{}

func (busyError) Error() string             { return "too many requests" }
func (busyError) RetryAfter() time.Duration { return 30 * time.Second }

// A host's own error type needs no import of this package.
func ExampleError() {
	printGreeting(mcp.Config[string, string]{
		Authenticate: authenticate,
		RateLimit:    func(context.Context, string) error { return fmt.Errorf("bucket 7: %w", busyError{}) },
	}, `{}`)
	// Output:
	// 429 {"jsonrpc":"2.0","id":1,"error":{"code":429,"message":"too many requests","data":{"retryAfterSec":30}}}
}
