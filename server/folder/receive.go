package folder

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/postern-mcp/postern/server/folder/disk"
	"github.com/postern-mcp/postern/store"
)

// writers is how many files of a batch wait for the disk at once.
const writers = 4

// write is an edit to the disk with its new content.
type write struct {
	disk.Edit
	content []byte
}

func (s *Sync) remove(list []*difference) error {
	var writes []write
	var folders []string
	for _, d := range list {
		writes, folders = append(writes, write{Edit: disk.Edit{Path: d.path, From: d.local}}), append(folders, disk.Parent(d.path))
	}
	if err := s.write(writes); err != nil {
		return err
	}
	err := s.tree.Rescan(folders)
	for _, d := range list {
		s.tree.Prune(d.path)
	}
	return err
}

// makeRoom creates the folders of new files. In a share, a document whose way
// is barred by a file or folder is one more kind of conflict.
func (s *Sync) makeRoom(p *plan) {
	p.downloads = slices.DeleteFunc(p.downloads, func(d *difference) bool {
		if d.local != "" {
			return false
		}
		err := s.tree.MakeRoom(d.path)
		if errors.Is(err, disk.ErrObstacle) && s.Direction == Both {
			p.conflicts = append(p.conflicts, d)
		} else if err != nil {
			s.fail(d.path, err)
		}
		return err != nil
	})
}

// fetch downloads the documents in batches, and passes on those that still exist.
func (s *Sync) fetch(ctx context.Context, list []*difference, use func([]*difference, [][]byte) error) error {
	return inParallel(ctx, batches(list, remoteSize), func(ctx context.Context, batch []*difference) error {
		paths, wanted := make([]string, len(batch)), make(map[string]*difference, len(batch))
		for i, d := range batch {
			paths[i], wanted[d.path] = d.path, d
		}
		files, err := s.project.Download(ctx, paths)
		if err != nil {
			return err
		}
		var fetched []*difference
		var contents [][]byte
		for _, file := range files {
			if d := wanted[file.Path]; d != nil {
				// A later version than was listed is just as good.
				d.remote = store.Hash(file.Content)
				s.setRemote(Entry{d.path, d.remote, int64(len(file.Content)), d.version})
				fetched, contents = append(fetched, d), append(contents, file.Content)
				delete(wanted, file.Path)
			}
		}
		for path := range wanted {
			s.retry(path)
		}
		return use(fetched, contents)
	})
}

func (s *Sync) receive(ctx context.Context, list []*difference) error {
	return s.fetch(ctx, list, func(batch []*difference, contents [][]byte) error {
		var writes []write
		for i, d := range batch {
			if d.remote == d.local {
				s.agree(d.path, d.file.Stamp)
			} else {
				writes = append(writes, write{disk.Edit{Path: d.path, From: d.local, To: d.remote}, contents[i]})
			}
		}
		return s.write(writes)
	})
}

// write announces the edits, applies them, and agrees once they are durable.
func (s *Sync) write(writes []write) error {
	for _, w := range writes {
		s.ledger.set(w.Path, agreement{hash: w.From, version: s.ledger.get(w.Path).version, writing: toDisk, next: w.To})
	}
	if err := s.ledger.save(len(writes) > 0); err != nil {
		return err
	}
	failures := make([]error, len(writes))
	var group errgroup.Group
	group.SetLimit(writers)
	for i, w := range writes {
		group.Go(func() error {
			failures[i] = s.tree.Apply(w.Edit, w.content)
			s.advance(int64(len(w.content)))
			return nil
		})
	}
	_ = group.Wait()
	flushed := map[string]bool{}
	for i, w := range writes {
		if failures[i] != nil {
			s.ledger.withdraw(w.Path)
			s.fail(w.Path, failures[i])
			continue
		}
		if folder := disk.Parent(w.Path); !flushed[folder] {
			flushed[folder] = true
			s.tree.Flush(folder)
		}
		s.agree(w.Path, 0)
		s.revisit(w.Path)
		if w.To == "" {
			s.record(DeletedOnDisk, w.Path, "")
		} else {
			s.record(Received, w.Path, "")
		}
	}
	return s.ledger.save(false)
}

// revisit has the next pass scan what this one wrote before it judges anything.
func (s *Sync) revisit(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale = append(s.stale, disk.Parent(path))
}

// keepBoth writes the project's version of each conflict beside the disk's, which
// from then on is an ordinary change, for the next pass to send.
func (s *Sync) keepBoth(ctx context.Context, p *plan) error {
	return s.fetch(ctx, p.conflicts, func(batch []*difference, contents [][]byte) error {
		for i, d := range batch {
			if d.remote == d.local || s.keepCopy(d.path, contents[i]) {
				s.agree(d.path, 0)
				s.retry(d.path)
			}
		}
		return s.ledger.save(true)
	})
}

func (s *Sync) keepCopy(path string, content []byte) bool {
	copyPath, err := s.tree.KeepCopy(path, content)
	if err != nil {
		s.fail(path, err)
		return false
	}
	s.record(Conflict, path, copyPath)
	s.retry(copyPath)
	return true
}

// keepLateSaves rescues what editors wrote to files that had just been replaced.
func (s *Sync) keepLateSaves(all bool) {
	for _, save := range s.tree.TakeLateSaves(all) {
		s.keepCopy(save.Path, save.Content)
	}
}
