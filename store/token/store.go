package token

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// ErrInvalidText means that a label or creator could not be stored as text.
var ErrInvalidText = errors.New("a token's label and creator must be UTF-8 without NUL")

// Create issues a token for the scope. The text it returns is the only copy.
func Create(ctx context.Context, q Querier, scope string, details Details) (t Token, text string, err error) {
	secret, err := Mint(scope)
	if err != nil {
		return Token{}, "", err
	}
	if t, err = Insert(ctx, q, secret, details); err != nil {
		return Token{}, "", err
	}
	return t, secret.Text(), nil
}

// Insert stores a secret from [Mint] or [Adopt] under a new id.
func Insert(ctx context.Context, q Querier, secret Secret, details Details) (Token, error) {
	if secret.hash == "" {
		return Token{}, ErrMalformed
	}
	if !storable(details.Label, details.CreatedBy) {
		return Token{}, ErrInvalidText
	}
	tools, err := json.Marshal(details.AllowedTools)
	if err != nil {
		return Token{}, fmt.Errorf("encode allowed tools: %w", err)
	}
	return queryOne(ctx, q, `INSERT INTO mcp_tokens (`+columns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, 0) RETURNING `+columns,
		newID(), secret.scope, secret.prefix, secret.hash, details.Label, details.CreatedBy, string(tools),
		toMillis(time.Now()), toMillis(details.ExpiresAt))
}

// List returns the scope's tokens, oldest first, the expired and revoked too.
func List(ctx context.Context, q Querier, scope string) ([]Token, error) {
	if !validScope(scope) {
		return nil, nil
	}
	return queryAll(ctx, q, `SELECT `+columns+` FROM mcp_tokens WHERE scope = $1 ORDER BY created_at, id`, scope)
}

// Get returns one of the scope's tokens, active or not, or [ErrNotFound].
func Get(ctx context.Context, q Querier, scope, id string) (Token, error) {
	if !storable(scope, id) {
		return Token{}, ErrNotFound
	}
	return queryOne(ctx, q, `SELECT `+columns+` FROM mcp_tokens WHERE scope = $1 AND id = $2`, scope, id)
}

// Revoke ends a token and returns its record, which is kept, or [ErrNotFound].
// Revoking it again changes nothing.
func Revoke(ctx context.Context, q Querier, scope, id string) (Token, error) {
	if !storable(scope, id) {
		return Token{}, ErrNotFound
	}
	return queryOne(ctx, q, `UPDATE mcp_tokens
		SET revoked_at = CASE WHEN revoked_at = 0 THEN $1 ELSE revoked_at END
		WHERE scope = $2 AND id = $3 RETURNING `+columns, toMillis(time.Now()), scope, id)
}

// Rotate gives a token of the secret's scope that secret and a new expiry, and
// so ends the old secret. A revoked token stays revoked: it is [ErrNotFound].
func Rotate(ctx context.Context, q Querier, id string, secret Secret, expiresAt time.Time) (Token, error) {
	if !storable(id) {
		return Token{}, ErrNotFound
	}
	return queryOne(ctx, q, `UPDATE mcp_tokens SET prefix = $1, hash = $2, expires_at = $3
		WHERE scope = $4 AND id = $5 AND revoked_at = 0 RETURNING `+columns,
		secret.prefix, secret.hash, toMillis(expiresAt), secret.scope, id)
}

// Lookup returns the token with the given [Prefix], or [ErrNotFound]. It proves
// nothing: go on to [Token.Active] and [Token.Matches].
func Lookup(ctx context.Context, q Querier, prefix string) (Token, error) {
	if !storable(prefix) {
		return Token{}, ErrNotFound
	}
	return queryOne(ctx, q, `SELECT `+columns+` FROM mcp_tokens WHERE prefix = $1`, prefix)
}

// Verify returns the active token that text is, or [ErrInvalid]. Any other
// error comes from the database. It writes nothing: see [RecordUse].
func Verify(ctx context.Context, q Querier, text string) (Token, error) {
	prefix, err := Prefix(text)
	if err != nil {
		return Token{}, ErrInvalid
	}
	t, err := Lookup(ctx, q, prefix)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return Token{}, err
	}
	if err != nil || !t.Active(time.Now()) || !t.Matches(text) {
		return Token{}, ErrInvalid
	}
	return t, nil
}

// usesPerStatement keeps a statement within both engines' parameter limits.
const usesPerStatement = 256

// RecordUse saves when each token, given by id, was last used. A time never
// moves back, and an unknown id is ignored.
func RecordUse(ctx context.Context, q Querier, usedAt map[string]time.Time) error {
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(usedAt)), usesPerStatement) {
		var rows []string
		var args []any
		for _, id := range ids {
			args = append(args, id, toMillis(usedAt[id]))
			rows = append(rows, fmt.Sprintf("($%d, CAST($%d AS BIGINT))", len(args)-1, len(args)))
		}
		_, err := q.ExecContext(ctx, `WITH used (token, used_at) AS (VALUES `+strings.Join(rows, ", ")+`)
			UPDATE mcp_tokens SET last_used_at = used.used_at FROM used
			WHERE id = used.token AND last_used_at < used.used_at`, args...)
		if err != nil {
			return fmt.Errorf("record token use: %w", err)
		}
	}
	return nil
}

// storable is false for text that PostgreSQL refuses, even in a lookup.
func storable(texts ...string) bool {
	return !slices.ContainsFunc(texts, func(s string) bool {
		return !utf8.ValidString(s) || strings.ContainsRune(s, 0)
	})
}
