package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"hash/maphash"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/token"
)

const (
	concurrentScrypts = 2
	rememberedSecrets = 50_000
)

// TokenFacts describes a stored token to the policy.
func TokenFacts(t store.Token) policy.Credential {
	return policy.Credential{ID: t.ID, Profile: policy.Profile(t.Profile), Project: t.Project, AllowedTools: t.AllowedTools}
}

type cachedToken struct {
	Credential
	stored token.Token
}

// loadToken returns nil for an unknown prefix, and does not cache that, as
// anyone can make one up.
func loadToken(ctx context.Context, tenant *replica.Tenant, prefix string) (*cachedToken, error) {
	cached, err := replica.Load(tenant, store.Key{Kind: store.KindCredential, Name: prefix}, func() (*cachedToken, int, error) {
		t, err := tenant.Store().TokenByPrefix(ctx, tenant.Name, prefix)
		if err != nil {
			return nil, 0, err
		}
		return &cachedToken{
			Credential: Credential{Credential: TokenFacts(t), User: t.User, Expires: t.ExpiresAt, Revoked: !t.RevokedAt.IsZero()},
			stored:     t.Token,
		}, CredentialBytes, nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return cached, err
}

type digest = [sha256.Size]byte

// tokenVerifier runs scrypt once for each token, and compares digests after that.
type tokenVerifier struct {
	// proven maps a scrypt hash to the digest of the text that matches it.
	// That never changes, so nothing here is ever invalidated.
	proven *otter.Cache[string, digest]
	// turns lets guesses at one token hold no more than one of the slots.
	turns [64]sync.Mutex
	seed  maphash.Seed
	slots chan struct{}
}

func newTokenVerifier() *tokenVerifier {
	return &tokenVerifier{
		proven: otter.Must(&otter.Options[string, digest]{MaximumSize: rememberedSecrets}),
		seed:   maphash.MakeSeed(),
		slots:  make(chan struct{}, concurrentScrypts),
	}
}

func (v *tokenVerifier) verify(ctx context.Context, tenant *replica.Tenant, bearer string) (Source, error) {
	prefix, malformed := token.Prefix(bearer)
	if malformed != nil {
		return nil, nil //nolint:nilerr // it may be another kind of credential
	}
	found, err := loadToken(ctx, tenant, prefix)
	if found == nil || !v.matches(ctx, found.stored, bearer) {
		return nil, err
	}
	return func(ctx context.Context, tenant *replica.Tenant) (*Credential, error) {
		now, err := loadToken(ctx, tenant, prefix)
		if now == nil || now.stored.Hash() != found.stored.Hash() {
			return nil, err
		}
		return &now.Credential, nil
	}, nil
}

func (v *tokenVerifier) matches(ctx context.Context, stored token.Token, bearer string) bool {
	given := sha256.Sum256([]byte(bearer))
	known, ok := v.proven.GetIfPresent(stored.Hash())
	if !ok {
		known, ok = v.prove(ctx, stored, bearer, given)
	}
	return ok && subtle.ConstantTimeCompare(given[:], known[:]) == 1
}

// prove returns the digest of the token's true text, if this bearer or an earlier one was it.
func (v *tokenVerifier) prove(ctx context.Context, stored token.Token, bearer string, given digest) (digest, bool) {
	turn := &v.turns[maphash.String(v.seed, stored.Prefix)%uint64(len(v.turns))]
	turn.Lock()
	defer turn.Unlock()
	if known, ok := v.proven.GetIfPresent(stored.Hash()); ok {
		return known, true
	}
	v.slots <- struct{}{}
	defer func() { <-v.slots }()
	if ctx.Err() != nil || !stored.Matches(bearer) {
		return digest{}, false
	}
	v.proven.Set(stored.Hash(), given)
	return given, true
}
