package client

import (
	"bytes"
	"context"
	"net/http"
	"strconv"

	"github.com/postern-mcp/postern/server/admin"
)

// PutProject creates a project, unless it exists.
func (c *Client) PutProject(ctx context.Context, name string) (admin.Project, error) {
	return Call[admin.Project](ctx, c, http.MethodPut, Path("projects", name), nil)
}

// Project returns a project.
func (c *Client) Project(ctx context.Context, name string) (admin.Project, error) {
	return Get[admin.Project](ctx, c, Path("projects", name))
}

// AccessFile returns the access file that governs a project, which may be inherited.
func (c *Client) AccessFile(ctx context.Context, project string) (admin.AccessFile, error) {
	return Get[admin.AccessFile](ctx, c, Path("projects", project, "access"))
}

// PutDocument replaces the version with the given hash, or creates the document if hash is "".
func (c *Client) PutDocument(ctx context.Context, project, path string, content []byte, hash string) error {
	condition := http.Header{"If-None-Match": {"*"}}
	if hash != "" {
		condition = http.Header{"If-Match": {strconv.Quote(hash)}}
	}
	response, err := c.Do(ctx, http.MethodPut, Path("projects", project, "docs", path), condition, bytes.NewReader(content))
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// Agents lists a project's agents.
func (c *Client) Agents(ctx context.Context, project string) ([]admin.Agent, error) {
	return Get[[]admin.Agent](ctx, c, Path("projects", project, "agents"))
}

// Agent returns one agent.
func (c *Client) Agent(ctx context.Context, project, name string) (admin.Agent, error) {
	return Get[admin.Agent](ctx, c, Path("projects", project, "agents", name))
}

// CreateAgent lets an agent in.
func (c *Client) CreateAgent(ctx context.Context, project string, agent admin.NewAgent) (admin.IssuedAgent, error) {
	return Call[admin.IssuedAgent](ctx, c, http.MethodPost, Path("projects", project, "agents"), agent)
}

// ChangeAgent changes an agent's mode or paths.
func (c *Client) ChangeAgent(ctx context.Context, project, name string, change admin.AgentChange) (admin.ChangedAgent, error) {
	return Call[admin.ChangedAgent](ctx, c, http.MethodPatch, Path("projects", project, "agents", name), change)
}

// RotateAgent gives an agent's token a new secret.
func (c *Client) RotateAgent(ctx context.Context, project, name string, lifetime admin.Lifetime) (admin.IssuedAgent, error) {
	return Call[admin.IssuedAgent](ctx, c, http.MethodPost, Path("projects", project, "agents", name, "rotate"), lifetime)
}

// RemoveAgent revokes an agent's token, and removes its entry and its account.
func (c *Client) RemoveAgent(ctx context.Context, project, name string, dryRun bool) (admin.RemovedAgent, error) {
	route := Path("projects", project, "agents", name) + Query("dryRun", strconv.FormatBool(dryRun))
	return Call[admin.RemovedAgent](ctx, c, http.MethodDelete, route, nil)
}
