package registration

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/server/mcp"
)

const maxURI = 512

// applicationSchemes belong to editors that register a redirect to themselves.
// A list of what is safe holds up better than one of the schemes that run code.
var applicationSchemes = []string{"cursor", "vscode", "vscode-insiders", "windsurf"}

// Redirect is a redirect URI that is safe to send a browser to.
type Redirect struct {
	// URI is as the client wrote it.
	URI string

	parsed *url.URL
}

// ParseRedirect accepts https, http on loopback, and the schemes of native applications.
func ParseRedirect(uri string) (Redirect, error) {
	parsed, err := parseStrictly(uri)
	if err != nil {
		return Redirect{}, err
	}
	r := Redirect{uri, parsed}
	switch {
	case parsed.Scheme == "https" && parsed.Hostname() != "", r.loopback():
	// RFC 8252 7.1 has an application name its scheme after a domain, in reverse.
	case slices.Contains(applicationSchemes, parsed.Scheme), strings.Contains(parsed.Scheme, ".") && parsed.Opaque == "":
	default:
		return Redirect{}, errors.New("it must be https, http on loopback, or an application's own scheme such as com.example.app")
	}
	return r, nil
}

// parseStrictly refuses what Go and a browser might read in different ways, or a person misread.
func parseStrictly(uri string) (*url.URL, error) {
	if len(uri) > maxURI {
		return nil, errors.New("it is longer than 512 characters")
	}
	parsed, err := url.Parse(uri)
	switch {
	case err != nil || !parsed.IsAbs():
		return nil, errors.New("it is not an absolute URL")
	case strings.ContainsFunc(uri+parsed.Host, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`\"<>`, r) }):
		return nil, errors.New("it has a character that a URL cannot have")
	case strings.Contains(uri, "#") || parsed.User != nil:
		return nil, errors.New("it must have no fragment and no user name")
	}
	return parsed, nil
}

func (r Redirect) loopback() bool { return r.parsed.Scheme == "http" && mcp.LoopbackOrigin(r.URI) }

// Local reports whether the redirect leads to a program on the person's own computer.
func (r Redirect) Local() bool { return r.parsed.Scheme != "https" || mcp.LoopbackOrigin(r.URI) }

// Host is where the redirect leads, in words for a person.
func (r Redirect) Host() string {
	if r.parsed.Scheme == "https" || r.parsed.Scheme == "http" {
		return strings.ToLower(r.parsed.Host)
	}
	return r.parsed.Scheme + "://" + r.parsed.Host
}

// With returns the URI with parameters added. Its own query is kept as it is (RFC 6749 3.1.2).
func (r Redirect) With(parameters url.Values) string {
	separator := "?"
	if strings.Contains(r.URI, "?") {
		separator = "&"
	}
	// Not every client reads "+" as a space.
	return r.URI + separator + strings.ReplaceAll(parameters.Encode(), "+", "%20")
}

// Among reports whether the redirect is one of those registered. They match
// exactly, except that a program on loopback takes any free port (RFC 8252 7.3).
func (r Redirect) Among(registered []string) bool {
	return slices.ContainsFunc(registered, func(uri string) bool {
		other, err := ParseRedirect(uri)
		return err == nil && r.comparable() == other.comparable()
	})
}

func (r Redirect) comparable() string {
	if !r.loopback() {
		return r.URI
	}
	rest := r.URI[len("http://")+len(r.parsed.Host):]
	// VS Code has written its loopback URI both with and without the root's slash.
	return "http://" + r.parsed.Hostname() + "/" + strings.TrimPrefix(rest, "/")
}
