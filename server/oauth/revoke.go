package oauth

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/store"
)

// revoke is the endpoint of RFC 7009. Either kind of token ends its whole
// grant, and one that is unknown counts as revoked.
func (s *Service) revoke(c echo.Context) error {
	ctx := c.Request().Context()
	call, err := s.readCall(c)
	if err != nil {
		return err
	}
	tenant, token := call.tenant, call.form.Get("token")
	if token == "" {
		return refuse(invalidRequest, "token is missing.")
	}
	find := tenant.Store().PairByRefresh
	if strings.HasPrefix(token, accessMarker) {
		find = tenant.Store().PairByAccess
	}
	held, err := find(ctx, tenant.Name, secret.Hash(token))
	if err == nil {
		err = s.endGrant(ctx, call, held.Grant, "the client asked")
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return c.NoContent(http.StatusOK)
}

// endGrant revokes a grant on its own client's account. Doing it again writes nothing.
func (s *Service) endGrant(ctx context.Context, call *clientCall, id, reason string) error {
	grant, err := call.tenant.Store().OAuthGrant(ctx, call.tenant.Name, id)
	if err != nil {
		return err
	}
	if err := s.requireClient(ctx, call, grant.Consent); err != nil || !grant.Revoked.IsZero() {
		return err
	}
	return call.tenant.Change(ctx, func(change *replica.Change) error {
		record := call.record(string(policy.RevokeCredential), id, grant.Consent)
		record.Detail = reason
		change.Record(record)
		return change.RevokeOAuthGrant(ctx, id)
	})
}
