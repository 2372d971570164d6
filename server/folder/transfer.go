package folder

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder/disk"
	"github.com/postern-mcp/postern/store"
)

const (
	batchFiles = 256
	batchBytes = 4 << 20
	// inFlight batches let reading, the network and the server's commit overlap.
	inFlight = 3
)

var contentBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, batchBytes)) }}

func (s *Sync) execute(ctx context.Context, p *plan) error {
	if s.DryRun {
		s.describe(p)
		return nil
	}
	for _, d := range p.uploads {
		s.total += localSize(d)
	}
	for _, d := range p.downloads {
		s.total += d.remoteSize
	}
	// When the folder has gone, what is missing from it was not deleted.
	if err := s.tree.Check(); err != nil {
		return err
	}
	if err := s.remove(p.removals); err != nil {
		return err
	}
	if err := s.send(ctx, p.deletions); err != nil {
		return err
	}
	s.makeRoom(p)
	if s.caution != nil {
		s.caution.conflicts = len(p.conflicts)
	}
	if err := s.keepBoth(ctx, p); err != nil {
		return err
	}
	if err := s.receive(ctx, p.downloads); err != nil {
		return err
	}
	return s.send(ctx, p.uploads)
}

func (s *Sync) describe(p *plan) {
	for action, list := range map[Action][]*difference{
		DeletedOnDisk: p.removals, DeletedInProject: p.deletions, Received: p.downloads, Sent: p.uploads,
	} {
		for _, d := range list {
			s.record(action, d.path, "")
		}
	}
	for _, d := range p.conflicts {
		s.record(Conflict, d.path, disk.Parent(d.path)+disk.ConflictName(path.Base(d.path), d.remote, 0))
	}
}

// send makes the project's version of each path the disk's.
func (s *Sync) send(ctx context.Context, list []*difference) error {
	return inParallel(ctx, batches(list, localSize), func(ctx context.Context, batch []*difference) error {
		buffer := contentBuffers.Get().(*[]byte)
		files, sent := s.load(batch, (*buffer)[:0])
		if len(files) == 0 {
			return nil
		}
		if err := s.ledger.save(false); err != nil {
			return err
		}
		outcomes, err := s.project.Upload(ctx, files)
		if err != nil {
			// The request may still be reading the buffer, so it is not used again.
			return err
		}
		contentBuffers.Put(buffer)
		if len(outcomes) != len(files) {
			return fmt.Errorf("the server answered for %d of %d files", len(outcomes), len(files))
		}
		for i, d := range sent {
			s.confirm(d, outcomes[i])
		}
		return s.ledger.save(false)
	})
}

// load reads a batch into one buffer, less the files that cannot be read.
func (s *Sync) load(batch []*difference, buffer []byte) (files []File, loaded []*difference) {
	reader := s.tree.Reader()
	defer reader.Close()
	for _, d := range batch {
		file, next := File{Path: d.path, IfMatch: d.remote, Delete: d.local == ""}, ""
		if !file.Delete {
			start := len(buffer)
			var err error
			if buffer, err = reader.Append(buffer, d.path); err != nil {
				s.fail(d.path, err)
				continue
			}
			if file.Content, next = buffer[start:], d.local; d.file.Stamp == 0 && next != unhashed {
				next = store.Hash(file.Content)
			}
		}
		if next != unhashed {
			s.ledger.announce(d.path, toProject, next)
		}
		files, loaded = append(files, file), append(loaded, d)
	}
	return files, loaded
}

func (s *Sync) confirm(d *difference, outcome Outcome) {
	s.advance(localSize(d))
	switch code := outcome.Code; {
	case code == "":
	case code == fault.Conflict, code == fault.PreconditionRequired, code == fault.NotFound,
		code == fault.PathConflict && s.caution.mayFreeNames():
		s.ledger.withdraw(d.path)
		s.retry(d.path)
		return
	default:
		s.ledger.withdraw(d.path)
		s.fail(d.path, errors.New(outcome.Message))
		return
	}
	s.setRemote(Entry{d.path, outcome.Hash, localSize(d), outcome.Version})
	s.agree(d.path, d.file.Stamp)
	switch {
	case d.leftOut != "" && d.remote != d.base:
		s.record(Stranded, d.path, string(d.leftOut))
	case d.leftOut != "":
		s.record(Withdrawn, d.path, string(d.leftOut))
	case d.local == "":
		s.record(DeletedInProject, d.path, "")
	default:
		s.record(Sent, d.path, "")
	}
}

func (s *Sync) advance(bytes int64) {
	if s.Progress != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.done += bytes
		s.Progress(min(s.done, s.total), s.total)
	}
}

// batches cuts a list into runs of bounded length and size.
func batches[T any](list []T, size func(T) int64) (all [][]T) {
	start, bytes := 0, int64(0)
	for i, item := range list {
		if i-start == batchFiles || i > start && bytes+size(item) > batchBytes {
			all, start, bytes = append(all, list[start:i]), i, 0
		}
		bytes += size(item)
	}
	if start < len(list) {
		all = append(all, list[start:])
	}
	return all
}

func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}
