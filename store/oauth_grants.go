package store

import (
	"context"
	"time"
)

// OAuthGrantPrefix starts the id of every OAuth grant, and of no token.
const OAuthGrantPrefix = "grant_"

// KindOAuthGrant is an OAuth grant, named by its id.
const KindOAuthGrant Kind = "oauth-grant"

// Consent is a person's leave for one client to use one project door in their name.
type Consent struct {
	User, Project        string
	ClientID, ClientName string
	RedirectURI          string
	// Expires is when the person must sign in and consent again.
	Expires time.Time
}

const consentColumns = "user_name, project, client_id, client_name, redirect_uri, expires_at"

func consentFields(c *Consent) []any {
	return []any{&c.User, &c.Project, &c.ClientID, &c.ClientName, &c.RedirectURI, millis{&c.Expires}}
}

func (c Consent) values(before ...any) []any {
	return append(before, c.User, c.Project, c.ClientID, c.ClientName, c.RedirectURI, c.Expires.UnixMilli())
}

// OAuthCode is an authorization code: a consent that the client has yet to collect.
type OAuthCode struct {
	// Hash is the SHA-256 of the code.
	Hash string
	// Challenge is the client's S256 code challenge.
	Challenge string
	// Grant is the id that the grant gets, or got.
	Grant    string
	Deadline time.Time
	Consent
}

// OAuthCode returns a code, whether or not it was used or has expired, or ErrNotFound.
func (q *Queries) OAuthCode(ctx context.Context, tenant, hash string) (OAuthCode, error) {
	return selectOne(ctx, q, func(c *OAuthCode) []any {
		return append([]any{&c.Hash, &c.Challenge, &c.Grant, millis{&c.Deadline}}, consentFields(&c.Consent)...)
	}, "SELECT hash, challenge, grant_id, deadline, "+consentColumns+" FROM oauth_codes WHERE tenant = $1 AND hash = $2", tenant, hash)
}

// AddOAuthCode stores a code, and clears away the codes and tokens that have expired by now.
func (c *Change) AddOAuthCode(ctx context.Context, code OAuthCode, now time.Time) error {
	for _, sweep := range []string{
		"DELETE FROM oauth_codes WHERE tenant = $1 AND deadline <= $2",
		"DELETE FROM oauth_tokens WHERE tenant = $1 AND grant_id IN (SELECT id FROM oauth_grants WHERE tenant = $1 AND expires_at <= $2)",
	} {
		if err := c.exec(ctx, sweep, c.Tenant, now.UnixMilli()); err != nil {
			return err
		}
	}
	return c.exec(ctx, "INSERT INTO oauth_codes (tenant, hash, challenge, grant_id, deadline, "+consentColumns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		code.values(c.Tenant, code.Hash, code.Challenge, code.Grant, code.Deadline.UnixMilli())...)
}

// OAuthGrant is a collected consent. Its id names the credential across refreshes.
type OAuthGrant struct {
	ID string
	Consent
	// LastUsed and Revoked are zero for never.
	Created, LastUsed, Revoked time.Time
}

// Active reports whether the grant is neither revoked nor expired at the time.
func (g OAuthGrant) Active(now time.Time) bool { return g.Revoked.IsZero() && now.Before(g.Expires) }

const selectOAuthGrants = "SELECT id, created_at, last_used_at, revoked_at, " + consentColumns + " FROM oauth_grants WHERE tenant = $1"

func oauthGrantFields(g *OAuthGrant) []any {
	return append([]any{&g.ID, millis{&g.Created}, millis{&g.LastUsed}, millis{&g.Revoked}}, consentFields(&g.Consent)...)
}

// OAuthGrant returns a grant, active or not, or ErrNotFound.
func (q *Queries) OAuthGrant(ctx context.Context, tenant, id string) (OAuthGrant, error) {
	return selectOne(ctx, q, oauthGrantFields, selectOAuthGrants+" AND id = $2", tenant, id)
}

// OAuthGrants returns the matching grants, oldest first, the expired and revoked too.
func (q *Queries) OAuthGrants(ctx context.Context, tenant string, f TokenFilter) ([]OAuthGrant, error) {
	return selectAll(ctx, q, oauthGrantFields,
		selectOAuthGrants+" AND ($2 = '' OR user_name = $2) AND ($3 = '' OR project = $3) ORDER BY created_at, id", tenant, f.User, f.Project)
}

// RedeemOAuthCode makes the code's grant. It returns ErrExists if that was done before.
func (c *Change) RedeemOAuthCode(ctx context.Context, code OAuthCode) error {
	c.Touch(Key{Kind: KindOAuthGrant, Name: code.Grant})
	return c.affectOne(ctx, ErrExists, "INSERT INTO oauth_grants (tenant, id, created_at, last_used_at, revoked_at, "+consentColumns+`)
		VALUES ($1, $2, $3, 0, 0, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`, code.values(c.Tenant, code.Grant, c.Now.UnixMilli())...)
}

// RevokeOAuthGrant ends a grant, if it has not ended, and keeps its record.
func (c *Change) RevokeOAuthGrant(ctx context.Context, id string) error {
	c.Touch(Key{Kind: KindOAuthGrant, Name: id})
	return c.exec(ctx, "UPDATE oauth_grants SET revoked_at = $3 WHERE tenant = $1 AND id = $2 AND revoked_at = 0", c.Tenant, id, c.Now.UnixMilli())
}

// endOAuth removes the codes and revokes the grants that have the value in the column.
func (c *Change) endOAuth(ctx context.Context, column, value string) error {
	ids, err := selectAll(ctx, &c.Queries, itself[string],
		"UPDATE oauth_grants SET revoked_at = $3 WHERE tenant = $1 AND "+column+" = $2 AND revoked_at = 0 RETURNING id", c.Tenant, value, c.Now.UnixMilli())
	if err != nil {
		return err
	}
	for _, id := range ids {
		c.Touch(Key{Kind: KindOAuthGrant, Name: id})
	}
	return c.exec(ctx, "DELETE FROM oauth_codes WHERE tenant = $1 AND "+column+" = $2", c.Tenant, value)
}

// RecordOAuthGrantUse saves when a grant was last used. It takes no revision.
func (tx *Tx) RecordOAuthGrantUse(ctx context.Context, id string, usedAt time.Time) error {
	return tx.exec(ctx, "UPDATE oauth_grants SET last_used_at = $2 WHERE id = $1 AND last_used_at < $2", id, usedAt.UnixMilli())
}
