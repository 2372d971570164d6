// Package share keeps a folder open to an agent: it finds or makes the folder's
// project and agent, follows both sides, and rides out a server's absence.
package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/folder/carry"
	"github.com/postern-mcp/postern/server/folder/disk"
	"github.com/postern-mcp/postern/server/folder/remote"
	"github.com/postern-mcp/postern/server/folder/statefile"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

const (
	firstRetry, slowestRetry = 100 * time.Millisecond, 2 * time.Second
	// farewellTime bounds telling the server that the share has stopped.
	farewellTime = 2 * time.Second
)

// Options describe a share.
type Options struct {
	Dir, DataDir string
	// Project, if set, is used in place of one named after the folder.
	Project string
	// Mode and Paths keep their last values when they are "" and nil. Paths are
	// canonical prefixes, and an empty list is the whole folder.
	Mode  policy.Mode
	Paths []string
	// AcceptDeletions starts a share whose folder has lost most of its files.
	AcceptDeletions bool

	// Connect finds the server, at first and again after each outage. If its
	// error is a [remote.OutageError], a share that has started tries again.
	Connect  func(context.Context) (*client.Client, error)
	Progress func(done, total int64)
	// Started is called once, when the folder is in and the agent can work.
	Started func(Start)
	Changed func(folder.Report)
	// Outage is told why the server cannot be reached, and nil when it can again.
	Outage func(error)
}

// Start describes a share that has started.
type Start struct {
	Dir string
	// Agent has a secret only if it is new.
	Agent  admin.IssuedAgent
	Paths  []string
	Report folder.Report
}

// Share is one folder, held against other shares until closed.
type Share struct {
	Options
	lock       *flock.Flock
	recordFile string
	record     record
	// binding is nil until the project is known.
	binding          *binding
	started, offline bool
}

// Open claims the folder.
func Open(options Options) (_ *Share, err error) {
	s := &Share{Options: options}
	if s.Dir, err = disk.RealPath(s.Dir); err != nil {
		return nil, err
	}
	// A folder that cannot be shared should leave no project behind.
	if err = disk.CheckFolder(s.Dir, s.DataDir); err != nil {
		return nil, err
	}
	s.recordFile = filepath.Join(s.DataDir, "shares", store.Hash([]byte(s.Dir))[:32]+".json")
	if s.lock, err = statefile.Lock(s.recordFile, fmt.Errorf("%s is being shared already", s.Dir)); err != nil {
		return nil, err
	}
	if err = s.loadRecord(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close lets another process share the folder.
func (s *Share) Close() error { return s.lock.Close() }

// ProjectName is "" until the project is known.
func (s *Share) ProjectName() string { return cmp.Or(s.binding, &binding{}).Project }

// apply overlays the mode and paths that were asked for.
func (s *Share) apply(b binding) binding {
	if b.Mode = cmp.Or(s.Mode, b.Mode); s.Paths != nil {
		b.Paths = s.Paths
	}
	return b
}

// Run shares the folder until the context ends, which is not an error.
func (s *Share) Run(ctx context.Context) error {
	for delay := firstRetry; ; delay = min(2*delay, slowestRetry) {
		err := s.session(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // stopping cut the session short
		}
		if _, outage := errors.AsType[remote.OutageError](err); !outage || !s.started {
			return err
		}
		if !s.offline {
			s.offline, delay = true, firstRetry
			s.Outage(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
}

// session lasts as long as one connection to a server does.
func (s *Share) session(ctx context.Context) (err error) {
	api, err := s.Connect(ctx)
	if err == nil && s.binding == nil {
		if s.binding, err = s.findBinding(ctx, api); err == nil && s.binding == nil {
			s.binding, err = s.bind(ctx, api)
		}
	}
	if err != nil {
		return err
	}
	b := s.apply(*s.binding)
	project := remote.Project{Client: api, Name: b.Project}
	if !s.started && !slices.Equal(b.Paths, s.binding.Paths) {
		if err := s.deliver(ctx, project); err != nil {
			return err
		}
	}
	sync, err := s.open(ctx, project, folder.Both, b.Paths)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, sync.Close()) }()
	publish := func(ctx context.Context, rules carry.Rules) error {
		return project.SetShare(ctx, folder.Share{Holder: b.Holder, Rules: rules})
	}
	if err := publish(ctx, sync.Rules()); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTime)
		defer cancel()
		_ = project.StopShare(ctx, b.Holder) // Failing that, its lease runs out.
	}()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		for err == nil {
			err = project.Heartbeat(ctx, b.Holder)
		}
		return err
	})
	group.Go(func() error {
		if err := s.begin(ctx, api, sync, b); err != nil {
			return err
		}
		return sync.Follow(ctx, folder.Follower{Publish: publish, Report: s.Changed})
	})
	return group.Wait()
}

func (s *Share) open(ctx context.Context, project folder.Project, direction folder.Direction, paths []string) (*folder.Sync, error) {
	return folder.Open(ctx, project, folder.Options{
		Dir: s.Dir, DataDir: s.DataDir, Direction: direction, Paths: paths, ProjectID: s.binding.ProjectID,
		Delete: s.AcceptDeletions && !s.started, Progress: s.Progress,
	})
}

// deliver brings to the disk what was written under the old paths while the share
// was stopped, before new paths leave it out. It sends nothing more from them.
func (s *Share) deliver(ctx context.Context, project folder.Project) error {
	sync, err := s.open(ctx, project, folder.Deliver, s.binding.Paths)
	if err != nil {
		return err
	}
	report, err := sync.Run(ctx)
	report.Events = slices.DeleteFunc(report.Events, func(e folder.Event) bool { return e.Action == folder.Kept || e.Action == folder.Skipped })
	s.Changed(report)
	return cmp.Or(err, sync.Close())
}

func (s *Share) begin(ctx context.Context, api *client.Client, sync *folder.Sync, b binding) error {
	report, err := sync.Run(ctx)
	if s.started && s.offline && err == nil {
		s.offline = false
		s.Outage(nil)
	}
	if s.started || err != nil {
		s.Changed(report)
		return err
	}
	agent, err := s.settleAgent(ctx, api, b)
	if err != nil {
		return err
	}
	s.started = true
	s.Started(Start{Dir: s.Dir, Agent: agent, Paths: b.Paths, Report: report})
	return s.remember(b.ProjectID, b)
}

// Forget unties the folder from its project, which keeps its documents and its
// agent, and returns the project's name.
func (s *Share) Forget(ctx context.Context) (string, error) {
	api, err := s.Connect(ctx)
	if err != nil {
		return "", err
	}
	b, err := s.findBinding(ctx, api)
	if err != nil {
		return "", err
	}
	if b == nil {
		return "", fmt.Errorf("%s has not been shared with this server", s.Dir)
	}
	if err := (remote.Project{Client: api, Name: b.Project}).DeleteShare(ctx); err != nil {
		return "", err
	}
	return b.Project, s.remember(b.ProjectID)
}
