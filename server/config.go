package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/edge"
	"github.com/postern-mcp/postern/server/signin/provider"
)

// Config says how a server runs. Its zero values turn features off.
type Config struct {
	// DataDir holds the SQLite store, and what the server leaves for commands.
	DataDir string
	// Database is a PostgreSQL URL, or "" for SQLite.
	Database string
	Listen   string
	// PublicURL is where clients reach the server. It may be "" on loopback.
	PublicURL string
	// AdminTokenFile supplies the first admin's token, in place of a generated one.
	AdminTokenFile string
	// Alone makes Start fail with ErrRunning if another server uses DataDir.
	Alone bool

	// RateLimit is door requests a second for each credential.
	RateLimit  float64
	CacheBytes int64
	// Policy is the path of an operator's own Rego.
	Policy string
	// GlobalTools is the global door's allow-list. nil allows every tool.
	GlobalTools []string
	// OIDC is the provider at which people sign in. Login links work without one.
	OIDC provider.Config

	// TLSCert and TLSKey are PEM files.
	TLSCert, TLSKey string
	TrustedProxies  edge.Proxies
	MetricsListen   string
	// AuditRetention is how long audit records are kept. Zero is for good.
	AuditRetention time.Duration

	Logger *slog.Logger
}

// ErrConfig marks a configuration that cannot work, whatever the machine's state.
var ErrConfig = errors.New("wrong settings")

// check validates the settings and puts the public URL in its one spelling.
func (c *Config) check() (err error) {
	if c.Logger == nil {
		c.Logger = slog.Default()
	}
	if err := c.OIDC.Check(); err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	}
	host, _, err := net.SplitHostPort(c.Listen)
	switch {
	case err != nil:
		return fmt.Errorf("%w: --listen takes a host and a port, such as 127.0.0.1:8484", ErrConfig)
	case c.RateLimit < 0:
		return fmt.Errorf("%w: --rate-limit cannot be negative", ErrConfig)
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return fmt.Errorf("%w: --tls-cert and --tls-key go together", ErrConfig)
	case c.TLSCert != "" && strings.HasPrefix(strings.ToLower(c.PublicURL), "http:"):
		return fmt.Errorf("%w: with --tls-cert, --public-url starts with https://", ErrConfig)
	case c.AuditRetention != 0 && c.AuditRetention < 24*time.Hour:
		return fmt.Errorf("%w: --audit-retention is at least 1d (m means minutes)", ErrConfig)
	case c.PublicURL != "":
		c.PublicURL, err = canonicalOrigin(c.PublicURL)
		if host, plain := strings.CutPrefix(c.PublicURL, "http://"); plain && !isLoopback((&url.URL{Host: host}).Hostname()) {
			c.Logger.Warn("tokens and documents will cross the network in clear, and MCP clients may refuse to sign in; use an https:// --public-url")
		}
		return err
	case !isLoopback(host):
		return fmt.Errorf("%w: listening on %s reaches beyond this machine, so --public-url must say where clients find the server",
			ErrConfig, c.Listen)
	}
	return nil
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// canonicalOrigin spells a URL as a browser's Origin header does.
func canonicalOrigin(raw string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimRight(raw, "/")))
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return "", fmt.Errorf("%w: --public-url is a scheme and a host with no path, such as https://postern.example.com", ErrConfig)
	}
	return strings.TrimSuffix(u.String(), defaultPorts[u.Scheme]), nil
}

func isLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.Unmap().IsLoopback()
}
