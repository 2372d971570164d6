package store

import (
	"context"
	"strings"
)

// engine is all that differs between the two databases, the schema aside.
type engine interface {
	name() string
	// deadline bounds one statement.
	deadline(ctx context.Context) (context.Context, context.CancelFunc)
	beginWrite() string
	beginSnapshot() string
	// lockStore makes the transaction the only one that holds this lock.
	lockStore(ctx context.Context, tx *Tx) error
	// oneOf returns SQL that follows a column and tests it against the list
	// in the given parameter, and the value to bind there.
	oneOf(parameter string, values []string) (sql string, list any)
	insert(ctx context.Context, tx *Tx, b *bulk) error
	scrub(ctx context.Context, q *Queries) error
}

// bulk is an insert of many rows. A column's values all have one of the types
// string, int64, bool and []byte, and none is nil.
type bulk struct {
	table string
	// columns are separated by ", ".
	columns    string
	onConflict string
	rows       [][]any
}

func (b *bulk) add(row ...any) { b.rows = append(b.rows, row) }

func (b *bulk) statement(source string, parameters []string) string {
	return "INSERT INTO " + b.table + " (" + b.columns + ") " + source + "(" + strings.Join(parameters, ", ") + ") " + b.onConflict
}

func (tx *Tx) insert(ctx context.Context, b *bulk) error {
	if len(b.rows) == 0 {
		return nil
	}
	return tx.engine.insert(ctx, tx, b)
}

type patientKey struct{}

// Patient lifts the time limit on each statement, for work whose size is the
// store's, such as a backup or the removal of a project.
func Patient(ctx context.Context) context.Context {
	return context.WithValue(ctx, patientKey{}, true)
}
