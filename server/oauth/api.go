package oauth

import (
	"context"
	"net/http"

	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/auth"
)

// AddRoutes adds the operations to the API.
func (s *Service) AddRoutes(a *api.API) {
	type add struct{ Body NewClient }
	type ofClient struct {
		ID string `path:"id"`
	}
	api.Handle(a, api.Route{
		ID: "listOAuthGrants", Method: http.MethodGet, Path: "/oauth/grants",
		Summary: "List the OAuth grants that the caller may see. DELETE /tokens/{id} revokes one.",
	}, s.Grants)
	api.Handle(a, api.Route{
		ID: "listOAuthClients", Method: http.MethodGet, Path: "/oauth/clients",
		Summary: "List the OAuth clients that an admin added or someone has consented to.",
	}, func(ctx context.Context, caller *auth.Caller, _ api.None) ([]Client, error) {
		return s.Clients(ctx, caller)
	})
	api.Handle(a, api.Route{
		ID: "addOAuthClient", Method: http.MethodPost, Path: "/oauth/clients", Status: http.StatusCreated,
		Summary: "Register an OAuth client.",
	}, func(ctx context.Context, caller *auth.Caller, in add) (Client, error) {
		return s.AddClient(ctx, caller, in.Body)
	})
	api.Handle(a, api.Route{
		ID: "removeOAuthClient", Method: http.MethodDelete, Path: "/oauth/clients/{id}",
		Summary: "Remove an OAuth client and revoke its grants.",
	}, func(ctx context.Context, caller *auth.Caller, in ofClient) (api.None, error) {
		return api.None{}, s.RemoveClient(ctx, caller, in.ID)
	})
}
