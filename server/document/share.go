package document

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder/carry"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

const notOnDiskYet = "This change is saved but has not reached the disk yet, because the folder's share is not running. It will when the share starts again."

// share is what a write needs to know of the folder that a project is kept in
// step with. A project without one has nil.
type share struct {
	filter       *carry.Filter
	runningUntil atomic.Int64
}

func (p *Project) loadShare(ctx context.Context) (*share, error) {
	return replica.Load(p.Caller.Tenant, store.Key{Kind: store.KindShare, Project: p.Name}, func() (*share, int, error) {
		stored, err := p.store().Share(ctx, p.tenant(), p.Name)
		if errors.Is(err, store.ErrNotFound) {
			return nil, 0, nil
		}
		var rules carry.Rules
		if err == nil {
			err = json.Unmarshal(stored.Rules, &rules)
		}
		// Compiled patterns are far larger than their text.
		return &share{filter: carry.NewFilter(rules)}, 32 * len(stored.Rules), err
	})
}

// refusal keeps an agent from making a document that would never reach the disk.
func (s *share) refusal(via audit.Via, path string) error {
	if s == nil || via != audit.ViaProjectDoor && via != audit.ViaGlobalDoor {
		return nil
	}
	why, at := s.filter.Document(path)
	if why == "" {
		return nil
	}
	return fault.New(fault.InvalidPath, "This project is a shared folder, which does not carry %q: %q is %s. Choose another path.", path, at, why)
}

// addNote tells the writer of the changes that will reach the disk only later.
func (j *job) addNote(ctx context.Context) {
	if j.share == nil || j.err != nil || j.share.running(ctx, &j.project) {
		return
	}
	for i, p := range j.plans {
		if why, _ := j.share.filter.Document(j.paths[i]); why == "" && p.Before != p.After {
			j.plans[i].Note = notOnDiskYet
		}
	}
}

func (s *share) running(ctx context.Context, p *Project) bool {
	now := time.Now().UnixMilli()
	if now >= s.runningUntil.Load() {
		// The write has committed, so a failure here must not undo its success.
		if stored, err := p.store().Share(ctx, p.tenant(), p.Name); err == nil {
			s.runningUntil.Store(stored.RunningUntil.UnixMilli())
		}
	}
	return now < s.runningUntil.Load()
}
