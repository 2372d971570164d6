package share

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder/remote"
)

// AgentName is the name of the agent that every share has.
const AgentName = "agent"

// settleAgent adds the agent, or gives the one that exists what was asked for
// anew. What an admin has changed by hand stays until then.
func (s *Share) settleAgent(ctx context.Context, api *client.Client, b binding) (admin.IssuedAgent, error) {
	agent, err := api.Agent(ctx, b.Project, AgentName)
	if fault.CodeOf(err) == fault.NotFound || agent.Status == admin.Revoked {
		request := admin.NewAgent{Name: AgentName, Mode: b.Mode}
		if len(b.Paths) > 0 {
			request.Paths = b.Paths
		}
		issued, err := api.CreateAgent(ctx, b.Project, request)
		return issued, remote.Classify(err)
	}
	kept := admin.IssuedAgent{ChangedAgent: admin.ChangedAgent{Agent: agent}}
	if err != nil {
		return kept, remote.Classify(err)
	}
	if agent.Entry == "" {
		kept.Remarks = []string{"No entry of the access file lets the agent in. To start afresh, remove the agent and share again."}
		return kept, nil
	}
	var change admin.AgentChange
	var changes []string
	if s.Mode != "" && s.Mode != agent.Mode {
		change.Mode = s.Mode
		changes = append(changes, fmt.Sprintf("The mode changed from %s to %s.", agent.Mode, s.Mode))
	}
	if s.Paths != nil && !slices.Equal(s.Paths, agent.Paths) {
		if change.WholeProject = len(s.Paths) == 0; !change.WholeProject {
			change.Paths = s.Paths
		}
		changes = append(changes, fmt.Sprintf("The paths changed from %s to %s.", DescribePaths(agent.Paths), DescribePaths(s.Paths)))
	}
	if len(changes) > 0 {
		kept.ChangedAgent, err = api.ChangeAgent(ctx, b.Project, AgentName, change)
		kept.Remarks = append(changes, kept.Remarks...)
	}
	return kept, remote.Classify(err)
}

// DescribePaths words a list of prefixes for people.
func DescribePaths(paths []string) string {
	return cmp.Or(strings.Join(paths, ", "), "the whole folder")
}
