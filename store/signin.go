package store

import (
	"context"
	"time"
)

// The kinds of key for people's sign-ins.
const (
	KindSignIn   Kind = "sign-in"  // the hash
	KindIdentity Kind = "identity" // see [Identity.Key]
)

// Pass is the kind of secret that stands for a person in a browser.
type Pass string

// The kinds of pass.
const (
	LoginLink Pass = "link"
	Session   Pass = "session"
)

// keptPasses is how many of each kind one person holds. The oldest make way.
const keptPasses = 100

// SignIn is a login link or a session.
type SignIn struct {
	Pass Pass
	// Hash is the SHA-256 of the secret.
	Hash             string
	User             string
	Created, Expires time.Time
}

// SignIn returns the link or session with that hash, expired or not, or ErrNotFound.
func (q *Queries) SignIn(ctx context.Context, tenant string, pass Pass, hash string) (SignIn, error) {
	return selectOne(ctx, q,
		func(s *SignIn) []any { return []any{&s.Pass, &s.Hash, &s.User, millis{&s.Created}, millis{&s.Expires}} },
		"SELECT pass, hash, user_name, created_at, expires_at FROM sign_ins WHERE tenant = $1 AND pass = $2 AND hash = $3",
		tenant, string(pass), hash)
}

// AddSignIn stores a link or a session, and clears away those that have expired.
func (c *Change) AddSignIn(ctx context.Context, s SignIn) error {
	_, err := c.deleteSignIns(ctx, `(expires_at <= $2 OR hash NOT IN (
			SELECT hash FROM sign_ins WHERE tenant = $1 AND user_name = $3 AND pass = $4 ORDER BY created_at DESC LIMIT $5
		) AND user_name = $3 AND pass = $4)`, s.Created.UnixMilli(), s.User, string(s.Pass), keptPasses-1)
	if err != nil {
		return err
	}
	return c.exec(ctx, "INSERT INTO sign_ins (tenant, pass, hash, user_name, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)",
		c.Tenant, string(s.Pass), s.Hash, s.User, s.Created.UnixMilli(), s.Expires.UnixMilli())
}

// DeleteSignIn spends a link or ends a session, or returns ErrNotFound.
func (c *Change) DeleteSignIn(ctx context.Context, hash string) error {
	count, err := c.deleteSignIns(ctx, "hash = $2", hash)
	if err == nil && count == 0 {
		return ErrNotFound
	}
	return err
}

func (c *Change) deleteSignIns(ctx context.Context, condition string, args ...any) (int, error) {
	hashes, err := selectAll(ctx, &c.Queries, itself[string],
		"DELETE FROM sign_ins WHERE tenant = $1 AND "+condition+" RETURNING hash", append([]any{c.Tenant}, args...)...)
	for _, hash := range hashes {
		c.Touch(Key{Kind: KindSignIn, Name: hash})
	}
	return len(hashes), err
}

// SignOutUser ends a user's sessions, and the links and authorization codes not yet used.
func (c *Change) SignOutUser(ctx context.Context, user string) error {
	if _, err := c.deleteSignIns(ctx, "user_name = $2", user); err != nil {
		return err
	}
	return c.exec(ctx, "DELETE FROM oauth_codes WHERE tenant = $1 AND user_name = $2", c.Tenant, user)
}

// Identity is a person as an identity provider knows them.
type Identity struct {
	Issuer, Subject string
}

// Key is where a replica caches the identity's binding.
func (i Identity) Key() Key { return Key{Kind: KindIdentity, Project: i.Issuer, Name: i.Subject} }

// BoundUser returns the name of the user whom the identity is bound to, or ErrNotFound.
func (q *Queries) BoundUser(ctx context.Context, tenant string, i Identity) (string, error) {
	return selectOne(ctx, q, itself[string], "SELECT user_name FROM identities WHERE tenant = $1 AND issuer = $2 AND subject = $3",
		tenant, i.Issuer, i.Subject)
}

// Identities returns those bound to a user: at most one for each issuer.
func (q *Queries) Identities(ctx context.Context, tenant, user string) ([]Identity, error) {
	return selectAll(ctx, q, func(i *Identity) []any { return []any{&i.Issuer, &i.Subject} },
		"SELECT issuer, subject FROM identities WHERE tenant = $1 AND user_name = $2 ORDER BY issuer", tenant, user)
}

// BindIdentity returns ErrExists if the identity is bound already, or the user
// has another at the same issuer.
func (c *Change) BindIdentity(ctx context.Context, i Identity, user string) error {
	c.Touch(i.Key())
	return c.affectOne(ctx, ErrExists, "INSERT INTO identities (tenant, issuer, subject, user_name) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
		c.Tenant, i.Issuer, i.Subject, user)
}

// serviceAccount is the kind of user that cannot sign in.
const serviceAccount = "service"

// endSignIns ends all that a user gained by signing in.
func (c *Change) endSignIns(ctx context.Context, user string) error {
	if err := c.UnbindIdentities(ctx, user); err != nil {
		return err
	}
	return c.endOAuth(ctx, "user_name", user)
}

// UnbindIdentities forgets a user's identities and signs the user out.
func (c *Change) UnbindIdentities(ctx context.Context, user string) error {
	identities, err := c.Identities(ctx, c.Tenant, user)
	if err != nil {
		return err
	}
	for _, i := range identities {
		c.Touch(i.Key())
	}
	if err := c.exec(ctx, "DELETE FROM identities WHERE tenant = $1 AND user_name = $2", c.Tenant, user); err != nil {
		return err
	}
	return c.SignOutUser(ctx, user)
}
