package oauth

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/store"
)

// kindAccessToken is never touched, because a token's grant and expiry never change.
const kindAccessToken store.Kind = "oauth-access"

type accessToken struct {
	grant   auth.Source
	expires time.Time
}

// verifyAccessToken is the [auth.Verifier] of access tokens. A token seen
// before costs one hash and two cache reads.
func (s *Service) verifyAccessToken(ctx context.Context, tenant *replica.Tenant, bearer string) (auth.Source, error) {
	if !strings.HasPrefix(bearer, accessMarker) {
		return nil, nil
	}
	hash := secret.Hash(bearer)
	token, err := replica.Load(tenant, store.Key{Kind: kindAccessToken, Name: hash}, func() (*accessToken, int, error) {
		stored, err := tenant.Store().PairByAccess(ctx, tenant.Name, hash)
		return &accessToken{grantSource(stored.Grant), stored.AccessExpires}, 128, err
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, nil
	case err != nil || !s.now().Before(token.expires):
		return nil, err
	}
	return token.grant, nil
}

func grantSource(id string) auth.Source {
	return func(ctx context.Context, tenant *replica.Tenant) (*auth.Credential, error) {
		credential, err := replica.Load(tenant, store.Key{Kind: store.KindOAuthGrant, Name: id}, func() (*auth.Credential, int, error) {
			grant, err := tenant.Store().OAuthGrant(ctx, tenant.Name, id)
			return &auth.Credential{
				Credential: auth.GrantFacts(grant), User: grant.User, Expires: grant.Expires, Revoked: !grant.Revoked.IsZero(),
			}, auth.CredentialBytes, err
		})
		if errors.Is(err, store.ErrNotFound) {
			return nil, nil
		}
		return credential, err
	}
}
