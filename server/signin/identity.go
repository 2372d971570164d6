package signin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/server/secret"
	"github.com/postern-mcp/postern/server/signin/provider"
	"github.com/postern-mcp/postern/store"
)

const maxJWT = 32 << 10

var (
	errUnverified = fault.New(fault.Unauthenticated,
		"Your identity provider does not vouch for an email address of yours. Verify it there, or ask the server's operator to trust its domain.")
	errNoAccount = fault.New(fault.Unauthenticated,
		"No enabled account here has your email address. Ask a tenant admin to add one for:")
	errSharedEmail = fault.New(fault.Unauthenticated,
		"More than one account here has your email address. Ask a tenant admin to leave it on only one:")
	errOtherIdentity = fault.New(fault.Unauthenticated,
		"The account with your email address belongs to another identity at your provider. If it is yours, ask a tenant admin to unlink it:")
)

// verifyJWT is the [auth.Verifier] of the provider's JWTs.
func (s *Service) verifyJWT(ctx context.Context, tenant *replica.Tenant, bearer string) (auth.Source, error) {
	if len(bearer) > maxJWT || strings.Count(bearer, ".") != 2 {
		return nil, nil
	}
	person, err := s.provider.Verify(ctx, bearer)
	if err != nil {
		slog.DebugContext(ctx, "a JWT was refused", "error", fmt.Sprintf("%.500s", err))
		return nil, nil
	}
	source, err := s.recognise(ctx, tenant, person)
	if fault.CodeOf(err) == fault.Unauthenticated {
		return nil, nil
	}
	return source, err
}

// recognise returns the credential of a person whom the provider vouches for.
// The first time, it binds them to an account by their email address.
func (s *Service) recognise(ctx context.Context, tenant *replica.Tenant, person provider.Person) (auth.Source, error) {
	identity := store.Identity{Issuer: s.provider.Issuer(), Subject: person.Subject}
	source := identitySource(identity)
	if bound, err := source(ctx, tenant); bound != nil || err != nil {
		return source, err
	}
	// Asked twice, so that a stranger never takes the tenant's lock.
	if _, err := accountFor(ctx, &tenant.Store().Queries, tenant.Name, identity, person); err != nil {
		return nil, err
	}
	return source, tenant.Change(ctx, func(change *replica.Change) error {
		if bound, err := source(ctx, tenant); bound != nil || err != nil {
			return err
		}
		user, err := accountFor(ctx, &change.Queries, tenant.Name, identity, person)
		if err != nil {
			return err
		}
		change.Record(&audit.Record{
			User: user, Token: identityID(identity), Action: "identity.link", Target: user, Allowed: true,
			Detail: "issuer=" + identity.Issuer + " subject=" + identity.Subject,
		})
		return change.BindIdentity(ctx, identity, user)
	})
}

// accountFor returns the one human whom the identity can be bound to.
func accountFor(ctx context.Context, q *store.Queries, tenant string, identity store.Identity, person provider.Person) (string, error) {
	if !person.Verified {
		return "", errUnverified
	}
	users, err := q.UsersByEmail(ctx, tenant, person.Email)
	users = slices.DeleteFunc(users, func(u store.User) bool { return u.Kind != string(policy.Human) || u.Disabled })
	switch {
	case err != nil:
		return "", err
	case len(users) == 0:
		return "", errNoAccount
	case len(users) > 1:
		return "", errSharedEmail
	}
	// A provider may give a departed person's address to a newcomer, who must not inherit the account.
	others, err := q.Identities(ctx, tenant, users[0].Name)
	if slices.ContainsFunc(others, func(other store.Identity) bool { return other.Issuer == identity.Issuer && other != identity }) {
		return "", errOtherIdentity
	}
	return users[0].Name, err
}

// identityID names all of a person's JWTs in audit records and versions.
func identityID(i store.Identity) string {
	return "jwt_" + secret.Hash(i.Issuer + " " + i.Subject)[:16]
}

func identitySource(identity store.Identity) auth.Source {
	return func(ctx context.Context, tenant *replica.Tenant) (*auth.Credential, error) {
		credential, err := replica.Load(tenant, identity.Key(), func() (*auth.Credential, int, error) {
			user, err := tenant.Store().BoundUser(ctx, tenant.Name, identity)
			if err != nil {
				return nil, 0, err
			}
			facts := policy.Credential{ID: identityID(identity), Profile: policy.ProfileAccount}
			return &auth.Credential{Credential: facts, User: user}, auth.CredentialBytes, nil
		})
		if errors.Is(err, store.ErrNotFound) {
			return nil, nil
		}
		return credential, err
	}
}

// Unlink forgets who a user is at the provider and signs them out. Their next
// sign-in binds them anew, by their email address.
func (s *Service) Unlink(ctx context.Context, caller *auth.Caller, user string) error {
	const action = "identity.unlink"
	err := caller.Change(ctx, func(change *replica.Change, caller *auth.Caller) error {
		account, err := s.permittedAccount(ctx, caller, policy.UpdateUser, user)
		if err != nil {
			return err
		}
		record := caller.Record(action, "")
		record.Target = account.Name
		change.Record(record)
		return change.UnbindIdentities(ctx, account.Name)
	})
	return caller.NoteDenial(s.log, action, user, err)
}
