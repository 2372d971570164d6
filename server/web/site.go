// Package web holds what Postern's pages share: the server's addresses, its
// cookies, the page shell, the security headers and the stylesheet.
package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/postern-mcp/postern/server/mcp"
)

// ResourceMetadataPath comes before a resource's own path in the URL of its metadata (RFC 9728).
const ResourceMetadataPath = "/.well-known/oauth-protected-resource"

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Site is the server as browsers and clients address it.
type Site struct {
	// URL is the public URL, without a path or a trailing slash.
	URL string

	public *url.URL
}

// NewSite returns the site at a public URL that is spelt as a browser's Origin header is.
func NewSite(publicURL string) Site {
	scheme, host, _ := strings.Cut(publicURL, "://")
	return Site{URL: publicURL, public: &url.URL{Scheme: scheme, Host: host}}
}

// TenantPath is the path below which all of a tenant's routes lie.
func TenantPath(tenant string) string { return "/brain/" + tenant }

// ConsolePath is the path of a tenant's console.
func ConsolePath(tenant string) string { return TenantPath(tenant) + "/console/" }

// Has reports whether a URL is on this site. On loopback, localhost and
// 127.0.0.1 are one site, because people type either.
func (s Site) Has(u *url.URL) bool {
	if u.Scheme != s.public.Scheme || port(u) != port(s.public) || u.User != nil {
		return false
	}
	return strings.EqualFold(u.Hostname(), s.public.Hostname()) || mcp.LoopbackOrigin(s.URL) && mcp.LoopbackOrigin(u.String())
}

func port(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

// Origin returns the site's URL under the name that the request used for it.
func (s Site) Origin(r *http.Request) string {
	used := &url.URL{Scheme: s.public.Scheme, Host: strings.ToLower(r.Host)}
	if used.Hostname() == s.public.Hostname() || !s.Has(used) {
		return s.URL
	}
	return used.String()
}

// ResourceMetadata returns the URL that describes the resource at a path. Every 401 names one.
func (s Site) ResourceMetadata(r *http.Request, path string) string {
	return s.Origin(r) + ResourceMetadataPath + path
}
