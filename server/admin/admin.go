// Package admin holds the operations on projects, users, grants, tokens and
// agents. Each exists once, asks the policy, and commits with its audit record.
package admin

import (
	"cmp"
	"context"
	"errors"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

// concurrentMints bounds the memory that scrypt takes for new tokens.
const concurrentMints = 2

// Service administers every tenant. Its methods take names in any letter case.
type Service struct {
	auth      *auth.Service
	documents *document.Service
	log       *audit.Log
	publicURL string
	minting   chan struct{}
}

// New returns the service. publicURL is what agents are told to connect to.
func New(a *auth.Service, documents *document.Service, log *audit.Log, publicURL string) *Service {
	return &Service{auth: a, documents: documents, log: log, publicURL: publicURL, minting: make(chan struct{}, concurrentMints)}
}

// turn is one caller's view of the tenant, for one operation.
type turn struct {
	*Service
	caller *auth.Caller
	tenant string
	// rows sees the turn's own changes.
	rows *store.Queries
	// change is nil in a turn that only reads.
	change *replica.Change
	// refused is the first denial, which is logged once the change is rolled back.
	refused *audit.Record
}

// errDryRun rolls back a change that was only tried.
var errDryRun = errors.New("dry run")

// reading runs an operation that changes nothing.
func reading[T any](s *Service, caller *auth.Caller, work func(*turn) (T, error)) (T, error) {
	t := &turn{Service: s, caller: caller, tenant: caller.Tenant.Name, rows: &caller.Tenant.Store().Queries}
	result, err := work(t)
	return result, t.finish(err)
}

// changing runs an operation as one transaction.
func changing[T any](ctx context.Context, s *Service, caller *auth.Caller, work func(*turn) (T, error)) (result T, _ error) {
	err := s.change(ctx, caller, func(t *turn) (err error) {
		result, err = work(t)
		return err
	})
	return result, err
}

func (s *Service) change(ctx context.Context, caller *auth.Caller, work func(*turn) error) error {
	t := &turn{Service: s, tenant: caller.Tenant.Name}
	err := caller.Change(ctx, func(change *replica.Change, current *auth.Caller) error {
		t.caller, t.change, t.rows = current, change, &change.Queries
		return work(t)
	})
	if errors.Is(err, errDryRun) {
		return nil
	}
	return t.finish(err)
}

func (t *turn) finish(err error) error {
	if t.refused != nil {
		_ = t.log.Note(t.tenant, t.refused) // the request is refused either way
	}
	return err
}

// may asks the policy without leaving a record, as a listing does of each item.
func (t *turn) may(action policy.Action) bool { return t.auth.Require(t.caller, action) == nil }

func (t *turn) require(action policy.Action) error {
	err := t.auth.Require(t.caller, action)
	if err != nil && t.refused == nil {
		t.refused = t.describe(action)
		t.refused.Allowed, t.refused.Code = false, string(fault.CodeOf(err))
	}
	return err
}

// record audits an action that was allowed and done.
func (t *turn) record(action policy.Action, detail string) {
	record := t.describe(action)
	record.Detail = detail
	t.change.Record(record)
}

func (t *turn) describe(action policy.Action) *audit.Record {
	record := t.caller.Record(string(action.Verb), cmp.Or(action.Project, action.Credential.Project, action.User.Home))
	record.Target = cmp.Or(action.Credential.ID, action.User.Name, action.Project)
	record.Policy = t.auth.Policy.Version()
	return record
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidArgument, format, args...)
}

// orNotFound words the store's ErrNotFound for the caller.
func orNotFound(err error, format string, args ...any) error {
	if errors.Is(err, store.ErrNotFound) {
		return fault.New(fault.NotFound, format, args...)
	}
	return err
}

func projectName(raw string) (string, error) { return checkName(raw, names.Project) }

func userName(raw string) (string, error) { return checkName(raw, names.User) }

// optional applies a check unless the value is absent.
func optional(raw string, check func(string) (string, error)) (string, error) {
	if raw == "" {
		return "", nil
	}
	return check(raw)
}

func checkName(raw string, check func(string) (string, error)) (string, error) {
	name, err := check(raw)
	if err != nil {
		return "", invalid("%s is not a valid name: %v.", compiler.Quote(raw), err)
	}
	return name, nil
}
