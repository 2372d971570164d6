// Package registration reads what an OAuth client says about itself: its name
// and its redirect URIs, whether it posts them (RFC 7591) or publishes them in
// a metadata document.
package registration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
)

const (
	// MaxBytes bounds a registration and a metadata document.
	MaxBytes     = 8 << 10
	maxRedirects = 10
	maxName      = 80
)

// The ways in which a client authenticates at the token endpoint.
const (
	AuthNone  = "none"
	AuthBasic = "client_secret_basic"
	AuthPost  = "client_secret_post"
)

// ErrRedirect marks a fault in a client's redirect URIs.
var ErrRedirect = errors.New("invalid redirect URI")

// Metadata is the part of a client's description that Postern uses. The rest is ignored.
type Metadata struct {
	ID           string   `json:"client_id"`
	Name         string   `json:"client_name,omitempty"`
	RedirectURIs []string `json:"redirect_uris"`
	AuthMethod   string   `json:"token_endpoint_auth_method"`
	AuthChoices  []string `json:"token_endpoint_auth_methods_supported,omitempty"`
	GrantTypes   []string `json:"grant_types"`
}

// WantsSecret reports whether the client asks to authenticate with a shared secret.
func (m Metadata) WantsSecret() bool { return m.AuthMethod == AuthBasic || m.AuthMethod == AuthPost }

// Parse reads and checks the body of a registration.
func Parse(body []byte) (Metadata, error) {
	m, err := decode(body)
	if err != nil {
		return Metadata{}, err
	}
	return m, CheckRedirects(m.RedirectURIs)
}

func decode(body []byte) (Metadata, error) {
	if len(body) > MaxBytes {
		return Metadata{}, errors.New("the client's metadata is larger than 8 KiB")
	}
	var m Metadata
	if err := json.Unmarshal(body, &m); err != nil {
		if mismatch, ok := errors.AsType[*json.SemanticError](err); ok && mismatch.JSONPointer != "" {
			return Metadata{}, fmt.Errorf("the client's metadata has a value of the wrong type at %s", mismatch.JSONPointer)
		}
		return Metadata{}, errors.New("the client's metadata is not a JSON object")
	}
	if len(m.GrantTypes) > 0 && !slices.Contains(m.GrantTypes, "authorization_code") {
		return Metadata{}, errors.New("grant_types must include authorization_code")
	}
	m.Name = CleanName(m.Name)
	return m, nil
}

// CheckRedirects returns an [ErrRedirect] unless a client may register these URIs.
func CheckRedirects(uris []string) error {
	if len(uris) == 0 || len(uris) > maxRedirects {
		return fmt.Errorf("%w: a client needs 1 to %d of them", ErrRedirect, maxRedirects)
	}
	for i, uri := range uris {
		if _, err := ParseRedirect(uri); err != nil {
			return fmt.Errorf("%w at position %d: %w", ErrRedirect, i+1, err)
		}
	}
	return nil
}

// CleanName makes a name one short line, without the invisible characters
// that could reorder the words around it.
func CleanName(name string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || unicode.IsSpace(r) {
			return r
		}
		return -1
	}, name)
	runes := []rune(strings.Join(strings.Fields(visible), " "))
	if len(runes) > maxName {
		runes = append(runes[:maxName-1], '…')
	}
	return string(runes)
}
