package oauth

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/oauth/registration"
	"github.com/postern-mcp/postern/server/web"
)

// issuerMetadata is that of RFC 8414.
type issuerMetadata struct {
	Issuer                string   `json:"issuer"`
	Authorization         string   `json:"authorization_endpoint"`
	Token                 string   `json:"token_endpoint"`
	Registration          string   `json:"registration_endpoint"`
	Revocation            string   `json:"revocation_endpoint"`
	Scopes                []string `json:"scopes_supported"`
	ResponseTypes         []string `json:"response_types_supported"`
	ResponseModes         []string `json:"response_modes_supported"`
	GrantTypes            []string `json:"grant_types_supported"`
	TokenAuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	RevocationAuthMethods []string `json:"revocation_endpoint_auth_methods_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	SendsIssuer           bool     `json:"authorization_response_iss_parameter_supported"`
	ReadsDocuments        bool     `json:"client_id_metadata_document_supported"`
}

var (
	responseTypes = []string{"code"}
	grantTypes    = []string{"authorization_code", "refresh_token"}
	authMethods   = []string{registration.AuthNone, registration.AuthBasic, registration.AuthPost}
)

func (s *Service) issuerMetadata(c echo.Context) error {
	tenant, err := s.signin.Tenant(c)
	if err != nil {
		return err
	}
	issuer := s.issuer(tenant.Name)
	return c.JSON(http.StatusOK, issuerMetadata{
		Issuer:        issuer,
		Authorization: issuer + "/oauth/authorize", Token: issuer + "/oauth/token",
		Registration: issuer + "/oauth/register", Revocation: issuer + "/oauth/revoke",
		Scopes: []string{scope}, ResponseTypes: responseTypes, ResponseModes: []string{"query"}, GrantTypes: grantTypes,
		TokenAuthMethods: authMethods, RevocationAuthMethods: authMethods, ChallengeMethods: []string{"S256"},
		SendsIssuer: true, ReadsDocuments: true,
	})
}

// resourceMetadata is that of RFC 9728.
type resourceMetadata struct {
	Resource      string   `json:"resource"`
	Issuers       []string `json:"authorization_servers,omitempty"`
	Scopes        []string `json:"scopes_supported,omitempty"`
	BearerMethods []string `json:"bearer_methods_supported"`
}

// resourceMetadata answers alike whether or not a project exists.
func (s *Service) resourceMetadata(c echo.Context) error {
	tenant, err := s.signin.Tenant(c)
	if err != nil {
		return err
	}
	// Clients compare the resource with the URL that they were given, however it is spelt.
	path := strings.TrimSuffix(strings.TrimPrefix(c.Request().URL.Path, web.ResourceMetadataPath), "/")
	metadata := resourceMetadata{Resource: s.site.Origin(c.Request()) + path, BearerMethods: []string{"header"}}
	_, isProjectDoor := doorProject(tenant.Name, path)
	switch route := strings.TrimSuffix(c.Param("*"), "/"); {
	// The global door names the issuer too, whose refusal tells a person which URL to use.
	case isProjectDoor, route == "mcp":
		metadata.Issuers, metadata.Scopes = []string{s.issuer(tenant.Name)}, []string{scope}
	case route != "api":
		return echo.ErrNotFound
	}
	return c.JSON(http.StatusOK, metadata)
}

// Challenge returns the parameters of the WWW-Authenticate header in a 401 from a door or the API.
func (s *Service) Challenge(r *http.Request) string {
	if segments := strings.SplitN(r.URL.EscapedPath(), "/", 5); len(segments) == 5 && segments[3] == "api" {
		return `resource_metadata="` + s.site.ResourceMetadata(r, strings.Join(segments[:4], "/")) + `"`
	}
	return `resource_metadata="` + s.site.ResourceMetadata(r, strings.TrimSuffix(r.URL.EscapedPath(), "/")) + `", scope="` + scope + `"`
}

// doorProject returns the project whose door, in that tenant, is at the path.
func doorProject(tenant, path string) (project string, ok bool) {
	segments := strings.Split(strings.TrimSuffix(path, "/"), "/")
	if len(segments) != 5 || segments[1] != "brain" || segments[3] != "mcp" {
		return "", false
	}
	named, _ := names.Tenant(segments[2])
	project, err := names.Project(segments[4])
	return project, err == nil && named == tenant
}

// resourceProject returns the one project whose door the resource parameters
// name (RFC 8707), or "" if none is given.
func (s *Service) resourceProject(tenant string, resources []string) (string, *protocolError) {
	var project string
	for _, resource := range resources {
		if resource == "" {
			continue
		}
		parsed, err := url.Parse(resource)
		if err != nil || !s.site.Has(parsed) || parsed.Fragment != "" {
			return "", s.wrongResource(tenant)
		}
		named, ok := doorProject(tenant, parsed.Path)
		if !ok || project != "" && named != project {
			return "", s.wrongResource(tenant)
		}
		project = named
	}
	return project, nil
}

func (s *Service) wrongResource(tenant string) *protocolError {
	return refuse(invalidTarget, "resource must be the URL of one project's door: %s/mcp/PROJECT. The global door and the API take tokens only.", s.issuer(tenant))
}
