package disk

import (
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/text/unicode/norm"
)

const (
	// pollInterval is the least time between scans of what has no watch.
	pollInterval = 400 * time.Millisecond
	// sweepInterval catches what no event reports, as on a network drive.
	sweepInterval = 30 * time.Second
	// scanShare keeps polling to about a fifth of one core.
	scanShare = 5
)

// Watcher keeps a tree up to date. It watches folders, not files, so that a
// save by rename is seen like any other, and polls those it cannot watch.
type Watcher struct {
	// Wake is signalled when Refresh has something to do.
	Wake <-chan struct{}

	tree     *Tree
	notifier *fsnotify.Watcher
	budget   int
	// watched maps a folder's location to its cost in the budget.
	watched             map[string]int
	polled              []string
	nextPoll, nextSweep time.Time

	wake chan struct{}
	mu   sync.Mutex
	// events maps each touched location to whether it came, went or moved.
	events   map[string]bool
	overflow bool
}

// Watch starts to follow the tree, with at most maxWatches watches if that is
// positive.
func (t *Tree) Watch(maxWatches int) *Watcher {
	wake := make(chan struct{}, 1)
	w := &Watcher{
		Wake: wake, wake: wake, tree: t, budget: math.MaxInt,
		watched: map[string]int{}, events: map[string]bool{}, nextSweep: time.Now().Add(sweepInterval),
	}
	if watchesCostDescriptors {
		w.budget = 2000
	}
	if maxWatches > 0 {
		w.budget = maxWatches
	}
	if notifier, err := fsnotify.NewWatcher(); err == nil {
		w.notifier = notifier
		go w.collect()
	}
	return w
}

// With kqueue, a watch keeps every file of the folder open.
const watchesCostDescriptors = runtime.GOOS != "linux" && runtime.GOOS != "windows"

// Close stops watching.
func (w *Watcher) Close() {
	if w.notifier != nil {
		w.notifier.Close()
	}
}

// Polled is the number of folders that could not be watched.
func (w *Watcher) Polled() int { return len(w.polled) }

func (w *Watcher) collect() {
	for {
		select {
		case event, ok := <-w.notifier.Events:
			if !ok {
				return
			}
			if rel, err := filepath.Rel(w.tree.path, event.Name); err == nil {
				w.note(filepath.ToSlash(rel), event.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename))
			}
		case _, ok := <-w.notifier.Errors:
			if !ok {
				return
			}
			w.mu.Lock()
			w.overflow = true
			w.mu.Unlock()
			w.note(".", false)
		}
	}
}

func (w *Watcher) note(location string, moved bool) {
	w.mu.Lock()
	w.events[location] = w.events[location] || moved
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Refresh scans what has changed, and what is due to be polled.
func (w *Watcher) Refresh() error {
	w.mu.Lock()
	events, overflow := w.events, w.overflow
	w.events, w.overflow = map[string]bool{}, false
	w.mu.Unlock()

	var stale []string
	for location, moved := range events {
		stale = append(stale, norm.NFC.String(Parent(location)))
		// A watch follows a folder that moves, and dies with one that is replaced.
		if _, ok := w.watched[location+"/"]; ok && moved {
			w.unwatch(func(watched string) bool { return strings.HasPrefix(watched, location+"/") })
		}
	}
	if overflow {
		w.unwatch(func(string) bool { return true })
	}
	start := time.Now()
	polling := start.After(w.nextPoll)
	if polling {
		// The top folder's scan reads the ignore files outside it, which have no watch.
		stale = append(append(stale, ""), w.polled...)
	}
	if start.After(w.nextSweep) {
		stale, w.nextSweep = slices.Collect(maps.Keys(w.tree.folders)), start.Add(sweepInterval)
	}
	if len(stale) == 0 {
		return nil
	}
	err := w.tree.Rescan(stale)
	if polling {
		w.nextPoll = start.Add(max(pollInterval, scanShare*time.Since(start)))
	}
	// A folder may change between its scan and the start of its watch.
	for err == nil {
		if stale = w.adjustWatches(); len(stale) == 0 {
			break
		}
		err = w.tree.Rescan(stale)
	}
	return err
}

// adjustWatches matches the watches to the tree and returns the newly watched.
func (w *Watcher) adjustWatches() (added []string) {
	w.unwatch(func(location string) bool {
		f := w.tree.folders[norm.NFC.String(location)]
		return f == nil || f.location != location
	})
	w.polled = nil
	exhausted := w.notifier == nil
	for key, f := range w.tree.folders {
		if _, ok := w.watched[f.location]; ok {
			continue
		}
		cost := 1
		if watchesCostDescriptors {
			cost += len(f.files) + len(f.folders) + len(f.leftOut)
		}
		if !exhausted && cost <= w.budget {
			if exhausted = w.notifier.Add(filepath.Join(w.tree.path, f.location)) != nil; !exhausted {
				w.watched[f.location], w.budget = cost, w.budget-cost
				added = append(added, key)
				continue
			}
		}
		w.polled = append(w.polled, key)
	}
	return added
}

func (w *Watcher) unwatch(matches func(location string) bool) {
	for location, cost := range w.watched {
		if matches(location) {
			// The watch of a deleted folder has already ended.
			_ = w.notifier.Remove(filepath.Join(w.tree.path, location))
			w.budget += cost
			delete(w.watched, location)
		}
	}
}
