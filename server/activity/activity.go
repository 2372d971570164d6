// Package activity lets callers read and verify the audit log, as far as the
// policy allows them to.
package activity

import (
	"context"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

// Service holds the operations on the audit log. A filter without a project
// reads the whole tenant's, which only a tenant admin may.
type Service struct {
	Auth *auth.Service
	Log  *audit.Log
}

func (s *Service) mayRead(caller *auth.Caller, project string) error {
	return s.Auth.Require(caller, policy.Action{Verb: policy.ReadAudit, Project: project})
}

// Scope asks the policy about a filter, and returns it narrowed to what the caller may read.
func (s *Service) Scope(ctx context.Context, caller *auth.Caller, f audit.Filter) (audit.Filter, error) {
	f.Project, f.User = strings.ToLower(f.Project), strings.ToLower(f.User)
	if err := s.mayRead(caller, f.Project); err != nil || f.Project == "" || s.mayRead(caller, "") == nil {
		return f, err
	}
	// An earlier project of the same name had other admins.
	project, err := auth.LoadProject(ctx, caller.Tenant, f.Project)
	if err != nil {
		return f, err
	}
	if project == nil {
		return f, fault.New(fault.NotFound, "There is no project %.100q.", f.Project)
	}
	if f.Since.Before(project.Created) {
		f.Since = project.Created
	}
	return f, nil
}

// Select prepares a query whose lines can be streamed.
func (s *Service) Select(ctx context.Context, caller *auth.Caller, q audit.Query) (_ *audit.Selection, err error) {
	if q.Filter, err = s.Scope(ctx, caller, q.Filter); err != nil {
		return nil, err
	}
	return s.Log.Select(ctx, caller.Tenant.Name, q)
}

// MaxPage is the most records that Page returns.
const MaxPage = 1000

// Page returns the first records of a query. For the next page, set its Before
// or After to the last one's Seq.
func (s *Service) Page(ctx context.Context, caller *auth.Caller, q audit.Query) (page []audit.Record, err error) {
	if q.Filter, err = s.Scope(ctx, caller, q.Filter); err != nil {
		return nil, err
	}
	if q.Limit <= 0 || q.Limit > MaxPage {
		q.Limit = MaxPage
	}
	for record, err := range s.Log.Records(ctx, caller.Tenant.Name, q) {
		if err != nil {
			return nil, err
		}
		page = append(page, record)
	}
	return page, nil
}

// Record returns one record. One that the caller may not read is not found.
func (s *Service) Record(ctx context.Context, caller *auth.Caller, seq int64) (audit.Record, error) {
	record, err := s.Log.Record(ctx, caller.Tenant.Name, seq)
	if err != nil {
		return audit.Record{}, err
	}
	scope, err := s.Scope(ctx, caller, audit.Filter{Project: record.Project})
	if fault.CodeOf(err) != "" || err == nil && record.Time.Before(scope.Since) {
		err = audit.NoRecord(seq)
	}
	if err != nil {
		return audit.Record{}, err
	}
	return record, nil
}

// Chart counts allowed and denied requests over time, as [audit.Log.Chart] does.
func (s *Service) Chart(ctx context.Context, caller *auth.Caller, f audit.Filter, step time.Duration) ([]audit.Bucket, error) {
	scope, err := s.Scope(ctx, caller, f)
	if err != nil {
		return nil, err
	}
	return s.Log.Chart(ctx, caller.Tenant.Name, scope, audit.Periods{From: f.Since, To: f.Until, Step: step})
}

// Verify checks the tenant's whole log, against the checkpoints too.
func (s *Service) Verify(ctx context.Context, caller *auth.Caller, checkpoints ...audit.Checkpoint) (audit.Report, error) {
	if err := s.mayRead(caller, ""); err != nil {
		return audit.Report{}, err
	}
	return s.Log.Verify(ctx, caller.Tenant.Name, checkpoints...)
}
