package folder

import (
	"fmt"
	"time"
)

const (
	// settleTime is how long a file must stay away, or ignore rules stay as they
	// are, to be believed. Editors and git take files away for a moment.
	settleTime = 300 * time.Millisecond
	// maxHold bounds that wait in a folder that never settles.
	maxHold = 3 * time.Second
	// spellTime is the pause that ends a spell of deletions, and the time that
	// most of a folder has to come back, as it does during a checkout.
	spellTime = 2 * time.Second
	// fewFiles can be deleted from any folder without alarm, unless they are all.
	fewFiles = 4
)

// MostlyGoneError stops a share whose folder has lost most of its files.
type MostlyGoneError struct{ Gone, Left int }

func (e *MostlyGoneError) Error() string {
	return fmt.Sprintf("%d of the folder's %d files have vanished", e.Gone, e.Gone+e.Left)
}

// caution holds a share back from acting on a state that may be passing.
type caution struct {
	started bool
	now     time.Time
	// missing holds when each agreed file was first found absent.
	missing  map[string]time.Time
	lastLoss time.Time
	// A spell of deletions began with before files, and has seen lost go.
	before int
	lost   map[string]bool
	// present is the number of files at the last look.
	present    int
	mostlyGone bool

	// conflicts counts those of the present pass.
	conflicts int

	ignoreChanges int
	ignoresMoved  time.Time
}

// observe takes stock before a pass.
func (c *caution) observe(s *Sync) error {
	c.now = time.Now()
	if changes := s.tree.IgnoreChanges(); changes != c.ignoreChanges {
		c.ignoreChanges, c.ignoresMoved = changes, c.now
	}
	missing, newlyLost := map[string]time.Time{}, []string(nil)
	for path := range s.pending {
		if _, onDisk := s.tree.File(path); onDisk || s.ledger.get(path).hash == "" || s.remote[path].Hash == "" {
			continue
		}
		if missing[path] = c.missing[path]; !missing[path].IsZero() {
			continue
		}
		missing[path] = c.now
		if why, _ := s.tree.Filter().Document(path); why == "" {
			newlyLost = append(newlyLost, path)
		}
	}
	c.missing = missing
	if !c.started {
		return c.start(s, len(newlyLost))
	}
	if c.now.Sub(c.lastLoss) > spellTime && !c.mostlyGone {
		c.before, c.lost = c.present, map[string]bool{}
	}
	for _, path := range newlyLost {
		c.lost[path], c.lastLoss = true, c.now
	}
	c.present = s.tree.Count()
	// Files that moved, or made way for others, have not vanished.
	gone := min(len(c.lost), c.before-c.present)
	if c.mostlyGone = isMost(gone, c.present); c.mostlyGone && c.now.Sub(c.lastLoss) > spellTime {
		return &MostlyGoneError{gone, c.present}
	}
	return nil
}

// start judges what happened while the share was not running, which has had time
// to settle.
func (c *caution) start(s *Sync, lost int) error {
	c.started, c.present, c.missing = true, s.tree.Count(), nil
	gone := min(lost, len(s.ledger.entries)-c.present)
	if isMost(gone, c.present) && !s.Delete {
		return &MostlyGoneError{gone, c.present}
	}
	return nil
}

func isMost(gone, left int) bool { return gone > left && (gone > fewFiles || left == 0 && gone > 1) }

// mayFreeNames reports whether a deletion in the project may be about to follow.
func (c *caution) mayFreeNames() bool { return c != nil && len(c.missing)+c.conflicts > 0 }

// holds reports whether a difference must wait for a later pass.
func (c *caution) holds(d *difference) bool {
	if c == nil {
		return false
	}
	if since, ok := c.missing[d.path]; ok {
		waited := c.now.Sub(since)
		return c.mostlyGone || waited < settleTime || c.now.Sub(c.lastLoss) < settleTime && waited < maxHold
	}
	// While an ignore file is being rewritten, secrets may look like new files.
	return d.base == "" && d.local != "" && c.now.Sub(c.ignoresMoved) < settleTime
}
