package main

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/edge"
	"github.com/postern-mcp/postern/server/signin/provider"
	"github.com/postern-mcp/postern/store"
)

// storeFlags name the store, for the server and for commands that open it directly.
type storeFlags struct {
	cli.DataFolder
	Database string `help:"A PostgreSQL URL (default: SQLite inside --data)." placeholder:"URL"`
}

func (f storeFlags) open(ctx context.Context) (*store.Store, error) {
	return f.openWith(ctx, store.Open)
}

// openExisting is for commands to which a new, empty store would be a mistake.
func (f storeFlags) openExisting(ctx context.Context) (*store.Store, error) {
	return f.openWith(ctx, store.OpenExisting)
}

func (f storeFlags) openWith(ctx context.Context, open func(context.Context, string, string) (*store.Store, error)) (*store.Store, error) {
	dir, err := f.Dir()
	if err != nil && f.Database == "" {
		return nil, err
	}
	return open(ctx, dir, f.Database)
}

// serveFlags are the flags of serve, which share takes too.
type serveFlags struct {
	storeFlags
	Listen         string       `help:"The address to listen on." default:"127.0.0.1:8484"`
	PublicURL      string       `help:"Where clients reach the server. Needed when --listen is beyond loopback." placeholder:"URL"`
	AdminTokenFile string       `help:"A file that supplies the first admin's token, for disks that do not last." placeholder:"FILE" type:"path"`
	RateLimit      float64      `help:"Door requests a second for each credential; 0 turns the limit off." default:"100"`
	CacheSize      byteSize     `help:"Memory for cached documents and search; 0 turns caching off." default:"512MiB"`
	Policy         string       `help:"A folder or bundle of your own Rego, which can add denials. SIGHUP reloads it." placeholder:"PATH" type:"path"`
	GlobalTools    []string     `help:"The only tools that the global door offers (default: all)." placeholder:"TOOL"`
	TLSCert        string       `name:"tls-cert" help:"Serve HTTPS with this PEM certificate chain. A renewed one is picked up." placeholder:"FILE" type:"path"`
	TLSKey         string       `name:"tls-key" help:"The certificate's PEM private key." placeholder:"FILE" type:"path"`
	TrustedProxies []edge.Proxy `help:"The addresses or ranges of the proxies whose X-Forwarded-For is believed." placeholder:"CIDR"`
	MetricsListen  string       `help:"Serve Prometheus metrics on this separate address, without authentication." placeholder:"ADDRESS"`
	AuditRetention cli.Duration `help:"Remove audit records older than this, such as 400d (default: keep them all)." placeholder:"AGE"`
	LogLevel       slog.Level   `help:"debug, info, warn or error." default:"info"`
	LogFormat      string       `help:"text or json." enum:"text,json" default:"text"`

	OIDCIssuer         string   `name:"oidc-issuer" help:"The issuer URL of the OIDC provider at which people sign in." placeholder:"URL"`
	OIDCClientID       string   `name:"oidc-client-id" help:"Postern's client id there." placeholder:"ID"`
	OIDCClientSecret   string   `name:"oidc-client-secret" help:"Its secret, if it has one. Prefer the variable, as other users can see a command line." placeholder:"SECRET"`
	OIDCTrustedDomains []string `name:"oidc-trusted-domains" help:"Email domains that count as verified when the provider sends no email_verified." placeholder:"DOMAIN"`
}

type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes > math.MaxInt64/2 {
		return errors.New("give a size such as 512MiB or 2GiB")
	}
	*s = byteSize(bytes)
	return nil
}

func (f *serveFlags) config() (server.Config, error) {
	dir, err := f.Dir()
	return server.Config{
		DataDir: dir, Database: f.Database, Listen: f.Listen, PublicURL: f.PublicURL, AdminTokenFile: f.AdminTokenFile,
		RateLimit: f.RateLimit, CacheBytes: int64(f.CacheSize), Policy: f.Policy, GlobalTools: f.GlobalTools,
		TLSCert: f.TLSCert, TLSKey: f.TLSKey, TrustedProxies: f.TrustedProxies, MetricsListen: f.MetricsListen,
		AuditRetention: time.Duration(f.AuditRetention),
		OIDC: provider.Config{
			Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID, ClientSecret: f.OIDCClientSecret, TrustedDomains: f.OIDCTrustedDomains,
		},
		Logger: f.logger(),
	}, err
}

func (f *serveFlags) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// start runs a server in this process. With alone, it fails with
// server.ErrRunning if the data folder has one already.
func (f *serveFlags) start(ctx context.Context, alone bool) (*server.Server, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	config.Alone = alone
	slog.SetDefault(config.Logger)
	s, err := server.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	tuneCollector(config.CacheBytes)
	if f.Policy != "" {
		reloadOnHangup(ctx, s)
	}
	slog.Info("serving", "url", s.URL, "public_url", s.PublicURL, "store", s.Store.Engine())
	return s, nil
}

func reloadOnHangup(ctx context.Context, s *server.Server) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
			}
			if err := s.Policy.Reload(); err != nil {
				slog.Error("kept the old policy, as the new one does not load", "error", err)
			} else {
				slog.Info("reloaded the policy", "version", s.Policy.Version())
			}
		}
	}()
}

type serveCommand struct {
	serveFlags
}

func (*serveCommand) Help() string {
	return `The first start on an empty store creates the tenant "default", and saves its admin's token as admin-token in the data folder.

Examples:

	postern serve
	postern serve --database postgres://postern@db/postern --listen :8484 --public-url https://postern.example.com`
}

func (c *serveCommand) Run(ctx context.Context) error {
	s, err := c.start(ctx, false)
	if err != nil {
		return err
	}
	if api, err := new(cli.Remote).Connect(c.DataFolder); err == nil && api.URL == s.URL {
		offerConsole(ctx, api)
	}
	return s.Wait(ctx)
}
