package document

import (
	"context"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
)

// Whom a document can be locked for.
const (
	LockAI   = "AI"
	LockUser = "USER"
)

// SetLock replaces whom a document is locked for, and returns the list as
// stored. An empty list clears the lock.
func (p *Project) SetLock(ctx context.Context, path string, lockedFor []string) ([]string, error) {
	holders := make([]string, len(lockedFor))
	for i, holder := range lockedFor {
		if holders[i] = strings.ToUpper(holder); holders[i] != LockAI && holders[i] != LockUser {
			return nil, fault.New(fault.InvalidArgument, "lockedFor takes %s and %s, not %.40q.", LockAI, LockUser, holder)
		}
	}
	slices.Sort(holders)
	holders = slices.Compact(holders)
	return holders, p.Caller.Change(ctx, func(change *replica.Change, caller *auth.Caller) error {
		current, err := p.Get(ctx, path)
		if err != nil {
			return err
		}
		err = p.service.auth.Require(caller, policy.Action{
			Verb: policy.LockDocument, Project: p.Name, Path: path, LockedFor: current.LockedFor, NewLockedFor: holders,
		})
		if err != nil {
			return err
		}
		record := caller.Record("document.lock", p.Name)
		record.Paths, record.Detail = []string{path}, "lockedFor="+strings.Join(holders, ",")
		change.Record(record)
		return change.SetLock(ctx, p.Name, path, holders)
	})
}
