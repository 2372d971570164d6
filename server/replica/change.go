package replica

import (
	"context"
	"time"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/store"
)

// Change is the transaction in which a tenant is changed. While it runs, the
// tenant's caches hold exactly what is committed, which leaves out this change.
type Change struct {
	*store.Change
	kept map[store.Key]entry
}

// Record adds an audit record that commits with the change, or not at all.
func (c *Change) Record(r *audit.Record) {
	r.Time = time.Now() // not c.Now, whose whole milliseconds would sort it before an earlier read
	var line [512]byte
	c.Audit(r.AppendLine(line[:0]))
}

// Keep caches a value that this change wrote, once it has committed.
func (c *Change) Keep(key store.Key, value any, bytes int) {
	c.kept[key] = entry{value, bytes}
}

// Forget undoes a Keep, for a value that the change went on to replace.
func (c *Change) Forget(key store.Key) { delete(c.kept, key) }

// Change runs work as the tenant's next revision. When it returns nil, the
// change is durable and every later request on any replica sees it.
func (t *Tenant) Change(ctx context.Context, work func(*Change) error) error {
	c := &Change{kept: map[store.Key]entry{}}
	logged, err := t.Store().Change(ctx, t.Name, func(change *store.Change) error {
		// No one else can commit now, so the base is the latest revision.
		if err := t.advance(ctx, change.Base(), change.Base()); err != nil {
			return err
		}
		c.Change = change
		return work(c)
	})
	if err == nil && logged.To != logged.From {
		t.applyOwn(logged, c.kept)
	}
	return err
}

// applyOwn spares the next request from reading this replica's own change back.
func (t *Tenant) applyOwn(logged store.LoggedChange, kept map[store.Key]entry) {
	t.applying.Lock()
	defer t.applying.Unlock()
	switch t.position.Load().Revision {
	case logged.From:
		t.apply(logged.Touches, logged.To)
	case logged.To: // a request has applied it already
	default:
		return
	}
	for key, e := range kept {
		t.BeginFill(key).Keep(e.value, e.bytes)
	}
}
