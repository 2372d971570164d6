package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"math"

	"github.com/postern-mcp/postern/store/delta"
)

const whereDocument = " FROM versions WHERE tenant = $1 AND project = $2 AND path = $3"

// Hash returns the content hash of a document with these bytes.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Versions returns a document's history, newest first, from below the given
// number. 0 starts at the newest.
func (q *Queries) Versions(ctx context.Context, tenant, project, path string, below int64, limit int) ([]Version, error) {
	if below == 0 {
		below = math.MaxInt64
	}
	return selectAll(ctx, q, versionFields, "SELECT "+versionColumns+whereDocument+" AND version < $4 ORDER BY version DESC LIMIT $5",
		tenant, project, path, below, limit)
}

// DocumentAt returns a document as it was at one version, or ErrNotFound. A
// version that deleted it has no content.
func (s *Store) DocumentAt(ctx context.Context, tenant, project, path string, number int64) (d Document, err error) {
	err = s.Snapshot(ctx, func(q *Queries) error {
		d.Version, err = selectOne(ctx, q, versionFields, "SELECT "+versionColumns+whereDocument+" AND version = $4", tenant, project, path, number)
		if err != nil || d.Deleted() {
			return err
		}
		d.Content, err = q.contentAt(ctx, tenant, project, path, number)
		if err == nil && Hash(d.Content) != d.Hash {
			return fmt.Errorf("version %d of %q is damaged: its content does not match its hash", number, path)
		}
		return err
	})
	return d, err
}

// contentAt undoes later versions, from the nearest one that needs no content or else from the current document.
func (q *Queries) contentAt(ctx context.Context, tenant, project, path string, number int64) ([]byte, error) {
	var content, spare []byte
	from, err := selectOne(ctx, q, itself[int64], "SELECT version"+whereDocument+" AND version > $4 AND whole ORDER BY version LIMIT 1",
		tenant, project, path, number)
	if errors.Is(err, ErrNotFound) {
		var current Document
		current, err = q.Document(ctx, tenant, project, path)
		from, content = current.Number, current.Content
	}
	if err != nil {
		return nil, err
	}
	err = q.each(Patient(ctx), func(rows *sql.Rows) error {
		var undo sql.RawBytes
		if err := rows.Scan(&undo); err != nil {
			return err
		}
		earlier, err := delta.Apply(spare[:0], content, undo)
		content, spare = earlier, content
		return err
	}, "SELECT undo"+whereDocument+" AND version > $4 AND version <= $5 ORDER BY version DESC", tenant, project, path, number, from)
	return content, err
}
