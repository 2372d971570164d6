package signin

import (
	"cmp"
	"context"
	"net/http"

	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

type userPath struct {
	User string `path:"user"`
}

// AddRoutes adds the operations to the API.
func (s *Service) AddRoutes(a *api.API) {
	api.Handle(a, api.Route{
		ID: "makeLoginLink", Method: http.MethodPost, Path: "/users/{user}/login-link",
		Summary: "Make a link that signs a human in, once, within 10 minutes.",
	}, func(ctx context.Context, caller *auth.Caller, in userPath) (Link, error) {
		return s.LoginLink(ctx, caller, in.User)
	})
	api.Handle(a, api.Route{
		ID: "unlinkIdentity", Method: http.MethodDelete, Path: "/users/{user}/identity",
		Summary: "Forget who a user is at the OIDC provider, and end their sessions.",
	}, func(ctx context.Context, caller *auth.Caller, in userPath) (api.None, error) {
		return api.None{}, s.Unlink(ctx, caller, in.User)
	})
}

// permittedAccount returns the named account if the caller may do that to it.
// Only those who could are told that there is none.
func (s *Service) permittedAccount(ctx context.Context, caller *auth.Caller, verb policy.Verb, user string) (*auth.Account, error) {
	name, err := names.User(cmp.Or(user, caller.User))
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "The name is invalid: %v.", err)
	}
	account, err := auth.LoadAccount(ctx, caller.Tenant, name)
	if err != nil {
		return nil, err
	}
	target := policy.Account{Name: name, Kind: policy.Human}
	if account != nil {
		target = account.Target()
	}
	// The account stays as it is, so whether it is disabled does not bear on this.
	target.Disabled = false
	if err := s.auth.Require(caller, policy.Action{Verb: verb, User: target, Becomes: target}); err != nil {
		return nil, err
	}
	if account == nil {
		return nil, fault.New(fault.NotFound, "There is no user %s.", name)
	}
	return account, nil
}
