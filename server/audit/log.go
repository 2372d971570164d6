package audit

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/store"
)

const (
	// flushEvery leaves time to have a record written within 200 ms.
	flushEvery = 150 * time.Millisecond
	// releaseEvery is how often counted refusals and repeated uses are written.
	releaseEvery = 10 * time.Second
	// A buffer of hurryBytes is written early, and one of maxBufferBytes refuses.
	hurryBytes     = 4 << 20
	maxBufferBytes = 32 << 20
)

// ErrUnavailable is why a request is refused when it cannot be recorded.
var ErrUnavailable = fault.New(fault.Unavailable, "The audit log cannot be written, so requests are refused. Try again shortly.")

// Log is one replica's handle on every tenant's log.
//
// A change commits its record to the store's pending table, and other records
// wait in memory. A flush takes both and adds them to the chain, so only
// flushes ever queue on the chain's head.
type Log struct {
	store  *store.Store
	logger *slog.Logger

	// flushing is a lock that can be waited for under a context.
	flushing chan struct{}
	hurry    chan struct{}
	outcomes outcomes

	mu       sync.Mutex
	buffers  map[string]*buffer // by tenant
	buffered int                // bytes in all of them
	floods   floodGuard
	uses     lastUses
}

// buffer holds a tenant's lines until they have committed.
type buffer struct {
	// Note only appends to lines, so a flush can read a prefix without the lock.
	lines   []byte
	failing bool
	// attempt is the last write of these lines, if it seemed to fail.
	attempt attempt
}

// NewLog returns a log that writes nothing until Run or Flush is called.
func NewLog(s *store.Store, logger *slog.Logger) *Log {
	return &Log{
		store: s, logger: logger, flushing: make(chan struct{}, 1), hurry: make(chan struct{}, 1),
		buffers: map[string]*buffer{}, floods: floodGuard{},
		uses: lastUses{unsaved: map[string]time.Time{}, savedLately: map[string]bool{}},
	}
}

// Note records a request that changed nothing, and marks its token as used.
// The record is written within 200 ms. If Note fails, refuse the request.
func (l *Log) Note(tenant string, r *Record) error {
	var scratch [1024]byte
	now := time.Now()
	line := r.appendLineAt(scratch[:0], now)

	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.bufferOf(tenant)
	if b.failing || l.buffered >= maxBufferBytes {
		return ErrUnavailable
	}
	if r.Action != ActionGate {
		l.uses.mark(r.Token, now)
	}
	if r.Allowed || l.floods.admit(tenant, r, len(line), now) {
		l.add(b, line)
	}
	return nil
}

// MarkUsed sets a token's last-used time, for a request that leaves no record.
func (l *Log) MarkUsed(token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.uses.mark(token, time.Now())
}

// bufferOf needs l.mu.
func (l *Log) bufferOf(tenant string) *buffer {
	b := l.buffers[tenant]
	if b == nil {
		b = &buffer{}
		l.buffers[strings.Clone(tenant)] = b
	}
	return b
}

// add needs l.mu.
func (l *Log) add(b *buffer, line []byte) {
	b.lines = append(b.lines, line...)
	if l.buffered < hurryBytes && l.buffered+len(line) >= hurryBytes {
		select {
		case l.hurry <- struct{}{}:
		default:
		}
	}
	l.buffered += len(line)
}

// Backlog reports how many bytes of records wait in memory, and for how many
// tenants the last attempt to write them failed.
func (l *Log) Backlog() (bytes, failing int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range l.buffers {
		if b.failing {
			failing++
		}
	}
	return l.buffered, failing
}

// Run writes the log until ctx ends. Call Close once the last request is done.
func (l *Log) Run(ctx context.Context) {
	flush, release := time.NewTicker(flushEvery), time.NewTicker(releaseEvery)
	defer flush.Stop()
	defer release.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-release.C:
			l.release()
		case <-flush.C:
		case <-l.hurry:
		}
		_ = l.flush(ctx, everyTenant) // it logs a failure itself, and the next tick tries again
	}
}

// Flush adds to the tenant's chain all that this replica has noted, and every
// change that any replica has committed. It also saves last-used times.
func (l *Log) Flush(ctx context.Context, tenant string) error {
	l.release()
	return l.flush(ctx, func(name string) bool { return name == tenant })
}

// Close writes what is left.
func (l *Log) Close(ctx context.Context) error {
	l.release()
	return l.flush(ctx, everyTenant)
}

func everyTenant(string) bool { return true }

// release makes what is held back, counts and repeated uses, due at the next flush.
func (l *Log) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.uses.savedLately)
	l.floods.drain(time.Now(), func(tenant string, r *Record) { l.add(l.bufferOf(tenant), r.AppendLine(nil)) })
}
