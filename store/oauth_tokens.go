package store

import (
	"context"
	"time"
)

// keptPairs bounds a grant's rows. It outlasts 30 days of hourly refreshes.
const keptPairs = 1024

// TokenPair is an access token and the refresh token issued with it, each as its SHA-256.
type TokenPair struct {
	Grant string
	// Generation counts the refreshes that led to this pair.
	Generation              int64
	AccessHash, RefreshHash string
	AccessExpires           time.Time
	// Spent is when the refresh token was first used, and zero until then.
	Spent time.Time
	// Salt, together with the refresh token, gives the next pair. It is
	// erased by a later refresh, once that token can no longer be presented.
	Salt string
}

const pairColumns = "grant_id, generation, access_hash, refresh_hash, access_expires_at, spent_at, salt"

func pairFields(p *TokenPair) []any {
	return []any{&p.Grant, &p.Generation, &p.AccessHash, &p.RefreshHash, millis{&p.AccessExpires}, millis{&p.Spent}, &p.Salt}
}

// PairByAccess returns the pair whose access token has that hash, or ErrNotFound.
func (q *Queries) PairByAccess(ctx context.Context, tenant, hash string) (TokenPair, error) {
	return selectOne(ctx, q, pairFields, "SELECT "+pairColumns+" FROM oauth_tokens WHERE tenant = $1 AND access_hash = $2", tenant, hash)
}

// PairByRefresh returns the pair whose refresh token has that hash, or ErrNotFound.
func (q *Queries) PairByRefresh(ctx context.Context, tenant, hash string) (TokenPair, error) {
	return selectOne(ctx, q, pairFields, "SELECT "+pairColumns+" FROM oauth_tokens WHERE tenant = $1 AND refresh_hash = $2", tenant, hash)
}

// AddPair stores a pair that is not yet spent.
func (tx *Tx) AddPair(ctx context.Context, tenant string, p TokenPair) error {
	return tx.exec(ctx, "INSERT INTO oauth_tokens (tenant, "+pairColumns+") VALUES ($1, $2, $3, $4, $5, $6, 0, '')",
		tenant, p.Grant, p.Generation, p.AccessHash, p.RefreshHash, p.AccessExpires.UnixMilli())
}

// SpendPair saves the pair's Spent and Salt, or returns ErrExists if another
// request spent it first. It erases the salts of the grant's pairs spent before stale.
func (tx *Tx) SpendPair(ctx context.Context, tenant string, p TokenPair, stale time.Time) error {
	err := tx.affectOne(ctx, ErrExists, "UPDATE oauth_tokens SET spent_at = $3, salt = $4 WHERE tenant = $1 AND refresh_hash = $2 AND spent_at = 0",
		tenant, p.RefreshHash, p.Spent.UnixMilli(), p.Salt)
	if err != nil {
		return err
	}
	err = tx.exec(ctx, "UPDATE oauth_tokens SET salt = '' WHERE tenant = $1 AND grant_id = $2 AND salt <> '' AND spent_at < $3",
		tenant, p.Grant, stale.UnixMilli())
	if err != nil {
		return err
	}
	return tx.exec(ctx, "DELETE FROM oauth_tokens WHERE tenant = $1 AND grant_id = $2 AND generation <= $3", tenant, p.Grant, p.Generation-keptPairs)
}
