package store

import (
	"context"
	"time"
)

// Tenants returns every tenant's name, in order.
func (q *Queries) Tenants(ctx context.Context) ([]string, error) {
	return selectAll(ctx, q, itself[string], "SELECT name FROM tenants ORDER BY name")
}

// HasTenants reports whether the store has been set up.
func (q *Queries) HasTenants(ctx context.Context) (bool, error) {
	names, err := selectAll(ctx, q, itself[string], "SELECT name FROM tenants LIMIT 1")
	return len(names) > 0, err
}

// CreateTenant adds a tenant together with its first change, which must touch
// something. It returns ErrExists if the name is taken.
func (s *Store) CreateTenant(ctx context.Context, name string, first func(*Change) error) error {
	return s.Transact(ctx, func(tx *Tx) error {
		err := tx.affectOne(ctx, ErrExists, `INSERT INTO tenants (name, revision, stamp, previous_stamp, created_at)
			VALUES ($1, 0, $2, 0, $3) ON CONFLICT DO NOTHING`, name, newStamp(), time.Now().UnixMilli())
		if err != nil {
			return err
		}
		return (&Change{Tenant: name}).run(ctx, tx, first)
	})
}
