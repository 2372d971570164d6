package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"text/template"

	"github.com/postern-mcp/postern/store/token"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// ErrNewerSchema reports a store that a later release has migrated.
var ErrNewerSchema = errors.New("the store was written by a newer release of Postern")

// dialect fills the gaps in a migration.
type dialect struct {
	Postgres    bool
	Text, Bytes string
}

var dialects = map[string]dialect{
	"sqlite": {Text: "TEXT", Bytes: "BLOB"},
	// Any other collation would let a range of paths reach into another folder.
	"postgres": {Postgres: true, Text: `TEXT COLLATE "C"`, Bytes: "BYTEA"},
}

type migration struct {
	name string
	sql  string
}

// migrations lists the token library's files and then our own.
func migrations(d dialect) ([]migration, error) {
	var all []migration
	for _, files := range []fs.FS{token.Migrations(), migrationFiles} {
		err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			source, err := template.ParseFS(files, path)
			if err != nil {
				return err
			}
			var text strings.Builder
			err = source.Execute(&text, d)
			all = append(all, migration{name: entry.Name(), sql: text.String()})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// migrate applies what is missing in one transaction. Its lock ends with that
// transaction, so replicas can start together, behind a pooler too.
func (s *Store) migrate(ctx context.Context) error {
	return s.Transact(ctx, func(tx *Tx) error {
		ctx := Patient(ctx)
		if err := tx.engine.lockStore(ctx, tx); err != nil {
			return err
		}
		if err := tx.exec(ctx, "CREATE TABLE IF NOT EXISTS schema_migrations (name TEXT PRIMARY KEY)"); err != nil {
			return err
		}
		missing, err := tx.missingMigrations(ctx)
		if err != nil {
			return err
		}
		for _, m := range missing {
			if err := tx.exec(ctx, m.sql); err != nil {
				return fmt.Errorf("migration %s: %w", m.name, err)
			}
			if err := tx.exec(ctx, "INSERT INTO schema_migrations (name) VALUES ($1)", m.name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (q *Queries) missingMigrations(ctx context.Context) ([]migration, error) {
	known, err := migrations(dialects[q.engine.name()])
	if err != nil {
		return nil, err
	}
	applied, err := selectAll(ctx, q, itself[string], "SELECT name FROM schema_migrations")
	if err != nil {
		return nil, err
	}
	for _, name := range applied {
		i := slices.IndexFunc(known, func(m migration) bool { return m.name == name })
		if i < 0 {
			return nil, fmt.Errorf("%w (it has the migration %s): upgrade this program", ErrNewerSchema, name)
		}
		known = slices.Delete(known, i, i+1)
	}
	return known, nil
}

// Ready reports whether the database answers and has exactly this release's schema.
func (s *Store) Ready(ctx context.Context) error {
	missing, err := s.missingMigrations(ctx)
	if err == nil && len(missing) > 0 {
		return fmt.Errorf("%w: the migration %s has not run", ErrUnavailable, missing[0].name)
	}
	return err
}
