package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/policy"
)

// showAccessChange prints who would gain and lose what if content governed the project.
func showAccessChange(ctx context.Context, api *client.Client, project string, content []byte) (widens bool, _ error) {
	current, err := api.AccessFile(ctx, project)
	if err != nil {
		return false, err
	}
	tokens, err := client.Get[[]admin.Token](ctx, api, "/tokens"+client.Query("project", project))
	if err != nil {
		return false, err
	}
	owners := map[string]string{}
	for _, token := range tokens {
		owners[token.ID] = token.User
	}
	engine, err := policy.New(policy.Options{})
	if err != nil {
		return false, err
	}
	diff, err := engine.Diff(engine.Load(docpath.AccessFile, current.Content), engine.Load(docpath.AccessFile, content), owners)
	if err != nil {
		return false, err
	}
	fmt.Println(cli.SafeLines(strings.TrimSpace(diff.String())))
	return diff.Widens, nil
}
