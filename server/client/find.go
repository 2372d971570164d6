package client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store/token"
)

// Files that a server leaves in its data folder.
const (
	AdminTokenFile = "admin-token"
	localFile      = "server.json"
)

// DefaultTenant is the tenant of a first start.
const DefaultTenant = "default"

// ErrNoServer means that no URL was given and no server has announced itself.
var ErrNoServer = errors.New("no server is running")

// Local is what a running server leaves in its data folder for commands.
type Local struct {
	URL string `json:"url"`
	// TokenFile holds the admin's token, if AdminTokenFile does not.
	TokenFile string `json:"tokenFile,omitempty"`
	// The rest is what a share needs in order to take the server's place.
	Listen       string `json:"listen,omitempty"`
	PublicURL    string `json:"publicUrl,omitempty"`
	Restrictions string `json:"restrictions,omitempty"`
}

// Announce tells commands where the server on dataDir listens. Call withdraw
// when it stops, so that no token goes to whatever takes the port next.
func Announce(dataDir string, local Local) (withdraw func(), err error) {
	encoded, err := json.Marshal(local)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dataDir, localFile)
	if err := os.WriteFile(path+".new", encoded, 0o600); err != nil {
		return nil, err
	}
	withdraw = func() {
		if now, err := ReadLocal(dataDir); err == nil && now == local {
			_ = os.Remove(path)
		}
	}
	return withdraw, os.Rename(path+".new", path)
}

// ReadLocal returns what was announced in dataDir, or ErrNoServer.
func ReadLocal(dataDir string) (Local, error) {
	var local Local
	encoded, err := os.ReadFile(filepath.Join(dataDir, localFile))
	if errors.Is(err, fs.ErrNotExist) {
		return local, fmt.Errorf(`%w on %s; start "postern serve", or set POSTERN_URL and POSTERN_TOKEN`, ErrNoServer, dataDir)
	}
	if err == nil {
		err = json.Unmarshal(encoded, &local)
	}
	return local, err
}

// Settings say which server to call. Any may be empty.
type Settings struct {
	URL, Tenant, Token string
	DataDir            string
}

// Find returns a client for the settings. The local server's data folder
// supplies what they leave out, but its token goes to no other server.
func Find(s Settings) (*Client, error) {
	s.URL, s.Token = strings.TrimRight(strings.TrimSpace(s.URL), "/"), strings.TrimSpace(s.Token)
	if s.URL == "" || s.Token == "" {
		local, err := ReadLocal(s.DataDir)
		switch {
		case s.URL != "" && s.URL != local.URL:
			return nil, errors.New("set POSTERN_TOKEN to an account token of the server that POSTERN_URL or --url names")
		case err != nil:
			return nil, err
		case s.Token == "":
			if s.Token, err = ReadToken(cmp.Or(local.TokenFile, filepath.Join(s.DataDir, AdminTokenFile))); err != nil {
				return nil, fmt.Errorf("POSTERN_TOKEN is not set, and the admin's token cannot be read: %w", err)
			}
		}
		s.URL = local.URL
	}
	if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the server's URL must look like https://postern.example.com")
	}
	return New(s.URL, TenantOf(s.Tenant, s.Token), s.Token), nil
}

// TenantOf returns the tenant that was named, or else the credential's, or else the default.
func TenantOf(named, credential string) string {
	// Any other credential is a JWT, which names no tenant.
	scope, _, _ := token.Parse(strings.TrimSpace(credential))
	return strings.ToLower(cmp.Or(named, scope, DefaultTenant))
}

// ReadToken reads a file that holds one token, however an editor saved it.
func ReadToken(path string) (string, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	content := text.Decode(saved)
	if content == nil {
		return "", fmt.Errorf("%s is not text", path)
	}
	return strings.TrimSpace(content.Body), nil
}
