// Package oauth is each tenant's authorization server. It lets a person give an
// MCP client a grant: a credential in their name for one project's door.
//
// Only the authorization code flow with S256 PKCE exists. A grant carries no
// scope of its own, because the access file decides every call as it then stands.
package oauth

import (
	"embed"
	"net/http"
	"net/netip"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/oauth/registration"
	"github.com/postern-mcp/postern/server/signin"
	"github.com/postern-mcp/postern/server/throttle"
	"github.com/postern-mcp/postern/server/web"
)

//go:embed pages
var pages embed.FS

const (
	codeLife   = 2 * time.Minute
	accessLife = time.Hour
	// refreshGrace lets a client's processes refresh at the same time.
	refreshGrace = time.Minute
	// grantLife counts from the sign-in that the consent was given under.
	grantLife = 30 * 24 * time.Hour

	// scope is the only one. Clients want a name to ask for.
	scope = "mcp"
)

// Service is the authorization server of every tenant.
type Service struct {
	// Documents fetches the metadata of clients whose id is a URL.
	Documents registration.Documents

	auth   *auth.Service
	log    *audit.Log
	site   web.Site
	signin *signin.Service

	registrations *throttle.Limiter[netip.Prefix]
	refreshes     *throttle.Limiter[string]
}

// New returns the service, and has authentication accept its access tokens.
func New(authentication *auth.Service, log *audit.Log, site web.Site, people *signin.Service) *Service {
	s := &Service{
		Documents: registration.NewDocuments(nil),
		auth:      authentication, log: log, site: site, signin: people,
		registrations: throttle.New[netip.Prefix](2, 200),
		refreshes:     throttle.New[string](2, 200),
	}
	authentication.Accept(s.verifyAccessToken)
	return s
}

func (s *Service) now() time.Time { return s.signin.Now() }

func (s *Service) issuer(tenant string) string { return s.site.URL + web.TenantPath(tenant) }

// Mount adds the endpoints and their metadata.
func (s *Service) Mount(router *echo.Echo) {
	router.Match([]string{http.MethodGet, http.MethodPost}, "/brain/:tenant/oauth/authorize", s.authorize, s.site.Pages, web.SmallForm)

	// These read no cookie, so a client that runs in a browser may call them.
	cors := middleware.CORS()
	endpoint := func(method, path string, handler echo.HandlerFunc) {
		router.Match([]string{method, http.MethodOptions}, path, handler, cors, answerErrors)
	}
	endpoint(http.MethodPost, "/brain/:tenant/oauth/register", s.register)
	endpoint(http.MethodPost, "/brain/:tenant/oauth/token", s.token)
	endpoint(http.MethodPost, "/brain/:tenant/oauth/revoke", s.revoke)
	endpoint(http.MethodGet, "/.well-known/oauth-authorization-server/brain/:tenant", s.issuerMetadata)
	endpoint(http.MethodGet, web.ResourceMetadataPath+"/brain/:tenant/*", s.resourceMetadata)
}
