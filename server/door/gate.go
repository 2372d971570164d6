package door

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/tools"
	"github.com/postern-mcp/postern/store/token"
)

// authenticate gives the shell no allow-list, since the policy applies the token's.
func (d *Doors) authenticate(ctx context.Context, authorization string) (mcp.Identity[*visit], error) {
	v := visitOf(ctx)
	v.bearer, _ = token.ParseBearer(authorization)
	return mcp.Identity[*visit]{Principal: v}, d.admit(ctx, v)
}

// admit identifies the caller and asks the policy whether they may use the route.
func (d *Doors) admit(ctx context.Context, v *visit) error {
	caller, err := d.options.Auth.Authenticate(ctx, v.tenant, v.bearer, v.origin)
	if refusal, ok := errors.AsType[*auth.RefusalError](err); ok {
		refusal.Record.Project = v.projectForRecord(refusal.Record.Project)
		d.noteRefusal(refusal.Tenant, &refusal.Record)
	}
	if err != nil {
		return d.httpError(ctx, v, err)
	}
	v.call.Caller = caller
	// An OAuth token's audience is one project's door. Anywhere else it is no credential.
	if caller.Credential.OAuth && caller.Credential.Project != v.project {
		d.noteGate(v, fault.Unauthenticated, "issued for another resource")
		return d.httpError(ctx, v, auth.ErrUnauthenticated)
	}
	if err := d.stand(ctx, v, v.project); err != nil {
		return d.httpError(ctx, v, err)
	}
	gate := v.standing.Gate
	if gate.Allowed {
		v.admitted = time.Now()
		return nil
	}
	if err := d.limit(ctx, v); err != nil {
		return err
	}
	d.noteGate(v, gate.Code, "")
	return gateError(http.StatusForbidden, gate.Err())
}

// stand finds the caller's standing on a project, or on none for "".
func (d *Doors) stand(ctx context.Context, v *visit, project string) error {
	standing, err := d.options.Auth.Standing(ctx, v.call.Caller, v.door, project)
	if err == nil {
		v.standing, v.call.Standing = standing, standing.Standing
	}
	return err
}

// credentialKey includes the user, as a sign-in may have no id of its own.
type credentialKey struct{ tenant, user, id string }

func (d *Doors) limit(_ context.Context, v *visit) error {
	caller := v.call.Caller
	wait := d.limiter.Take(credentialKey{caller.Tenant.Name, caller.User, caller.Credential.ID}, time.Now())
	if wait == 0 {
		return nil
	}
	d.noteGate(v, fault.RateLimited, "")
	refusal := gateError(http.StatusTooManyRequests, fault.New(fault.RateLimited,
		"This credential is over its limit of %v requests a second. Wait a moment, then send the request again.", d.options.RateLimit))
	refusal.RetryAfter = wait
	return refusal
}

// staleAfter is how long a body may lag its headers before its sender is admitted
// afresh. One that came with them takes a few microseconds.
const staleAfter = time.Millisecond

// begin runs once the body has arrived. A client that held it back must not act on
// access that it has lost in the meantime.
func (d *Doors) begin(ctx context.Context, v *visit) (*tools.Call, error) {
	if current, _ := v.call.Caller.Current(ctx); current != v.call.Caller || time.Since(v.admitted) > staleAfter {
		return &v.call, d.admit(ctx, v)
	}
	return &v.call, nil
}

// challenge tells a client how to get a credential for this door.
func (d *Doors) challenge(v *visit) http.Header {
	parameters := ""
	if d.options.Challenge != nil && v.tenant != "" && v.project != noSuchProject {
		parameters = d.options.Challenge(v.request)
	}
	if parameters == "" {
		parameters = `realm="postern"`
	}
	if v.bearer != "" {
		parameters += `, error="invalid_token"`
	}
	return http.Header{"Www-Authenticate": {"Bearer " + parameters}}
}

// projectForRecord files a refusal at the global door under the credential's pin,
// where that project's admins will see it.
func (v *visit) projectForRecord(pin string) string {
	if v.project == "" || v.project == noSuchProject {
		return pin
	}
	return v.project
}

func (d *Doors) noteGate(v *visit, code fault.Code, detail string) {
	caller := v.call.Caller
	record := caller.Record(audit.ActionGate, v.projectForRecord(caller.Credential.Project))
	record.Code, record.Detail, record.Facts = string(code), detail, credentialFacts(caller)
	record.Policy = d.options.Auth.Policy.Version()
	d.noteRefusal(caller.Tenant.Name, record)
}

func (d *Doors) noteRefusal(tenant string, record *audit.Record) {
	record.Allowed = false
	_ = d.options.Audit.Note(tenant, record) // the request is refused either way
}
