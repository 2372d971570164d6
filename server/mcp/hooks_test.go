package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server/mcp"
)

type run = func(context.Context) (mcp.Result, error)

func TestHooksRunInOrder(t *testing.T) {
	var trace []string
	s := newServer(t, func(c *config) {
		c.RateLimit = func(_ context.Context, name string) error { trace = append(trace, "limit "+name); return nil }
		c.CreateContext = func(_ context.Context, name string) (string, error) { return "context of " + name, nil }
		c.WrapToolCall = func(ctx context.Context, in string, call *mcp.Call, next run) (mcp.Result, error) {
			trace = append(trace, "wrap "+call.Name+" in "+in)
			result, err := next(ctx)
			trace = append(trace, fmt.Sprint("wrapped ", result, " ", err))
			return result, err
		}
		c.Authorize = func(_ context.Context, _ string, call *mcp.Call) error {
			first := &call.Arguments[0]
			trace = append(trace, "authorize "+string(first.JSON()))
			text, ok := first.Text()
			if !ok {
				return errors.New("denied")
			}
			first.SetText(strings.ToUpper(text))
			return nil
		}
	})
	for frame, want := range map[string][]string{
		callFrame("echo", `{"text":"hi"}`): {"wrap echo in context of ana", `authorize "hi"`, "wrapped HI <nil>"},
		callFrame("echo", `{"bad":[1]}`):   {"wrap echo in context of ana", `authorize [1]`, "wrapped  denied"},
		callFrame("nope", `{}`):            {"wrap nope in context of ana", `wrapped  unknown tool "nope": tools/list names the tools you can use`},
		request("ping", ``):                {},
	} {
		trace = nil
		send(t, s, nil, frame)
		if want = append([]string{"limit ana"}, want...); !slices.Equal(trace, want) {
			t.Errorf("got %q, want %q", trace, want)
		}
	}
}

func TestListAndCallAgree(t *testing.T) {
	for name, test := range map[string]struct{ allowed, want []string }{
		"no list":    {nil, []string{"b", "a"}},
		"empty list": {[]string{}, nil},
		"a list":     {[]string{"a", "withheld", "gone"}, []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, func(c *config) {
				c.Tools = []mcp.Tool[string]{echo("b"), echo("a"), echo("withheld").Withheld()}
				c.Authenticate = func(context.Context, string) (mcp.Identity[string], error) {
					return mcp.Identity[string]{AllowedTools: test.allowed}, nil
				}
			})
			var listed, ran []string
			r := send(t, s, nil, request("tools/list", ``))
			for _, tool := range r.Result.Tools {
				listed = append(listed, tool.Name)
			}
			for _, tool := range []string{"b", "a", "withheld"} {
				if text, failed := call(t, s, tool, `{"text":"hi"}`); !failed {
					ran = append(ran, tool)
				} else if !strings.HasPrefix(text, "tool_not_allowed: ") {
					t.Errorf("%s: %s", tool, text)
				}
			}
			if !slices.Equal(listed, test.want) || !slices.Equal(ran, test.want) || r.Result.Tools == nil {
				t.Errorf("listed %q and ran %q, want %q: %s", listed, ran, test.want, r.Body)
			}
		})
	}
}

func TestOneCallersListDoesNotReachTheNext(t *testing.T) {
	s := newServer(t, func(c *config) {
		c.ListTools = func(_ context.Context, name string, tools []mcp.Definition) ([]mcp.Definition, error) {
			tools[0].Description += " For " + name + "."
			return tools, nil
		}
	})
	for range 2 {
		if got := send(t, s, nil, request("tools/list", ``)).Result.Tools[0].Description; got != "Says it back. For ana." {
			t.Error(got)
		}
	}
}

type quotaError struct{ data any }

func (quotaError) Error() string             { return "over quota" }
func (quotaError) HTTPStatus() int           { return http.StatusPaymentRequired }
func (quotaError) RPCCode() int              { return 17 }
func (e quotaError) RPCData() any            { return e.data }
func (quotaError) RetryAfter() time.Duration { return 1500 * time.Millisecond }

func TestHostErrors(t *testing.T) {
	for name, test := range map[string]struct {
		err                error
		status             int
		want, header, with string
	}{
		"own type, wrapped": {fmt.Errorf("secret detail: %w", quotaError{map[string]int{"used": 9}}), 402,
			`{"code":17,"message":"over quota","data":{"used":9,"retryAfterSec":2}}`, "Retry-After", "2"},
		"data that is no object": {quotaError{"plan"}, 402,
			`{"code":17,"message":"over quota","data":{"detail":"plan","retryAfterSec":2}}`, "Retry-After", "2"},
		"a delay alone": {&mcp.Error{Message: "slow down", RetryAfter: time.Second}, 429,
			`{"code":429,"message":"slow down","data":{"retryAfterSec":1}}`, "Retry-After", "1"},
		"a bare 401": {&mcp.Error{Status: 401, Message: "no"}, 401, `{"code":401,"message":"no"}`, "WWW-Authenticate", "Bearer"},
		"a challenge": {&mcp.Error{Status: 401, Message: "no", Header: http.Header{"WWW-Authenticate": {`Bearer realm="x"`}}}, 401,
			`{"code":401,"message":"no"}`, "WWW-Authenticate", `Bearer realm="x"`},
		"anything else": {errors.New("secret detail"), 500, `{"code":-32603,"message":"internal error"}`, "Retry-After", ""},
	} {
		t.Run(name, func(t *testing.T) {
			limited := newServer(t, func(c *config) { c.RateLimit = func(context.Context, string) error { return test.err } })
			aborting := newServer(t, failing(func() error { return mcp.Abort(test.err) }))
			for _, s := range []*server{limited, aborting} {
				r := send(t, s, nil, callFrame("fail", `{}`))
				sameJSON(t, r.Body, `{"jsonrpc":"2.0","id":7,"error":`+test.want+`}`)
				if r.Status != test.status || strings.Join(r.Header.Values(test.header), "|") != test.with {
					t.Errorf("got %d %v", r.Status, r.Header)
				}
			}
			text, failed := call(t, newServer(t, failing(func() error { return test.err })), "fail", `{}`)
			if !failed || text != test.err.Error() {
				t.Errorf("from a tool: %q, isError %v", text, failed)
			}
		})
	}
}

func failing(fail func() error) func(*config) {
	return func(c *config) {
		c.Tools = append(c.Tools, mcp.NewTool(mcp.Definition{Name: "fail"},
			func(context.Context, string, struct{}) (mcp.Result, error) { return mcp.Result{}, fail() }))
	}
}

func TestPanicsAreLoggedAndNotSent(t *testing.T) {
	const secret = "hunter2"
	for name, test := range map[string]struct {
		change func(*config)
		status int
	}{
		"tool":       {failing(func() error { panic(secret) }), 200},
		"rate limit": {func(c *config) { c.RateLimit = func(context.Context, string) error { panic(secret) } }, 500},
		"context":    {func(c *config) { c.CreateContext = func(context.Context, string) (string, error) { panic(secret) } }, 500},
	} {
		var log strings.Builder
		s := newServer(t, test.change, func(c *config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
		r := send(t, s, nil, callFrame("fail", `{}`))
		if r.Status != test.status || r.Result.IsError != (test.status == 200) || strings.Contains(string(r.Body), secret) || !strings.Contains(log.String(), secret) {
			t.Errorf("%s: got %d %s, and logged %q", name, r.Status, r.Body, &log)
		}
	}
}

func TestNewChecksItsConfig(t *testing.T) {
	authenticate := func(context.Context, string) (mcp.Identity[string], error) { return mcp.Identity[string]{}, nil }
	_, noHook := mcp.New(config{})
	_, repeated := mcp.New(config{Authenticate: authenticate, Tools: []mcp.Tool[string]{echo("a"), echo("a")}})
	_, noContext := mcp.New(mcp.Config[string, int]{Authenticate: authenticate})
	for want, err := range map[string]error{"Authenticate": noHook, "repeated": repeated, "CreateContext": noContext} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}
