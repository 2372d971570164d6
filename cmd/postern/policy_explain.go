package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/review"
)

type policyExplainCommand struct {
	Tool      string   `arg:"" optional:"" name:"tool-or-record" help:"A tool, or the number of an audit record. Leave it out for tools/list."`
	Arguments []string `arg:"" optional:"" sep:"none" help:"The call's arguments, as name=value or as one JSON object."`

	Project string `short:"p" help:"Ask the server about this project, with its real users and grants." placeholder:"P"`
	File    string `help:"Use this access file. Without --project, work offline." placeholder:"FILE"`
	TokenID string `name:"token-id" help:"The caller's token or OAuth grant." placeholder:"ID"`
	User    string `help:"The caller's user." placeholder:"NAME"`
	OAuth   bool   `name:"oauth" help:"The caller signed in with OAuth."`
	Role    string `help:"Suppose this role (default: the user's own, or offline, writer)." placeholder:"ROLE"`
	Door    string `help:"The door: project or global." enum:"project,global" default:"project"`
	Trace   bool   `help:"Also print OPA's raw trace."`
	operatorPolicy
	apiFlags
}

func (policyExplainCommand) Help() string {
	return "Exits 0 whether the call is allowed or denied.\n\nExamples:\n\n" +
		"\tpostern policy explain --file mcp-access.yaml --user ana --oauth doc_read path=hr/pay.md\n" +
		"\tpostern policy explain --project docs --token-id ID doc_grep_path pathPrefix=spec/\n" +
		"\tpostern policy explain 1042"
}

func (c *policyExplainCommand) Run(ctx context.Context) error {
	explanation, err := c.explain(ctx)
	if err != nil {
		return err
	}
	return c.Print(explanation, func() { fmt.Print(cli.SafeLines(explanation.String())) })
}

func (c *policyExplainCommand) explain(ctx context.Context) (*policy.Explanation, error) {
	if _, err := strconv.ParseUint(c.Tool, 10, 63); err == nil {
		return c.explainRecord(ctx)
	}
	if err := admin.CheckTokenID(c.TokenID); err != nil {
		return nil, cli.Usage("%v", err)
	}
	arguments, err := parseCallArguments(c.Arguments)
	if err != nil {
		return nil, err
	}
	question := review.Question{
		Token: c.TokenID, User: c.User, OAuth: c.OAuth, Role: policy.Role(c.Role), Door: policy.Door(c.Door),
		Tool: c.Tool, Arguments: arguments, Trace: c.Trace,
	}
	if c.File != "" {
		proposal, err := readProposal(c.File)
		if err != nil {
			return nil, err
		}
		question.Proposal = &proposal
	}
	if c.Project != "" {
		if c.Policy != "" {
			cli.Remark("The server answers under its own rules. --policy counts only offline.")
		}
		return askPolicy[*policy.Explanation](ctx, c.Connection, c.Project, "explain", question)
	}
	if c.File == "" {
		return nil, cli.Usage("give --project to ask the server, --file to work offline, or the number of an audit record")
	}
	engine, err := c.engine()
	if err != nil {
		return nil, err
	}
	// A file does not say which project it is for.
	project := cmp.Or(strings.ToLower(arguments["projectId"]), "project")
	supposed, err := question.Suppose(project, engine.Load(c.File, question.Proposal.Content))
	if err != nil {
		return nil, cli.Usage("%v", err)
	}
	return engine.Explain(supposed)
}

func (c *policyExplainCommand) explainRecord(ctx context.Context) (*policy.Explanation, error) {
	if len(c.Arguments) > 0 || c.File+c.TokenID+c.Role != "" || c.OAuth {
		return nil, cli.Usage("a record has its own caller, call and access file; to try another file, use postern policy replay")
	}
	route := client.Path("audit", c.Tool, "explanation") + client.Query("trace", strconv.FormatBool(c.Trace))
	return request[*policy.Explanation](ctx, c.Connection, http.MethodGet, route, nil)
}

func parseCallArguments(words []string) (map[string]string, error) {
	arguments := map[string]string{}
	if len(words) == 1 && strings.HasPrefix(words[0], "{") {
		parsed, err := mcp.ParseArguments([]byte(words[0]))
		if err != nil {
			return nil, cli.Usage("the arguments are not a JSON object: %v", err)
		}
		for _, argument := range parsed {
			text, isText := argument.Text()
			if !isText && !argument.Blank() {
				text = string(argument.JSON())
			}
			arguments[argument.Name] = text
		}
		return arguments, nil
	}
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return nil, cli.Usage("write the argument %q as name=value, such as path=spec/a.md", word)
		}
		arguments[name] = value
	}
	return arguments, nil
}
