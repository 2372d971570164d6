package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/postern-mcp/postern/store/token"
)

// Holder says whose a token is and what it reaches.
type Holder struct {
	User    string
	Profile string
	// Project is the one that the token is pinned to, if any.
	Project string
}

// Token is a bearer token of a tenant, which is its scope.
type Token struct {
	token.Token
	Holder
}

// TokenFilter narrows a listing. An empty field takes every value.
type TokenFilter struct {
	User    string
	Project string
}

type heldToken struct {
	id string
	Holder
}

const selectHolders = "SELECT token_id, user_name, profile, project FROM token_holders WHERE tenant = $1"

func holderFields(h *heldToken) []any { return []any{&h.id, &h.User, &h.Profile, &h.Project} }

// withTokens runs a function of the token library under this store's deadline and errors.
func withTokens[T any](ctx context.Context, q *Queries, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := q.engine.deadline(ctx)
	defer cancel()
	result, err := call(ctx)
	switch {
	case errors.Is(err, token.ErrNotFound):
		return result, ErrNotFound
	case errors.Is(err, token.ErrInvalidText):
		return result, ErrNotText
	}
	return result, unavailable(err)
}

// held completes the token that find returns, if it is the tenant's.
func (q *Queries) held(ctx context.Context, tenant string, find func(context.Context) (token.Token, error)) (Token, error) {
	t, err := withTokens(ctx, q, find)
	if err != nil {
		return Token{}, err
	}
	holder, err := selectOne(ctx, q, holderFields, selectHolders+" AND token_id = $2", tenant, t.ID)
	return Token{t, holder.Holder}, err
}

// Token returns a token by its public id, active or not, or ErrNotFound.
func (q *Queries) Token(ctx context.Context, tenant, id string) (Token, error) {
	return q.held(ctx, tenant, func(ctx context.Context) (token.Token, error) { return token.Get(ctx, q.db, tenant, id) })
}

// TokenByPrefix returns a token by its lookup prefix, active or not, or ErrNotFound.
func (q *Queries) TokenByPrefix(ctx context.Context, tenant, prefix string) (Token, error) {
	return q.held(ctx, tenant, func(ctx context.Context) (token.Token, error) { return token.Lookup(ctx, q.db, prefix) })
}

func (q *Queries) holders(ctx context.Context, tenant string, f TokenFilter) ([]heldToken, error) {
	return selectAll(ctx, q, holderFields, selectHolders+" AND ($2 = '' OR user_name = $2) AND ($3 = '' OR project = $3)",
		tenant, f.User, f.Project)
}

// Tokens returns the matching tokens, oldest first, the expired and revoked too.
func (q *Queries) Tokens(ctx context.Context, tenant string, f TokenFilter) ([]Token, error) {
	holders, err := q.holders(ctx, tenant, f)
	if err != nil || len(holders) == 0 {
		return nil, err
	}
	byID := make(map[string]Holder, len(holders))
	for _, h := range holders {
		byID[h.id] = h.Holder
	}
	all, err := withTokens(ctx, q, func(ctx context.Context) ([]token.Token, error) { return token.List(ctx, q.db, tenant) })
	var tokens []Token
	for _, t := range all {
		if holder, ok := byID[t.ID]; ok {
			tokens = append(tokens, Token{t, holder})
		}
	}
	return tokens, err
}

func (c *Change) touchToken(prefix string) { c.Touch(Key{Kind: KindCredential, Name: prefix}) }

// CreateToken stores a secret minted for this tenant.
func (c *Change) CreateToken(ctx context.Context, secret token.Secret, details token.Details, holder Holder) (Token, error) {
	t, err := withTokens(ctx, &c.Queries, func(ctx context.Context) (token.Token, error) {
		return token.Insert(ctx, c.db, secret, details)
	})
	if err != nil {
		return Token{}, err
	}
	c.touchToken(t.Prefix)
	return Token{t, holder}, c.exec(ctx, "INSERT INTO token_holders (token_id, tenant, user_name, profile, project) VALUES ($1, $2, $3, $4, $5)",
		t.ID, c.Tenant, holder.User, holder.Profile, holder.Project)
}

// RevokeToken ends a token and keeps its record, or returns ErrNotFound.
func (c *Change) RevokeToken(ctx context.Context, id string) error {
	t, err := withTokens(ctx, &c.Queries, func(ctx context.Context) (token.Token, error) { return token.Revoke(ctx, c.db, c.Tenant, id) })
	if err == nil {
		c.touchToken(t.Prefix)
	}
	return err
}

func (c *Change) revokeTokens(ctx context.Context, f TokenFilter) error {
	holders, err := c.holders(ctx, c.Tenant, f)
	for _, h := range holders {
		if err := c.RevokeToken(ctx, h.id); err != nil {
			return err
		}
	}
	return err
}

// RotateToken gives a token a new secret and expiry. A revoked token is ErrNotFound.
func (c *Change) RotateToken(ctx context.Context, id string, secret token.Secret, expires time.Time) (Token, error) {
	old, err := c.Token(ctx, c.Tenant, id)
	if err != nil {
		return Token{}, err
	}
	t, err := withTokens(ctx, &c.Queries, func(ctx context.Context) (token.Token, error) {
		return token.Rotate(ctx, c.db, id, secret, expires)
	})
	if err != nil {
		return Token{}, err
	}
	c.touchToken(old.Prefix)
	c.touchToken(t.Prefix)
	return Token{t, old.Holder}, nil
}

// RecordTokenUse saves when each token or OAuth grant, by id, was last used. It takes no revision.
func (tx *Tx) RecordTokenUse(ctx context.Context, usedAt map[string]time.Time) error {
	among, ids := tx.engine.oneOf("$1", slices.Collect(maps.Keys(usedAt)))
	grants, err := selectAll(ctx, &tx.Queries, itself[string], "SELECT id FROM oauth_grants WHERE id"+among+" ORDER BY id", ids)
	for _, id := range grants {
		if err == nil {
			err = tx.RecordOAuthGrantUse(ctx, id, usedAt[id])
		}
	}
	if err != nil {
		return err
	}
	ctx, cancel := tx.engine.deadline(ctx)
	defer cancel()
	return unavailable(token.RecordUse(ctx, tx.db, usedAt))
}
