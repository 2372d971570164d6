package replica

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func setEmail(t *testing.T, s *store.Store, user, email string) {
	t.Helper()
	_, err := s.Change(t.Context(), "t", func(c *store.Change) error { return c.PutUser(t.Context(), store.User{Name: user, Email: email}) })
	must(t, err)
}

func newStore(t *testing.T, db storetest.Database) *store.Store {
	t.Helper()
	s := db.Open(t)
	must(t, s.CreateTenant(t.Context(), "t", func(c *store.Change) error { return c.CreateProject(t.Context(), "p") }))
	return s
}

// reader reads users' addresses through a replica's cache, and counts its reads of the store.
type reader struct {
	*Replica
	t     *testing.T
	reads int
	// afterRead runs between a read of the store and the fill.
	afterRead func()
}

func newReader(t *testing.T, s *store.Store) *reader {
	t.Helper()
	r := &reader{Replica: New(s, 1<<20), t: t}
	t.Cleanup(r.Close)
	return r
}

func (r *reader) expect(user, email string, reads int) {
	r.t.Helper()
	tenant, err := r.CatchUp(r.t.Context(), "t")
	must(r.t, err)
	r.reads = 0
	got, err := Load(tenant, store.Key{Kind: store.KindUser, Name: user}, func() (string, int, error) {
		r.reads++
		u, err := r.Store.User(r.t.Context(), "t", user)
		if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		if r.afterRead != nil {
			r.afterRead()
		}
		return u.Email, 0, err
	})
	must(r.t, err)
	if got != email || r.reads != reads {
		r.t.Fatalf("%s has %q after %d reads; want %q after %d", user, got, r.reads, email, reads)
	}
}

func TestAChangeElsewhereDropsOnlyWhatItTouched(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		other := newStore(t, db)
		r := newReader(t, db.Open(t))
		setEmail(t, other, "a", "1")
		r.expect("a", "1", 1)
		r.expect("b", "", 1)
		r.expect("b", "", 0)
		setEmail(t, other, "b", "2")
		r.expect("b", "2", 1)
		r.expect("a", "1", 0)
	})
}

func TestAFillThatRacesAChangeLoses(t *testing.T) {
	s := newStore(t, storetest.SQLite(t))
	r := newReader(t, s)
	setEmail(t, s, "a", "old")
	r.afterRead = func() {
		setEmail(t, s, "a", "new")
		_, err := r.CatchUp(t.Context(), "t")
		must(t, err)
	}
	r.expect("a", "old", 1)
	r.afterRead = nil
	r.expect("a", "new", 1)
}

func TestARestoredDatabaseDropsEverything(t *testing.T) {
	for name, changes := range map[string]int{"behind": 1, "level": 2, "ahead": 3} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t, storetest.SQLite(t))
			setEmail(t, s, "a", "lost")
			setEmail(t, s, "b", "")
			r := newReader(t, s)
			r.expect("a", "lost", 1)

			r.Store = newStore(t, storetest.SQLite(t))
			for range changes {
				setEmail(t, r.Store, "b", "")
			}
			r.expect("a", "", 1)
		})
	}
}

func TestAGapInTheLogDropsEverything(t *testing.T) {
	at := func(n int64) store.Revision { return store.Revision{Number: n, Stamp: -n} }
	touch := []store.Touch{{Key: store.Key{Kind: store.KindUser}}}
	log := []store.LoggedChange{{From: at(1), To: at(2), Touches: touch}, {From: at(2), To: at(3), Touches: touch}}
	if got := TouchesBetween(at(1), at(3), log); len(got) != 2 {
		t.Errorf("a whole log gives %v", got)
	}
	for _, cut := range [][]store.LoggedChange{nil, log[:1], log[1:]} {
		if got := TouchesBetween(at(1), at(3), cut); len(got) != 1 || got[0].Kind != store.KindEverything {
			t.Errorf("%v gives %v", cut, got)
		}
	}
}

func TestAChangeSeesWhatOthersCommittedAndKeepsWhatItWrote(t *testing.T) {
	s := newStore(t, storetest.SQLite(t))
	r := newReader(t, s)
	r.expect("a", "", 1)
	tenant, err := r.CatchUp(t.Context(), "t")
	must(t, err)
	setEmail(t, s, "a", "theirs")
	key := store.Key{Kind: store.KindUser, Name: "a"}
	write := func(email string, outcome error) error {
		return tenant.Change(t.Context(), func(c *Change) error {
			if cached, ok := Cached[string](tenant, key); ok && cached == "" {
				t.Error("a stale entry is cached inside the change")
			}
			c.Keep(key, email, 0)
			return errors.Join(c.PutUser(t.Context(), store.User{Name: "a", Email: email}), outcome)
		})
	}
	must(t, write("ours", nil))
	r.expect("a", "ours", 0)
	if write("failed", errors.ErrUnsupported) == nil {
		t.Fatal("the change committed")
	}
	r.expect("a", "ours", 0)
}

func TestArrivalsShareTheNextReadAndNeverTheRunningOne(t *testing.T) {
	synctest.Test(t, testSharedRead)
}

func testSharedRead(t *testing.T) { //nolint:thelper // it is the test's body
	var shared sharedRead
	var reads atomic.Int32
	var callers sync.WaitGroup
	running, finish := make(chan struct{}), make(chan struct{})
	stale := errors.New("the read that was running")
	callers.Go(func() {
		_ = shared.join(t.Context(), func(context.Context) error { close(running); <-finish; return stale })
	})
	<-running
	for range 10 {
		callers.Go(func() {
			if err := shared.join(t.Context(), func(context.Context) error { reads.Add(1); return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	synctest.Wait()
	close(finish)
	callers.Wait()
	if reads.Load() != 1 {
		t.Errorf("ten arrivals took %d reads", reads.Load())
	}
}
