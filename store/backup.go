package store

import (
	"context"
	"database/sql"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A backup is one Zstandard stream, whose checksum covers it, of gob values: a
// backupHeader, backupChunks table by table, and an empty chunk as the end.

const (
	backupFormat = "postern backup 1"
	chunkRows    = 1000
	chunkBytes   = 4 << 20
)

var (
	// ErrNotEmpty refuses a restore over a store that is in use.
	ErrNotEmpty = errors.New("the store already holds tenants: restore into a new data folder or an empty database")
	// ErrBadBackup reports a file that is not a whole backup.
	ErrBadBackup = errors.New("this is not a Postern backup, or it is damaged or cut short")
)

// BackupInfo describes a backup.
type BackupInfo struct {
	// Release is the version of the program that made it.
	Release string    `json:"release"`
	Taken   time.Time `json:"taken"`
	// Rows counts the rows of each table that has any.
	Rows map[string]int `json:"rows"`
}

type backupHeader struct {
	Format, Release string
	Taken           time.Time
	Migrations      []string
}

type backupChunk struct {
	Table, Columns string
	Rows           [][]any
}

// Backup writes the whole store as of one moment, in a form that restores on
// either engine. Others may read and write meanwhile.
func (s *Store) Backup(ctx context.Context, w io.Writer, release string) (BackupInfo, error) {
	ctx = Patient(ctx)
	info := BackupInfo{Release: release, Taken: time.Now().UTC(), Rows: map[string]int{}}
	schema, err := readLayout(ctx)
	if err != nil {
		return info, err
	}
	compressed, err := zstd.NewWriter(w)
	if err != nil {
		return info, err
	}
	encoder := gob.NewEncoder(compressed)
	// The first failure to write is kept apart, as it is not the database's.
	writeErr := encoder.Encode(backupHeader{backupFormat, release, info.Taken, schema.migrations})
	write := func(chunk backupChunk) error {
		if writeErr == nil {
			writeErr = errors.Join(ctx.Err(), encoder.Encode(chunk))
		}
		return writeErr
	}
	err = s.Snapshot(ctx, func(q *Queries) error {
		for _, t := range schema.tables {
			err := q.dump(ctx, t, func(chunk backupChunk) error {
				info.Rows[t.name] += len(chunk.Rows)
				return write(chunk)
			})
			if err != nil {
				return err
			}
		}
		return write(backupChunk{})
	})
	if closeErr := compressed.Close(); writeErr == nil {
		writeErr = closeErr
	}
	if writeErr != nil {
		return info, fmt.Errorf("write the backup: %w", writeErr)
	}
	return info, err
}

func (q *Queries) dump(ctx context.Context, t table, write func(backupChunk) error) error {
	places, values := make([]any, len(t.columns)), make([]func() any, len(t.columns))
	for i, c := range t.columns {
		places[i], values[i] = columnKinds[c.kind]()
	}
	chunk, size := backupChunk{Table: t.name, Columns: t.columnList()}, 0
	err := q.each(ctx, func(rows *sql.Rows) error {
		if err := rows.Scan(places...); err != nil {
			return err
		}
		row := make([]any, len(values))
		for i, value := range values {
			row[i] = value()
			content, _ := row[i].([]byte)
			size += len(content)
		}
		if chunk.Rows = append(chunk.Rows, row); len(chunk.Rows) < chunkRows && size < chunkBytes {
			return nil
		}
		err := write(chunk)
		chunk.Rows, size = nil, 0
		return err
	}, "SELECT "+chunk.Columns+" FROM "+t.name)
	if err != nil || len(chunk.Rows) == 0 {
		return err
	}
	return write(chunk)
}

// Restore loads a backup into a store that has no tenants: all of it, or nothing.
// Each tenant then takes a new revision, in which record must leave its audit record.
func (s *Store) Restore(ctx context.Context, r io.Reader, record func(*Change, BackupInfo)) (BackupInfo, error) {
	ctx = Patient(ctx)
	schema, err := readLayout(ctx)
	if err != nil {
		return BackupInfo{}, err
	}
	plain, err := zstd.NewReader(r)
	if err != nil {
		return BackupInfo{}, err
	}
	defer plain.Close()
	decoder := gob.NewDecoder(plain)
	var header backupHeader
	if err := decoder.Decode(&header); err != nil || header.Format != backupFormat {
		return BackupInfo{}, ErrBadBackup
	}
	if !slices.Equal(header.Migrations, schema.migrations) {
		return BackupInfo{}, fmt.Errorf("the backup has the schema of Postern %s: restore it with that release, and then upgrade", header.Release)
	}
	info := BackupInfo{Release: header.Release, Taken: header.Taken, Rows: map[string]int{}}
	return info, s.Transact(ctx, func(tx *Tx) error {
		if err := tx.engine.lockStore(ctx, tx); err != nil {
			return err
		}
		if used, err := tx.HasTenants(ctx); err != nil {
			return err
		} else if used {
			return ErrNotEmpty
		}
		if err := tx.load(ctx, schema, decoder, info.Rows); err != nil {
			return err
		}
		tenants, err := tx.Tenants(ctx)
		for _, tenant := range tenants {
			if err == nil {
				err = (&Change{Tenant: tenant}).run(ctx, tx, func(c *Change) error { record(c, info); return nil })
			}
		}
		return err
	})
}

func (tx *Tx) load(ctx context.Context, schema layout, decoder *gob.Decoder, counts map[string]int) error {
	for ctx.Err() == nil {
		var chunk backupChunk
		if err := decoder.Decode(&chunk); err != nil {
			return fmt.Errorf("%w: %w", ErrBadBackup, err)
		}
		if chunk.Table == "" {
			// Only reading to the end checks the checksum.
			if err := decoder.Decode(&chunk); !errors.Is(err, io.EOF) {
				return ErrBadBackup
			}
			return nil
		}
		if !schema.fits(chunk) {
			return ErrBadBackup
		}
		if err := tx.insert(ctx, &bulk{table: chunk.Table, columns: chunk.Columns, rows: chunk.Rows}); err != nil {
			return fmt.Errorf("restore %s: %w", chunk.Table, err)
		}
		counts[chunk.Table] += len(chunk.Rows)
	}
	return ctx.Err()
}

// fits reports whether a chunk is of one of our tables, and readies its values.
func (l layout) fits(chunk backupChunk) bool {
	i := slices.IndexFunc(l.tables, func(t table) bool { return t.name == chunk.Table })
	if i < 0 || l.tables[i].columnList() != chunk.Columns {
		return false
	}
	for _, row := range chunk.Rows {
		if len(row) != len(l.tables[i].columns) {
			return false
		}
		for j, value := range row {
			if content, ok := value.([]byte); ok {
				row[j] = notNull(content)
			}
		}
	}
	return true
}
