package store

import (
	"context"
	"strings"
	"time"
)

// OAuthClient is a program registered with a tenant's authorization server.
type OAuthClient struct {
	ID   string
	Name string
	// RedirectURIs hold no white space.
	RedirectURIs []string
	// SecretHash is the SHA-256 of the secret, or "" for a public client.
	SecretHash string
	// CreatedBy is the admin who registered it, or "" if it registered itself.
	CreatedBy string
	// Address is where a client that registered itself came from, until someone consents to it.
	Address string
	// Expires is zero for a client that stays until it is removed.
	Created, Expires time.Time
}

const selectClients = `SELECT id, name, redirect_uris, secret_hash, created_by, address, created_at, expires_at
	FROM oauth_clients WHERE tenant = $1 AND (expires_at = 0 OR expires_at > $2)`

func clientFields(c *OAuthClient) []any {
	return []any{&c.ID, &c.Name, wordList{&c.RedirectURIs}, &c.SecretHash, &c.CreatedBy, &c.Address, millis{&c.Created}, millis{&c.Expires}}
}

// OAuthClient returns a client that has not expired by now, or ErrNotFound.
func (q *Queries) OAuthClient(ctx context.Context, tenant, id string, now time.Time) (OAuthClient, error) {
	return selectOne(ctx, q, clientFields, selectClients+" AND id = $3", tenant, now.UnixMilli(), id)
}

// OAuthClients returns the clients that an admin registered or someone consented to, oldest first.
func (q *Queries) OAuthClients(ctx context.Context, tenant string, now time.Time) ([]OAuthClient, error) {
	return selectAll(ctx, q, clientFields, selectClients+" AND address = '' ORDER BY created_at, id", tenant, now.UnixMilli())
}

// AddOAuthClient stores a client.
func (tx *Tx) AddOAuthClient(ctx context.Context, tenant string, c OAuthClient) error {
	var expires int64
	if !c.Expires.IsZero() {
		expires = c.Expires.UnixMilli()
	}
	return tx.exec(ctx, `INSERT INTO oauth_clients (tenant, id, name, redirect_uris, secret_hash, created_by, address, created_at, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		tenant, c.ID, c.Name, strings.Join(c.RedirectURIs, " "), c.SecretHash, c.CreatedBy, c.Address, c.Created.UnixMilli(), expires)
}

// TrimOAuthClients removes the expired clients. Of those that nobody has
// consented to, it keeps the newest: fromAddress from that address, and inAll in all.
func (tx *Tx) TrimOAuthClients(ctx context.Context, tenant, address string, fromAddress, inAll int, now time.Time) error {
	err := tx.exec(ctx, "DELETE FROM oauth_clients WHERE tenant = $1 AND expires_at > 0 AND expires_at <= $2", tenant, now.UnixMilli())
	if err != nil {
		return err
	}
	// Both engines need a LIMIT before an OFFSET, and spell "no limit" differently.
	err = tx.exec(ctx, `DELETE FROM oauth_clients WHERE tenant = $1 AND address = $2 AND id IN (
		SELECT id FROM oauth_clients WHERE tenant = $1 AND address = $2 ORDER BY created_at DESC LIMIT 1000 OFFSET $3)`,
		tenant, address, fromAddress)
	if err != nil {
		return err
	}
	return tx.exec(ctx, `DELETE FROM oauth_clients WHERE tenant = $1 AND address <> '' AND id IN (
		SELECT id FROM oauth_clients WHERE tenant = $1 AND address <> '' ORDER BY created_at DESC LIMIT 1000 OFFSET $2)`, tenant, inAll)
}

// KeepOAuthClient marks a client that registered itself as used, and keeps it until the given time.
func (c *Change) KeepOAuthClient(ctx context.Context, id string, until time.Time) error {
	return c.exec(ctx, "UPDATE oauth_clients SET address = '', expires_at = $3 WHERE tenant = $1 AND id = $2 AND expires_at > 0",
		c.Tenant, id, until.UnixMilli())
}

// DeleteOAuthClient removes a client and revokes its grants, or returns ErrNotFound.
func (c *Change) DeleteOAuthClient(ctx context.Context, id string) error {
	if err := c.affectOne(ctx, ErrNotFound, "DELETE FROM oauth_clients WHERE tenant = $1 AND id = $2", c.Tenant, id); err != nil {
		return err
	}
	return c.endOAuth(ctx, "client_id", id)
}

// wordList scans a column of words separated by spaces.
type wordList struct{ into *[]string }

func (l wordList) Scan(value any) error {
	joined, _ := value.(string)
	*l.into = strings.Fields(joined)
	return nil
}
