// Package signin lets people prove who they are: with a one-time link, at an
// OIDC provider, or with that provider's JWT as a bearer.
//
// Pages that need a person go behind [Service.Require].
package signin

import (
	"embed"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/signin/provider"
	"github.com/postern-mcp/postern/server/web"
	"github.com/postern-mcp/postern/store"
)

//go:embed pages
var pages embed.FS

const callbackPath = "/oidc/callback"

// Service signs people in and out.
type Service struct {
	// Now is the clock that links, sessions and grants are dated by.
	Now func() time.Time

	auth *auth.Service
	log  *audit.Log
	site web.Site
	// provider is nil if the operator configured none.
	provider *provider.Provider
}

// New returns the service, and has authentication accept the provider's JWTs.
func New(authentication *auth.Service, log *audit.Log, site web.Site, oidc provider.Config) *Service {
	s := &Service{Now: time.Now, auth: authentication, log: log, site: site}
	if oidc.Issuer != "" {
		s.provider = provider.New(oidc, site.URL+callbackPath, func() time.Time { return s.Now() })
		authentication.Accept(s.verifyJWT)
	}
	return s
}

// Mount adds the pages.
func (s *Service) Mount(router *echo.Echo) {
	page := []echo.MiddlewareFunc{s.site.Pages, web.SmallForm}
	router.GET("/brain/:tenant/signin", s.start, page...)
	router.GET("/brain/:tenant/signin/link", s.showLink, page...)
	router.POST("/brain/:tenant/signin/link", s.spendLink, page...)
	router.GET("/brain/:tenant/signout", s.showSignOut, page...)
	router.POST("/brain/:tenant/signout", s.signOut, page...)
	router.GET(callbackPath, s.callback, page...)
}

// Tenant returns the tenant that a route names, caught up.
func (s *Service) Tenant(c echo.Context) (*replica.Tenant, error) {
	return s.tenant(c, strings.ToLower(c.Param("tenant")))
}

func (s *Service) tenant(c echo.Context, name string) (*replica.Tenant, error) {
	tenant, err := s.auth.Replica.CatchUp(c.Request().Context(), name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, echo.ErrNotFound
	}
	return tenant, err
}

// maxNext leaves room for the path in a cookie, which browsers limit to 4 KiB.
const maxNext = 2800

var errLongAddress = &web.Notice{
	Status: http.StatusBadRequest,
	Title:  "The address is too long",
	Text:   "Postern cannot bring you back to an address of more than 2,800 characters. Sign in first, and then open it again.",
}

// safeNext returns the page to go on to: next if it is one of the tenant's, and else the console.
func safeNext(tenant, next string) string {
	parsed, err := url.ParseRequestURI(next)
	if err != nil || !strings.HasPrefix(next, web.TenantPath(tenant)+"/") || strings.Contains(parsed.Path, `\`) ||
		path.Clean(parsed.Path) != strings.TrimSuffix(parsed.Path, "/") {
		return web.ConsolePath(tenant)
	}
	return next
}

func signInPath(tenant, next string) string {
	return web.TenantPath(tenant) + "/signin?next=" + url.QueryEscape(next)
}

// SignOutPath is the page that offers to sign out, and then to sign in again
// and go on to next. A form may also post to it directly.
func SignOutPath(tenant, next string) string {
	return web.TenantPath(tenant) + "/signout?next=" + url.QueryEscape(next)
}
