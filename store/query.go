package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Queries are the reads that a [Store] and a [Tx] share.
type Queries struct {
	db     querier
	engine engine
}

func (q *Queries) exec(ctx context.Context, query string, args ...any) error {
	_, err := q.affect(ctx, query, args...)
	return err
}

// affect runs a statement and returns how many rows it changed.
func (q *Queries) affect(ctx context.Context, query string, args ...any) (int64, error) {
	if !allText(args) {
		return 0, ErrNotText
	}
	ctx, cancel := q.engine.deadline(ctx)
	defer cancel()
	result, err := q.db.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, unavailable(err)
	}
	count, err := result.RowsAffected()
	return count, unavailable(err)
}

// affectOne runs a statement and returns ifNone when it changed no row.
func (q *Queries) affectOne(ctx context.Context, ifNone error, query string, args ...any) error {
	count, err := q.affect(ctx, query, args...)
	if err == nil && count == 0 {
		return ifNone
	}
	return err
}

// each calls scan for every row. scan must not query, as the connection is busy.
func (q *Queries) each(ctx context.Context, scan func(*sql.Rows) error, query string, args ...any) error {
	if !allText(args) {
		return nil // no row holds such a value
	}
	ctx, cancel := q.engine.deadline(ctx)
	defer cancel()
	rows, err := q.db.QueryContext(ctx, query, args...)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return unavailable(err)
		}
	}
	return unavailable(rows.Err())
}

// selectAll returns a value for each row. fields gives the places of the columns in it.
func selectAll[T any](ctx context.Context, q *Queries, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var all []T
	var row, zero T
	places := fields(&row)
	err := q.each(ctx, func(rows *sql.Rows) error {
		row = zero
		err := rows.Scan(places...)
		all = append(all, row)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return all, nil
}

// selectOne returns the first row, or ErrNotFound.
func selectOne[T any](ctx context.Context, q *Queries, fields func(*T) []any, query string, args ...any) (T, error) {
	all, err := selectAll(ctx, q, fields, query, args...)
	if len(all) > 0 {
		return all[0], nil
	}
	if err == nil {
		err = ErrNotFound
	}
	var zero T
	return zero, err
}

// selectCounts returns the rows of a query for a name and a number.
func selectCounts(ctx context.Context, q *Queries, query string, args ...any) (map[string]int64, error) {
	counts := map[string]int64{}
	var name string
	var count int64
	return counts, q.each(ctx, func(rows *sql.Rows) error {
		err := rows.Scan(&name, &count)
		counts[name] = count
		return err
	}, query, args...)
}

// itself is the fields function for a query of one column.
func itself[T any](value *T) []any { return []any{value} }

func allText(args []any) bool {
	for _, arg := range args {
		if s, ok := arg.(string); ok && (strings.IndexByte(s, 0) >= 0 || !utf8.ValidString(s)) {
			return false
		}
	}
	return true
}

// millis scans a column of Unix milliseconds, where 0 and NULL are the zero time.
type millis struct{ into *time.Time }

func (m millis) Scan(value any) error {
	n, ok := value.(int64)
	switch {
	case !ok && value != nil:
		return fmt.Errorf("a time is stored as %T", value)
	case n == 0:
		*m.into = time.Time{}
	default:
		*m.into = time.UnixMilli(n).UTC()
	}
	return nil
}

// uncopied scans a column of bytes, which may be NULL, without the copy that
// database/sql would make. Both drivers allocate each value anew.
type uncopied struct{ into *[]byte }

func (u uncopied) Scan(value any) error {
	content, ok := value.([]byte)
	if !ok && value != nil {
		return fmt.Errorf("content is stored as %T", value)
	}
	*u.into = content
	return nil
}

// commaList scans a column of comma-separated words.
type commaList struct{ into *[]string }

func (l commaList) Scan(value any) error {
	var joined sql.NullString
	err := joined.Scan(value)
	*l.into = nil
	if joined.String != "" {
		*l.into = strings.Split(joined.String, ",")
	}
	return err
}

// notNull keeps an empty value from being bound as NULL.
func notNull(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
