// Package cli holds what the commands share: the flags that find a server,
// printing for people and for scripts, and asking before acting.
package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/postern-mcp/postern/server/client"
)

// DataFolder is the --data flag.
type DataFolder struct {
	Data string `help:"The server's data folder (default: postern in your user data folder)." placeholder:"DIR" type:"path"`
}

// Dir returns the data folder.
func (f DataFolder) Dir() (string, error) {
	if f.Data != "" {
		return f.Data, nil
	}
	base, err := userDataDir()
	if err != nil {
		return "", fmt.Errorf("give --data, as there is no user data folder: %w", err)
	}
	return filepath.Join(base, "postern"), nil
}

func userDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

// Remote holds the flags that name a server elsewhere. The token is never a
// flag, because other users can see a command line.
type Remote struct {
	URL    string `help:"The server's URL, with its token in POSTERN_TOKEN (default: the server running on --data)." env:"POSTERN_URL" placeholder:"URL"`
	Tenant string `help:"The tenant (default: the token's)." env:"POSTERN_TENANT" placeholder:"NAME"`
}

// Connect finds the server, falling back on the one that runs on the data folder.
func (r Remote) Connect(data DataFolder) (*client.Client, error) {
	dir, err := data.Dir()
	if err != nil && r.URL == "" {
		return nil, err
	}
	return client.Find(client.Settings{URL: r.URL, Tenant: r.Tenant, Token: os.Getenv("POSTERN_TOKEN"), DataDir: dir})
}

// Connection holds the flags of a command that calls the API. Embed it.
type Connection struct {
	Remote
	DataFolder
}

// Client finds the server.
func (c Connection) Client() (*client.Client, error) { return c.Connect(c.DataFolder) }
