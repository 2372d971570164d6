// Package door serves the two MCP endpoints. It is a host of package mcp like any
// other: its hooks gather facts, ask the policy, obey it and record the answer.
package door

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/edge"
	"github.com/postern-mcp/postern/server/intake"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/release"
	"github.com/postern-mcp/postern/server/throttle"
	"github.com/postern-mcp/postern/server/tools"
)

// Options are what the doors are built from.
type Options struct {
	Auth  *auth.Service
	Audit *audit.Log
	Tools *tools.Set
	// RateLimit is requests a second for each credential, over both doors. The
	// burst is twice that, and 0 turns the limit off.
	RateLimit float64
	// Challenge, if set, returns the parameters of a 401's WWW-Authenticate header.
	Challenge func(*http.Request) string
	Logger    *slog.Logger
}

// Doors are the project door and the global door. One shell serves both, and
// only the policy tells them apart.
type Doors struct {
	options Options
	limiter *throttle.Limiter[credentialKey]
	shell   *mcp.Server[*visit, *tools.Call]
}

// New builds the doors.
func New(options Options) *Doors {
	d := &Doors{options: options, limiter: throttle.New[credentialKey](options.RateLimit, int(2*options.RateLimit))}
	var err error
	d.shell, err = mcp.New(mcp.Config[*visit, *tools.Call]{
		Info:          mcp.Info{Name: "postern", Title: "Postern", Version: release.Version()},
		Tools:         options.Tools.All(),
		Authenticate:  d.authenticate,
		RateLimit:     d.limit,
		CreateContext: d.begin,
		Instructions:  instructions,
		ListTools:     d.list,
		WrapToolCall:  d.record,
		Authorize:     d.authorize,
		// The server checks Host and Origin for every route, before this one.
		AllowOrigin:  func(string) bool { return true },
		MaxBodyBytes: intake.MaxBodyBytes,
		Logger:       options.Logger,
	})
	if err != nil {
		panic(err) // nothing in the options can cause it
	}
	return d
}

// Route adds the doors. Some clients add a trailing slash and others strip it, and
// neither kind follows a redirect with its body.
func (d *Doors) Route(e *echo.Echo) {
	for _, slash := range []string{"", "/"} {
		e.Any("/brain/:tenant/mcp"+slash, func(c echo.Context) error {
			return d.serve(c, audit.ViaGlobalDoor, &visit{door: policy.GlobalDoor, defaultProject: c.QueryParam("projectId")})
		})
		e.Any("/brain/:tenant/mcp/:project"+slash, func(c echo.Context) error {
			return d.serve(c, audit.ViaProjectDoor, &visit{door: policy.ProjectDoor, project: projectNamed(c.Param("project"))})
		})
	}
}

func (d *Doors) serve(c echo.Context, via audit.Via, v *visit) error {
	v.tenant, _ = names.Tenant(c.Param("tenant")) // "" is a tenant that does not exist
	v.request = c.Request()
	v.origin = auth.Origin{Via: via, Address: c.RealIP()}
	d.shell.ServeHTTPContext(context.WithValue(c.Request().Context(), visitKey{}, v), edge.InOneWrite(c.Response(), c.Request()), c.Request())
	return nil
}

// visit is one request at a door.
type visit struct {
	request *http.Request
	door    policy.Door
	tenant  string
	// project is the project door's, and defaultProject the global door's, if any.
	project, defaultProject string
	origin                  auth.Origin

	bearer   string
	admitted time.Time
	standing *auth.Standing
	call     tools.Call
}

type visitKey struct{}

func visitOf(ctx context.Context) *visit {
	v, _ := ctx.Value(visitKey{}).(*visit)
	return v
}

// noSuchProject stands for every invalid name, so that each gets the answer of a
// project that does not exist. It is no valid name itself.
const noSuchProject = "?"

func projectNamed(raw string) string {
	name, err := names.Project(raw)
	if err != nil {
		return noSuchProject
	}
	return name
}
