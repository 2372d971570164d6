// Package telemetry provides Prometheus metrics and OpenTelemetry traces. While
// both are off, nothing of it stands in a request's path.
//
// Neither holds a URL, a document's path or a user's name: those stay in the
// audit log, where the policy guards them.
package telemetry

import (
	"net/http"
	"strings"
)

// routeOf names the kind of a request in one of a few fixed words, since a
// path can hold a secret and a caller could otherwise mint labels at will.
func routeOf(r *http.Request) string {
	path := r.URL.Path
	switch {
	case path == "/healthz" || path == "/readyz":
		return "health"
	case strings.HasPrefix(path, "/.well-known/") || strings.HasPrefix(path, "/oidc/"):
		return "oauth"
	}
	rest, ok := strings.CutPrefix(path, "/brain/")
	_, rest, _ = strings.Cut(rest, "/")
	area, rest, _ := strings.Cut(rest, "/")
	switch {
	case !ok:
	case area == "mcp" && rest == "":
		return "global-door"
	case area == "mcp":
		return "project-door"
	case area == "api":
		return "api"
	case area == "console":
		return "console"
	case area == "oauth":
		return "oauth"
	}
	return "other"
}
