package token

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"log/slog"

	"golang.org/x/crypto/scrypt"
)

// One hash takes 4 MiB. That is less than a password would need: a random
// secret is beyond guessing at any cost, and a server pays for every attempt.
// Each hash records its own parameters, so they can be raised.
const (
	costN      = 1 << 12
	costR      = 8
	costP      = 1
	saltLength = 16
	keyLength  = 32

	hashFormat = "scrypt %d %d %d %x %x"
)

// Secret is a token together with its hash, ready for [Insert] or [Rotate].
// Printing or logging it shows only its prefix.
type Secret struct {
	text, scope, prefix, hash string
}

// Mint generates a token for the scope and hashes it.
func Mint(scope string) (Secret, error) {
	text, err := Generate(scope)
	if err != nil {
		return Secret{}, err
	}
	return Adopt(text)
}

// Adopt hashes a token that was made elsewhere, such as one an operator supplies.
func Adopt(text string) (Secret, error) {
	scope, _, err := Parse(text)
	if err != nil {
		return Secret{}, err
	}
	prefix, err := Prefix(text)
	if err != nil {
		return Secret{}, err
	}
	salt := make([]byte, saltLength)
	_, _ = rand.Read(salt) // documented never to fail
	key, err := scrypt.Key([]byte(text), salt, costN, costR, costP, keyLength)
	if err != nil {
		return Secret{}, fmt.Errorf("hash token: %w", err)
	}
	return Secret{text, scope, prefix, fmt.Sprintf(hashFormat, costN, costR, costP, salt, key)}, nil
}

// Text returns the whole token. It cannot be recovered from the table.
func (s Secret) Text() string { return s.text }

// Scope returns the scope that the token names.
func (s Secret) Scope() string { return s.scope }

// Format prints only the prefix, whatever the verb.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, s.prefix, "...") }

// LogValue logs only the prefix.
func (s Secret) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(s)) }

// Matches reports whether text is this token. It runs scrypt, and does not
// consider expiry or revocation: see [Token.Active].
func (t Token) Matches(text string) bool {
	var n, r, p int
	var salt, want []byte
	if _, err := fmt.Sscanf(t.hash, hashFormat, &n, &r, &p, &salt, &want); err != nil {
		return false
	}
	got, err := scrypt.Key([]byte(text), salt, n, r, p, keyLength)
	return err == nil && subtle.ConstantTimeCompare(got, want) == 1
}

// Hash returns the stored scrypt hash. It differs for every secret, so a host
// can use it as the key under which it remembers a successful match.
func (t Token) Hash() string { return t.hash }
