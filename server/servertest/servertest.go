// Package servertest runs a real server on loopback for tests, and drives it
// over HTTP as its users do. Nothing is granted unless a test asks for it.
package servertest

import (
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/store/storetest"
	"github.com/postern-mcp/postern/store/token"
)

// Server is a server that runs until its test ends.
type Server struct {
	*server.Server
	dataDir string
}

// Start runs a server with its caches on and no rate limit. Call it again with
// the same database for another replica.
func Start(t testing.TB, db storetest.Database, configure ...func(*server.Config)) *Server {
	t.Helper()
	config := server.Config{
		DataDir: db.Dir, Database: db.URL, Listen: "127.0.0.1:0", CacheBytes: 64 << 20,
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	for _, change := range configure {
		change(&config)
	}
	s, err := server.Start(t.Context(), config)
	Must(t, err)
	t.Cleanup(func() {
		// Shutdown waits for a connection that was dialled and never used.
		http.DefaultClient.CloseIdleConnections()
		Must(t, s.Close())
	})
	return &Server{s, config.DataDir}
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Default returns the admin of the tenant that the first start created.
func (s *Server) Default(t testing.TB) *Account {
	t.Helper()
	text, err := client.ReadToken(filepath.Join(s.dataDir, client.AdminTokenFile))
	Must(t, err)
	return NewAccount(t, s.URL, client.DefaultTenant, text)
}

// NewTenant creates a tenant and returns its admin.
func (s *Server) NewTenant(t testing.TB) *Account {
	t.Helper()
	secret, err := token.Mint("t" + strings.ToLower(rand.Text()[:10]))
	Must(t, err)
	Must(t, server.CreateTenant(t.Context(), s.Store, secret, t.Context().Err))
	return NewAccount(t, s.URL, secret.Scope(), secret.Text())
}

// Account is a credential at one server. Its own methods end the test when they
// fail; those of its Client return the error.
type Account struct {
	*client.Client
	Token string
	// TokenID is set for a token that Issue made.
	TokenID string

	t testing.TB
}

// NewAccount returns the holder of a token.
func NewAccount(t testing.TB, url, tenant, token string) *Account {
	return &Account{Client: client.New(url, tenant, token), Token: token, t: t}
}

// At returns the same credential at another replica.
func (a *Account) At(url string) *Account {
	there := NewAccount(a.t, url, a.Tenant, a.Token)
	there.TokenID = a.TokenID
	return there
}

// Must sends an API request that has to succeed.
func (a *Account) Must(method, route string, body any) {
	a.t.Helper()
	if err := a.Send(a.t.Context(), method, route, body); err != nil {
		a.t.Fatalf("%s %s: %v", method, route, err)
	}
}

// AddProject creates a project.
func (a *Account) AddProject(name string) {
	a.t.Helper()
	a.Must(http.MethodPut, client.Path("projects", name), nil)
}

// AddUser creates a user of the kind "human" or "service".
func (a *Account) AddUser(name, kind string) {
	a.t.Helper()
	a.Must(http.MethodPut, client.Path("users", name), map[string]string{"kind": kind})
}

// Grant gives a role on a project, or on the tenant for "".
func (a *Account) Grant(user, project, role string) {
	a.t.Helper()
	route := client.Path("grants", user)
	if project != "" {
		route = client.Path("projects", project) + route
	}
	a.Must(http.MethodPut, route, map[string]string{"role": role})
}

// Issue makes a token and returns its holder.
func (a *Account) Issue(user, profile, project string, allowedTools ...string) *Account {
	a.t.Helper()
	issued, err := client.Call[struct {
		ID    string `json:"id"`
		Token string `json:"token"`
	}](a.t.Context(), a.Client, http.MethodPost, "/tokens", struct {
		User         string   `json:"user"`
		Profile      string   `json:"profile"`
		Project      string   `json:"project,omitempty"`
		AllowedTools []string `json:"allowedTools,omitempty"`
	}{user, profile, project, allowedTools})
	Must(a.t, err)
	holder := NewAccount(a.t, a.URL, a.Tenant, issued.Token)
	holder.TokenID = issued.ID
	return holder
}

// AddAgent creates a service account with a role on a project and a token pinned to it.
func (a *Account) AddAgent(user, project, role string, allowedTools ...string) *Account {
	a.t.Helper()
	a.AddUser(user, "service")
	a.Grant(user, project, role)
	return a.Issue(user, "mcp-project", project, allowedTools...)
}

// Read returns a document's bytes, and whether it exists.
func (a *Account) Read(project, path string) (content string, exists bool) {
	a.t.Helper()
	response, err := a.Do(a.t.Context(), http.MethodGet, client.Path("projects", project, "docs", path), nil, nil)
	if fault.CodeOf(err) == fault.NotFound {
		return "", false
	}
	Must(a.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	Must(a.t, err)
	return string(body), true
}

// Put stores a document over whatever is there.
func (a *Account) Put(project, path, content string) {
	a.t.Helper()
	route := client.Path("projects", project, "docs", path)
	response, err := a.Do(a.t.Context(), http.MethodPut, route, nil, strings.NewReader(content))
	if fault.CodeOf(err) == fault.PreconditionRequired {
		response, err = a.Do(a.t.Context(), http.MethodPut, route, http.Header{"If-Match": {"*"}}, strings.NewReader(content))
	}
	Must(a.t, err)
	Must(a.t, response.Body.Close())
}

// SetAccess stores a project's access file.
func (a *Account) SetAccess(project, file string) {
	a.t.Helper()
	a.Put(project, docpath.AccessFile, file)
}

// OpenToAll is an access file that lets every caller read and write everything.
const OpenToAll = "{default: deny, access: [{name: all, mode: rw}]}"
