// Package review answers a reviewer's questions about a running server: who can
// reach a path, what a credential has exposed, why a call was decided as it
// was, and what another access file would change. Every verdict is the
// policy's; this package gathers the facts and lists the questions.
package review

import (
	"context"
	"errors"
	"time"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/activity"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// Service holds the operations. None changes anything.
type Service struct {
	// Now tells the time, by which credentials expire and entries age.
	Now func() time.Time

	auth     *auth.Service
	policy   *policy.Engine
	log      *audit.Log
	activity *activity.Service
}

// New returns the service.
func New(a *auth.Service, records *activity.Service) *Service {
	return &Service{Now: time.Now, auth: a, policy: a.Policy, log: records.Log, activity: records}
}

// Proposal is an access file that has not been saved.
type Proposal struct {
	Name    string `json:"name,omitzero" jsonschema:"What to call the file in messages."`
	Content []byte `json:"content"`
}

// inquiry is one caller's look at one project.
type inquiry struct {
	*Service
	caller          *auth.Caller
	store           *store.Store
	tenant, project string
}

func (s *Service) inquire(caller *auth.Caller, project string) *inquiry {
	return &inquiry{s, caller, caller.Tenant.Store(), caller.Tenant.Name, project}
}

// open starts an inquiry into an existing project, if the caller may review it.
func (s *Service) open(ctx context.Context, caller *auth.Caller, rawName string) (*inquiry, error) {
	project, err := names.Project(rawName)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "%s is not a valid name: %v.", compiler.Quote(rawName), err)
	}
	if err := s.auth.Require(caller, policy.Action{Verb: policy.ReviewPolicy, Project: project}); err != nil {
		return nil, err
	}
	found, err := auth.LoadProject(ctx, caller.Tenant, project)
	if err == nil && found == nil {
		err = fault.New(fault.NotFound, "There is no project %q.", project)
	}
	return s.inquire(caller, project), err
}

func (q *inquiry) route(door policy.Door) policy.Route {
	return policy.Route{Door: door, Project: q.project, Exists: true}
}

// governing returns the access file in force, or nil, and the project that holds it.
func (q *inquiry) governing(ctx context.Context) (*policy.File, string, error) {
	return q.auth.AccessFile(ctx, q.caller.Tenant, q.project)
}

func (s *Service) load(p Proposal) *policy.File {
	if p.Name == "" {
		p.Name = docpath.AccessFile
	}
	return s.policy.Load(p.Name, p.Content)
}

// loadSound refuses a defective proposal, which could never be saved.
func (s *Service) loadSound(p Proposal) (*policy.File, error) {
	file := s.load(p)
	if len(file.Defects) > 0 {
		return nil, &fault.Error{
			Code: fault.InvalidAccessFile, Message: "The access file is defective:\n" + file.Defects.Error(), Cause: file.Defects,
		}
	}
	return file, nil
}

// pastFile returns the newest version of a project's own access file that is
// wanted. It is nil if there is none, or if that version is a deletion.
func (q *inquiry) pastFile(ctx context.Context, project string, wanted func(store.Version) bool) (*policy.File, error) {
	const page = 500
	for below := int64(0); ; {
		versions, err := q.store.Versions(ctx, q.tenant, project, docpath.AccessFile, below, page)
		if err != nil || len(versions) == 0 {
			return nil, err
		}
		for _, version := range versions {
			if below = version.Number; !wanted(version) {
				continue
			}
			past, err := q.store.DocumentAt(ctx, q.tenant, project, docpath.AccessFile, version.Number)
			if errors.Is(err, store.ErrNotFound) || err == nil && version.Deleted() {
				return nil, nil
			}
			return q.policy.Load(docpath.AccessFile, past.Content), err
		}
	}
}
