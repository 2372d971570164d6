// Package mcp serves typed tools over the Model Context Protocol, without
// sessions or storage: one request carries one JSON-RPC frame.
//
// It speaks the stateless revision 2026-07-28 and the earlier ones that begin
// with initialize. [Server.Dispatch] needs no HTTP server, and a [Server] is
// also an [net/http.Handler]. Everything particular to a host comes in through
// the hooks of [Config].
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/go-json-experiment/json"
)

// DefaultMaxBodyBytes is the default of [Config.MaxBodyBytes].
const DefaultMaxBodyBytes = 32 << 20

// Info names the server to its clients.
type Info struct {
	Name    string `json:"name"`
	Title   string `json:"title,omitempty"`
	Version string `json:"version"`
}

// Identity is an authenticated caller.
type Identity[P any] struct {
	Principal P
	// AllowedTools narrows both tools/list and tools/call. Nil means every
	// tool, and an empty list means none.
	AllowedTools []string
}

func (id Identity[P]) allows(tool string) bool {
	return id.AllowedTools == nil || slices.Contains(id.AllowedTools, tool)
}

// Config describes a server. P is the host's principal and C is what its tools
// receive. The hooks run in the order of their fields, and only the first is
// always required.
//
// An error from Authorize, WrapToolCall or a tool becomes a result with isError
// and the error's text, unless it is wrapped by [Abort]. An error from any other
// hook fails the request, as [Error] describes.
type Config[P, C any] struct {
	Info Info
	// Tools are listed in this order.
	Tools []Tool[C]

	// Authenticate resolves the Authorization header, which may be empty. It
	// runs for every method, before the body is read.
	Authenticate func(ctx context.Context, authorization string) (Identity[P], error)
	// RateLimit refuses a request by returning an error.
	RateLimit func(ctx context.Context, principal P) error
	// CreateContext builds what the later hooks and the tools receive, once the
	// frame is known to need it. Without it they receive the principal, so P
	// and C must be the same type.
	CreateContext func(ctx context.Context, principal P) (C, error)
	// Instructions tells this caller's model how to use the server.
	Instructions func(ctx context.Context, c C) (string, error)
	// ListTools may shorten or reword, in place, the list that this caller is
	// about to get. Leaving a tool out does not stop calls to it: Authorize does.
	ListTools func(ctx context.Context, c C, tools []Definition) ([]Definition, error)
	// WrapToolCall brackets every tools/call, those that are refused or name an
	// unknown tool included. Run checks the allow-list, asks Authorize, decodes
	// the arguments and runs the tool.
	WrapToolCall func(ctx context.Context, c C, call *Call, run func(context.Context) (Result, error)) (Result, error)
	// Authorize refuses a call by returning an error. It sees the arguments as
	// they were sent, before they are validated, and may rewrite them.
	Authorize func(ctx context.Context, c C, call *Call) error

	// AllowOrigin judges an HTTP request's Origin header, if it has one. The
	// default is [LoopbackOrigin].
	AllowOrigin func(origin string) bool
	// MaxBodyBytes limits a frame. The default is [DefaultMaxBodyBytes].
	MaxBodyBytes int64
	// Logger receives panics and the errors whose text is not sent. The
	// default is [slog.Default].
	Logger *slog.Logger
}

// Server answers MCP requests. It is safe for concurrent use.
type Server[P, C any] struct {
	config Config[P, C]
	tools  map[string]*Tool[C]
	info   []byte
}

// New checks the configuration and returns its server.
func New[P, C any](config Config[P, C]) (*Server[P, C], error) {
	if config.Authenticate == nil {
		return nil, errors.New("mcp: the Authenticate hook is required")
	}
	if config.CreateContext == nil {
		same, ok := any(func(_ context.Context, p P) (P, error) { return p, nil }).(func(context.Context, P) (C, error))
		if !ok {
			return nil, errors.New("mcp: the CreateContext hook is required when P and C differ")
		}
		config.CreateContext = same
	}
	if config.AllowOrigin == nil {
		config.AllowOrigin = LoopbackOrigin
	}
	config.MaxBodyBytes = cmp.Or(config.MaxBodyBytes, DefaultMaxBodyBytes)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.Tools = slices.Clone(config.Tools)

	info, err := json.Marshal(config.Info)
	if err != nil {
		return nil, fmt.Errorf("mcp: encode Info: %w", err)
	}
	s := &Server[P, C]{config: config, tools: map[string]*Tool[C]{}, info: info}
	for i, tool := range config.Tools {
		if tool.Name == "" || s.tools[tool.Name] != nil {
			return nil, fmt.Errorf("mcp: the tool name %q is empty or repeated", tool.Name)
		}
		s.tools[tool.Name] = &config.Tools[i]
	}
	return s, nil
}
