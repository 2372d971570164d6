package tools

import (
	"cmp"
	"context"

	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/search"
)

var projectListTool = mcp.Definition{
	Name: "project_list", Title: "List projects", Hints: reads,
	Description: "List the projects that you can use. The result's first line is JSON; each row after it is a project's name, a tab and your role. " +
		"Pass a name as projectId to the other tools. " + howToPage,
}

type projectListArguments struct {
	pageArguments
	commonArguments
}

func (s *Set) listProjects(ctx context.Context, c *Call, a projectListArguments) (mcp.Result, error) {
	at, err := a.position(projectListTool.Name, "")
	if err != nil {
		return mcp.Result{}, err
	}
	projects, err := c.Caller.Tenant.Store().Projects(ctx, c.Caller.Tenant.Name)
	if err != nil {
		return mcp.Result{}, err
	}
	page := rows{limit: cmp.Or(a.Limit, defaultRows)}
	for _, project := range projects {
		if project.Name <= at.Path || s.auth.Require(c.Caller, policy.Action{Verb: policy.ReadProject, Project: project.Name}) != nil {
			continue
		}
		route := policy.Route{Door: policy.GlobalDoor, Project: project.Name, Exists: true}
		if !page.add(project.Name, "\t", string(s.auth.Policy.Who(&c.Caller.Caller, route, nil).Role)) {
			return answer(page.head(encodeCursor(projectListTool.Name, at)), page.String())
		}
		at = search.Position{Path: project.Name}
	}
	return answer(page.head(""), page.String())
}
