// Package secret makes the random values of sessions, links and OAuth, and the
// hashes under which they are stored. No person chooses one and each has at
// least 256 bits, so a fast hash is enough.
package secret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
)

// New returns a secret of letters and digits.
func New() string { return strings.ToLower(rand.Text() + rand.Text()) }

// ID returns a random public id that starts with the prefix.
func ID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:16]) }

// Hash returns what is stored in place of a secret.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return string(hex.AppendEncode(make([]byte, 0, 2*sha256.Size), sum[:]))
}

// Derive returns another secret for one purpose, which tells nothing of the first.
func Derive(secret, purpose string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(purpose))
	return hex.EncodeToString(mac.Sum(nil))
}

// Equal compares in constant time.
func Equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
