package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const sqliteBusyTimeout = 10 * time.Second

func openSQLite(ctx context.Context, file string) (*Store, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	if err := createPrivate(file); err != nil {
		return nil, fmt.Errorf("create the store: %w", err)
	}
	writes := sqlitePool(file, 1, "page_size(8192)", "synchronous(FULL)", "foreign_keys(1)",
		"cache_size(-8192)", "wal_autocheckpoint(4000)", "journal_size_limit(41943040)")
	if err := enableWAL(ctx, writes); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", file, err), writes.Close())
	}
	reads := sqlitePool(file, min(2*runtime.GOMAXPROCS(0)+2, 16), "query_only(1)", "cache_size(-1024)")
	return newStore(sqliteEngine{}, reads, writes), nil
}

// createPrivate sets the mode that SQLite copies to its side files. It never
// opens a file that exists, since closing one drops this process's locks on it.
func createPrivate(file string) error {
	f, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

// enableWAL retries, because SQLite skips its busy handler when two processes
// switch a new file at once.
func enableWAL(ctx context.Context, db *sql.DB) error {
	for deadline := time.Now().Add(sqliteBusyTimeout); ; time.Sleep(10 * time.Millisecond) {
		_, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		failure, ok := errors.AsType[*sqlite.Error](err)
		if !ok || failure.Code()&0xff != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

func sqlitePool(file string, connections int, pragmas ...string) *sql.DB {
	query := url.Values{"_pragma": pragmas, "_busy_timeout": {strconv.FormatInt(sqliteBusyTimeout.Milliseconds(), 10)}}
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"), RawQuery: query.Encode()}
	db := sql.OpenDB(sqliteConnector(dsn.String()))
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

type sqliteEngine struct{}

func (sqliteEngine) name() string { return "sqlite" }

// A local file does not stall, and the driver would spend a goroutine on each
// statement that can be cancelled.
func (sqliteEngine) deadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithoutCancel(ctx), func() {}
}

func (sqliteEngine) beginWrite() string { return "BEGIN IMMEDIATE" }

func (sqliteEngine) beginSnapshot() string { return "BEGIN" }

// SQLite has one writer at a time already.
func (sqliteEngine) lockStore(context.Context, *Tx) error { return nil }

func (sqliteEngine) oneOf(parameter string, values []string) (string, any) {
	list, _ := json.Marshal(values) // strings always encode
	return " IN (SELECT value FROM json_each(" + parameter + "))", string(list)
}

func (sqliteEngine) insert(ctx context.Context, tx *Tx, b *bulk) error {
	parameters := make([]string, len(b.rows[0]))
	for i := range parameters {
		parameters[i] = "?"
	}
	statement := b.statement("VALUES ", parameters)
	for _, row := range b.rows {
		if err := tx.exec(ctx, statement, row...); err != nil {
			return err
		}
	}
	return nil
}

// scrub rewrites the file without its free pages, then empties the log that held the old ones.
func (sqliteEngine) scrub(ctx context.Context, q *Queries) error {
	if err := q.exec(ctx, "VACUUM"); err != nil {
		return err
	}
	var frames int64
	blocked, err := selectOne(ctx, q, func(blocked *bool) []any { return []any{blocked, &frames, &frames} }, "PRAGMA wal_checkpoint(TRUNCATE)")
	if blocked {
		return errors.New("a long read, such as a backup, keeps the write-ahead log in use")
	}
	return err
}

type sqliteConnector string

func (sqliteConnector) Driver() driver.Driver { return &sqlite.Driver{} }

func (dsn sqliteConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := dsn.Driver().Open(string(dsn))
	if err != nil {
		return nil, err
	}
	return &preparingConn{Conn: conn, statements: map[string]preparedStatement{}}, nil
}
