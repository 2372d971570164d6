package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/review"
)

type policyWhoCommand struct {
	Path string `arg:"" help:"A document or a folder; / is the whole project."`
	Door string `help:"Only this way in: project, global or api." placeholder:"DOOR"`
	projectFlag
	apiFlags
}

func (policyWhoCommand) Help() string {
	return "A sign-in row is a person's own access, which needs no existing token.\n\nExample:\n\n\tpostern policy who hr/ --project docs"
}

func (c *policyWhoCommand) Run(ctx context.Context) error {
	route := client.Path("projects", c.Project, "policy", "who") + client.Query("path", c.Path, "door", c.Door)
	return requestAndPrint(ctx, c.apiFlags, http.MethodGet, route, nil, func(audience review.Audience) {
		rows := make([][]string, len(audience.Reachers))
		for i, r := range audience.Reachers {
			rows[i] = []string{r.User, describeCredential(r.Credential), string(r.Door), describeReach(r), string(r.Role), r.Entry}
		}
		cli.Table([]string{"USER", "CREDENTIAL", "DOOR", "CAN", "ROLE", "ENTRY"}, rows)
		if len(audience.LockedFor) > 0 {
			cli.Say("The document is locked for %s.", strings.Join(audience.LockedFor, " and "))
		}
	})
}

func describeCredential(c review.Credential) string {
	text := strings.TrimSpace(string(c.Kind) + " " + c.ID)
	if c.Label != "" {
		text += " (" + c.Label + ")"
	}
	return text
}

func describeReach(r review.Reacher) string {
	text := "read, write"
	if !r.Write {
		text = "read"
	} else if !r.Read {
		text = "write"
	}
	if r.Partial {
		text += " (in part)"
	}
	return text
}

type policyReplayCommand struct {
	File   string `arg:"" help:"The proposed access file, or - for standard input."`
	Since  moment `help:"Only calls from this time on: 2h or 7d ago, a date, or an RFC 3339 time." placeholder:"TIME"`
	Strict bool   `help:"Exit 1 if any verdict would change."`
	projectFlag
	apiFlags
}

func (policyReplayCommand) Help() string {
	return "--project _tenant takes every project that inherits its file.\n\nExample:\n\n\tpostern policy replay new.yaml --project docs --since 30d"
}

func (c *policyReplayCommand) Run(ctx context.Context) error {
	proposal, err := readProposal(c.File)
	if err != nil {
		return err
	}
	replay, err := askPolicy[review.Replay](ctx, c.Connection, c.Project, "replay"+client.Query("since", string(c.Since)), proposal)
	if err != nil {
		return err
	}
	err = c.Print(replay, func() {
		rows := make([][]string, len(replay.Flips))
		for i, f := range replay.Flips {
			verdict := "denied: " + string(f.Code)
			if f.Allowed {
				verdict = "allowed (was " + string(f.Code) + ")"
			}
			rows[i] = []string{
				verdict, f.Project, f.User, f.Token, f.Tool, cmp.Or(strings.Join(f.Paths, ", "), "/"),
				strconv.FormatInt(f.Count, 10), strconv.FormatInt(f.Seq, 10),
			}
		}
		if len(rows) > 0 {
			cli.Table([]string{"WOULD BE", "PROJECT", "USER", "CREDENTIAL", "TOOL", "PATHS", "CALLS", "RECORD"}, rows)
		}
		if replay.Truncated {
			cli.Say("The list stops at %d rows.", len(rows))
		}
		cli.Say("Of %d recorded calls, %d would now be denied and %d would now be allowed.", replay.Calls, replay.NowDenied, replay.NowAllowed)
	})
	if err == nil && c.Strict && len(replay.Flips) > 0 {
		err = errors.New("some verdicts would change")
	}
	return err
}
