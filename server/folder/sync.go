package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/folder/carry"
	"github.com/postern-mcp/postern/server/folder/disk"
)

// Direction says which way changes are carried.
type Direction int

// The directions.
const (
	Push Direction = iota + 1
	Pull
	Both
	// Deliver is the half of Both that writes to the disk.
	Deliver
)

// ErrProjectReplaced means that the project is no longer the one that was opened.
var ErrProjectReplaced = errors.New("the project was deleted and made again, or the server has another store")

// Options describe a sync.
type Options struct {
	Dir string
	// DataDir holds what is remembered, and is never carried.
	DataDir   string
	Direction Direction
	// ProjectID, if set, is the ID that the project must have.
	ProjectID string
	// Paths are the canonical prefixes to carry. None means all.
	Paths []string
	// Delete carries deletions in a push or pull. In both directions they always
	// are, and it accepts that most of the folder has gone since the last time.
	Delete bool
	DryRun bool
	// Progress, if set, is told the bytes done so far and the bytes to do.
	Progress func(done, total int64)
	// MaxWatches, if positive, limits the folders that are watched and not polled.
	MaxWatches int
}

// Sync is one folder and one project, held against other processes until closed.
type Sync struct {
	Options
	project Project
	tree    *disk.Tree
	ledger  *ledger
	// scratch stands in for the folder that a dry run would create.
	scratch string

	cursor string
	// rulesVersion is that of the rules by which every path has been judged.
	rulesVersion int
	// caution is nil unless the sync runs both ways.
	caution *caution

	// undelivered holds the documents that are not carried and have no file.
	undelivered map[string]carry.Reason
	named       map[string]carry.Reason
	saidIgnored bool
	notices     []string

	// mu guards the rest while transfers run.
	mu     sync.Mutex
	remote map[string]Entry
	// pending holds the paths at which the sides may differ.
	pending map[string]bool
	// failures holds the last failure of each path, to be tried again later.
	failures map[string]string
	// stale holds the folders that have changed since they were scanned.
	stale       []string
	events      []Event
	done, total int64
}

// Open reads both sides. It changes neither, except that it creates the folder
// of a pull and clears up after a crash.
func Open(ctx context.Context, project Project, options Options) (_ *Sync, err error) {
	s := &Sync{
		Options: options, project: project,
		remote: map[string]Entry{}, pending: map[string]bool{}, failures: map[string]string{}, undelivered: map[string]carry.Reason{},
	}
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	if s.Direction == Both {
		s.caution = &caution{}
	}
	if s.Dir, err = disk.RealPath(s.Dir); err != nil {
		return nil, err
	}
	var listing Listing
	var group errgroup.Group
	group.Go(func() (err error) {
		listing, err = project.Changes(ctx, "", false)
		return err
	})
	// A pull creates its folder only for a project that exists.
	if s.Direction == Pull && group.Wait() != nil {
		return nil, group.Wait()
	}
	if err = cmp.Or(s.openTree(), group.Wait()); err != nil {
		return nil, err
	}
	s.ProjectID = cmp.Or(s.ProjectID, listing.ProjectID)
	if s.ledger, err = openLedger(s.DataDir, s.ProjectID, s.Dir, s.DryRun); err != nil {
		return nil, err
	}
	if err = s.recover(); err != nil {
		return nil, err
	}
	return s, s.absorb(ctx, listing)
}

func (s *Sync) openTree() error {
	if !s.DryRun {
		// Only once it exists can it be recognised inside the folder.
		if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
			return err
		}
	}
	dir, err := s.Dir, disk.CheckFolder(s.Dir, s.DataDir)
	switch {
	case s.Direction != Pull || !errors.Is(err, disk.ErrNoFolder):
	case s.DryRun:
		s.scratch, err = os.MkdirTemp("", "postern")
		dir = s.scratch
	default:
		err = os.MkdirAll(dir, 0o777) //nolint:gosec // the user's umask decides
	}
	if err != nil {
		return err
	}
	if s.tree, err = disk.Open(dir, s.DataDir, s.Paths); err != nil {
		return err
	}
	return s.tree.Scan()
}

// recover finishes with the writes to disk that the last run left unconfirmed.
func (s *Sync) recover() error {
	for path, a := range s.ledger.entries {
		if a.writing == toDisk && !s.DryRun {
			if err := s.tree.Recover(disk.Edit{Path: path, From: a.hash, To: a.next}); err != nil {
				return fmt.Errorf("clearing up after an interrupted write of %s: %w", path, err)
			}
			s.stale = append(s.stale, disk.Parent(path))
		}
	}
	return nil
}

// Close saves what was agreed and releases the folder.
func (s *Sync) Close() (err error) {
	if s.ledger != nil {
		err = s.ledger.close()
	}
	if s.tree != nil {
		err = errors.Join(err, s.tree.Close())
	}
	if s.scratch != "" {
		err = errors.Join(err, os.Remove(s.scratch))
	}
	return err
}

// Run brings the sides into step once. The report holds what was done, even
// when there is an error.
func (s *Sync) Run(ctx context.Context) (Report, error) {
	// A path that changes during a pass is left to the next.
	const passes = 4
	err := s.pass(ctx)
	for n := 1; n < passes && err == nil && len(s.pending) > 0; n++ {
		if err = s.catchUp(ctx); err == nil {
			err = s.pass(ctx)
		}
	}
	if err == nil && s.Direction != Both {
		for path := range s.pending {
			s.record(Failed, path, "it kept changing; try again")
		}
	}
	s.keepLateSaves(s.Direction != Both)
	return s.takeReport(), err
}

// catchUp must not overlap a transfer: an older listing would undo its outcome.
func (s *Sync) catchUp(ctx context.Context) error {
	listing, err := s.project.Changes(ctx, s.cursor, false)
	if err != nil {
		return err
	}
	return s.absorb(ctx, listing)
}

func (s *Sync) absorb(ctx context.Context, listing Listing) error {
	if listing.ProjectID != s.ProjectID {
		return ErrProjectReplaced
	}
	if listing.Complete {
		s.markAll()
		s.remote = make(map[string]Entry, len(listing.Documents))
	}
	for _, entry := range listing.Documents {
		if path, err := docpath.Document(entry.Path); err != nil || path != entry.Path {
			return fmt.Errorf("the server lists %q, which is not a canonical path", entry.Path)
		}
		s.setRemote(entry)
		s.pending[entry.Path] = true
	}
	if listing.Complete {
		if err := s.forgetUnknown(ctx); err != nil {
			return err
		}
	}
	s.cursor = listing.Cursor
	return nil
}

// forgetUnknown drops the agreements that the project no longer remembers, as
// after a restore from a backup. The disk may hold the only copy of such a
// version, so the project's must not pass for its successor.
func (s *Sync) forgetUnknown(ctx context.Context) error {
	var superseded []Entry
	for path, a := range s.ledger.entries {
		if a.hash != "" && a.hash != s.remote[path].Hash {
			superseded = append(superseded, Entry{Path: path, Hash: a.hash, Version: a.version})
		}
	}
	for _, batch := range batches(superseded, func(Entry) int64 { return 0 }) {
		unknown, err := s.project.Unknown(ctx, batch)
		if err != nil {
			return err
		}
		for _, path := range unknown {
			s.ledger.set(path, agreement{})
		}
	}
	return nil
}

func (s *Sync) markAll() {
	for path := range s.remote {
		s.pending[path] = true
	}
	for path := range s.ledger.entries {
		s.pending[path] = true
	}
}

func (s *Sync) setRemote(entry Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry.Hash == "" {
		delete(s.remote, entry.Path)
	} else {
		s.remote[entry.Path] = entry
	}
}

// retry leaves a path, whose folder may have changed, to the next pass.
func (s *Sync) retry(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending[path] = true
	s.stale = append(s.stale, disk.Parent(path))
}

// fail reports a failure at one path, unless it is the same as the last.
func (s *Sync) fail(path string, err error) {
	if errors.Is(err, disk.ErrChanged) {
		s.retry(path)
		return
	}
	// The name in a path error may be that of a temporary file.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failures[path] != err.Error() {
		s.failures[path] = err.Error()
		s.events = append(s.events, Event{Failed, path, err.Error()})
	}
}

// agree notes that the disk has the project's version of a path.
func (s *Sync) agree(path string, stamp uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.set(path, agreement{hash: s.remote[path].Hash, version: s.remote[path].Version, stamp: stamp})
	delete(s.failures, path)
}
