// Package storetest gives tests an empty store on each engine.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/postern-mcp/postern/store"
)

// Database is an empty database that lasts as long as its test. It can be
// opened many times, as replicas do.
type Database struct {
	// Dir is a data folder, which holds the SQLite file.
	Dir string
	// URL is set for PostgreSQL.
	URL string
}

// SQLite returns a database in a temporary folder.
func SQLite(t testing.TB) Database { return Database{Dir: t.TempDir()} }

// Postgres returns a schema of its own on the server in POSTERN_TEST_POSTGRES.
func Postgres(t testing.TB) Database {
	t.Helper()
	server := Env(t, "POSTERN_TEST_POSTGRES")
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(t, server, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { Exec(t, server, "DROP SCHEMA "+schema+" CASCADE") })
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return Database{Dir: t.TempDir(), URL: address.String()}
}

// Exec runs SQL on the PostgreSQL database at the URL.
func Exec(t testing.TB, url, sql string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, sql); err != nil {
		t.Fatal(err)
	}
}

// EachEngine runs the test once on SQLite and once on PostgreSQL.
func EachEngine(t *testing.T, test func(t *testing.T, db Database)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Open opens the database until the test ends.
func (db Database) Open(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), db.Dir, db.URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// File is the path of the SQLite file.
func (db Database) File() string { return filepath.Join(db.Dir, store.SQLiteFile) }
