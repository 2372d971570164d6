package audit

import (
	"context"
	"errors"
	"time"

	"github.com/postern-mcp/postern/store"
)

// Prune removes the tenant's oldest records, as far as whole batches are older
// than the cutoff, and returns how many. The chain keeps the last hash removed
// and gains a record of it, so what remains still verifies.
func (l *Log) Prune(ctx context.Context, tenant string, cutoff time.Time) (removed int64, err error) {
	head, err := l.store.AuditHead(ctx, tenant)
	if err != nil {
		return 0, err
	}
	through, err := l.lastOlderThan(ctx, tenant, head, cutoff)
	if err != nil || through <= head.Pruned.Seq {
		return 0, err
	}
	ctx = store.Patient(ctx)
	err = l.store.Transact(ctx, func(tx *store.Tx) error {
		log, err := tx.LockAudit(ctx, tenant)
		if err != nil {
			return err
		}
		last, err := log.Batches(ctx, through, through)
		if err != nil || len(last) == 0 {
			return err // it was merged or pruned meanwhile, and the next run looks again
		}
		if err := log.Delete(ctx, log.Head.Pruned.Seq+1, through); err != nil {
			return err
		}
		removed, log.Head.Pruned = through-log.Head.Pruned.Seq, last[0].Last
		record := Record{Via: ViaOperator, Action: actionPrune, Detail: Checkpoint(log.Head.Pruned).String(), Allowed: true}
		return extend(ctx, log, [][]byte{record.AppendLine(nil)})
	})
	if err != nil {
		return 0, err
	}
	return removed, nil
}

// lastOlderThan returns the end of the leading batches that hold nothing as new as cutoff.
func (l *Log) lastOlderThan(ctx context.Context, tenant string, head store.AuditHead, cutoff time.Time) (through int64, err error) {
	newer := newMatcher(Filter{Since: cutoff})
	r := reader{store: l.store, tenant: tenant, within: span{head.Pruned.Seq + 1, head.Last.Seq}}
	err = r.eachWindow(ctx, func(batches []store.AuditBatch) error {
		for _, b := range batches {
			if found, err := newer.mayHold(b.Summary); found || err != nil {
				return errStop
			}
			through = b.Last.Seq
		}
		return nil
	})
	if errors.Is(err, errStop) {
		err = nil
	}
	return through, err
}

const retainEvery = time.Hour

// Retain prunes every tenant's records that are older than keep, now and then
// hourly, until ctx ends.
func (l *Log) Retain(ctx context.Context, keep time.Duration) {
	tick := time.NewTicker(retainEvery)
	defer tick.Stop()
	for {
		tenants, err := l.store.Tenants(ctx)
		for _, tenant := range tenants {
			_, pruneErr := l.Prune(ctx, tenant, time.Now().Add(-keep))
			err = errors.Join(err, pruneErr)
		}
		if err != nil && ctx.Err() == nil {
			l.logger.Error("old audit records were not pruned", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}
