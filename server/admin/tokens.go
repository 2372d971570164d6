package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/token"
)

const (
	// DefaultLifetime is how long a token lasts unless its issuer says otherwise.
	DefaultLifetime = 365 * 24 * time.Hour
	longestLifetime = 100 * DefaultLifetime
	maxLabelChars   = 256
)

// TokenStatus says whether a token has ended, and how.
type TokenStatus string

// The statuses.
const (
	Active  TokenStatus = "active"
	Expired TokenStatus = "expired"
	Revoked TokenStatus = "revoked"
)

// Token is all that is known of a token but its secret.
type Token struct {
	ID           string         `json:"id" jsonschema:"Public. The access file names a token by it."`
	User         string         `json:"user"`
	Profile      policy.Profile `json:"profile"`
	Project      string         `json:"project,omitempty"`
	Label        string         `json:"label"`
	AllowedTools []string       `json:"allowedTools"`
	Status       TokenStatus    `json:"status" jsonschema:"active, expired or revoked."`
	CreatedBy    string         `json:"createdBy"`
	CreatedAt    time.Time      `json:"createdAt"`
	ExpiresAt    time.Time      `json:"expiresAt,omitzero"`
	LastUsedAt   time.Time      `json:"lastUsedAt,omitzero"`
	RevokedAt    time.Time      `json:"revokedAt,omitzero"`
}

// IssuedToken is a token with its secret, which is never shown again.
type IssuedToken struct {
	Token
	Secret string `json:"token"`
}

// Lifetime is how long a new secret lasts.
type Lifetime struct {
	ExpiresIn *int64 `json:"expiresIn,omitzero" jsonschema:"Seconds until the token expires. The default is 365 days."`
}

// TokenRequest asks for a token.
type TokenRequest struct {
	User         string         `json:"user,omitzero" jsonschema:"Whose token it is. The default is the caller."`
	Profile      policy.Profile `json:"profile,omitzero" jsonschema:"mcp-project (the default), mcp-global or account."`
	Project      string         `json:"project,omitzero" jsonschema:"The project that an mcp-project token is pinned to."`
	Label        string         `json:"label,omitzero"`
	AllowedTools []string       `json:"allowedTools,omitempty" jsonschema:"The only tools that it may call. Empty means all."`
	Lifetime
}

func showToken(t store.Token) Token {
	status := Active
	if !t.RevokedAt.IsZero() {
		status = Revoked
	} else if !t.Active(time.Now()) {
		status = Expired
	}
	return Token{
		ID: t.ID, User: t.User, Profile: policy.Profile(t.Profile), Project: t.Project, Label: t.Label, AllowedTools: t.AllowedTools,
		Status: status, CreatedBy: t.CreatedBy, CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt, LastUsedAt: t.LastUsedAt, RevokedAt: t.RevokedAt,
	}
}

// Tokens lists the tokens that the caller may see, oldest first, those that have ended too.
func (s *Service) Tokens(ctx context.Context, caller *auth.Caller, filter Filter) ([]Token, error) {
	filter, err := filter.canonical()
	if err != nil {
		return nil, err
	}
	return reading(s, caller, func(t *turn) ([]Token, error) {
		all, err := t.tokensWithLastUse(ctx, store.TokenFilter(filter))
		if err != nil {
			return nil, err
		}
		accounts, err := t.accounts(ctx)
		var tokens []Token
		for _, stored := range all {
			if t.may(policy.Action{Verb: policy.ReadCredential, User: accounts.target(stored.User), Credential: auth.TokenFacts(stored)}) {
				tokens = append(tokens, showToken(stored))
			}
		}
		return tokens, err
	})
}

// tokensWithLastUse first saves the uses that still wait in the audit log's batch.
func (t *turn) tokensWithLastUse(ctx context.Context, filter store.TokenFilter) ([]store.Token, error) {
	if err := t.log.Flush(ctx, t.tenant); err != nil {
		return nil, err
	}
	return t.rows.Tokens(ctx, t.tenant, filter)
}

// Token returns one token by its id.
func (s *Service) Token(ctx context.Context, caller *auth.Caller, id string) (Token, error) {
	return reading(s, caller, func(t *turn) (Token, error) {
		if err := t.log.Flush(ctx, t.tenant); err != nil {
			return Token{}, err
		}
		stored, _, err := t.openToken(ctx, policy.ReadCredential, id)
		return showToken(stored), err
	})
}

// IssueToken makes a token.
func (s *Service) IssueToken(ctx context.Context, caller *auth.Caller, request TokenRequest) (IssuedToken, error) {
	return withSecret(ctx, s, caller, func(t *turn, secret token.Secret) (IssuedToken, error) {
		stored, err := t.issueToken(ctx, request, secret)
		return IssuedToken{showToken(stored), secret.Text()}, err
	})
}

// RotateToken gives a token a new secret and expiry under the same id. The old secret stops at once.
func (s *Service) RotateToken(ctx context.Context, caller *auth.Caller, id string, lifetime Lifetime) (IssuedToken, error) {
	return withSecret(ctx, s, caller, func(t *turn, secret token.Secret) (IssuedToken, error) {
		stored, err := t.rotateToken(ctx, id, lifetime, secret)
		return IssuedToken{showToken(stored), secret.Text()}, err
	})
}

// RevokeToken ends a token at once. Revoking it again changes nothing.
func (s *Service) RevokeToken(ctx context.Context, caller *auth.Caller, id string) error {
	return s.change(ctx, caller, func(t *turn) error { return t.revokeToken(ctx, id) })
}

// withSecret is changing with a new secret, which is hashed before the tenant is locked.
func withSecret[T any](ctx context.Context, s *Service, caller *auth.Caller, work func(*turn, token.Secret) (T, error)) (none T, _ error) {
	select {
	case s.minting <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	secret, err := token.Mint(caller.Tenant.Name)
	if <-s.minting; err != nil {
		return none, err
	}
	return changing(ctx, s, caller, func(t *turn) (T, error) { return work(t, secret) })
}

func (t *turn) issueToken(ctx context.Context, request TokenRequest, secret token.Secret) (store.Token, error) {
	credential, err := request.credential()
	if err != nil {
		return store.Token{}, err
	}
	expires, err := request.from(t.change.Now)
	if err != nil {
		return store.Token{}, err
	}
	action := policy.Action{Verb: policy.IssueCredential, Credential: credential}
	owner, err := t.openUser(ctx, &action, cmp.Or(request.User, t.caller.User))
	if err == nil && credential.Project != "" {
		err = t.checkPin(ctx, credential.Project)
	}
	if err != nil {
		return store.Token{}, err
	}
	stored, err := t.change.CreateToken(ctx, secret,
		token.Details{Label: request.Label, CreatedBy: t.caller.User, AllowedTools: credential.AllowedTools, ExpiresAt: expires},
		store.Holder{User: owner.Name, Profile: string(credential.Profile), Project: credential.Project})
	action.Credential.ID = stored.ID
	t.record(action, fmt.Sprintf("user=%s profile=%s expires=%s", owner.Name, credential.Profile, expires.Format(time.RFC3339)))
	return stored, err
}

// checkPin tells only those who could read a project that it is missing.
// Anyone else gets a token that the gate refuses, as it would if the project existed.
func (t *turn) checkPin(ctx context.Context, project string) error {
	if !t.may(policy.Action{Verb: policy.ReadProject, Project: project}) {
		return nil
	}
	return t.projectExists(ctx, project)
}

func (t *turn) rotateToken(ctx context.Context, id string, lifetime Lifetime, secret token.Secret) (store.Token, error) {
	expires, err := lifetime.from(t.change.Now)
	if err != nil {
		return store.Token{}, err
	}
	_, action, err := t.openToken(ctx, policy.RotateCredential, id)
	if err != nil {
		return store.Token{}, err
	}
	t.record(action, "expires="+expires.Format(time.RFC3339))
	stored, err := t.change.RotateToken(ctx, id, secret, expires)
	return stored, orNotFound(err, "The token %s is revoked, and stays so. Issue a new one.", id)
}

func (t *turn) revokeToken(ctx context.Context, id string) error {
	if strings.HasPrefix(id, store.OAuthGrantPrefix) {
		return t.revokeOAuthGrant(ctx, id)
	}
	stored, action, err := t.openToken(ctx, policy.RevokeCredential, id)
	if err != nil || !stored.RevokedAt.IsZero() {
		return err
	}
	t.record(action, "user="+stored.User)
	return t.change.RevokeToken(ctx, id)
}

func (t *turn) revokeOAuthGrant(ctx context.Context, id string) error {
	grant, err := t.rows.OAuthGrant(ctx, t.tenant, id)
	if err != nil {
		return orNotFound(err, "There is no OAuth grant with the id %s.", compiler.Quote(id))
	}
	action := policy.Action{Verb: policy.RevokeCredential, User: policy.Account{Name: grant.User, Kind: policy.Human}, Credential: auth.GrantFacts(grant)}
	if err := t.require(action); err != nil || !grant.Revoked.IsZero() {
		return err
	}
	t.record(action, "user="+grant.User)
	return t.change.RevokeOAuthGrant(ctx, id)
}

// CheckTokenID refuses a secret in place of an id, without repeating it.
func CheckTokenID(id string) error {
	if _, _, err := token.Parse(id); err == nil {
		return invalid("That is a token's secret. Give its id, which the list of tokens shows.")
	}
	return nil
}

func (t *turn) openToken(ctx context.Context, verb policy.Verb, id string) (store.Token, policy.Action, error) {
	action := policy.Action{Verb: verb}
	if err := CheckTokenID(id); err != nil {
		return store.Token{}, action, err
	}
	stored, err := t.rows.Token(ctx, t.tenant, id)
	if err != nil {
		return store.Token{}, action, orNotFound(err, "There is no token with the id %s.", compiler.Quote(id))
	}
	owner, err := t.account(ctx, stored.User)
	if err != nil {
		return store.Token{}, action, err
	}
	action.User, action.Credential = directory{stored.User: owner}.target(stored.User), auth.TokenFacts(stored)
	return stored, action, t.require(action)
}

func (l Lifetime) from(now time.Time) (time.Time, error) {
	if l.ExpiresIn == nil {
		return now.Add(DefaultLifetime), nil
	}
	if *l.ExpiresIn < 1 || *l.ExpiresIn > int64(longestLifetime/time.Second) {
		return time.Time{}, invalid("expiresIn must be between 1 second and 100 years. Leave it out for 365 days.")
	}
	return now.Add(time.Duration(*l.ExpiresIn) * time.Second), nil
}

// credential checks the request, and describes the token to be.
func (r TokenRequest) credential() (c policy.Credential, err error) {
	c.Profile = policy.Profile(strings.ToLower(string(cmp.Or(r.Profile, policy.ProfileProject))))
	switch pinned := c.Profile == policy.ProfileProject; {
	case !pinned && c.Profile != policy.ProfileGlobal && c.Profile != policy.ProfileAccount:
		return c, invalid("profile must be mcp-project, mcp-global or account, not %s.", compiler.Quote(string(r.Profile)))
	case pinned && r.Project == "":
		return c, invalid("An mcp-project token needs the project that it is pinned to. Give project, or another profile.")
	case !pinned && r.Project != "":
		return c, invalid("Only an mcp-project token can be pinned to a project. Leave project out, or change the profile.")
	case c.Profile == policy.ProfileAccount && len(r.AllowedTools) > 0:
		return c, invalid("allowedTools cannot confine an account token, which also reaches the API. Use an mcp-project or mcp-global token.")
	case utf8.RuneCountInString(r.Label) > maxLabelChars:
		return c, invalid("label is longer than the limit of %d characters.", maxLabelChars)
	}
	if c.Project, err = optional(r.Project, projectName); err != nil {
		return c, err
	}
	tools, err := policy.AllTools()
	if err != nil {
		return c, err
	}
	for _, tool := range r.AllowedTools {
		if !slices.Contains(tools, tool) {
			return c, invalid("allowedTools has %s, which is no tool. The tools are: %s.", compiler.Quote(tool), strings.Join(tools, ", "))
		}
		if !slices.Contains(c.AllowedTools, tool) {
			c.AllowedTools = append(c.AllowedTools, tool)
		}
	}
	return c, nil
}
