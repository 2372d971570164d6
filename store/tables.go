package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// table describes one of our tables, alike on both engines.
type table struct {
	name    string
	columns []tableColumn
}

type tableColumn struct{ name, kind string }

// columnKinds gives, for each type that the schema may use, a place to scan one
// value into and the value as a bulk insert takes it.
var columnKinds = map[string]func() (place any, value func() any){
	"TEXT":    holder[string],
	"BIGINT":  holder[int64],
	"BOOLEAN": holder[bool],
	"BLOB":    holder[[]byte],
}

func holder[T any]() (place any, value func() any) {
	var held T
	return &held, func() any { return held }
}

func (t table) columnList() string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return strings.Join(names, ", ")
}

// layout is this release's schema.
type layout struct {
	migrations []string
	// tables are in the order of their creation, so each follows those it refers to.
	tables []table
}

// readLayout runs the migrations on a scratch database and looks at the result.
// So no table can be forgotten, and none of another program's is included.
func readLayout(ctx context.Context) (l layout, err error) {
	db := sql.OpenDB(sqliteConnector(":memory:"))
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(1)
	scratch := &Queries{db: db, engine: sqliteEngine{}}
	all, err := migrations(dialects["sqlite"])
	if err != nil {
		return layout{}, err
	}
	for _, m := range all {
		if err := scratch.exec(ctx, m.sql); err != nil {
			return layout{}, err
		}
		l.migrations = append(l.migrations, m.name)
	}
	err = scratch.each(ctx, func(rows *sql.Rows) error {
		var name string
		var c tableColumn
		var required bool
		if err := rows.Scan(&name, &c.name, &c.kind, &required); err != nil {
			return err
		}
		if columnKinds[c.kind] == nil || !required {
			return fmt.Errorf("%s.%s must be NOT NULL and of a type that a backup knows", name, c.name)
		}
		if len(l.tables) == 0 || l.tables[len(l.tables)-1].name != name {
			l.tables = append(l.tables, table{name: name})
		}
		last := &l.tables[len(l.tables)-1]
		last.columns = append(last.columns, c)
		return nil
	}, `SELECT t.name, c.name, c.type, c."notnull" OR c.pk > 0 FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' ORDER BY t.rowid, c.cid`)
	return l, err
}
