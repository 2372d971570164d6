package oauth

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/store"
)

const (
	accessMarker  = "vo_"
	refreshMarker = "vr_"
)

// pair is an access token and a refresh token, in clear.
type pair struct {
	access, refresh string
	accessExpires   time.Time
}

func newPair(tenant, accessSecret, refreshSecret string) pair {
	return pair{access: accessMarker + tenant + "_" + accessSecret, refresh: refreshMarker + tenant + "_" + refreshSecret}
}

// successor derives the next pair. So a repeated refresh gets the same tokens
// on any replica, though only their hashes are stored, and a grant never forks.
func successor(tenant, refresh, salt string) pair {
	return newPair(tenant, secret.Derive(refresh, "access "+salt), secret.Derive(refresh, "refresh "+salt))
}

func (p pair) stored(grant string, generation int64) store.TokenPair {
	return store.TokenPair{
		Grant: grant, Generation: generation,
		AccessHash: secret.Hash(p.access), RefreshHash: secret.Hash(p.refresh), AccessExpires: p.accessExpires,
	}
}

func (s *Service) accessExpiry(consent store.Consent) time.Time {
	if expiry := s.now().Add(accessLife); expiry.Before(consent.Expires) {
		return expiry
	}
	return consent.Expires
}

var errDeadRefresh = refuse(invalidGrant, "The refresh token is unknown, used, expired or revoked. Have the person sign in again.")

func (s *Service) refresh(ctx context.Context, call *clientCall) (pair, error) {
	tenant, token := call.tenant, call.form.Get("refresh_token")
	if token == "" {
		return pair{}, refuse(invalidRequest, "refresh_token is missing.")
	}
	held, err := tenant.Store().PairByRefresh(ctx, tenant.Name, secret.Hash(token))
	if errors.Is(err, store.ErrNotFound) {
		return pair{}, errDeadRefresh
	}
	if err != nil {
		return pair{}, err
	}
	grant, err := tenant.Store().OAuthGrant(ctx, tenant.Name, held.Grant)
	if err != nil {
		return pair{}, err
	}
	if err := cmp.Or(s.requireClient(ctx, call, grant.Consent), s.requireResource(call, grant.Consent)); err != nil {
		return pair{}, err
	}
	reason, err := s.whyNotRefresh(ctx, call, grant, held)
	if reason != "" {
		s.noteRefusal(tenant, call.record("oauth.refresh", grant.ID, grant.Consent), invalidGrant, reason)
		return pair{}, errDeadRefresh
	}
	if err != nil {
		return pair{}, err
	}
	if s.refreshes.Take(grant.ID, time.Now()) > 0 {
		return pair{}, fault.New(fault.RateLimited, "This grant is being refreshed too often. An access token lasts an hour.")
	}
	return s.rotate(ctx, call, grant, token, held)
}

func (s *Service) whyNotRefresh(ctx context.Context, call *clientCall, grant store.OAuthGrant, held store.TokenPair) (string, error) {
	_, err := auth.Identify(ctx, call.tenant, grantSource(grant.ID), auth.Origin{})
	if refusal, ok := errors.AsType[*auth.RefusalError](err); ok {
		return refusal.Record.Detail, nil
	}
	switch {
	case !grant.Active(s.now()):
		return "expired", nil
	// The grant lives on: real clients replay a stale copy, and ending it would sign out the good one.
	case !held.Spent.IsZero() && (held.Salt == "" || s.now().Sub(held.Spent) > refreshGrace):
		return "refresh token reused", nil
	}
	return "", err
}

// rotate spends the refresh token and returns its successor. If it was spent a
// moment ago, it returns the newest pair, whose refresh token is still unspent.
func (s *Service) rotate(ctx context.Context, call *clientCall, grant store.OAuthGrant, token string, held store.TokenPair) (pair, error) {
	tenant, db := call.tenant.Name, call.tenant.Store()
	var err error
	if held.Spent.IsZero() {
		held.Spent, held.Salt = s.now(), secret.New()
		next := successor(tenant, token, held.Salt)
		next.accessExpires = s.accessExpiry(grant.Consent)
		// No revision is taken: replicas cache no absent token, and judge each by its grant.
		err = db.Transact(ctx, func(tx *store.Tx) error {
			if err := tx.SpendPair(ctx, tenant, held, held.Spent.Add(-refreshGrace)); err != nil {
				return err
			}
			return tx.AddPair(ctx, tenant, next.stored(grant.ID, held.Generation+1))
		})
		if !errors.Is(err, store.ErrExists) {
			return next, err
		}
		held, err = db.PairByRefresh(ctx, tenant, held.RefreshHash)
	}
	next := pair{refresh: token}
	for err == nil && !held.Spent.IsZero() {
		next = successor(tenant, next.refresh, held.Salt)
		held, err = db.PairByRefresh(ctx, tenant, secret.Hash(next.refresh))
	}
	if errors.Is(err, store.ErrNotFound) {
		return pair{}, errDeadRefresh
	}
	next.accessExpires = held.AccessExpires
	return next, err
}
