package server

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"
)

// knownHosts refuses a request that names any host but ours. A page on another
// site can then reach the server neither directly nor by rebinding its own name.
func knownHosts(publicURL string) echo.MiddlewareFunc {
	scheme, host, _ := strings.Cut(publicURL, "://")
	hostWithPort := host + defaultPorts[scheme]
	knownHost := func(given string) bool {
		return strings.EqualFold(given, host) || strings.EqualFold(given, hostWithPort) || isLoopback((&url.URL{Host: given}).Hostname())
	}
	knownOrigin := func(given string) bool {
		origin, err := canonicalOrigin(given)
		_, host, _ := strings.Cut(origin, "://")
		return err == nil && (origin == publicURL || isLoopback((&url.URL{Host: host}).Hostname()))
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r := c.Request()
			if r.URL.Path == alivePath || r.URL.Path == readyPath {
				return next(c)
			}
			if !knownHost(r.Host) {
				return echo.NewHTTPError(http.StatusForbidden, "The Host header names neither the server's public URL nor loopback.")
			}
			for _, origin := range r.Header["Origin"] {
				if !knownOrigin(origin) {
					return echo.NewHTTPError(http.StatusForbidden, "The Origin header names neither the server's public URL nor loopback.")
				}
			}
			return next(c)
		}
	}
}
