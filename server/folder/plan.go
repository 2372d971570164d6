package folder

import (
	"context"
	"maps"
	"slices"

	"github.com/postern-mcp/postern/server/folder/carry"
	"github.com/postern-mcp/postern/server/folder/disk"
	"github.com/postern-mcp/postern/store"
)

// unhashed stands for a file that is new on both counts, so that it need only be
// read once, as it is sent. The server hashes it anyway.
const unhashed = "unhashed"

// difference is the three versions of a path, each a hash or "" for none.
type difference struct {
	path                string
	local, base, remote string
	file                disk.File
	remoteSize, version int64
	// leftOut is set when the path is no longer carried.
	leftOut carry.Reason
}

// plan holds the work of one pass, in the order in which it is done: deletions
// come first, because they may free a name.
type plan struct {
	removals, conflicts, deletions, downloads, uploads []*difference
}

func (s *Sync) pass(ctx context.Context) error {
	if err := s.tree.Rescan(s.stale); err != nil {
		return err
	}
	s.stale = nil
	s.collectPending()
	if s.caution != nil {
		if err := s.caution.observe(s); err != nil {
			return err
		}
	}
	paths := slices.Sorted(maps.Keys(s.pending))
	s.pending = map[string]bool{}
	differences, err := s.compare(ctx, paths)
	if err == nil {
		var p plan
		for _, d := range differences {
			s.decide(&p, d)
		}
		err = s.execute(ctx, &p)
	}
	if err != nil {
		for _, path := range paths {
			s.pending[path] = true
		}
		return err
	}
	return s.ledger.save(false)
}

func (s *Sync) collectPending() {
	for path := range s.tree.TakeChanged() {
		s.pending[path] = true
	}
	if version := s.tree.Filter().Version(); version != s.rulesVersion {
		s.rulesVersion = version
		s.markAll()
	}
}

// compare finds the versions of each path, reading only the files that it must.
func (s *Sync) compare(ctx context.Context, paths []string) ([]*difference, error) {
	var differences, unread []*difference
	for _, path := range paths {
		a, remote := s.ledger.get(path), s.remote[path]
		d := &difference{path: path, base: a.hash, remote: remote.Hash, remoteSize: remote.Size, version: remote.Version}
		var onDisk bool
		delete(s.undelivered, path)
		switch d.file, onDisk = s.tree.File(path); {
		case !onDisk:
			d.leftOut, _ = s.tree.Filter().Document(path)
		case a.stamp != 0 && a.stamp == d.file.Stamp:
			d.local = a.hash
		case a == agreement{} && d.remote == "":
			d.local = unhashed
		default:
			unread = append(unread, d)
		}
		differences = append(differences, d)
	}
	err := inParallel(ctx, batches(unread, localSize), func(_ context.Context, batch []*difference) error {
		reader := s.tree.Reader()
		defer reader.Close()
		var content []byte
		for _, d := range batch {
			var err error
			if content, err = reader.Append(content[:0], d.path); err != nil {
				s.fail(d.path, err)
				d.path = ""
			} else {
				d.local = store.Hash(content)
			}
		}
		return nil
	})
	return slices.DeleteFunc(differences, func(d *difference) bool { return d.path == "" }), err
}

// resolve works out from its target whether an unconfirmed write happened.
func (s *Sync) resolve(d *difference) {
	a := s.ledger.get(d.path)
	if a.writing == "" {
		return
	}
	target := d.remote
	if a.writing == toDisk {
		target = d.local
	}
	switch target {
	case a.hash:
		s.ledger.withdraw(d.path)
		return
	case a.next:
		d.base = a.next
	default:
		d.base = ""
	}
	s.ledger.set(d.path, agreement{hash: d.base})
}

// decide is the three-way comparison. A change always wins over a deletion.
func (s *Sync) decide(p *plan, d *difference) {
	s.resolve(d)
	sends, receives := s.Direction == Push || s.Direction == Both, s.Direction != Push
	deletes := s.Delete || s.Direction == Both || s.Direction == Deliver
	add := func(list *[]*difference, allowed bool, otherwise string) {
		if allowed {
			*list = append(*list, d)
		} else {
			s.record(Kept, d.path, otherwise)
		}
	}
	switch {
	case s.caution.holds(d):
		s.pending[d.path] = true
	case d.local == d.remote:
		s.agree(d.path, d.file.Stamp)
	case d.leftOut != "":
		s.decideLeftOut(p, d)

	// A pull brings back a missing file, unless deletions count and it is one.
	case d.local == "" && d.remote == d.base && (s.Direction != Pull || deletes && s.tree.Count() > 0):
		add(&p.deletions, sends && deletes, "deleted on disk; push --delete deletes it in the project")
	case d.remote == "" && d.local == d.base:
		add(&p.removals, receives && deletes, "deleted in the project; pull --delete deletes it on disk")
	case d.local == "" || d.local == d.base:
		add(&p.downloads, receives, "newer in the project; pull brings it")
	case d.remote == "" || d.remote == d.base:
		add(&p.uploads, sends, "newer on disk; push sends it")
	default:
		p.conflicts = append(p.conflicts, d)
	}
}

// decideLeftOut handles a document whose path is not carried. Its file, if there
// is one, is never touched.
func (s *Sync) decideLeftOut(p *plan, d *difference) {
	exists := s.tree.Exists(d.path)
	fromHere := d.base != "" || exists
	switch {
	case d.leftOut == carry.Reserved && s.Direction != Pull:
	case s.Direction == Pull, s.Direction == Deliver, d.leftOut.Accidental(), !fromHere:
		if !exists && s.Direction != Push {
			s.undelivered[d.path] = d.leftOut
		}
	case s.Direction == Both, s.Delete && d.remote == d.base:
		p.deletions = append(p.deletions, d)
	case d.remote == d.base:
		s.record(Kept, d.path, "now "+string(d.leftOut)+"; push --delete deletes it in the project")
	}
}

func localSize(d *difference) int64 {
	if d.local == "" {
		return 0
	}
	return d.file.Size()
}

func remoteSize(d *difference) int64 { return d.remoteSize }
