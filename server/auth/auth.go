// Package auth turns a credential into a caller, and gathers the facts about
// that caller which the policy decides on.
package auth

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
	"golang.org/x/sync/singleflight"
)

// Service authenticates callers and asks the policy about them.
type Service struct {
	Replica *replica.Replica
	Policy  *policy.Engine

	verifiers []Verifier
	compiling singleflight.Group
	failures  failures
}

// New returns a service that accepts the store's bearer tokens.
func New(r *replica.Replica, engine *policy.Engine) *Service {
	return &Service{Replica: r, Policy: engine, verifiers: []Verifier{newTokenVerifier().verify}}
}

// Credential is a token, an OAuth grant or a sign-in, as it stands now. Keep
// it in the replica's cache, since the caller's standings are remembered on it.
type Credential struct {
	policy.Credential
	User string
	// Expires is zero for never.
	Expires time.Time
	Revoked bool

	standings standings
}

// CredentialBytes is roughly what a cached credential occupies.
const CredentialBytes = 4 << 10

// Source reads a credential whose secret has been proven. It returns nil if
// the credential is gone, and runs again when anyone's access has changed.
type Source func(ctx context.Context, tenant *replica.Tenant) (*Credential, error)

// Verifier checks one kind of bearer credential. It returns nil for a text
// that is of another kind, or wrong. Its errors are failures to find out.
type Verifier func(ctx context.Context, tenant *replica.Tenant, bearer string) (Source, error)

// Accept adds a kind of bearer credential. Call it before the first request.
func (s *Service) Accept(v Verifier) { s.verifiers = append(s.verifiers, v) }

// Origin is where a request came from.
type Origin struct {
	Via     audit.Via
	Address string
}

// ErrUnauthenticated is the one answer to every credential that does not work.
var ErrUnauthenticated = fault.New(fault.Unauthenticated,
	"The credential is missing, unknown, expired or revoked. Send a valid one as \"Authorization: Bearer <token>\".")

// RefusalError turns away a credential whose secret was right. It reads as
// [ErrUnauthenticated], and only the audit log learns why.
type RefusalError struct {
	Tenant string
	Record audit.Record
}

func (r *RefusalError) Error() string { return ErrUnauthenticated.Error() }

func (r *RefusalError) Unwrap() error { return ErrUnauthenticated }

// Authenticate catches up with the tenant and identifies the bearer. A
// credential that does not work, or an unknown tenant, is [ErrUnauthenticated].
func (s *Service) Authenticate(ctx context.Context, tenantName, bearer string, origin Origin) (*Caller, error) {
	if bearer == "" {
		return nil, ErrUnauthenticated
	}
	tenant, err := s.Replica.CatchUp(ctx, strings.ToLower(tenantName))
	if errors.Is(err, store.ErrNotFound) {
		return nil, s.failures.answer(ctx, origin)
	}
	if err != nil {
		return nil, err
	}
	for _, verify := range s.verifiers {
		source, err := verify(ctx, tenant, bearer)
		if err != nil {
			return nil, err
		}
		if source != nil {
			return Identify(ctx, tenant, source, origin)
		}
	}
	return nil, s.failures.answer(ctx, origin)
}

// Identify returns the caller behind a proven credential, in a tenant that has caught up.
func Identify(ctx context.Context, tenant *replica.Tenant, source Source, origin Origin) (*Caller, error) {
	// Read first, so that a change during the rest counts as one after it.
	seen := tenant.AccessChanges()
	credential, err := source(ctx, tenant)
	if err != nil {
		return nil, err
	}
	if credential == nil {
		return nil, ErrUnauthenticated
	}
	account, err := LoadAccount(ctx, tenant, credential.User)
	if err != nil {
		return nil, err
	}
	if reason := whyEnded(credential, account); reason != "" {
		return nil, &RefusalError{Tenant: tenant.Name, Record: audit.Record{
			User: credential.User, Token: credential.ID, Project: credential.Project, Via: origin.Via, Address: origin.Address,
			Action: audit.ActionGate, Code: string(fault.Unauthenticated), Detail: reason,
		}}
	}
	return &Caller{
		Caller: account.Facts(credential.Credential), Tenant: tenant, Origin: origin,
		source: source, credential: credential, account: account, seen: seen,
	}, nil
}

func whyEnded(credential *Credential, account *Account) string {
	switch {
	case credential.Revoked:
		return "revoked"
	case !credential.Expires.IsZero() && !time.Now().Before(credential.Expires):
		return "expired"
	case account == nil:
		return "user removed"
	case account.Disabled:
		return "user disabled"
	}
	return ""
}
