package token

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Migrations holds 00001_tokens.sql, which creates the table mcp_tokens. Goose
// accepts the file, and it also runs as plain SQL.
func Migrations() fs.FS {
	dir, _ := fs.Sub(migrations, "migrations") // fails only for an invalid name
	return dir
}

// Querier is the part of [sql.DB], [sql.Conn] and [sql.Tx] that the store uses.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// ErrNotFound means that the table has no such token.
var ErrNotFound = errors.New("no such token")

// ErrInvalid is the one answer that [Verify] gives for a token that is
// malformed, unknown, wrong, expired or revoked.
var ErrInvalid = errors.New("the token is not valid")

// Details is what the issuer of a token chooses.
type Details struct {
	Label     string
	CreatedBy string
	// AllowedTools narrows the token. An empty list is stored and returned as
	// nil, which means every tool.
	AllowedTools []string
	// ExpiresAt is zero for a token that never expires.
	ExpiresAt time.Time
}

// Token is the stored record of a token. A zero time means never.
type Token struct {
	// ID is public, and stays the same when the secret is rotated.
	ID     string
	Scope  string
	Prefix string
	Details
	CreatedAt  time.Time
	LastUsedAt time.Time
	RevokedAt  time.Time

	hash string
}

// Active reports whether the token is neither revoked nor expired at the time.
func (t Token) Active(now time.Time) bool {
	return t.RevokedAt.IsZero() && (t.ExpiresAt.IsZero() || now.Before(t.ExpiresAt))
}

const columns = `id, scope, prefix, hash, label, created_by, allowed_tools,
	created_at, expires_at, last_used_at, revoked_at`

// queryAll runs a statement that returns columns.
func queryAll(ctx context.Context, q Querier, query string, args ...any) ([]Token, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, fmt.Errorf("query tokens: %w", err)
	}
	defer func() { _ = rows.Close() }()
	var tokens []Token
	for rows.Next() {
		t, err := scan(rows)
		if err != nil {
			return nil, fmt.Errorf("read token: %w", err)
		}
		tokens = append(tokens, t)
	}
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("query tokens: %w", err)
	}
	return tokens, nil
}

func queryOne(ctx context.Context, q Querier, query string, args ...any) (Token, error) {
	tokens, err := queryAll(ctx, q, query, args...)
	if err != nil {
		return Token{}, err
	}
	if len(tokens) == 0 {
		return Token{}, ErrNotFound
	}
	return tokens[0], nil
}

func scan(rows *sql.Rows) (Token, error) {
	var t Token
	var tools []byte
	var created, expires, used, revoked int64
	err := rows.Scan(&t.ID, &t.Scope, &t.Prefix, &t.hash, &t.Label, &t.CreatedBy, &tools,
		&created, &expires, &used, &revoked)
	if err != nil {
		return Token{}, err
	}
	t.CreatedAt, t.ExpiresAt = fromMillis(created), fromMillis(expires)
	t.LastUsedAt, t.RevokedAt = fromMillis(used), fromMillis(revoked)
	if err := json.Unmarshal(tools, &t.AllowedTools); err != nil {
		return Token{}, err
	}
	if len(t.AllowedTools) == 0 {
		t.AllowedTools = nil
	}
	return t, nil
}

func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	// An expiry at the epoch is long past, and must not read as never.
	return max(t.UnixMilli(), 1)
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
