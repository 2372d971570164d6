// Package replica keeps one process's caches true to the store, with no timers.
//
// Every change to a tenant takes its next revision and logs what it touched. A
// request first calls [Replica.CatchUp], which waits for a read of the revision
// that began after the call, and drops whatever was touched since the last one.
// So whatever was acknowledged before a request arrived, on any replica, is
// what that request sees.
package replica

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/postern-mcp/postern/store"
)

// Replica is this process's view of the store.
type Replica struct {
	Store *store.Store

	cache     *cache
	tenants   sync.Map // name -> *Tenant
	epochs    atomic.Uint64
	observers []Observer
}

// Observer learns what a tenant's changes touched, in order, after the cache
// has dropped those entries and before any request that caught up goes on. It
// must be quick. A touch of [store.KindEverything] means that anything may have changed.
type Observer func(tenant string, touches []store.Touch)

// New returns a replica that caches up to documentBytes of documents, and
// accounts and access files besides. With 0 it caches nothing.
func New(s *store.Store, documentBytes int64) *Replica {
	return &Replica{Store: s, cache: newCache(documentBytes)}
}

// Observe adds an observer. Call it before the first request.
func (r *Replica) Observe(o Observer) { r.observers = append(r.observers, o) }

// CatchUp returns the named tenant once its caches reflect every change that
// committed before the call. An unknown tenant is [store.ErrNotFound].
func (r *Replica) CatchUp(ctx context.Context, name string) (*Tenant, error) {
	if known, ok := r.tenants.Load(name); ok {
		t, _ := known.(*Tenant)
		return t, t.CatchUp(ctx)
	}
	// Only a tenant that exists gets an entry, so made-up names cost no memory.
	at, err := r.Store.Revision(ctx, name)
	if err != nil {
		return nil, err
	}
	r.tenants.LoadOrStore(name, newTenant(r, name, at))
	return r.CatchUp(ctx, name)
}

// Close stops the cache's background work.
func (r *Replica) Close() { r.cache.close() }

// Tenant is one tenant as this replica knows it.
type Tenant struct {
	Name string

	replica *Replica
	reads   sharedRead

	// epoch is part of every cache key, so a new one drops the whole cache.
	epoch atomic.Uint64
	// accessChanges counts changes to anything but plain documents.
	accessChanges atomic.Uint64

	// applying is held while the caches move from one revision to the next.
	applying sync.Mutex
	position atomic.Pointer[position]
}

// position is the revision that the caches reflect.
type position struct {
	store.Revision
	// passed closes when the tenant moves on.
	passed chan struct{}
}

func newTenant(r *Replica, name string, at store.Revision) *Tenant {
	t := &Tenant{Name: name, replica: r}
	t.epoch.Store(r.epochs.Add(1))
	t.position.Store(&position{at, make(chan struct{})})
	return t
}

// Store returns the store that holds the tenant.
func (t *Tenant) Store() *store.Store { return t.replica.Store }

// Revision returns the revision that the caches reflect, and a channel that
// closes when this replica learns of a later one.
func (t *Tenant) Revision() (store.Revision, <-chan struct{}) {
	at := t.position.Load()
	return at.Revision, at.passed
}

// AccessChanges returns a number that grows whenever anyone's access may have changed.
func (t *Tenant) AccessChanges() uint64 { return t.accessChanges.Load() }

// CatchUp is [Replica.CatchUp] for a tenant in hand.
func (t *Tenant) CatchUp(ctx context.Context) error {
	return t.reads.join(ctx, t.readRevision)
}

func (t *Tenant) readRevision(ctx context.Context) error {
	before := t.position.Load().Revision
	latest, err := t.Store().Revision(ctx, t.Name)
	if errors.Is(err, store.ErrNotFound) {
		// Only a restored database loses a tenant.
		return errors.Join(err, t.advance(ctx, before, store.Revision{}))
	}
	if err != nil || latest == before {
		return err
	}
	return t.advance(ctx, before, latest)
}

// maxReplayed is the backlog past which refilling the cache beats reading the log.
const maxReplayed = 2048

var everything = []store.Touch{{Key: store.Key{Kind: store.KindEverything}}}

// advance moves the caches to latest, which was read from the store at some
// time after they stood at before.
func (t *Tenant) advance(ctx context.Context, before, latest store.Revision) error {
	t.applying.Lock()
	defer t.applying.Unlock()
	at := t.position.Load().Revision
	switch {
	case latest == at:
		return nil
	case latest.Number > before.Number && latest.Number < at.Number:
		return nil // this replica's own commits overtook the read
	case latest.Number <= at.Number || latest.Number-at.Number > maxReplayed:
		t.apply(everything, latest)
		return nil
	}
	changes, err := t.Store().Changes(ctx, t.Name, at.Number, latest.Number)
	if err != nil {
		return err
	}
	t.apply(TouchesBetween(at, latest, changes), latest)
	return nil
}

// TouchesBetween joins the changes' touches, unless they fail to lead from one
// revision to the other: then the log has a gap, or the database was restored.
func TouchesBetween(from, to store.Revision, changes []store.LoggedChange) []store.Touch {
	var touches []store.Touch
	for _, change := range changes {
		if change.From != from {
			return everything
		}
		from, touches = change.To, append(touches, change.Touches...)
	}
	if from != to {
		return everything
	}
	return touches
}

// apply drops what was touched and moves to the revision. The caller holds t.applying.
func (t *Tenant) apply(touches []store.Touch, to store.Revision) {
	access := false
	for _, touch := range touches {
		access = access || touch.Kind != store.KindDocument
		if touch.Kind == store.KindEverything {
			t.epoch.Store(t.replica.epochs.Add(1))
		} else {
			t.replica.cache.drop(t.cacheKey(touch.Key))
		}
	}
	if access {
		t.accessChanges.Add(1)
	}
	for _, observe := range t.replica.observers {
		observe(t.Name, touches)
	}
	close(t.position.Swap(&position{to, make(chan struct{})}).passed)
}
