// Package token issues and verifies bearer tokens of the form
// vk_<scope>_<secret>.
//
// The scope is an opaque name for whoever owns the token, such as a tenant. The
// table holds a short lookup prefix and a scrypt hash, never the token itself.
// The SQL runs on SQLite and PostgreSQL through any [Querier]; the package
// imports no driver.
//
// [Create] and [Verify] do the whole job in one call. Scrypt is slow on
// purpose, so each is also offered in two steps that keep it outside a
// transaction: [Mint] then [Insert], and [Lookup] then [Token.Matches].
package token

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
)

const (
	marker = "vk_"

	// A generated secret keeps 32 base-32 characters, or 160 bits, beyond the
	// part that is stored in clear.
	lookupLength    = 10
	secretLength    = lookupLength + 32
	minSecretLength = 24
	maxPartLength   = 128
)

// ErrMalformed means that a text is not a token. No error repeats the text.
var ErrMalformed = fmt.Errorf("a token is vk_<scope>_<secret>, where the secret is %d to %d letters and digits",
	minSecretLength, maxPartLength)

// ErrInvalidScope means that a scope cannot be part of a token.
var ErrInvalidScope = errors.New("a token's scope is 1 to 128 letters, digits, dots, hyphens and underscores")

// Generate returns a new random token for the scope.
func Generate(scope string) (string, error) {
	if !validScope(scope) {
		return "", ErrInvalidScope
	}
	return marker + scope + "_" + randomText(secretLength), nil
}

// Parse splits a token into its scope and its secret.
func Parse(text string) (scope, secret string, err error) {
	rest, marked := strings.CutPrefix(text, marker)
	split := strings.LastIndexByte(rest, '_')
	if !marked || split < 0 {
		return "", "", ErrMalformed
	}
	scope, secret = rest[:split], rest[split+1:]
	if !validScope(scope) || !validSecret(secret) {
		return "", "", ErrMalformed
	}
	return scope, secret, nil
}

// Prefix returns the start of a token, by which it is looked up. It includes
// the scope and is not secret.
func Prefix(text string) (string, error) {
	_, secret, err := Parse(text)
	if err != nil {
		return "", err
	}
	return text[:len(text)-len(secret)+lookupLength], nil
}

// ParseBearer returns the credential in an Authorization header of the Bearer
// scheme. The credential need not be one of this package's tokens.
func ParseBearer(header string) (credential string, ok bool) {
	scheme, credential, _ := strings.Cut(strings.TrimSpace(header), " ")
	credential = strings.TrimLeft(credential, " ")
	if !strings.EqualFold(scheme, "Bearer") || credential == "" {
		return "", false
	}
	return credential, true
}

// newID starts with letters so that YAML never reads an id as a number.
func newID() string { return "tok_" + randomText(16) }

func randomText(length int) string {
	var text string
	for len(text) < length {
		text += rand.Text()
	}
	return strings.ToLower(text[:length])
}

func validScope(scope string) bool {
	return scope != "" && len(scope) <= maxPartLength && !strings.ContainsFunc(scope, func(r rune) bool {
		return !alphanumeric(r) && r != '.' && r != '-' && r != '_'
	})
}

func validSecret(secret string) bool {
	return len(secret) >= minSecretLength && len(secret) <= maxPartLength &&
		!strings.ContainsFunc(secret, func(r rune) bool { return !alphanumeric(r) })
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
