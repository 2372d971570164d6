package door

import (
	"cmp"
	"context"
	"errors"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/intake"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/telemetry"
	"github.com/postern-mcp/postern/server/tools"
)

// authorize asks the policy about a call. Gathering the facts makes the paths
// canonical in place, so the tool runs on exactly what was decided.
func (d *Doors) authorize(ctx context.Context, c *tools.Call, call *mcp.Call) error {
	v := visitOf(ctx)
	c.Facts = tools.Facts(call)
	if v.door == policy.GlobalDoor {
		if err := d.enterProject(ctx, v); err != nil {
			return err
		}
	}
	decision := d.options.Auth.Policy.What(c.Standing, c.Facts)
	c.Record.Allowed, c.Record.Policy = decision.Allowed, decision.Version
	v.describe(c.Record)
	return decision.Err()
}

// enterProject makes the project that a call at the global door names its route.
func (d *Doors) enterProject(ctx context.Context, v *visit) error {
	facts := &v.call.Facts
	named := cmp.Or(facts.ProjectID, v.defaultProject)
	facts.ProjectID = ""
	if named == "" || facts.Tool == "project_list" {
		return nil
	}
	return d.stand(ctx, v, projectNamed(named))
}

// record gives every call one audit record, and its caller only the errors that
// are theirs to see. A result that cannot be recorded is withheld.
func (d *Doors) record(ctx context.Context, c *tools.Call, call *mcp.Call, run func(context.Context) (mcp.Result, error)) (mcp.Result, error) {
	v := visitOf(ctx)
	c.Record = c.Caller.Record(audit.ActionCall, v.project)
	c.Record.Tool, c.Record.Allowed = call.Name, false

	result, err := run(ctx)
	intake.Release(ctx) // a result is small, whatever it came from
	switch {
	case call.Tool == nil:
		c.Record.Code, c.Record.Policy = "unknown_tool", d.options.Auth.Policy.Version()
		v.describe(c.Record)
		if unknown, ok := errors.AsType[*mcp.Error](err); ok {
			unknown.Message = audit.Redact(unknown.Message)
		}
	case err != nil:
		cause := d.visible(ctx, err)
		// A message quotes arguments, and would put a token sent as one into a transcript.
		c.Record.Code, err = string(cause.Code), &fault.Error{Code: cause.Code, Message: audit.Redact(cause.Message)}
		c.Record.Allowed = c.Record.Allowed && cause.Code != fault.Unauthenticated
		if gateStatuses[cause.Code] != 0 {
			err = mcp.Abort(d.httpError(ctx, v, cause))
		}
	}
	telemetry.Describe(ctx, c.Record)
	if !c.Recorded {
		if err := d.options.Audit.Note(c.Caller.Tenant.Name, c.Record); err != nil {
			return mcp.Result{}, mcp.Abort(d.httpError(ctx, v, err))
		}
	}
	return result, err
}

// describe adds to a record what the policy was told.
func (v *visit) describe(r *audit.Record) {
	standing, call := v.standing, &v.call.Facts
	r.Project, r.Entry, r.AccessHash = standing.Route.Project, standing.Entry, standing.FileHash
	if standing.AccessFrom != r.Project {
		r.AccessFrom = standing.AccessFrom
	}
	r.Facts = credentialFacts(v.call.Caller)
	r.Facts.Role, r.Facts.ByID, r.Facts.ProjectID = string(standing.Role), call.HasID, call.ProjectID
	for _, path := range call.Paths {
		r.Paths = append(r.Paths, path.String())
		r.Facts.Arguments = append(r.Facts.Arguments, path.Argument)
		r.Facts.InvalidPath = r.Facts.InvalidPath || path.Invalid != ""
	}
}

func credentialFacts(caller *auth.Caller) audit.Facts {
	credential := &caller.Credential
	return audit.Facts{
		Profile: string(credential.Profile), OAuth: credential.OAuth,
		Pin: credential.Project, AllowedTools: credential.AllowedTools,
	}
}
