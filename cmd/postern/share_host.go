package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/folder/remote"
	"github.com/postern-mcp/postern/server/setup"
)

// defaultListen is what --listen is when it was not given.
const defaultListen = "127.0.0.1:8484"

// joinTime is how long a server that holds the data folder gets to start or stop.
const joinTime = 30 * time.Second

var errOtherSettings = errors.New("the joined server has other settings")

// shareHost gives a share its server: a remote one, the one that is running on
// the data folder, or failing that its own.
type shareHost struct {
	flags  serveFlags
	remote cli.Remote
	// stopped is called if the share's own server fails.
	stopped func()

	api *client.Client
	// local is the server on the data folder, as it was last found.
	local      client.Local
	own        *server.Server
	ended      chan error
	endServing func()
}

func (h *shareHost) connect(ctx context.Context) (_ *client.Client, err error) {
	if h.remote.URL != "" {
		h.api, err = h.remote.Connect(h.flags.DataFolder)
		return h.api, err
	}
	for deadline := time.Now().Add(joinTime); ; time.Sleep(50 * time.Millisecond) {
		hostErr := h.host(ctx)
		if hostErr != nil && !errors.Is(hostErr, server.ErrRunning) && !errors.Is(hostErr, errOtherSettings) {
			return nil, hostErr
		}
		err = h.join(ctx)
		_, outage := errors.AsType[remote.OutageError](err)
		switch {
		case !outage || ctx.Err() != nil || time.Now().After(deadline):
			return h.api, err
		case errors.Is(hostErr, errOtherSettings):
			return nil, err
		}
	}
}

// host starts a server unless the data folder has one. Taking over from another,
// it keeps the address that agents know, and never drops that server's rules.
func (h *shareHost) host(ctx context.Context) (err error) {
	if h.own != nil {
		return nil
	}
	flags, takingOver := h.flags, h.local.URL != ""
	if takingOver {
		if config, _ := flags.config(); config.Restrictions() != h.local.Restrictions {
			return errOtherSettings
		}
		if flags.Listen == defaultListen || strings.HasSuffix(flags.Listen, ":0") {
			flags.Listen, flags.PublicURL = h.local.Listen, cmp.Or(flags.PublicURL, h.local.PublicURL)
		}
	}
	if h.own, err = flags.start(ctx, true); err != nil {
		return err
	}
	if takingOver {
		cli.Say("Took over as the server at %s.", h.own.PublicURL)
	}
	h.ended = make(chan error, 1)
	// The server outlives the share, which has its last word to say.
	ctx, h.endServing = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		h.ended <- h.own.Wait(ctx)
		h.stopped()
	}()
	return nil
}

func (h *shareHost) join(ctx context.Context) error {
	dir, err := h.flags.Dir()
	if err != nil {
		return err
	}
	local, err := client.ReadLocal(dir)
	if err != nil {
		return remote.Classify(err)
	}
	if h.api, err = h.remote.Connect(h.flags.DataFolder); errors.Is(err, client.ErrNoServer) {
		return remote.Classify(err)
	} else if err != nil {
		return err
	}
	if err = h.api.Send(ctx, http.MethodGet, client.Path("me"), nil); err != nil {
		return remote.Classify(err)
	}
	if config, _ := h.flags.config(); h.own == nil && local != h.local {
		own := config.Restrictions()
		if own != local.Restrictions && own != "" {
			return fmt.Errorf("a server is running on this data folder already, and not with %s; stop it, or choose another --data", own)
		}
		cli.Say("Joined the server at %s.", local.URL)
		if own != local.Restrictions {
			cli.Say("It runs with %s and this share does not, so if it stops, this share waits and does not take over.", local.Restrictions)
		}
	}
	h.local = local
	return nil
}

func (h *shareHost) doorURL(project string) string {
	return setup.Door{ServerURL: cmp.Or(h.local.PublicURL, h.api.URL), Tenant: h.api.Tenant, Project: project}.URL()
}

func (h *shareHost) close() error {
	if h.own == nil {
		return nil
	}
	h.endServing()
	return <-h.ended
}
