package audit

import (
	"context"
	"time"

	"github.com/postern-mcp/postern/store"
)

// lastUses holds tokens' last-used times. A token's first use is saved at the
// next flush, and further uses once in each releaseEvery.
type lastUses struct {
	unsaved     map[string]time.Time
	savedLately map[string]bool
}

func (u *lastUses) mark(token string, at time.Time) {
	if token != "" && at.After(u.unsaved[token]) {
		u.unsaved[token] = at
	}
}

func (u *lastUses) takeDue() map[string]time.Time {
	due := map[string]time.Time{}
	for token, at := range u.unsaved {
		if !u.savedLately[token] {
			due[token], u.savedLately[token] = at, true
			delete(u.unsaved, token)
		}
	}
	return due
}

// saveUses has its own transaction, so that no token's row is awaited while a chain is locked.
func (l *Log) saveUses(ctx context.Context) {
	l.mu.Lock()
	due := l.uses.takeDue()
	l.mu.Unlock()
	if len(due) == 0 {
		return
	}
	err := l.store.Transact(ctx, func(tx *store.Tx) error { return tx.RecordTokenUse(ctx, due) })
	if err != nil {
		l.logger.Warn("last-used times were not saved", "error", err)
		l.mu.Lock()
		defer l.mu.Unlock()
		for token, at := range due {
			l.uses.mark(token, at)
		}
	}
}
