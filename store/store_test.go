package store_test

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
	"github.com/postern-mcp/postern/store/token"
)

// fixture is a store with the tenant "t" and its project "p".
type fixture struct {
	*store.Store
	t *testing.T
}

func eachStore(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Helper()
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		f := fixture{db.Open(t), t}
		f.addTenant("t")
		test(t, f)
	})
}

func (f fixture) addTenant(name string) {
	f.t.Helper()
	f.ok(f.CreateTenant(f.t.Context(), name, func(c *store.Change) error { return c.CreateProject(f.t.Context(), "p") }))
}

func (f fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) change(work func(*store.Change) error) store.LoggedChange {
	f.t.Helper()
	logged, err := f.Change(f.t.Context(), "t", work)
	f.ok(err)
	return logged
}

func (f fixture) same(got, want any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatalf("(-want +got)\n%s", diff)
	}
}

func (f fixture) is(err, want error) {
	f.t.Helper()
	if !errors.Is(err, want) {
		f.t.Fatalf("got %v, want %v", err, want)
	}
}

func TestReplicasMigrateTogether(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		var starting sync.WaitGroup
		for range 6 {
			starting.Go(func() {
				s, err := store.Open(t.Context(), db.Dir, db.URL)
				if err == nil {
					err = errors.Join(s.Ready(t.Context()), s.Close())
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		starting.Wait()
	})
}

func TestChangesFormOneUnbrokenHistory(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		start, err := f.Revision(ctx, "t")
		f.ok(err)
		var changing sync.WaitGroup
		for range 20 {
			changing.Go(func() {
				if _, err := f.Change(ctx, "t", func(c *store.Change) error { return c.PutUser(ctx, store.User{Name: "u"}) }); err != nil {
					t.Error(err)
				}
			})
		}
		changing.Wait()
		end, err := f.Revision(ctx, "t")
		f.ok(err)
		changes, err := f.Changes(ctx, "t", start.Number, end.Number)
		f.ok(err)
		f.same(len(changes), 20)
		at := start
		for _, change := range changes {
			f.same(change.From, at)
			f.same(change.Touches, []store.Touch{{Key: store.Key{Kind: store.KindUser, Name: "u"}}})
			at = change.To
		}
		f.same(at, end)
	})
}

func TestFailedChangeLeavesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		before, err := f.Revision(ctx, "t")
		f.ok(err)
		_, err = f.Change(ctx, "t", func(c *store.Change) error {
			f.ok(c.PutUser(ctx, store.User{Name: "u"}))
			return c.CreateProject(ctx, "p")
		})
		f.is(err, store.ErrExists)
		_, err = f.User(ctx, "t", "u")
		f.is(err, store.ErrNotFound)
		f.same(f.change(func(*store.Change) error { return nil }).To, before)
		after, err := f.Revision(ctx, "t")
		f.ok(err)
		f.same(after, before)
	})
}

func TestTextThatPostgresCannotHoldIsNoOutage(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		for _, bad := range []string{"a\x00b", "a\xffb"} {
			_, err := f.User(t.Context(), "t", bad)
			f.is(err, store.ErrNotFound)
			_, err = f.Change(t.Context(), "t", func(c *store.Change) error {
				return c.PutUser(t.Context(), store.User{Name: "u", Email: bad})
			})
			f.is(err, store.ErrNotText)
		}
	})
}

func (f fixture) addHolder(user store.User, pin string) store.Token {
	f.t.Helper()
	secret, err := token.Mint("t")
	f.ok(err)
	var issued store.Token
	f.change(func(c *store.Change) error {
		ctx := f.t.Context()
		f.ok(c.PutUser(ctx, user))
		f.ok(c.PutGrant(ctx, store.Grant{User: user.Name, Project: "p", Role: "writer"}))
		issued, err = c.CreateToken(ctx, secret, token.Details{}, store.Holder{User: user.Name, Project: pin})
		return err
	})
	return issued
}

func (f fixture) active(t store.Token) bool {
	f.t.Helper()
	now, err := f.TokenByPrefix(f.t.Context(), "t", t.Prefix)
	f.ok(err)
	return now.Active(time.Now())
}

func TestNothingCrossesTenants(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		f.addTenant("other")
		issued := f.addHolder(store.User{Name: "u"}, "")
		f.save("a.md", "text")
		_, err := f.TokenByPrefix(ctx, "other", issued.Prefix)
		f.is(err, store.ErrNotFound)
		_, err = f.Document(ctx, "other", "p", "a.md")
		f.is(err, store.ErrNotFound)
		_, err = f.Change(ctx, "other", func(c *store.Change) error { return c.RevokeToken(ctx, issued.ID) })
		f.is(err, store.ErrNotFound)
		f.same(f.active(issued), true)
	})
}

func TestANamesakeInheritsNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		pinned := f.addHolder(store.User{Name: "person"}, "p")
		personal := f.addHolder(store.User{Name: "person"}, "")
		member := f.addHolder(store.User{Name: "bot", Project: "p"}, "")
		f.save("a/b.md", "text")
		f.change(func(c *store.Change) error { return errors.Join(c.DeleteProject(ctx, "p"), c.CreateProject(ctx, "p")) })

		f.same([]bool{f.active(pinned), f.active(member), f.active(personal)}, []bool{false, false, true})
		grants, err := f.Grants(ctx, "t")
		f.ok(err)
		versions, err := f.Versions(ctx, "t", "p", "a/b.md", 0, 10)
		f.ok(err)
		f.same(slices.Concat(f.list(store.Page{Recursive: true}), f.folders(store.Page{Recursive: true})), []string(nil))
		f.same(len(grants)+len(versions), 0)

		f.change(func(c *store.Change) error { return c.DeleteUser(ctx, "person") })
		f.same(f.active(personal), false)
	})
}
