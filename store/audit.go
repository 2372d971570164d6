package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"slices"
)

// AuditLink is the hash chain's value after one record.
type AuditLink struct {
	Seq  int64
	Hash [sha256.Size]byte
}

// AuditHead holds both ends of a tenant's chain.
type AuditHead struct {
	// Pruned is the last record that retention removed.
	Pruned, Last AuditLink
}

// AuditBatch is a run of records. Its summary and lines are opaque here.
type AuditBatch struct {
	First          int64
	Last           AuditLink
	Summary, Lines []byte
}

// digest scans a hash. One of the wrong length simply fails to verify.
type digest struct{ into *[sha256.Size]byte }

func (d digest) Scan(value any) error {
	*d.into = [sha256.Size]byte{}
	if sum, _ := value.([]byte); len(sum) == sha256.Size {
		copy(d.into[:], sum)
	}
	return nil
}

const (
	auditHeadColumns = "pruned_seq, pruned_hash, last_seq, last_hash"
	selectBatches    = `SELECT first_seq, last_seq, hash, summary, lines FROM audit_batches
		WHERE tenant = $1 AND last_seq BETWEEN $2 AND $3`
)

func auditHeadFields(h *AuditHead) []any {
	return []any{&h.Pruned.Seq, digest{&h.Pruned.Hash}, &h.Last.Seq, digest{&h.Last.Hash}}
}

func auditBatchFields(b *AuditBatch) []any {
	return []any{&b.First, &b.Last.Seq, digest{&b.Last.Hash}, &b.Summary, &b.Lines}
}

// AuditHead returns the ends of the tenant's chain, which are zero before its first record.
func (q *Queries) AuditHead(ctx context.Context, tenant string) (AuditHead, error) {
	head, err := selectOne(ctx, q, auditHeadFields, "SELECT "+auditHeadColumns+" FROM audit_heads WHERE tenant = $1", tenant)
	if errors.Is(err, ErrNotFound) {
		return AuditHead{}, nil
	}
	return head, err
}

// PendingAuditTenants returns the tenants with records that wait to be chained.
func (q *Queries) PendingAuditTenants(ctx context.Context) ([]string, error) {
	return selectAll(ctx, q, itself[string], "SELECT DISTINCT tenant FROM audit_pending")
}

// AuditSummaries returns, in order and without hash or lines, the batches that
// end at records from to to.
func (q *Queries) AuditSummaries(ctx context.Context, tenant string, from, to int64) ([]AuditBatch, error) {
	return selectAll(ctx, q, func(b *AuditBatch) []any { return []any{&b.First, &b.Last.Seq, &b.Summary} },
		`SELECT first_seq, last_seq, summary FROM audit_batches
		WHERE tenant = $1 AND last_seq BETWEEN $2 AND $3 ORDER BY last_seq`, tenant, from, to)
}

// EachAuditBatch visits, in order and as of one moment, the batches that end at
// records from to to. visit must not use the store.
func (q *Queries) EachAuditBatch(ctx context.Context, tenant string, from, to int64, visit func(*AuditBatch)) error {
	return q.each(ctx, func(rows *sql.Rows) error {
		var b AuditBatch
		err := rows.Scan(auditBatchFields(&b)...)
		if err == nil {
			visit(&b)
		}
		return err
	}, selectBatches+" ORDER BY last_seq", tenant, from, to)
}

// AuditRange selects the batches that hold any of the records From to To.
type AuditRange struct {
	From, To int64
	// EndsBy is a record that none of them passes. It bounds the scan.
	EndsBy      int64
	NewestFirst bool
	Limit       int
}

// AuditBatches returns the first batches of a range.
func (q *Queries) AuditBatches(ctx context.Context, tenant string, r AuditRange) ([]AuditBatch, error) {
	order := "ASC"
	if r.NewestFirst {
		order = "DESC"
	}
	return selectAll(ctx, q, auditBatchFields, selectBatches+" AND first_seq <= $4 ORDER BY last_seq "+order+" LIMIT $5",
		tenant, r.From, r.EndsBy, r.To, r.Limit)
}

// LockedAudit is a tenant's chain, which no one else can change until the transaction ends.
type LockedAudit struct {
	Tenant string
	Head   AuditHead
	tx     *Tx
}

// LockAudit locks the tenant's chain. Lock several in the order of their names.
func (tx *Tx) LockAudit(ctx context.Context, tenant string) (*LockedAudit, error) {
	head, err := selectOne(ctx, &tx.Queries, auditHeadFields,
		"INSERT INTO audit_heads (tenant, "+auditHeadColumns+`) VALUES ($1, 0, $2, 0, $2)
		ON CONFLICT (tenant) DO UPDATE SET last_seq = audit_heads.last_seq RETURNING `+auditHeadColumns,
		tenant, make([]byte, sha256.Size))
	return &LockedAudit{Tenant: tenant, Head: head, tx: tx}, err
}

// SaveHead stores a.Head.
func (a *LockedAudit) SaveHead(ctx context.Context) error {
	return a.tx.exec(ctx, "UPDATE audit_heads SET pruned_seq = $2, pruned_hash = $3, last_seq = $4, last_hash = $5 WHERE tenant = $1",
		a.Tenant, a.Head.Pruned.Seq, a.Head.Pruned.Hash[:], a.Head.Last.Seq, a.Head.Last.Hash[:])
}

// TakePending removes and returns the records of up to limit changes, oldest first.
func (a *LockedAudit) TakePending(ctx context.Context, limit int) ([][]byte, error) {
	type pending struct {
		id      int64
		records []byte
	}
	rows, err := selectAll(ctx, &a.tx.Queries, func(p *pending) []any { return []any{&p.id, &p.records} },
		`DELETE FROM audit_pending WHERE tenant = $1 AND id <= (
			SELECT max(id) FROM (SELECT id FROM audit_pending WHERE tenant = $1 ORDER BY id LIMIT $2) oldest
		) RETURNING id, records`, a.Tenant, limit)
	slices.SortFunc(rows, func(a, b pending) int { return cmp.Compare(a.id, b.id) })
	records := make([][]byte, len(rows))
	for i, row := range rows {
		records[i] = row.records
	}
	return records, err
}

// Batches returns, in order, the batches that end at records from to to.
func (a *LockedAudit) Batches(ctx context.Context, from, to int64) ([]AuditBatch, error) {
	return selectAll(ctx, &a.tx.Queries, auditBatchFields, selectBatches+" ORDER BY last_seq", a.Tenant, from, to)
}

// BatchBytes returns the stored size of the batches that end at records from to to.
func (a *LockedAudit) BatchBytes(ctx context.Context, from, to int64) (int64, error) {
	return selectOne(ctx, &a.tx.Queries, itself[int64],
		"SELECT coalesce(sum(length(lines)), 0) FROM audit_batches WHERE tenant = $1 AND last_seq BETWEEN $2 AND $3", a.Tenant, from, to)
}

// BatchWith returns the batch that holds a record, or else the next, or ErrNotFound.
func (a *LockedAudit) BatchWith(ctx context.Context, seq int64) (AuditBatch, error) {
	return selectOne(ctx, &a.tx.Queries, auditBatchFields, selectBatches+" ORDER BY last_seq LIMIT 1", a.Tenant, seq, a.Head.Last.Seq)
}

// Insert adds a batch.
func (a *LockedAudit) Insert(ctx context.Context, b AuditBatch) error {
	return a.tx.exec(ctx, "INSERT INTO audit_batches (tenant, last_seq, first_seq, hash, summary, lines) VALUES ($1, $2, $3, $4, $5, $6)",
		a.Tenant, b.Last.Seq, b.First, b.Last.Hash[:], b.Summary, b.Lines)
}

// Delete removes the batches that end at records from to to.
func (a *LockedAudit) Delete(ctx context.Context, from, to int64) error {
	return a.tx.exec(ctx, "DELETE FROM audit_batches WHERE tenant = $1 AND last_seq BETWEEN $2 AND $3", a.Tenant, from, to)
}
