package review

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

// maxFlips bounds a replay's list. Its counts go on.
const maxFlips = 10_000

// Replay is how recorded calls would fare under another access file.
type Replay struct {
	Calls      int64   `json:"calls"`
	NowAllowed int64   `json:"nowAllowed"`
	NowDenied  int64   `json:"nowDenied"`
	Flips      []*Flip `json:"flips"`
	Truncated  bool    `json:"truncated" jsonschema:"Only the first 10,000 flips are listed."`
}

// Flip is a call, made once or more, whose verdict would change.
type Flip struct {
	Project string     `json:"project"`
	User    string     `json:"user"`
	Token   string     `json:"token"`
	Tool    string     `json:"tool"`
	Paths   []string   `json:"paths"`
	Allowed bool       `json:"allowed" jsonschema:"The new verdict."`
	Code    fault.Code `json:"code" jsonschema:"The denial: the one it would get, or the one it got."`
	Entry   string     `json:"entry" jsonschema:"The entry that it would match."`
	Count   int64      `json:"count"`
	Seq     int64      `json:"seq" jsonschema:"The latest audit record of the call."`
}

// Replay decides the project door's recorded calls again under a proposed
// file, with the roles of their time. For the system project it takes the calls
// of every project that has no file of its own.
func (s *Service) Replay(ctx context.Context, caller *auth.Caller, project string, proposal Proposal, since time.Time) (*Replay, error) {
	q, err := s.open(ctx, caller, project)
	if err != nil {
		return nil, err
	}
	file, err := s.loadSound(proposal)
	if err != nil {
		return nil, err
	}
	filter := audit.Filter{Project: q.project, Action: audit.ActionCall, Since: since}
	if q.project == names.SystemProject {
		filter.Project = ""
	}
	if filter, err = s.activity.Scope(ctx, caller, filter); err != nil {
		return nil, err
	}
	r := &replayer{inquiry: q, file: file, standings: map[string]*policy.Standing{}, flips: map[string]*Flip{}}
	for record, err := range s.log.Records(ctx, q.tenant, audit.Query{Filter: filter}) {
		if err == nil && record.Via == audit.ViaProjectDoor && decidedByPolicy(&record) {
			err = r.add(ctx, record)
		}
		if err != nil {
			return nil, err
		}
	}
	r.decideWaiting()
	return &r.result, nil
}

type replayer struct {
	*inquiry
	file      *policy.File
	standings map[string]*policy.Standing
	flips     map[string]*Flip
	waiting   []replayed
	result    Replay
}

type replayed struct {
	record   audit.Record
	standing *policy.Standing
	decision policy.Decision
}

// callsPerRound are decided together, on every core.
const callsPerRound = 1024

func (r *replayer) add(ctx context.Context, record audit.Record) error {
	standing, err := r.standing(ctx, &record)
	if standing == nil {
		return err
	}
	if r.waiting = append(r.waiting, replayed{record: record, standing: standing}); len(r.waiting) == callsPerRound {
		r.decideWaiting()
	}
	return nil
}

func (r *replayer) decideWaiting() {
	var deciding sync.WaitGroup
	for calls := range slices.Chunk(r.waiting, len(r.waiting)/runtime.GOMAXPROCS(0)+1) {
		deciding.Go(func() {
			for i := range calls {
				c := &calls[i]
				c.decision = r.policy.WhatAt(c.standing, recordedCall(&c.record), c.record.Time)
			}
		})
	}
	deciding.Wait()
	for i := range r.waiting {
		r.count(&r.waiting[i])
	}
	r.waiting = r.waiting[:0]
}

func (r *replayer) count(call *replayed) {
	record, decision := &call.record, call.decision
	if r.result.Calls++; decision.Allowed == record.Allowed {
		return
	}
	code := decision.Code
	if decision.Allowed {
		r.result.NowAllowed++
		code = fault.Code(record.Code)
	} else {
		r.result.NowDenied++
	}
	key := fmt.Sprintf("%q %q %q %q %q %t %s", record.Project, record.User, record.Token, record.Tool, record.Paths, decision.Allowed, code)
	flip := r.flips[key]
	if flip == nil {
		if r.result.Truncated = len(r.flips) == maxFlips; r.result.Truncated {
			return
		}
		flip = &Flip{
			Project: record.Project, User: record.User, Token: record.Token, Tool: record.Tool, Paths: record.Paths,
			Allowed: decision.Allowed, Code: code, Entry: call.standing.Entry,
		}
		r.flips[key] = flip
		r.result.Flips = append(r.result.Flips, flip)
	}
	flip.Count++
	flip.Seq = record.Seq
}

// standing is nil for a record of a project that the proposal would not govern.
func (r *replayer) standing(ctx context.Context, record *audit.Record) (*policy.Standing, error) {
	// The credential's id fixes its profile, pin and tools.
	key := record.Project + " " + record.User + " " + record.Facts.Role + " " + record.Token
	if standing, known := r.standings[key]; known {
		return standing, nil
	}
	if record.Project != r.project {
		if _, from, err := r.auth.AccessFile(ctx, r.caller.Tenant, record.Project); err != nil || from == record.Project {
			r.standings[key] = nil
			return nil, err
		}
	}
	account, err := auth.LoadAccount(ctx, r.caller.Tenant, record.User)
	if err != nil {
		return nil, err
	}
	r.standings[key] = r.policy.Who(recordedCaller(record, account), recordedRoute(record), r.file)
	return r.standings[key], nil
}
