package admin

import (
	"context"
	"fmt"
	"maps"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

const maxEmailBytes = 254

// User is a person or a service account.
type User struct {
	Name      string      `json:"name"`
	Kind      policy.Kind `json:"kind"`
	Email     string      `json:"email,omitempty"`
	Disabled  bool        `json:"disabled"`
	Project   string      `json:"project,omitempty" jsonschema:"The project that a service account belongs to."`
	CreatedAt time.Time   `json:"createdAt"`
}

// UserChange sets some of a user's fields. Those left out keep their values.
type UserChange struct {
	Kind     policy.Kind `json:"kind,omitzero" jsonschema:"human or service. A new user is human by default."`
	Email    *string     `json:"email,omitzero" jsonschema:"The address by which a human's first sign-in finds the account."`
	Disabled *bool       `json:"disabled,omitzero"`
	Project  string      `json:"project,omitzero" jsonschema:"The project that a service account belongs to. A project admin's is the default."`
}

func showUser(u store.User) User {
	return User{Name: u.Name, Kind: policy.Kind(u.Kind), Email: u.Email, Disabled: u.Disabled, Project: u.Project, CreatedAt: u.Created}
}

// Users lists the users that the caller may see.
func (s *Service) Users(ctx context.Context, caller *auth.Caller) ([]User, error) {
	return reading(s, caller, func(t *turn) ([]User, error) {
		accounts, err := t.accounts(ctx)
		var users []User
		for _, name := range slices.Sorted(maps.Keys(accounts)) {
			if t.may(policy.Action{Verb: policy.ReadUser, User: accounts[name].Target()}) {
				users = append(users, showUser(accounts[name].User))
			}
		}
		return users, err
	})
}

// User returns one user.
func (s *Service) User(ctx context.Context, caller *auth.Caller, name string) (User, error) {
	user, _, err := s.AboutUser(ctx, caller, name)
	return user, err
}

// AboutUser is User, with the facts that the policy needs to decide an action on that user.
func (s *Service) AboutUser(ctx context.Context, caller *auth.Caller, name string) (User, policy.Action, error) {
	facts := policy.Action{Verb: policy.ReadUser}
	user, err := reading(s, caller, func(t *turn) (User, error) {
		account, err := t.openUser(ctx, &facts, name)
		if err != nil {
			return User{}, err
		}
		return showUser(account.User), nil
	})
	return user, facts, err
}

// PutUser creates or changes a user.
func (s *Service) PutUser(ctx context.Context, caller *auth.Caller, name string, change UserChange) (User, error) {
	return changing(ctx, s, caller, func(t *turn) (User, error) {
		user, _, err := t.putUser(ctx, name, change)
		return user, err
	})
}

// DeleteUser removes a user and their grants, and revokes their credentials.
func (s *Service) DeleteUser(ctx context.Context, caller *auth.Caller, name string) error {
	return s.change(ctx, caller, func(t *turn) error { return t.deleteUser(ctx, name) })
}

func (t *turn) deleteUser(ctx context.Context, name string) error {
	action := policy.Action{Verb: policy.DeleteUser}
	account, err := t.openUser(ctx, &action, name)
	if err != nil {
		return err
	}
	t.record(action, "")
	return t.change.DeleteUser(ctx, account.Name)
}

// putUser also returns what it had to do, which is "" for nothing.
func (t *turn) putUser(ctx context.Context, name string, change UserChange) (User, policy.Verb, error) {
	name, err := userName(name)
	if err != nil {
		return User{}, "", err
	}
	old, err := t.account(ctx, name)
	if err != nil {
		return User{}, "", err
	}
	next := auth.Account{User: store.User{Name: name, Kind: string(policy.Human), Created: t.change.Now}}
	if old != nil {
		next = *old
	}
	if err := change.applyTo(&next.User); err != nil {
		return User{}, "", err
	}
	action := policy.Action{Verb: policy.UpdateUser, Becomes: next.Target()}
	if old == nil {
		next.Project, err = t.homeFor(next.Target())
		action = policy.Action{Verb: policy.CreateUser, User: next.Target()}
	} else {
		err = t.aimAt(ctx, &action, old)
	}
	if err == nil {
		err = t.require(action)
	}
	if err != nil {
		return User{}, "", err
	}
	if old != nil && old.User == next.User {
		return showUser(next.User), "", nil
	}
	if err := t.checkUserFits(ctx, next.User); err != nil {
		return User{}, "", err
	}
	t.record(action, fmt.Sprintf("kind=%s disabled=%t project=%s email=%s", next.Kind, next.Disabled, next.Project, next.Email))
	return showUser(next.User), action.Verb, t.change.PutUser(ctx, next.User)
}

func (c UserChange) applyTo(user *store.User) (err error) {
	switch kind := policy.Kind(strings.ToLower(string(c.Kind))); kind {
	case "":
	case policy.Human:
		user.Kind, user.Project = string(kind), ""
	case policy.Service:
		user.Kind = string(kind)
	default:
		return invalid("kind must be human or service, not %s.", compiler.Quote(string(c.Kind)))
	}
	if c.Disabled != nil {
		user.Disabled = *c.Disabled
	}
	if c.Email != nil {
		if user.Email, err = optional(strings.TrimSpace(*c.Email), emailAddress); err != nil {
			return err
		}
	}
	if c.Project != "" {
		if user.Kind != string(policy.Service) {
			return invalid("Only a service account belongs to a project. Give a human a grant instead.")
		}
		user.Project, err = projectName(c.Project)
	}
	return err
}

func emailAddress(raw string) (string, error) {
	if len(raw) <= maxEmailBytes {
		if parsed, err := mail.ParseAddress(raw); err == nil && parsed.Address == raw {
			return strings.ToLower(raw), nil
		}
	}
	return "", invalid("email must be one address, such as ana@example.com, not %s.", compiler.Quote(raw))
}

// homeFor finds the project that a new account must belong to for the caller to create it.
func (t *turn) homeFor(account policy.Account) (string, error) {
	creatableIn := func(home string) bool {
		account := account
		account.Home = home
		return t.may(policy.Action{Verb: policy.CreateUser, User: account})
	}
	if account.Home != "" || creatableIn("") {
		return account.Home, nil
	}
	homes := slices.DeleteFunc(slices.Sorted(maps.Keys(t.caller.ProjectRoles)), func(p string) bool { return !creatableIn(p) })
	if named := account.Name[strings.LastIndexByte(account.Name, '@')+1:]; named != account.Name && slices.Contains(homes, named) {
		return named, nil
	}
	if len(homes) > 1 {
		return "", invalid("Give the project that the service account belongs to: one of %s.", strings.Join(homes, ", "))
	}
	return strings.Join(homes, ""), nil
}

// checkUserFits keeps each address to one human, since a first sign-in goes by it.
func (t *turn) checkUserFits(ctx context.Context, user store.User) error {
	if err := t.projectExists(ctx, user.Project); err != nil || user.Email == "" || user.Kind != string(policy.Human) {
		return err
	}
	others, err := t.rows.UsersByEmail(ctx, t.tenant, user.Email)
	for _, other := range others {
		if other.Name != user.Name && other.Kind == user.Kind {
			return fault.New(fault.AlreadyExists, "The user %q has the email address %s already.", other.Name, user.Email)
		}
	}
	return err
}
