package review

import (
	"context"
	"time"

	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// Kind is a kind of credential.
type Kind string

// The kinds. SignIn stands for a person's own access: the console, a JWT, or a
// token that they may issue to themselves at any time.
const (
	Token  Kind = "token"
	OAuth  Kind = "oauth"
	SignIn Kind = "sign-in"
)

// Status says whether a credential works, and if not, why.
type Status string

// The statuses.
const (
	Active   Status = "active"
	Revoked  Status = "revoked"
	Expired  Status = "expired"
	Disabled Status = "disabled"
)

// Credential is one way for a user to get in.
type Credential struct {
	User    string         `json:"user"`
	Kind    Kind           `json:"kind" jsonschema:"token, oauth or sign-in."`
	ID      string         `json:"id,omitempty"`
	Label   string         `json:"label,omitempty" jsonschema:"The token's label, or the OAuth client's name."`
	Profile policy.Profile `json:"profile"`
	Status  Status         `json:"status" jsonschema:"active, revoked, expired, or disabled if its user is."`
}

// holder is a credential with the facts that a request of its own would carry.
type holder struct {
	Credential
	facts             policy.Caller
	expires, lastUsed time.Time
}

// roster is a tenant's accounts and credentials at one moment.
type roster struct {
	accounts map[string]*auth.Account
	holders  []*holder
	byID     map[string]*holder
}

func (q *inquiry) roster(ctx context.Context) (*roster, error) {
	r := &roster{byID: map[string]*holder{}}
	return r, q.store.Snapshot(ctx, func(rows *store.Queries) (err error) {
		if r.accounts, err = auth.ReadAccounts(ctx, rows, q.tenant); err != nil {
			return err
		}
		tokens, err := rows.Tokens(ctx, q.tenant, store.TokenFilter{})
		if err != nil {
			return err
		}
		grants, err := rows.OAuthGrants(ctx, q.tenant, store.TokenFilter{})
		now := q.Now()
		for name, account := range r.accounts {
			if policy.Kind(account.Kind) == policy.Human {
				r.add(Credential{User: name, Kind: SignIn, Status: Active}, policy.Credential{Profile: policy.ProfileAccount})
			}
		}
		for _, t := range tokens {
			h := r.add(Credential{User: t.User, Kind: Token, Label: t.Label, Status: statusOf(t.RevokedAt, t.Active(now))}, auth.TokenFacts(t))
			h.expires, h.lastUsed = t.ExpiresAt, t.LastUsedAt
		}
		for _, g := range grants {
			h := r.add(Credential{User: g.User, Kind: OAuth, Label: g.ClientName, Status: statusOf(g.Revoked, g.Active(now))}, auth.GrantFacts(g))
			h.expires, h.lastUsed = g.Expires, g.LastUsed
		}
		return err
	})
}

func statusOf(revoked time.Time, active bool) Status {
	switch {
	case active:
		return Active
	case revoked.IsZero():
		return Expired
	}
	return Revoked
}

func (r *roster) add(c Credential, facts policy.Credential) *holder {
	c.ID, c.Profile = facts.ID, facts.Profile
	account := r.accounts[c.User]
	if account == nil { // a deleted user's credentials stay on record
		account = auth.NewAccount(store.User{Name: c.User, Disabled: true}, nil)
	}
	if account.Disabled && c.Status == Active {
		c.Status = Disabled
	}
	h := &holder{Credential: c, facts: account.Facts(facts)}
	r.holders = append(r.holders, h)
	if c.ID != "" {
		r.byID[c.ID] = h
	}
	return h
}

// concerns reports whether a credential is any business of this project's
// admins. Every project can inherit the system project's access file.
func (q *inquiry) concerns(h *holder) bool {
	return h != nil && (q.project == names.SystemProject || h.facts.Credential.Project == q.project || q.admits(h))
}

func (q *inquiry) admits(h *holder) bool {
	return q.policy.May(&h.facts, policy.Action{Verb: policy.ReadProject, Via: policy.ViaDoor, Project: q.project}).Allowed
}

// fileAndRoster returns the governing access file, or nil, and the credentials that it is held against.
func (q *inquiry) fileAndRoster(ctx context.Context) (*policy.File, *roster, error) {
	file, _, err := q.governing(ctx)
	if err != nil {
		return nil, nil, err
	}
	r, err := q.roster(ctx)
	return file, r, err
}
