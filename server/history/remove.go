package history

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
)

// prunedPerChange keeps other writers from waiting long.
const prunedPerChange = 200

// Removed counts history that is gone for good, or would be.
type Removed struct {
	Documents int64 `json:"documents"`
	Versions  int64 `json:"versions"`
}

// Prune removes a project's versions that were replaced before the cutoff, so
// every document can still be restored to any moment since.
func (s *Service) Prune(ctx context.Context, caller *auth.Caller, project string, cutoff time.Time, dryRun bool) (Removed, error) {
	p, err := s.documents.Open(ctx, caller, project)
	if err != nil {
		return Removed{}, err
	}
	var total Removed
	for after, more := "", true; more && err == nil; {
		err = caller.Change(ctx, func(change *replica.Change, caller *auth.Caller) error {
			if err := s.auth.Require(caller, policy.Action{Verb: policy.PruneHistory, Project: p.Name}); err != nil {
				return err
			}
			prunable, err := change.ListPrunable(ctx, change.Tenant, p.Name, cutoff, after, prunedPerChange)
			more = len(prunable) == prunedPerChange
			var versions int64
			for _, d := range prunable {
				after, versions = d.Path, versions+d.Older
				if err == nil && !dryRun {
					err = change.PruneVersions(ctx, p.Name, d)
				}
			}
			total.Documents, total.Versions = total.Documents+int64(len(prunable)), total.Versions+versions
			if !dryRun {
				record := caller.Record("history.prune", p.Name)
				record.Detail = fmt.Sprintf("before=%s documents=%d versions=%d", cutoff.UTC().Format(time.RFC3339), len(prunable), versions)
				change.Record(record)
			}
			return err
		})
	}
	return total, err
}

// Purge removes one document and all its history, for when a secret was stored by mistake.
func (s *Service) Purge(ctx context.Context, caller *auth.Caller, project, path string) (Removed, error) {
	p, path, err := s.open(ctx, caller, project, path)
	if err != nil {
		return Removed{}, err
	}
	removed := Removed{Documents: 1}
	err = caller.Change(ctx, func(change *replica.Change, caller *auth.Caller) error {
		if err := s.auth.Require(caller, policy.Action{Verb: policy.PurgeHistory, Project: p.Name}); err != nil {
			return err
		}
		record := caller.Record("history.purge", p.Name)
		record.Paths = []string{path}
		deletion := document.Write{Path: path, Make: func(*document.Document) ([]byte, error) { return nil, document.Delete }}
		results, err := s.documents.Admitted(caller, p.Name).WriteIn(ctx, change, document.Request{Writes: []document.Write{deletion}, Record: record})
		if err != nil {
			return err
		}
		if removed.Versions, err = change.PurgeVersions(ctx, p.Name, path); err == nil && removed.Versions == 0 {
			return document.NotFound(path)
		}
		if results[0].Before != nil {
			removed.Versions-- // the deletion just made
		}
		return err
	})
	if err != nil {
		return Removed{}, err
	}
	if err := caller.Tenant.Store().Scrub(ctx); err != nil {
		slog.Error("could not scrub the store after a purge", "error", err)
		return Removed{}, fault.New(fault.Unavailable,
			"The document and its history are gone, but its bytes may remain in the database's free space. The server's log says why.")
	}
	return removed, nil
}
