package oauth

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/oauth/registration"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/server/throttle"
	"github.com/postern-mcp/postern/store"
)

// Anyone may register, so a client that nobody has consented to is kept only
// briefly, and the oldest make way. Refusing instead would let a flood shut others out.
const (
	unusedClientLife    = 24 * time.Hour
	unusedFromOneSource = 500
	unusedInTenant      = 5000

	// usedClientLife counts from the latest consent, and outlasts its grant.
	usedClientLife = 3 * grantLife
)

// registered is the answer of RFC 7591 3.2.1.
type registered struct {
	registration.Metadata
	IssuedAt      int64    `json:"client_id_issued_at"`
	Secret        string   `json:"client_secret,omitempty"`
	SecretExpires *int64   `json:"client_secret_expires_at,omitempty"`
	ResponseTypes []string `json:"response_types"`
	Scope         string   `json:"scope"`
}

func (s *Service) newClient(name string, redirects []string, confidential bool) (client store.OAuthClient, clientSecret string) {
	client = store.OAuthClient{ID: secret.ID("client_"), Name: name, RedirectURIs: redirects, Created: s.now().UTC().Truncate(time.Millisecond)}
	if confidential {
		clientSecret = secret.New()
		client.SecretHash = secret.Hash(clientSecret)
	}
	return client, clientSecret
}

func (s *Service) register(c echo.Context) error {
	ctx, source := c.Request().Context(), throttle.Network(c.RealIP())
	tenant, err := s.signin.Tenant(c)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(io.LimitReader(c.Request().Body, registration.MaxBytes+1))
	if err != nil {
		return refuse(invalidClientMetadata, "The body did not arrive whole.")
	}
	metadata, err := registration.Parse(body)
	switch {
	case errors.Is(err, registration.ErrRedirect):
		return refuse(invalidRedirectURI, "%v", err)
	case err != nil:
		return refuse(invalidClientMetadata, "%v", err)
	case s.registrations.Take(source, time.Now()) > 0:
		return fault.New(fault.RateLimited, "Too many clients are registering from this address. Try again shortly.")
	}
	client, clientSecret := s.newClient(metadata.Name, metadata.RedirectURIs, metadata.WantsSecret())
	client.Address, client.Expires = source.String(), client.Created.Add(unusedClientLife)
	err = tenant.Store().Transact(ctx, func(tx *store.Tx) error {
		if err := tx.TrimOAuthClients(ctx, tenant.Name, client.Address, unusedFromOneSource-1, unusedInTenant-1, client.Created); err != nil {
			return err
		}
		return tx.AddOAuthClient(ctx, tenant.Name, client)
	})
	if err != nil {
		return err
	}
	answer := registered{Metadata: metadata, IssuedAt: client.Created.Unix(), Secret: clientSecret, ResponseTypes: responseTypes, Scope: scope}
	answer.ID, answer.GrantTypes, answer.AuthChoices = client.ID, grantTypes, nil
	if metadata.WantsSecret() {
		answer.SecretExpires = new(int64) // 0 is never
	} else {
		answer.AuthMethod = registration.AuthNone
	}
	return c.JSON(http.StatusCreated, answer)
}
