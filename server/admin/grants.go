package admin

import (
	"context"
	"strings"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// Grant gives a user a role.
type Grant struct {
	User    string      `json:"user"`
	Project string      `json:"project,omitempty" jsonschema:"Absent for a grant on the whole tenant."`
	Role    policy.Role `json:"role"`
}

// GrantRole is a grant whose user and project are given elsewhere.
type GrantRole struct {
	Role policy.Role `json:"role" jsonschema:"reader, writer or admin."`
}

// Filter narrows a listing. An empty field takes every value.
type Filter struct {
	User    string `query:"user" doc:"Only this user's."`
	Project string `query:"project" doc:"Only this project's."`
}

func (f Filter) canonical() (_ Filter, err error) {
	if f.User, err = optional(f.User, userName); err == nil {
		f.Project, err = optional(f.Project, projectName)
	}
	return f, err
}

// Grants lists the grants that the caller may see.
func (s *Service) Grants(ctx context.Context, caller *auth.Caller, filter Filter) ([]Grant, error) {
	filter, err := filter.canonical()
	if err != nil {
		return nil, err
	}
	return reading(s, caller, func(t *turn) ([]Grant, error) {
		if filter.Project != "" {
			if _, err := t.openProject(ctx, policy.ReadProject, filter.Project); err != nil {
				return nil, err
			}
		}
		all, err := t.rows.Grants(ctx, t.tenant)
		var grants []Grant
		for _, g := range all {
			if (filter.User == "" || filter.User == g.User) && (filter.Project == "" || filter.Project == g.Project) &&
				t.may(policy.Action{Verb: policy.ReadGrant, Project: g.Project, User: policy.Account{Name: g.User}}) {
				grants = append(grants, Grant{User: g.User, Project: g.Project, Role: policy.Role(g.Role)})
			}
		}
		return grants, err
	})
}

// SetGrant gives a user a role on a project, or on the tenant, in place of the one they had there.
func (s *Service) SetGrant(ctx context.Context, caller *auth.Caller, grant Grant) (Grant, error) {
	return changing(ctx, s, caller, func(t *turn) (Grant, error) {
		_, err := t.setGrant(ctx, &grant)
		return grant, err
	})
}

// setGrant makes the grant canonical, and reports whether it changed anything.
func (t *turn) setGrant(ctx context.Context, grant *Grant) (changed bool, err error) {
	role := policy.Role(strings.ToLower(string(grant.Role)))
	if role != policy.Reader && role != policy.Writer && role != policy.Admin {
		return false, invalid("role must be reader, writer or admin, not %s.", compiler.Quote(string(grant.Role)))
	}
	action := policy.Action{Verb: policy.SetGrant, Role: role}
	account, err := t.openGrant(ctx, &action, grant.User, grant.Project)
	if err != nil {
		return false, err
	}
	*grant = Grant{User: account.Name, Project: action.Project, Role: role}
	if grant.Project == "" && account.TenantRole == role || account.ProjectRoles[grant.Project] == role {
		return false, nil
	}
	t.record(action, "role="+string(role))
	return true, t.change.PutGrant(ctx, store.Grant{User: grant.User, Project: grant.Project, Role: string(role)})
}

// RemoveGrant takes away a user's role on a project, or on the tenant if project is "".
func (s *Service) RemoveGrant(ctx context.Context, caller *auth.Caller, user, project string) error {
	return s.change(ctx, caller, func(t *turn) error {
		action := policy.Action{Verb: policy.RemoveGrant}
		account, err := t.openGrant(ctx, &action, user, project)
		if err != nil {
			return err
		}
		scope := "the whole tenant"
		if project != "" {
			scope = "the project " + action.Project
		}
		t.record(action, "")
		err = t.change.DeleteGrant(ctx, account.Name, action.Project)
		return orNotFound(err, "%s has no grant on %s. List their grants to see where their role comes from.", account.Name, scope)
	})
}

func (t *turn) openGrant(ctx context.Context, action *policy.Action, user, project string) (account *auth.Account, err error) {
	if action.Project, err = optional(project, projectName); err != nil {
		return nil, err
	}
	if account, err = t.openUser(ctx, action, user); err != nil {
		return nil, err
	}
	return account, t.projectExists(ctx, action.Project)
}

// Identity is who a credential says that the caller is.
type Identity struct {
	Tenant string      `json:"tenant"`
	User   string      `json:"user"`
	Kind   policy.Kind `json:"kind"`
	Token  string      `json:"token,omitempty" jsonschema:"The id of the token in use."`
}

// Identify tells callers who they are.
func Identify(caller *auth.Caller) Identity {
	return Identity{Tenant: caller.Tenant.Name, User: caller.User, Kind: caller.Kind, Token: caller.Credential.ID}
}
