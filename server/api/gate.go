package api

import (
	"errors"
	"net"
	"net/http"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store/token"
)

// gate lets in the credentials that the policy says reach the API.
type gate struct {
	auth *auth.Service
	log  *audit.Log
}

func (g gate) admit(r *http.Request, tenant string) (*auth.Caller, error) {
	bearer, _ := token.ParseBearer(r.Header.Get("Authorization"))
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	caller, err := g.auth.Authenticate(r.Context(), tenant, bearer, auth.Origin{Via: audit.ViaAPI, Address: address})
	if refusal, ok := errors.AsType[*auth.RefusalError](err); ok {
		_ = g.log.Note(refusal.Tenant, &refusal.Record) // the request is refused either way
	}
	if err != nil {
		return nil, err
	}
	standing, err := g.auth.Standing(r.Context(), caller, policy.API, "")
	if err != nil {
		return nil, err
	}
	if !standing.Gate.Allowed {
		record := caller.Record(audit.ActionGate, caller.Credential.Project)
		record.Allowed, record.Code = false, string(standing.Gate.Code)
		refusal := standing.Gate.Err()
		if caller.Credential.OAuth {
			// Its audience is one project's door. Anywhere else it is no credential.
			refusal, record.Code, record.Detail = auth.ErrUnauthenticated, string(auth.ErrUnauthenticated.Code), "issued for another resource"
		}
		_ = g.log.Note(caller.Tenant.Name, record)
		return nil, refusal
	}
	g.log.MarkUsed(caller.Credential.ID)
	return caller, nil
}
