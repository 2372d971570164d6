package provider

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
)

// maxSubject is the limit in OIDC Core 2.
const maxSubject = 255

// Person is what the provider vouches for.
type Person struct {
	Subject string
	// Email has its ASCII letters in lower case. It may be empty.
	Email string
	// Verified says that the address can be taken to be this person's.
	Verified bool

	expires time.Time
}

func (p *Provider) person(token *oidc.IDToken) (Person, error) {
	if token.Subject == "" || len(token.Subject) > maxSubject || strings.ContainsRune(token.Subject, 0) {
		return Person{}, errors.New("the token has no usable subject")
	}
	person := Person{Subject: token.Subject, expires: token.Expiry}
	return person, p.readEmail(token.Claims, &person)
}

func (p *Provider) readEmail(decode func(any) error, into *Person) error {
	var claims struct {
		Email    string   `json:"email"`
		Verified *boolean `json:"email_verified"`
	}
	if err := decode(&claims); err != nil {
		return err
	}
	into.Email = lowerASCII(claims.Email)
	if claims.Verified != nil {
		into.Verified = into.Email != "" && bool(*claims.Verified)
		return nil
	}
	_, domain, _ := strings.Cut(into.Email, "@")
	into.Verified = slices.ContainsFunc(p.config.TrustedDomains, func(trusted string) bool { return lowerASCII(trusted) == domain })
	return nil
}

// boolean also reads "true" in quotes, which Amazon Cognito sends.
type boolean bool

func (b *boolean) UnmarshalJSON(value []byte) error {
	*b = string(value) == `true` || string(value) == `"true"`
	return nil
}

// lowerASCII leaves other letters alone, or the Kelvin sign would turn one
// person's address into another's.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
