package store

import (
	"context"
	"time"
)

// KindShare names a project's [Share].
const KindShare Kind = "share"

// Share says that a project is kept in step with a folder.
type Share struct {
	// Holder tells one folder's share from another's.
	Holder string
	// Rules say what the folder carries. The store does not read them.
	Rules []byte
	// RunningUntil is when the share counts as stopped, unless it is renewed.
	RunningUntil time.Time
}

const whereShare = " WHERE tenant = $1 AND project = $2"

// Share returns a project's share, or ErrNotFound.
func (q *Queries) Share(ctx context.Context, tenant, project string) (Share, error) {
	return selectOne(ctx, q, func(s *Share) []any { return []any{&s.Holder, &s.Rules, millis{&s.RunningUntil}} },
		"SELECT holder, rules, running_until FROM shares"+whereShare, tenant, project)
}

// SetShare creates or replaces a project's share.
func (c *Change) SetShare(ctx context.Context, project string, s Share) error {
	c.Touch(Key{Kind: KindShare, Project: project})
	return c.exec(ctx, `INSERT INTO shares (tenant, project, holder, rules, running_until) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (tenant, project) DO UPDATE SET holder = excluded.holder, rules = excluded.rules, running_until = excluded.running_until`,
		c.Tenant, project, s.Holder, notNull(s.Rules), s.RunningUntil.UnixMilli())
}

// StopShare ends the holder's lease at once.
func (c *Change) StopShare(ctx context.Context, project, holder string) error {
	c.Touch(Key{Kind: KindShare, Project: project})
	return c.exec(ctx, "UPDATE shares SET running_until = 0"+whereShare+" AND holder = $3", c.Tenant, project, holder)
}

// DeleteShare makes the project an ordinary one.
func (c *Change) DeleteShare(ctx context.Context, project string) error {
	c.Touch(Key{Kind: KindShare, Project: project})
	return c.exec(ctx, "DELETE FROM shares"+whereShare, c.Tenant, project)
}

// RenewShare extends the holder's lease, or returns ErrNotFound. It takes no
// revision: a replica reads the lease again when the one that it knows runs out.
func (s *Store) RenewShare(ctx context.Context, tenant, project, holder string, until time.Time) error {
	return s.Transact(ctx, func(tx *Tx) error {
		return tx.affectOne(ctx, ErrNotFound, "UPDATE shares SET running_until = $4"+whereShare+" AND holder = $3",
			tenant, project, holder, until.UnixMilli())
	})
}

// ExpireShares ends every lease. A share that is running renews its own.
func (s *Store) ExpireShares(ctx context.Context) error {
	return s.Transact(ctx, func(tx *Tx) error {
		return tx.exec(ctx, "UPDATE shares SET running_until = 0 WHERE running_until > 0")
	})
}

// CurrentVersions returns those of the named documents that exist, without content.
func (q *Queries) CurrentVersions(ctx context.Context, tenant, project string, paths []string) ([]Version, error) {
	oneOf, list := q.engine.oneOf("$3", paths)
	return selectAll(ctx, q, versionFields, "SELECT "+versionColumns+" FROM documents WHERE tenant = $1 AND project = $2 AND path"+oneOf,
		tenant, project, list)
}

// EverHad reports whether a document's history has a version with the hash.
func (q *Queries) EverHad(ctx context.Context, tenant, project, path, hash string) (bool, error) {
	found, err := selectAll(ctx, q, itself[int64], "SELECT version"+whereDocument+" AND hash = $4 ORDER BY version DESC LIMIT 1",
		tenant, project, path, hash)
	return len(found) > 0, err
}
