package mcp_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/server/mcp"
)

type (
	config = mcp.Config[string, string]
	server = mcp.Server[string, string]
)

type echoArguments struct {
	Text string `json:"text" jsonschema:"What to say."`
}

func echo(name string) mcp.Tool[string] {
	return mcp.NewTool(mcp.Definition{Name: name, Description: "Says it back.", Hints: mcp.Hints{ReadOnly: true}},
		func(_ context.Context, _ string, a echoArguments) (mcp.Result, error) { return mcp.Text(a.Text), nil })
}

// newServer takes the Authorization header for the caller's name, and has one tool
// unless the changes say otherwise.
func newServer(t testing.TB, changes ...func(*config)) *server {
	t.Helper()
	c := config{
		Info:  mcp.Info{Name: "test", Version: "1"},
		Tools: []mcp.Tool[string]{echo("echo")},
		Authenticate: func(_ context.Context, name string) (mcp.Identity[string], error) {
			if name == "" {
				return mcp.Identity[string]{}, &mcp.Error{Status: http.StatusUnauthorized, Message: "who are you?"}
			}
			return mcp.Identity[string]{Principal: name}, nil
		},
		Logger: slog.New(slog.DiscardHandler),
	}
	for _, change := range changes {
		change(&c)
	}
	s, err := mcp.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

type reply struct {
	mcp.Response
	ID     json.RawMessage
	Result struct {
		Content []struct{ Text string }
		IsError bool
		Tools   []struct{ Name, Description string }
	}
	Error struct {
		Code    int
		Message string
		Data    json.RawMessage
	}
}

func send(t testing.TB, s *server, header http.Header, body string) reply {
	t.Helper()
	r := reply{Response: s.Dispatch(t.Context(), mcp.Request{Authorization: "ana", Header: header, Body: []byte(body)})}
	if r.Status != http.StatusAccepted {
		if err := json.Unmarshal(r.Body, &r); err != nil {
			t.Fatalf("%v in %s", err, r.Body)
		}
	}
	return r
}

func request(method, params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"` + method + `","params":{` + params + `}}`
}

func callFrame(tool, arguments string) string {
	return request("tools/call", `"name":"`+tool+`","arguments":`+arguments)
}

// call returns the text of the tool's result, and whether it is an error.
func call(t testing.TB, s *server, tool, arguments string) (string, bool) {
	t.Helper()
	r := send(t, s, nil, callFrame(tool, arguments))
	if r.Status != http.StatusOK || len(r.Result.Content) != 1 {
		t.Fatalf("no result: %d %s", r.Status, r.Body)
	}
	return r.Result.Content[0].Text, r.Result.IsError
}

func sameJSON(t testing.TB, got []byte, want string) {
	t.Helper()
	var gotValue, wantValue any
	if err := json.Unmarshal(got, &gotValue); err != nil {
		t.Fatalf("%v in %s", err, got)
	}
	if err := json.Unmarshal([]byte(want), &wantValue); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wantValue, gotValue); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
