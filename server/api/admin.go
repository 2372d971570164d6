package api

import (
	"context"
	"net/http"

	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/auth"
)

// InProject is embedded in the input of each route below /projects/{project}.
type InProject struct {
	Project string `path:"project"`
}

type ofUser struct {
	User string `path:"user"`
}

type ofToken struct {
	ID string `path:"id" doc:"The token's public id."`
}

type withBody[T any] struct{ Body T }

// AddAdmin adds the routes of projects, users, grants, tokens and agents.
func (a *API) AddAdmin(s *admin.Service) {
	a.addProjects(s)
	a.addUsers(s)
	a.addGrants(s)
	a.addTokens(s)
	a.addAgents(s)
}

func (a *API) addProjects(s *admin.Service) {
	const one = "/projects/{project}"
	Handle(a, Route{ID: "listProjects", Method: http.MethodGet, Path: "/projects", Summary: "List the projects that the caller may read."},
		func(ctx context.Context, c *auth.Caller, _ None) ([]admin.Project, error) { return s.Projects(ctx, c) })
	Handle(a, Route{ID: "getProject", Method: http.MethodGet, Path: one, Summary: "Get a project."},
		func(ctx context.Context, c *auth.Caller, in InProject) (admin.Project, error) {
			return s.Project(ctx, c, in.Project)
		})
	Handle(a, Route{ID: "putProject", Method: http.MethodPut, Path: one, Summary: "Create a project, unless it exists."},
		func(ctx context.Context, c *auth.Caller, in InProject) (admin.Project, error) {
			return s.PutProject(ctx, c, in.Project)
		})
	Handle(a, Route{ID: "deleteProject", Method: http.MethodDelete, Path: one, Summary: "Delete a project with its documents, history, grants and service accounts."},
		func(ctx context.Context, c *auth.Caller, in InProject) (None, error) {
			return None{}, s.DeleteProject(ctx, c, in.Project)
		})
	Handle(a, Route{ID: "getAccessFile", Method: http.MethodGet, Path: one + "/access", Summary: "Get the access file that governs a project: its own or the inherited one."},
		func(ctx context.Context, c *auth.Caller, in InProject) (admin.AccessFile, error) {
			return s.AccessFile(ctx, c, in.Project)
		})
}

func (a *API) addUsers(s *admin.Service) {
	const one = "/users/{user}"
	type put struct {
		ofUser
		Body admin.UserChange
	}
	Handle(a, Route{ID: "getIdentity", Method: http.MethodGet, Path: "/me", Summary: "Say whose credential this is."},
		func(_ context.Context, c *auth.Caller, _ None) (admin.Identity, error) { return admin.Identify(c), nil })
	Handle(a, Route{ID: "listUsers", Method: http.MethodGet, Path: "/users", Summary: "List the users that the caller may see."},
		func(ctx context.Context, c *auth.Caller, _ None) ([]admin.User, error) { return s.Users(ctx, c) })
	Handle(a, Route{ID: "getUser", Method: http.MethodGet, Path: one, Summary: "Get a user."},
		func(ctx context.Context, c *auth.Caller, in ofUser) (admin.User, error) {
			return s.User(ctx, c, in.User)
		})
	Handle(a, Route{ID: "putUser", Method: http.MethodPut, Path: one, Summary: "Create a user, or change the fields given."},
		func(ctx context.Context, c *auth.Caller, in put) (admin.User, error) {
			return s.PutUser(ctx, c, in.User, in.Body)
		})
	Handle(a, Route{ID: "deleteUser", Method: http.MethodDelete, Path: one, Summary: "Delete a user and their grants, and revoke their credentials."},
		func(ctx context.Context, c *auth.Caller, in ofUser) (None, error) {
			return None{}, s.DeleteUser(ctx, c, in.User)
		})
	Handle(a, Route{ID: "importUsers", Method: http.MethodPost, Path: "/user-imports", Summary: "Create, change and grant to many users, all or none."},
		func(ctx context.Context, c *auth.Caller, in withBody[admin.Import]) (admin.Imported, error) {
			return s.ImportUsers(ctx, c, in.Body)
		})
}

func (a *API) addGrants(s *admin.Service) {
	const onTenant, onProject = "/grants/{user}", "/projects/{project}/grants/{user}"
	type setOnTenant struct {
		ofUser
		Body admin.GrantRole
	}
	type ofMember struct {
		InProject
		ofUser
	}
	type setOnProject struct {
		ofMember
		Body admin.GrantRole
	}
	Handle(a, Route{ID: "listGrants", Method: http.MethodGet, Path: "/grants", Summary: "List the grants that the caller may see."}, s.Grants)
	Handle(a, Route{ID: "setTenantGrant", Method: http.MethodPut, Path: onTenant, Summary: "Give a user a role on the whole tenant."},
		func(ctx context.Context, c *auth.Caller, in setOnTenant) (admin.Grant, error) {
			return s.SetGrant(ctx, c, admin.Grant{User: in.User, Role: in.Body.Role})
		})
	Handle(a, Route{ID: "removeTenantGrant", Method: http.MethodDelete, Path: onTenant, Summary: "Take away a user's role on the whole tenant."},
		func(ctx context.Context, c *auth.Caller, in ofUser) (None, error) {
			return None{}, s.RemoveGrant(ctx, c, in.User, "")
		})
	Handle(a, Route{ID: "listProjectGrants", Method: http.MethodGet, Path: "/projects/{project}/grants", Summary: "List the grants on a project that the caller may see."},
		func(ctx context.Context, c *auth.Caller, in InProject) ([]admin.Grant, error) {
			return s.Grants(ctx, c, admin.Filter{Project: in.Project})
		})
	Handle(a, Route{ID: "setProjectGrant", Method: http.MethodPut, Path: onProject, Summary: "Give a user a role on a project."},
		func(ctx context.Context, c *auth.Caller, in setOnProject) (admin.Grant, error) {
			return s.SetGrant(ctx, c, admin.Grant{User: in.User, Project: in.Project, Role: in.Body.Role})
		})
	Handle(a, Route{ID: "removeProjectGrant", Method: http.MethodDelete, Path: onProject, Summary: "Take away a user's role on a project."},
		func(ctx context.Context, c *auth.Caller, in ofMember) (None, error) {
			return None{}, s.RemoveGrant(ctx, c, in.User, in.Project)
		})
}

func (a *API) addTokens(s *admin.Service) {
	const one = "/tokens/{id}"
	type rotate struct {
		ofToken
		Body admin.Lifetime
	}
	Handle(a, Route{ID: "listTokens", Method: http.MethodGet, Path: "/tokens", Summary: "List the tokens that the caller may see."}, s.Tokens)
	Handle(a, Route{ID: "issueToken", Method: http.MethodPost, Path: "/tokens", Status: http.StatusCreated, Summary: "Issue a token. Its secret is shown once."},
		func(ctx context.Context, c *auth.Caller, in withBody[admin.TokenRequest]) (admin.IssuedToken, error) {
			return s.IssueToken(ctx, c, in.Body)
		})
	Handle(a, Route{ID: "getToken", Method: http.MethodGet, Path: one, Summary: "Get a token, without its secret."},
		func(ctx context.Context, c *auth.Caller, in ofToken) (admin.Token, error) {
			return s.Token(ctx, c, in.ID)
		})
	Handle(a, Route{ID: "rotateToken", Method: http.MethodPost, Path: one + "/rotate", Summary: "Give a token a new secret and expiry under the same id."},
		func(ctx context.Context, c *auth.Caller, in rotate) (admin.IssuedToken, error) {
			return s.RotateToken(ctx, c, in.ID, in.Body)
		})
	Handle(a, Route{ID: "revokeToken", Method: http.MethodDelete, Path: one, Summary: "Revoke a token, at once and on every replica."},
		func(ctx context.Context, c *auth.Caller, in ofToken) (None, error) {
			return None{}, s.RevokeToken(ctx, c, in.ID)
		})
}

func (a *API) addAgents(s *admin.Service) {
	const all, one = "/projects/{project}/agents", "/projects/{project}/agents/{agent}"
	type ofAgent struct {
		InProject
		Agent string `path:"agent"`
	}
	type add struct {
		InProject
		Body admin.NewAgent
	}
	type change struct {
		ofAgent
		Body admin.AgentChange
	}
	type rotate struct {
		ofAgent
		Body admin.Lifetime
	}
	type remove struct {
		ofAgent
		DryRun bool `query:"dryRun" doc:"Report what would change, and change nothing."`
	}
	Handle(a, Route{ID: "listAgents", Method: http.MethodGet, Path: all, Summary: "List a project's agents."},
		func(ctx context.Context, c *auth.Caller, in InProject) ([]admin.Agent, error) {
			return s.Agents(ctx, c, in.Project)
		})
	Handle(a, Route{ID: "addAgent", Method: http.MethodPost, Path: all, Status: http.StatusCreated, Summary: "Add an agent: its account, role, token and entry."},
		func(ctx context.Context, c *auth.Caller, in add) (admin.IssuedAgent, error) {
			return s.AddAgent(ctx, c, in.Project, in.Body)
		})
	Handle(a, Route{ID: "getAgent", Method: http.MethodGet, Path: one, Summary: "Get an agent."},
		func(ctx context.Context, c *auth.Caller, in ofAgent) (admin.Agent, error) {
			return s.Agent(ctx, c, in.Project, in.Agent)
		})
	Handle(a, Route{ID: "changeAgent", Method: http.MethodPatch, Path: one, Summary: "Change an agent's mode or paths."},
		func(ctx context.Context, c *auth.Caller, in change) (admin.ChangedAgent, error) {
			return s.ChangeAgent(ctx, c, in.Project, in.Agent, in.Body)
		})
	Handle(a, Route{ID: "rotateAgent", Method: http.MethodPost, Path: one + "/rotate", Summary: "Give an agent's token a new secret under the same id."},
		func(ctx context.Context, c *auth.Caller, in rotate) (admin.IssuedAgent, error) {
			return s.RotateAgent(ctx, c, in.Project, in.Agent, in.Body)
		})
	Handle(a, Route{ID: "removeAgent", Method: http.MethodDelete, Path: one, Summary: "Revoke an agent's token, and remove its entry and its account."},
		func(ctx context.Context, c *auth.Caller, in remove) (admin.RemovedAgent, error) {
			return s.RemoveAgent(ctx, c, in.Project, in.Agent, in.DryRun)
		})
}
