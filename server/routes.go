package server

import (
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/console"
	"github.com/postern-mcp/postern/server/door"
	"github.com/postern-mcp/postern/server/folder/host"
	"github.com/postern-mcp/postern/server/intake"
	"github.com/postern-mcp/postern/server/tools"
	"github.com/postern-mcp/postern/server/web"
)

const (
	alivePath = "/healthz"
	readyPath = "/readyz"
)

func (s *Server) routes() http.Handler {
	e := echo.New()
	e.IPExtractor = echo.ExtractIPDirect()
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{
		DisableStackAll: true,
		LogErrorFunc: func(c echo.Context, err error, stack []byte) error {
			s.config.Logger.Error("a request panicked", "route", c.Path(), "error", err, "stack", string(stack))
			return echo.ErrInternalServerError
		},
	}))
	e.Use(knownHosts(s.PublicURL))

	probes := []string{http.MethodGet, http.MethodHead}
	e.Match(probes, alivePath, func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.Match(probes, readyPath, s.ready)
	e.Any("/brain/:tenant/api/*", echo.WrapHandler(s.api()))
	door.New(door.Options{
		Auth: s.Auth, Audit: s.Audit, Tools: tools.New(s.Auth, s.Documents, s.Search),
		RateLimit: s.config.RateLimit, Challenge: s.OAuth.Challenge, Logger: s.config.Logger,
	}).Route(e)
	web.MountAssets(e)
	s.SignIn.Mount(e)
	s.OAuth.Mount(e)
	(&console.Console{
		Site: s.Site, SignIn: s.SignIn, Auth: s.Auth, Admin: s.Admin, Documents: s.Documents,
		History: s.History, Search: s.Search, Review: s.Review, Activity: s.Activity, OAuth: s.OAuth,
	}).Mount(e)

	return intake.Handler(intake.DefaultLimits(), e)
}

func (s *Server) api() *api.API {
	a := api.New(s.Auth, s.Audit)
	a.Challenge = s.OAuth.Challenge
	a.AddAdmin(s.Admin)
	a.AddDocuments(s.Documents)
	a.AddSync(host.New(s.Auth, s.Documents, s.stopping.Done()))
	a.AddHistory(s.History)
	a.AddAudit(s.Activity)
	a.AddReview(s.Review)
	s.SignIn.AddRoutes(a)
	s.OAuth.AddRoutes(a)
	return a
}

func (s *Server) ready(c echo.Context) error {
	if err := s.Store.Ready(c.Request().Context()); err != nil {
		s.config.Logger.Warn("not ready", "error", err)
		c.Response().Header().Set(echo.HeaderRetryAfter, "1")
		return c.String(http.StatusServiceUnavailable, "the store is unavailable\n")
	}
	return c.String(http.StatusOK, "ok\n")
}
