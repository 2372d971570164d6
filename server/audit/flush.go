package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/postern-mcp/postern/store"
)

const (
	// tenantsPerCommit lets many quiet tenants share one sync of the disk.
	tenantsPerCommit = 32
	// pendingPerRound bounds the memory that a backlog of changes takes.
	pendingPerRound = 128
)

// attempt describes a write of buffered lines. When its commit fails with the
// outcome unknown, the next flush looks for the line so as not to repeat them.
type attempt struct {
	bytes int
	// numbered is the last of the lines as it was to be stored, at seq.
	numbered []byte
	seq      int64
}

func (l *Log) flush(ctx context.Context, wanted func(tenant string) bool) error {
	select {
	case l.flushing <- struct{}{}:
		defer func() { <-l.flushing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// A reader that hangs up must not fail a write that others depend on.
	ctx = context.WithoutCancel(ctx)
	pending, err := l.store.PendingAuditTenants(ctx)
	healthy, failing := l.due(pending, wanted)
	if err != nil {
		l.settle(healthy, err)
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	// A failing tenant goes alone, so that it cannot keep the others failing.
	for _, tenants := range slices.AppendSeq(slices.Collect(slices.Chunk(healthy, tenantsPerCommit)), slices.Chunk(failing, 1)) {
		err = errors.Join(err, l.commit(ctx, tenants))
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	l.saveUses(ctx)
	return nil
}

// due returns the tenants to flush, in locking order, and frees idle buffers.
func (l *Log) due(pending []string, wanted func(string) bool) (healthy, failing []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for tenant, b := range l.buffers {
		if wanted(tenant) && len(b.lines) == 0 && !b.failing {
			delete(l.buffers, tenant)
		}
	}
	for _, tenant := range pending {
		l.bufferOf(tenant)
	}
	for tenant, b := range l.buffers {
		switch {
		case !wanted(tenant):
		case b.failing:
			failing = append(failing, tenant)
		default:
			healthy = append(healthy, tenant)
		}
	}
	slices.Sort(healthy)
	return healthy, failing
}

func (l *Log) commit(ctx context.Context, tenants []string) error {
	err := l.store.Transact(ctx, func(tx *store.Tx) error {
		for _, tenant := range tenants {
			log, err := tx.LockAudit(ctx, tenant)
			if err == nil {
				err = l.seal(ctx, log)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	l.outcomes.settle(err == nil)
	l.settle(tenants, err)
	return err
}

// settle drops the lines that committed, or starts refusing.
func (l *Log) settle(tenants []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, tenant := range tenants {
		b := l.buffers[tenant]
		switch {
		case err != nil && !b.failing:
			l.logger.Error("the audit log cannot be written; refusing requests", "tenant", tenant, "error", err)
		case err == nil && b.failing:
			l.logger.Info("the audit log is being written again", "tenant", tenant)
		}
		if b.failing = err != nil; !b.failing {
			l.dropAttempt(b)
		}
	}
}

// dropAttempt needs l.mu.
func (l *Log) dropAttempt(b *buffer) {
	b.lines = slices.Delete(b.lines, 0, b.attempt.bytes)
	l.buffered -= b.attempt.bytes
	b.attempt = attempt{}
}

func (l *Log) noted(tenant string) (*buffer, []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.buffers[tenant]
	return b, b.lines
}

// seal adds the pending and the buffered lines to the chain, in time order.
func (l *Log) seal(ctx context.Context, log *store.LockedAudit) error {
	if err := l.resolveAttempt(ctx, log); err != nil {
		return err
	}
	_, before := l.noted(log.Tenant)
	changes, err := l.takeChanges(ctx, log)
	if err != nil {
		return err
	}
	b, all := l.noted(log.Tenant)
	all = all[:len(before)+upToLast(all[len(before):], changes)]

	lines := slices.AppendSeq(changes, bytes.Lines(all))
	if len(lines) == 0 {
		return nil
	}
	last := lines[len(lines)-1]
	slices.SortStableFunc(lines, compareTimes)
	if len(all) > 0 {
		position := slices.IndexFunc(lines, func(line []byte) bool { return &line[0] == &last[0] })
		seq := log.Head.Last.Seq + int64(position) + 1
		b.attempt = attempt{bytes: len(all), numbered: appendNumbered(nil, seq, last), seq: seq}
	}
	l.outcomes.count(lines)
	return extend(ctx, log, lines)
}

// upToLast returns how much of what was noted while the changes were being
// taken is older than the last of them. The rest may follow a change that
// committed too late to be taken, so it waits, and one client's records keep their order.
func upToLast(late []byte, changes [][]byte) (size int) {
	if len(changes) == 0 {
		return 0
	}
	end := 0
	for line := range bytes.Lines(late) {
		if end += len(line); compareTimes(line, changes[len(changes)-1]) <= 0 {
			size = end
		}
	}
	return size
}

// compareTimes orders lines that have no number yet, and so start with their time.
func compareTimes(a, b []byte) int {
	const width = len(`{"time":"2006-01-02T15:04:05.000000Z"`)
	return bytes.Compare(a[:width], b[:width])
}

// takeChanges empties the pending table. It chains a backlog round by round,
// and returns the lines of the last round.
func (l *Log) takeChanges(ctx context.Context, log *store.LockedAudit) ([][]byte, error) {
	for {
		rows, err := log.TakePending(ctx, pendingPerRound)
		if err != nil {
			return nil, err
		}
		lines := l.splitChanges(rows)
		if len(rows) < pendingPerRound {
			return lines, nil
		}
		l.outcomes.count(lines)
		if err := extend(ctx, log, lines); err != nil {
			return nil, err
		}
	}
}

func (l *Log) splitChanges(rows [][]byte) (lines [][]byte) {
	used := map[string]time.Time{}
	for _, row := range rows {
		for line := range bytes.Lines(row) {
			h, err := parseLine(line)
			if err != nil || h.seq != 0 {
				// One damaged row must not stop the log for good.
				line = (&Record{Via: ViaOperator, Action: actionDamaged, Detail: string(line)}).AppendLine(nil)
			} else {
				used[string(h.token)] = h.time
			}
			lines = append(lines, line)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for token, at := range used {
		l.uses.mark(unquote([]byte(token)), at)
	}
	return lines
}

// resolveAttempt learns whether a write that seemed to fail did commit. Holding
// the chain's lock means that it has ended one way or the other.
func (l *Log) resolveAttempt(ctx context.Context, log *store.LockedAudit) error {
	b, _ := l.noted(log.Tenant)
	if b.attempt.bytes == 0 {
		return nil
	}
	batch, err := log.BatchWith(ctx, b.attempt.seq)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	text, _ := unpack(&batch, nil) // a missing or damaged batch does not hold the line
	l.mu.Lock()
	defer l.mu.Unlock()
	if bytes.Contains(text, b.attempt.numbered) {
		l.dropAttempt(b)
	}
	b.attempt = attempt{}
	return nil
}
