package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// statementTimeout turns a stalled database into a prompt refusal.
	statementTimeout = 4 * time.Second
	postgresReaders  = 12
	postgresWriters  = 6
	// storeLockID is "postern" in ASCII.
	storeLockID = 0x706f737465726e
)

func openPostgres(url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The driver's text can quote the password.
		return nil, errors.New("the database URL is not valid: write postgres://user:password@host:port/database")
	}
	if !strings.Contains(url, "default_query_exec_mode") {
		// Unnamed statements work behind any pooler, in one round trip.
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	checks := connectionChecks()
	return newStore(postgresEngine{}, postgresPool(config, postgresReaders, checks), postgresPool(config, postgresWriters, checks)), nil
}

// connectionChecks ping a connection that has been idle for a second, as pgx does,
// or since another was opened: that is what follows a restart of the database.
func connectionChecks() []stdlib.OptionOpenDB {
	var lastOpened atomic.Pointer[time.Time]
	return []stdlib.OptionOpenDB{
		stdlib.OptionAfterConnect(func(context.Context, *pgx.Conn) error {
			lastOpened.Store(new(time.Now()))
			return nil
		}),
		stdlib.OptionShouldPing(func(_ context.Context, p stdlib.ShouldPingParams) bool {
			return p.IdleDuration > min(time.Second, time.Since(*lastOpened.Load()))
		}),
	}
}

func postgresPool(config *pgx.ConnConfig, connections int, options []stdlib.OptionOpenDB) *sql.DB {
	db := stdlib.OpenDB(*config, options...)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return db
}

func isMissingTable(err error) bool {
	const undefinedTable = "42P01"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == undefinedTable
}

type postgresEngine struct{}

func (postgresEngine) name() string { return "postgres" }

func (postgresEngine) deadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Value(patientKey{}) != nil {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, statementTimeout)
}

// A replica that vanishes mid-change must not hold its tenant's lock for good,
// and an acknowledged change must be on disk whatever the server's default.
func (postgresEngine) beginWrite() string {
	return `BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = '30s';
		SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`
}

func (postgresEngine) beginSnapshot() string {
	return "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
}

func (postgresEngine) lockStore(ctx context.Context, tx *Tx) error {
	return tx.exec(ctx, "SELECT pg_advisory_xact_lock($1)", int64(storeLockID))
}

func (postgresEngine) oneOf(parameter string, values []string) (string, any) {
	return " = ANY(" + parameter + ")", values
}

func (postgresEngine) insert(ctx context.Context, tx *Tx, b *bulk) error {
	arrays := make([]any, len(b.rows[0]))
	parameters := make([]string, len(arrays))
	for i, first := range b.rows[0] {
		var element string
		switch first.(type) {
		case string:
			element, arrays[i] = "text", column[string](b.rows, i)
		case int64:
			element, arrays[i] = "bigint", column[int64](b.rows, i)
		case bool:
			element, arrays[i] = "boolean", column[bool](b.rows, i)
		case []byte:
			element, arrays[i] = "bytea", column[[]byte](b.rows, i)
		default:
			return fmt.Errorf("insert into %s: column %d is a %T", b.table, i, first)
		}
		parameters[i] = fmt.Sprintf("$%d::%s[]", i+1, element)
	}
	return tx.exec(ctx, b.statement("SELECT * FROM unnest", parameters), arrays...)
}

// scrub frees the removed rows' space. PostgreSQL overwrites it only when it reuses it.
func (postgresEngine) scrub(ctx context.Context, q *Queries) error {
	return q.exec(ctx, "VACUUM documents, versions")
}

func column[T any](rows [][]any, index int) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i], _ = row[index].(T)
	}
	return values
}
