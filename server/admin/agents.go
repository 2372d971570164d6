package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// Agent is a service account called NAME@PROJECT, with a token pinned to its
// project. No table lists agents, so one that was set up by hand counts too.
type Agent struct {
	Name       string      `json:"name"`
	Project    string      `json:"project"`
	User       string      `json:"user"`
	TokenID    string      `json:"id" jsonschema:"The id of its token."`
	Status     TokenStatus `json:"status" jsonschema:"active, expired, revoked or disabled."`
	Role       policy.Role `json:"role"`
	Entry      string      `json:"entry" jsonschema:"The access file's entry that decides for it, if any."`
	Mode       policy.Mode `json:"mode" jsonschema:"That entry's: ro or rw, or none without one."`
	Paths      []string    `json:"paths" jsonschema:"That entry's. Empty means the whole project."`
	ExpiresAt  time.Time   `json:"expiresAt,omitzero"`
	LastUsedAt time.Time   `json:"lastUsedAt,omitzero"`
}

// Disabled is the status of an agent whose account is disabled.
const Disabled TokenStatus = "disabled"

// Agents lists a project's agents by name.
func (s *Service) Agents(ctx context.Context, caller *auth.Caller, project string) ([]Agent, error) {
	return reading(s, caller, func(t *turn) ([]Agent, error) {
		found, err := t.openProject(ctx, policy.ReviewPolicy, project)
		if err != nil {
			return nil, err
		}
		pinned, err := t.tokensWithLastUse(ctx, store.TokenFilter{Project: found.Name})
		if err != nil {
			return nil, err
		}
		file, _, err := t.auth.AccessFile(ctx, caller.Tenant, found.Name)
		if err != nil {
			return nil, err
		}
		held := map[string][]store.Token{}
		for _, token := range pinned {
			held[token.User] = append(held[token.User], token)
		}
		accounts, err := t.accounts(ctx)
		var agents []Agent
		for user, tokens := range held {
			if a := (agent{accounts[user], tokens}); a.isOf(found.Name) {
				agents = append(agents, t.showAgent(a, file))
			}
		}
		slices.SortFunc(agents, func(a, b Agent) int { return cmp.Compare(a.Name, b.Name) })
		return agents, err
	})
}

// Agent returns one of a project's agents.
func (s *Service) Agent(ctx context.Context, caller *auth.Caller, project, name string) (Agent, error) {
	return reading(s, caller, func(t *turn) (Agent, error) {
		if err := t.log.Flush(ctx, t.tenant); err != nil {
			return Agent{}, err
		}
		a, err := t.openAgent(ctx, project, name)
		if err != nil {
			return Agent{}, err
		}
		file, _, err := t.auth.AccessFile(ctx, caller.Tenant, a.Project)
		return t.showAgent(a, file), err
	})
}

// agent is an account and its tokens for one project, oldest first.
type agent struct {
	*auth.Account
	tokens []store.Token
}

func (a agent) isOf(project string) bool {
	return a.Account != nil && a.Project == project && strings.HasSuffix(a.Name, "@"+project) && len(a.tokens) > 0
}

func isUnrevoked(t store.Token) bool { return t.RevokedAt.IsZero() }

// token is the first that is not revoked, or else the last.
func (a agent) token() store.Token {
	if i := slices.IndexFunc(a.tokens, isUnrevoked); i >= 0 {
		return a.tokens[i]
	}
	return a.tokens[len(a.tokens)-1]
}

// showAgent asks the policy which entry decides, which need not be the agent's own.
func (t *turn) showAgent(a agent, file *policy.File) Agent {
	token := a.token()
	facts := a.Facts(auth.TokenFacts(token))
	standing := t.auth.Policy.Who(&facts, policy.Route{Door: policy.ProjectDoor, Project: a.Project, Exists: true}, file)
	shown := Agent{
		Name: strings.TrimSuffix(a.Name, "@"+a.Project), Project: a.Project, User: a.Name, TokenID: token.ID, Status: showToken(token).Status,
		Role: standing.Role, Entry: standing.Entry, Mode: standing.Mode, Paths: standing.Prefixes,
		ExpiresAt: token.ExpiresAt, LastUsedAt: token.LastUsedAt,
	}
	if a.Disabled && shown.Status == Active {
		shown.Status = Disabled
	}
	return shown
}

// agentNames checks that the caller administers the project, and returns its name and that of the agent's account.
func (t *turn) agentNames(ctx context.Context, project, name string) (_, user string, _ error) {
	found, err := t.openProject(ctx, policy.ReviewPolicy, project)
	if err != nil {
		return "", "", err
	}
	if user, err = userName(name); err != nil {
		return "", "", err
	}
	if user = strings.TrimSuffix(user, "@"+found.Name); strings.Contains(user, "@") {
		return "", "", invalid(`An agent's name cannot have "@", as %s does. Its account is called NAME@PROJECT.`, compiler.Quote(name))
	}
	return found.Name, user + "@" + found.Name, nil
}

func (t *turn) findAgent(ctx context.Context, project, user string) (a agent, err error) {
	if a.Account, err = t.account(ctx, user); err == nil && a.Account != nil {
		a.tokens, err = t.rows.Tokens(ctx, t.tenant, store.TokenFilter{User: user, Project: project})
	}
	return a, err
}

func (t *turn) openAgent(ctx context.Context, project, name string) (agent, error) {
	project, user, err := t.agentNames(ctx, project, name)
	if err != nil {
		return agent{}, err
	}
	a, err := t.findAgent(ctx, project, user)
	if err == nil && !a.isOf(project) {
		err = fault.New(fault.NotFound, "The project %s has no agent %q.", project, name)
	}
	return a, err
}
