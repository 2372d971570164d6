// Package provider speaks to the operator's OIDC provider. It reaches the
// provider only when a person signs in or presents a JWT, so a server starts
// and serves its own tokens while the provider is down.
package provider

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/postern-mcp/postern/server/mcp"
)

// Config is the operator's choice of provider. Its zero value means none.
type Config struct {
	Issuer       string
	ClientID     string
	ClientSecret string
	// TrustedDomains are those whose addresses count as verified when the
	// provider does not say either way.
	TrustedDomains []string
}

// Check says what is wrong with the configuration, if anything.
func (c Config) Check() error {
	if c.Issuer == "" && c.ClientID == "" && c.ClientSecret == "" && len(c.TrustedDomains) == 0 {
		return nil
	}
	if c.Issuer == "" || c.ClientID == "" {
		return errors.New("an OIDC provider needs both --oidc-issuer and --oidc-client-id")
	}
	issuer, err := url.Parse(c.Issuer)
	if err != nil || issuer.Host == "" || issuer.Scheme != "https" && (issuer.Scheme != "http" || !mcp.LoopbackOrigin(c.Issuer)) {
		return errors.New("--oidc-issuer must be an https URL, or an http one on loopback")
	}
	for _, domain := range c.TrustedDomains {
		if domain == "" || strings.ContainsAny(domain, "@*/: ") {
			return fmt.Errorf("--oidc-trusted-domains takes whole domains such as example.com, and %q is not one", domain)
		}
	}
	return nil
}

// ErrUnreachable means that the provider's configuration could not be fetched.
var ErrUnreachable = errors.New("the OIDC provider cannot be reached")

// Provider is an OIDC provider, seen from one client.
type Provider struct {
	config      Config
	redirectURL string
	now         func() time.Time
	client      *http.Client
	discoveries discoveries
}

// New returns a provider that sends people back to redirectURL.
func New(config Config, redirectURL string, now func() time.Time) *Provider {
	return &Provider{config: config, redirectURL: redirectURL, now: now, client: &http.Client{Timeout: requestTimeout}}
}

// Issuer is the provider's identifier.
func (p *Provider) Issuer() string { return p.config.Issuer }

// Attempt holds the random values of one sign-in.
type Attempt struct {
	State, Nonce, Verifier string
}

func (p *Provider) oauth(d *discovery) *oauth2.Config {
	return &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret,
		Endpoint: d.endpoint, RedirectURL: p.redirectURL, Scopes: []string{oidc.ScopeOpenID, "email"},
	}
}

// Begin returns the URL to send the browser to. With afresh, the provider is
// asked not to reuse its own session, so that the person can switch accounts.
func (p *Provider) Begin(ctx context.Context, a Attempt, afresh bool) (string, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	options := []oauth2.AuthCodeOption{oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)}
	if afresh {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	return p.oauth(d).AuthCodeURL(a.State, options...), nil
}

// Finish exchanges the code that the browser brought back.
func (p *Provider) Finish(ctx context.Context, a Attempt, code string) (Person, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return Person{}, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := p.oauth(d).Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of the answer may repeat the client's secret.
		return Person{}, fmt.Errorf("the provider refused the code: status %d, error %.64q", refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		return Person{}, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := d.verifier.Verify(ctx, raw)
	if err != nil {
		return Person{}, err
	}
	if subtle.ConstantTimeCompare([]byte(token.Nonce), []byte(a.Nonce)) != 1 {
		return Person{}, errors.New("the ID token has the nonce of another sign-in")
	}
	person, err := p.person(token)
	if err != nil || person.Email != "" || d.UserInfoEndpoint() == "" {
		return person, err
	}
	// In the code flow, a provider may keep the address out of the ID token (OIDC Core 5.4).
	info, err := d.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return Person{}, fmt.Errorf("read the user info: %w", err)
	}
	if info.Subject != person.Subject {
		return Person{}, errors.New("the user info is of another subject than the ID token")
	}
	return person, p.readEmail(info.Claims, &person)
}

// Verify returns the person whom a JWT that is meant for this client stands for.
func (p *Provider) Verify(ctx context.Context, jwt string) (Person, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return Person{}, err
	}
	digest := sha256.Sum256([]byte(jwt))
	if person, ok := d.verified.Get(digest); ok && p.now().Before(person.expires) {
		return person, nil
	}
	token, err := d.verifier.Verify(ctx, jwt)
	if err != nil {
		return Person{}, err
	}
	person, err := p.person(token)
	if err == nil {
		d.verified.Add(digest, person)
	}
	return person, err
}
