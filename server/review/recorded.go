package review

import (
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

var doorOf = map[audit.Via]policy.Door{audit.ViaProjectDoor: policy.ProjectDoor, audit.ViaGlobalDoor: policy.GlobalDoor}

// decidedByPolicy reports whether a record is of one request that the rules
// decided at a door, so that it can be put to them again.
func decidedByPolicy(r *audit.Record) bool {
	if doorOf[r.Via] == "" || r.Count > 0 {
		return false
	}
	if r.Action == audit.ActionGate {
		return r.Code == string(fault.PermissionDenied)
	}
	return r.Code != "unknown_tool" && r.Code != string(fault.Unauthenticated)
}

// recordedCaller has the role and the credential of that time. The record does
// not hold the user's kind and home, so those are the account's of today.
func recordedCaller(r *audit.Record, account *auth.Account) *policy.Caller {
	caller := &policy.Caller{User: r.User, Credential: policy.Credential{
		ID: r.Token, Profile: policy.Profile(r.Facts.Profile), Project: r.Facts.Pin,
		OAuth: r.Facts.OAuth, AllowedTools: r.Facts.AllowedTools,
	}}
	if account != nil {
		caller.Kind, caller.Home = policy.Kind(account.Kind), account.Project
	}
	if role := policy.Role(r.Facts.Role); r.Project == "" || r.Project == names.SystemProject {
		caller.TenantRole = role
	} else {
		caller.ProjectRoles = map[string]policy.Role{r.Project: role}
	}
	return caller
}

func recordedRoute(r *audit.Record) policy.Route {
	return policy.Route{Door: doorOf[r.Via], Project: r.Project, Exists: r.Project != ""}
}

func recordedCall(r *audit.Record) policy.Call {
	call := policy.Call{Tool: r.Tool, HasID: r.Facts.ByID, ProjectID: r.Facts.ProjectID}
	blamed := false
	for i, argument := range r.Facts.Arguments[:min(len(r.Facts.Arguments), len(r.Paths))] {
		path := policy.Path{Argument: argument, Value: r.Paths[i]}
		if _, err := docpath.Parse(path.Value); err != nil && r.Facts.InvalidPath {
			path.Invalid, blamed = err.Error(), true
		}
		call.Paths = append(call.Paths, path)
	}
	// The log shortens a path that is too long, and a folder is invalid only as a document.
	if r.Facts.InvalidPath && !blamed && len(call.Paths) > 0 {
		call.Paths[0].Invalid = "it is too long, or names a folder in place of a document"
	}
	return call
}
