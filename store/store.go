// Package store keeps Postern's data in SQLite or PostgreSQL. It knows nothing
// of HTTP, MCP or policy. Each query is written once and runs on both engines.
//
// Every change to a tenant runs in [Store.Change], which holds the tenant's
// revision row until it commits. Changes to one tenant are therefore serial,
// and each logs what it touched so that replicas can catch up.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

var (
	// ErrNotFound reports that the named row does not exist.
	ErrNotFound = errors.New("not found")
	// ErrExists reports that a row with that name exists already.
	ErrExists = errors.New("already exists")
	// ErrUnavailable wraps every failure of the database itself.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrNotText reports a string with NUL or invalid UTF-8, which PostgreSQL cannot hold.
	ErrNotText = errors.New("text must be UTF-8 without NUL")
)

// Store is an open database. Its embedded queries read what is committed.
type Store struct {
	Queries
	// The pools are apart so that a writer holding a lock can always read.
	reads, writes *sql.DB
}

// Tx is a write transaction. Its embedded queries see its own changes.
type Tx struct {
	Queries
}

// SQLiteFile is the name of the database in a data folder.
const SQLiteFile = "postern.db"

// Open opens and migrates the PostgreSQL database at url or, if that is "",
// the SQLite database in the data folder, creating both as needed.
func Open(ctx context.Context, dataDir, url string) (*Store, error) {
	return open(ctx, dataDir, url, (*Store).migrate)
}

// OpenExisting opens a store of this release, and neither creates nor migrates one.
func OpenExisting(ctx context.Context, dataDir, url string) (*Store, error) {
	if url == "" {
		if _, err := os.Stat(filepath.Join(dataDir, SQLiteFile)); err != nil {
			return nil, fmt.Errorf("there is no store in %s: %w", dataDir, err)
		}
	}
	s, err := open(ctx, dataDir, url, (*Store).Ready)
	if isMissingTable(err) {
		return nil, errors.New("there is no store in that database")
	}
	return s, err
}

func open(ctx context.Context, dataDir, url string, prepare func(*Store, context.Context) error) (*Store, error) {
	s, err := connect(ctx, dataDir, url)
	if err != nil {
		return nil, err
	}
	if err := prepare(s, ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func connect(ctx context.Context, dataDir, url string) (*Store, error) {
	if url != "" {
		return openPostgres(url)
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	return openSQLite(ctx, filepath.Join(dataDir, SQLiteFile))
}

func newStore(engine engine, reads, writes *sql.DB) *Store {
	return &Store{Queries: Queries{db: reads, engine: engine}, reads: reads, writes: writes}
}

// Pools returns the connection pools by name, for their statistics.
func (s *Store) Pools() map[string]*sql.DB {
	return map[string]*sql.DB{"reads": s.reads, "writes": s.writes}
}

// Engine names the database in use: "sqlite" or "postgres".
func (s *Store) Engine() string { return s.engine.name() }

// Close releases the store's connections.
func (s *Store) Close() error {
	return errors.Join(s.reads.Close(), s.writes.Close())
}

// Transact runs work in a transaction that takes no revision, and commits if
// it returns nil. It is for rows that no replica caches.
func (s *Store) Transact(ctx context.Context, work func(*Tx) error) error {
	return s.transact(ctx, s.writes, s.engine.beginWrite(), work)
}

// Snapshot runs reads that all see the store at one moment.
func (s *Store) Snapshot(ctx context.Context, read func(*Queries) error) error {
	return s.transact(ctx, s.reads, s.engine.beginSnapshot(), func(tx *Tx) error { return read(&tx.Queries) })
}

// transact sends BEGIN and COMMIT as statements, because sql.Tx has one
// deadline for its whole life and ours are for each statement.
func (s *Store) transact(ctx context.Context, pool *sql.DB, begin string, work func(*Tx) error) error {
	connectCtx, cancel := s.engine.deadline(ctx)
	conn, err := pool.Conn(connectCtx)
	cancel()
	if err != nil {
		return unavailable(err)
	}
	tx := &Tx{Queries{db: conn, engine: s.engine}}
	committed := false
	defer func() {
		if !committed {
			abandon(context.WithoutCancel(ctx), tx, conn)
		}
		_ = conn.Close()
	}()
	if err := tx.exec(ctx, begin); err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return err
	}
	// A caller that hangs up now must not leave the outcome in doubt.
	if err := tx.exec(context.WithoutCancel(ctx), "COMMIT"); err != nil {
		return err
	}
	committed = true
	return nil
}

// abandon rolls back, and keeps the connection out of the pool if it cannot.
func abandon(ctx context.Context, tx *Tx, conn *sql.Conn) {
	if tx.exec(ctx, "ROLLBACK") != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}

func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
