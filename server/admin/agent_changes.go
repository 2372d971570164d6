package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/setup"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/token"
)

const maxAgentPaths = 1000

// leastRole is the lowest role under which a mode's tools work.
var leastRole = map[string]policy.Role{compiler.ReadOnly: policy.Reader, compiler.ReadWrite: policy.Writer}

// NewAgent asks for an agent.
type NewAgent struct {
	Name  string      `json:"name"`
	Mode  policy.Mode `json:"mode,omitzero" jsonschema:"ro (the default) or rw."`
	Paths []string    `json:"paths,omitzero" jsonschema:"Its folders and documents. Leave it out for the whole project."`
	Lifetime
}

// AgentChange gives an agent another mode or other paths. What it leaves out stays.
type AgentChange struct {
	Mode         policy.Mode `json:"mode,omitzero"`
	Paths        []string    `json:"paths,omitzero"`
	WholeProject bool        `json:"wholeProject,omitzero" jsonschema:"Drop its paths."`
}

// ChangedAgent is an agent after a change, with what its admin should know.
type ChangedAgent struct {
	Agent
	Remarks []string `json:"remarks"`
}

// IssuedAgent is an agent with its token's secret, which is never shown again.
type IssuedAgent struct {
	ChangedAgent
	Secret string        `json:"token"`
	URL    string        `json:"url" jsonschema:"The MCP endpoint."`
	Setups []setup.Setup `json:"setups"`
}

// AddAgent creates, in one transaction, a service account, the least role that
// serves it, a pinned token, and an entry at the top of the access file.
func (s *Service) AddAgent(ctx context.Context, caller *auth.Caller, project string, request NewAgent) (IssuedAgent, error) {
	entry := compiler.Entry{Mode: compiler.ReadOnly}
	if err := (AgentChange{Mode: request.Mode, Paths: request.Paths}).applyTo(&entry); err != nil {
		return IssuedAgent{}, err
	}
	return withSecret(ctx, s, caller, func(t *turn, secret token.Secret) (none IssuedAgent, _ error) {
		project, user, err := t.agentNames(ctx, project, request.Name)
		if err != nil {
			return none, err
		}
		file, err := t.draftAccessFile(ctx, project)
		if err == nil {
			err = t.makeAgentAccount(ctx, file, user)
		}
		if err != nil {
			return none, err
		}
		issued, err := t.issueToken(ctx, TokenRequest{User: user, Project: project, Label: "agent", Lifetime: request.Lifetime}, secret)
		if err != nil {
			return none, err
		}
		entry.Name, entry.Token = user, issued.ID
		if err := file.take(compiler.AddEntry(docpath.AccessFile, file.content, entry)); err != nil {
			return none, err
		}
		changed, err := t.settleAgent(ctx, file, user, entry)
		return t.withSetups(changed, secret), err
	})
}

// makeAgentAccount creates the account, or takes over that of an agent whose tokens were all revoked.
func (t *turn) makeAgentAccount(ctx context.Context, file *draft, user string) error {
	old, err := t.findAgent(ctx, file.project, user)
	if err != nil {
		return err
	}
	if old.Account != nil {
		if !old.isOf(file.project) || old.Disabled {
			return fault.New(fault.AlreadyExists, "There is a user %q already. Remove it, or choose another name.", user)
		}
		if slices.ContainsFunc(old.tokens, isUnrevoked) {
			return fault.New(fault.AlreadyExists, "The agent %s exists already. Rotate it for a new token, change its mode and paths, or remove it.", user)
		}
		return file.removeEntriesOf(old.tokens)
	}
	_, _, err = t.putUser(ctx, user, UserChange{Kind: policy.Service, Project: file.project})
	return err
}

// ChangeAgent changes an agent's entry, and its role to match. It keeps its token.
func (s *Service) ChangeAgent(ctx context.Context, caller *auth.Caller, project, name string, change AgentChange) (ChangedAgent, error) {
	return changing(ctx, s, caller, func(t *turn) (none ChangedAgent, _ error) {
		a, err := t.openAgent(ctx, project, name)
		if err != nil {
			return none, err
		}
		file, err := t.draftAccessFile(ctx, a.Project)
		if err != nil {
			return none, err
		}
		entries, err := file.entriesOf([]store.Token{a.token()})
		if err != nil {
			return none, err
		}
		if len(entries) == 0 {
			return none, fault.New(fault.NotFound, "No entry of the access file names the token of %s. Edit the file, or remove the agent and add it again.", a.Name)
		}
		entry := entries[0]
		if err := change.applyTo(&entry); err != nil {
			return none, err
		}
		if entry.Mode != entries[0].Mode || !slices.Equal(entry.Paths, entries[0].Paths) {
			if err := file.take(compiler.ChangeEntry(docpath.AccessFile, file.content, entry.Name, entry.Mode, entry.Paths)); err != nil {
				return none, err
			}
		}
		// A role that an admin set by hand stays, unless a mode is asked for.
		if change.Mode == "" {
			entry.Mode = ""
		}
		return t.settleAgent(ctx, file, a.Name, entry)
	})
}

// settleAgent grants the role for the entry's mode, if it has one, and saves the file.
func (t *turn) settleAgent(ctx context.Context, file *draft, user string, entry compiler.Entry) (none ChangedAgent, _ error) {
	if entry.Mode != "" {
		if _, err := t.setGrant(ctx, &Grant{User: user, Project: file.project, Role: leastRole[entry.Mode]}); err != nil {
			return none, err
		}
	}
	remarks, err := t.save(ctx, file)
	if err != nil {
		return none, err
	}
	unmatched, err := t.remarkOnPaths(ctx, file.project, entry.Paths)
	if err != nil {
		return none, err
	}
	a, err := t.findAgent(ctx, file.project, user)
	if err != nil {
		return none, err
	}
	changed := ChangedAgent{t.showAgent(a, t.auth.Policy.Load(docpath.AccessFile, file.content)), append(remarks, unmatched...)}
	if changed.Entry != entry.Name {
		changed.Remarks = append(changed.Remarks, fmt.Sprintf("The entry %q does not decide for this agent. Check the entries above it.", entry.Name))
	}
	return changed, nil
}

// RotateAgent gives an agent's token a new secret and expiry under the same id.
func (s *Service) RotateAgent(ctx context.Context, caller *auth.Caller, project, name string, lifetime Lifetime) (IssuedAgent, error) {
	return withSecret(ctx, s, caller, func(t *turn, secret token.Secret) (none IssuedAgent, _ error) {
		a, err := t.openAgent(ctx, project, name)
		if err != nil {
			return none, err
		}
		rotated, err := t.rotateToken(ctx, a.token().ID, lifetime, secret)
		if err != nil {
			return none, err
		}
		a.tokens = []store.Token{rotated}
		file, _, err := t.auth.AccessFile(ctx, t.caller.Tenant, a.Project)
		return t.withSetups(ChangedAgent{Agent: t.showAgent(a, file)}, secret), err
	})
}

func (t *turn) withSetups(a ChangedAgent, secret token.Secret) IssuedAgent {
	door := setup.Door{ServerURL: t.publicURL, Tenant: t.tenant, Project: a.Project, Token: secret.Text()}
	return IssuedAgent{ChangedAgent: a, Secret: door.Token, URL: door.URL(), Setups: door.For()}
}

// RemovedAgent shows what removing an agent does to the access file.
type RemovedAgent struct {
	User    string `json:"user"`
	TokenID string `json:"id"`
	Before  []byte `json:"before" jsonschema:"The access file with the agent's entries."`
	After   []byte `json:"after" jsonschema:"The same without them."`
}

// RemoveAgent revokes an agent's tokens, and removes its entries and its account, in one transaction.
func (s *Service) RemoveAgent(ctx context.Context, caller *auth.Caller, project, name string, dryRun bool) (RemovedAgent, error) {
	return changing(ctx, s, caller, func(t *turn) (RemovedAgent, error) {
		a, err := t.openAgent(ctx, project, name)
		if err != nil {
			return RemovedAgent{}, err
		}
		removed, err := t.removeAgent(ctx, a)
		if failure, ok := errors.AsType[*fault.Error](err); ok {
			advice := fmt.Sprintf("\nThe agent was not removed. To stop it now, revoke its token %s.", a.token().ID)
			return removed, &fault.Error{Code: failure.Code, Message: failure.Message + advice, Cause: failure.Cause}
		}
		if err == nil && dryRun {
			err = errDryRun
		}
		return removed, err
	})
}

func (t *turn) removeAgent(ctx context.Context, a agent) (RemovedAgent, error) {
	file, err := t.draftAccessFile(ctx, a.Project)
	if err != nil {
		return RemovedAgent{}, err
	}
	before := file.content
	// An inherited file is not this project's to edit, and a revoked token matches nothing in it.
	if file.base.From == a.Project {
		if err := file.removeEntriesOf(a.tokens); err != nil {
			return RemovedAgent{}, err
		}
	}
	if _, err := t.save(ctx, file); err != nil {
		return RemovedAgent{}, err
	}
	for _, token := range a.tokens {
		if err := t.revokeToken(ctx, token.ID); err != nil {
			return RemovedAgent{}, err
		}
	}
	return RemovedAgent{User: a.Name, TokenID: a.token().ID, Before: before, After: file.content}, t.deleteUser(ctx, a.Name)
}

func (c AgentChange) applyTo(entry *compiler.Entry) error {
	entry.Mode = cmp.Or(strings.ToLower(string(c.Mode)), entry.Mode)
	switch {
	case leastRole[entry.Mode] == "":
		return invalid("mode must be ro or rw, not %s.", compiler.Quote(string(c.Mode)))
	case c.Paths != nil && len(c.Paths) == 0:
		return invalid("paths is empty, which would open the whole project. Name a path, or leave paths out.")
	case len(c.Paths) > maxAgentPaths:
		return invalid("paths has more than the limit of 1,000 items. Name folders instead.")
	case c.Paths != nil && c.WholeProject:
		return invalid("Give paths or the whole project, not both.")
	case c.Paths != nil || c.WholeProject:
		entry.Paths = nil
	}
	for _, written := range c.Paths {
		prefix, err := compiler.Prefix(written)
		if err != nil {
			return fault.New(fault.InvalidPath, "paths has %s, but %v.", compiler.Quote(written), err)
		}
		if !slices.Contains(entry.Paths, prefix) {
			entry.Paths = append(entry.Paths, prefix)
		}
	}
	return nil
}
