package token_test

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/postern-mcp/postern/store/storetest"
	"github.com/postern-mcp/postern/store/token"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func migrated(driver, source string) *sql.DB {
	db := must(sql.Open(driver, source))
	must(db.Exec(string(must(fs.ReadFile(token.Migrations(), "00001_tokens.sql")))))
	return db
}

func eachEngine(t *testing.T, test func(*testing.T, *sql.DB)) {
	storetest.EachEngine(t, func(t *testing.T, empty storetest.Database) {
		driver, source := "sqlite", empty.File()
		if empty.URL != "" {
			driver, source = "pgx", empty.URL
		}
		db := migrated(driver, source)
		defer db.Close()
		test(t, db)
	})
}

func create(t *testing.T, q token.Querier, scope string, details token.Details) (token.Token, string) {
	t.Helper()
	created, text, err := token.Create(t.Context(), q, scope, details)
	if err != nil {
		t.Fatal(err)
	}
	return created, text
}

func wantError(t *testing.T, want error) func(token.Token, error) {
	return func(_ token.Token, err error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestVerify(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *sql.DB) {
		ctx, expiry := t.Context(), time.Now().Add(time.Hour).Truncate(time.Millisecond)
		created, text := create(t, db, "acme", token.Details{Label: "ci", CreatedBy: "ana", AllowedTools: []string{"a,b", "c"}, ExpiresAt: expiry})
		got := must(token.Verify(ctx, db, text))
		if got.ID != created.ID || got.Scope != "acme" || got.Label != "ci" || got.CreatedBy != "ana" ||
			!got.ExpiresAt.Equal(expiry) || !slices.Equal(got.AllowedTools, []string{"a,b", "c"}) {
			t.Errorf("got %+v", got)
		}
		if !regexp.MustCompile(`^tok_[a-z2-7]{16}$`).MatchString(got.ID) || got.Active(expiry) {
			t.Errorf("id %q, active at its expiry: %v", got.ID, got.Active(expiry))
		}
		if stored := fmt.Sprintf("%+v", got); strings.Contains(stored, text[len(got.Prefix):]) {
			t.Errorf("the secret is stored: %s", stored)
		}

		_, expired := create(t, db, "acme", token.Details{ExpiresAt: time.Unix(0, 0)})
		for _, bad := range []string{text[:len(text)-1] + "0", text + "a", strings.Replace(text, "acme", "other", 1), expired, "", "vk_\x00"} {
			wantError(t, token.ErrInvalid)(token.Verify(ctx, db, bad))
		}
		if unrestricted, _ := create(t, db, "acme", token.Details{AllowedTools: []string{}}); unrestricted.AllowedTools != nil {
			t.Error("an empty list of tools must come back as no list")
		}

		db.Close()
		if _, err := token.Verify(ctx, db, text); err == nil || errors.Is(err, token.ErrInvalid) {
			t.Errorf("a database failure reads as %v", err)
		}
	})
}

func TestRotateAndRevoke(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *sql.DB) {
		ctx, notFound := t.Context(), wantError(t, token.ErrNotFound)
		created, old := create(t, db, "acme", token.Details{})
		create(t, db, "other", token.Details{})
		notFound(token.Get(ctx, db, "other", created.ID))
		notFound(token.Revoke(ctx, db, "other", created.ID))
		notFound(token.Rotate(ctx, db, created.ID, must(token.Mint("other")), time.Time{}))

		next := must(token.Mint("acme"))
		must(token.Rotate(ctx, db, created.ID, next, time.Time{}))
		wantError(t, token.ErrInvalid)(token.Verify(ctx, db, old))
		if got := must(token.Verify(ctx, db, next.Text())); got.ID != created.ID {
			t.Errorf("rotation changed the id to %s", got.ID)
		}

		revoked := must(token.Revoke(ctx, db, "acme", created.ID))
		must(token.Revoke(ctx, db, "acme", created.ID))
		wantError(t, token.ErrInvalid)(token.Verify(ctx, db, next.Text()))
		notFound(token.Rotate(ctx, db, created.ID, must(token.Mint("acme")), time.Time{}))
		if list := must(token.List(ctx, db, "acme")); len(list) != 1 || list[0].RevokedAt.IsZero() || !list[0].RevokedAt.Equal(revoked.RevokedAt) {
			t.Errorf("listed %+v", list)
		}
	})
}

func TestBadTextLeavesATransactionUsable(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *sql.DB) {
		ctx, notFound, tx := t.Context(), wantError(t, token.ErrNotFound), must(db.Begin())
		supplied := must(token.Adopt("vk_acme_" + secret))
		for _, bad := range []string{"a\x00", "\xff"} {
			notFound(token.Get(ctx, tx, "acme", bad))
			notFound(token.Lookup(ctx, tx, bad))
			notFound(token.Revoke(ctx, tx, bad, "x"))
			notFound(token.Rotate(ctx, tx, bad, supplied, time.Time{}))
			wantError(t, token.ErrInvalidText)(token.Insert(ctx, tx, supplied, token.Details{Label: bad}))
			must(token.List(ctx, tx, bad))
		}
		must(token.Insert(ctx, tx, supplied, token.Details{}))
		if err := tx.Commit(); err != nil {
			t.Fatal(err)
		}
		must(token.Verify(ctx, db, "vk_acme_"+secret))
	})
}

func TestRecordUse(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *sql.DB) {
		ctx, now := t.Context(), time.Now().Truncate(time.Millisecond)
		used, _ := create(t, db, "acme", token.Details{})
		idle, _ := create(t, db, "acme", token.Details{})
		batch := map[string]time.Time{used.ID: now}
		for i := range 600 {
			batch[fmt.Sprint("gone", i)] = now
		}
		for _, uses := range []map[string]time.Time{batch, {used.ID: now.Add(-time.Hour)}, nil} {
			if err := token.RecordUse(ctx, db, uses); err != nil {
				t.Fatal(err)
			}
		}
		used, idle = must(token.Get(ctx, db, "acme", used.ID)), must(token.Get(ctx, db, "acme", idle.ID))
		if !used.LastUsedAt.Equal(now) || !idle.LastUsedAt.IsZero() {
			t.Errorf("last used %v and %v", used.LastUsedAt, idle.LastUsedAt)
		}
	})
}
