package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/postern-mcp/postern/server/client"
)

// ErrRunning means that another server is running on the data folder.
var ErrRunning = errors.New("another server is running on this data folder")

// dataDirClaim decides which of the servers on one data folder the commands
// find. The lock ends with its process, however that ends.
type dataDirClaim struct {
	lock     *flock.Flock
	giveUp   context.CancelFunc
	waiting  sync.WaitGroup
	withdraw func()
}

func claimDataDir(dir string, alone bool) (*dataDirClaim, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	c := &dataDirClaim{lock: flock.New(filepath.Join(dir, "server.lock")), giveUp: func() {}}
	held, err := c.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !held && alone {
		return nil, ErrRunning
	}
	return c, nil
}

// announce tells commands where the server is: now, or once the holder of the lock has stopped.
func (c *dataDirClaim) announce(url, listen string, config *Config) error {
	publish := func() (err error) {
		c.withdraw, err = client.Announce(config.DataDir, client.Local{
			URL: url, TokenFile: config.AdminTokenFile,
			Listen: listen, PublicURL: config.PublicURL, Restrictions: config.Restrictions(),
		})
		return err
	}
	if c.lock.Locked() {
		return publish()
	}
	var ctx context.Context
	ctx, c.giveUp = context.WithCancel(context.Background())
	c.waiting.Go(func() {
		if held, _ := c.lock.TryLockContext(ctx, time.Second); held {
			if err := publish(); err != nil {
				config.Logger.Warn("commands will not find this server", "error", err)
			}
		}
	})
	return nil
}

func (c *dataDirClaim) release() error {
	c.giveUp()
	c.waiting.Wait()
	if c.withdraw != nil {
		c.withdraw()
	}
	return c.lock.Close()
}

// Restrictions spells out, without secrets, the settings that another server must
// share in order to take this one's place. It is "" for the defaults.
func (c *Config) Restrictions() string {
	var flags []string
	if c.Database != "" {
		flags = append(flags, "--database")
	}
	if c.TLSCert != "" {
		flags = append(flags, "--tls-cert")
	}
	if c.Policy != "" {
		flags = append(flags, "--policy "+c.Policy)
	}
	if c.GlobalTools != nil {
		flags = append(flags, "--global-tools "+strings.Join(c.GlobalTools, ","))
	}
	return strings.Join(flags, " ")
}
