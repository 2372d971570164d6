package folder

import (
	"context"
	"fmt"
	"time"

	"github.com/postern-mcp/postern/server/folder/carry"
	"github.com/postern-mcp/postern/server/folder/disk"
)

const (
	// tickInterval paces polling and whatever waits to settle.
	tickInterval = 100 * time.Millisecond
	// A burst of events is read once it pauses for quietTime, or after maxBurst.
	quietTime = 40 * time.Millisecond
	maxBurst  = 400 * time.Millisecond
	// retryInterval paces the paths that failed.
	retryInterval = 5 * time.Second
)

// Follower is told what a running share does.
type Follower struct {
	// Publish is called before the first pass, and before any that has new rules.
	Publish func(context.Context, carry.Rules) error
	Report  func(Report)
}

// Rules returns what the folder carries, as of the last scan.
func (s *Sync) Rules() carry.Rules { return s.tree.Filter().Rules() }

// Follow keeps the sides in step until the context ends or there is an error.
func (s *Sync) Follow(ctx context.Context, follower Follower) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f := &following{Sync: s, Follower: follower, watcher: s.tree.Watch(s.MaxWatches), published: -1, behind: true}
	defer f.watcher.Close()
	defer func() {
		s.keepLateSaves(true)
		f.report()
	}()
	news := make(chan error)
	go f.listen(ctx, s.cursor, news)
	ticks := time.NewTicker(tickInterval)
	defer ticks.Stop()
	for {
		if err := f.step(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-news:
			if err != nil {
				return err
			}
			f.behind = true
		case <-f.watcher.Wake:
			f.awaitQuiet()
		case <-ticks.C:
		}
	}
}

type following struct {
	*Sync
	Follower
	watcher *disk.Watcher
	// The versions of the rules that the follower has been given and told of.
	published, reported int
	// behind says that the project has news.
	behind     bool
	nextRetry  time.Time
	saidPolled bool
}

// listen only rings the bell. The loop reads the changes for itself, between
// transfers.
func (f *following) listen(ctx context.Context, cursor string, news chan<- error) {
	for {
		listing, err := f.project.Changes(ctx, cursor, true)
		if cursor = listing.Cursor; err == nil && !listing.Complete && len(listing.Documents) == 0 {
			continue
		}
		select {
		case news <- err:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (f *following) awaitQuiet() {
	for deadline := time.Now().Add(maxBurst); time.Now().Before(deadline); {
		select {
		case <-f.watcher.Wake:
		case <-time.After(quietTime):
			return
		}
	}
}

func (f *following) step(ctx context.Context) error {
	if err := f.tree.Check(); err != nil {
		return err
	}
	if err := f.watcher.Refresh(); err != nil {
		return err
	}
	if f.watcher.Polled() > 0 && !f.saidPolled {
		f.saidPolled = true
		f.notices = append(f.notices, fmt.Sprintf(
			"The system has no watches left for %d folders, so they are polled. On Linux, raise fs.inotify.max_user_watches.", f.watcher.Polled()))
	}
	if version := f.tree.Filter().Version(); version != f.published {
		if err := f.Publish(ctx, f.Rules()); err != nil {
			return err
		}
		f.published = version
	}
	if time.Now().After(f.nextRetry) {
		f.nextRetry = time.Now().Add(retryInterval)
		for path := range f.failures {
			f.pending[path] = true
		}
	}
	f.keepLateSaves(false)
	if f.collectPending(); f.behind || len(f.pending) > 0 {
		if err := f.catchUp(ctx); err != nil {
			return err
		}
		f.behind = false
		if err := f.pass(ctx); err != nil {
			return err
		}
	}
	f.report()
	return nil
}

func (f *following) report() {
	if len(f.events)+len(f.notices) > 0 || f.reported != f.tree.Filter().Version() {
		f.reported = f.tree.Filter().Version()
		f.Report(f.takeReport())
	}
}
