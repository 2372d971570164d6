package main

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/review"
)

type tokenExposureCommand struct {
	tokenArgument
	Since moment `help:"Only from this time on: 2h or 7d ago, a date, or an RFC 3339 time." placeholder:"TIME"`
	apiFlags
}

func (tokenExposureCommand) Help() string {
	return "It takes the id of an OAuth grant too, and a credential that has ended.\n\nExample:\n\n\tpostern token exposure ID --since 2027-01-31"
}

func (c *tokenExposureCommand) Run(ctx context.Context) error {
	route := client.Path("tokens", c.ID, "exposure") + client.Query("since", string(c.Since))
	return requestAndPrint(ctx, c.apiFlags, http.MethodGet, route, nil, printExposure)
}

func printExposure(e *review.Exposure) {
	cli.Say("%s of %s: %s, %s", describeCredential(e.Credential), e.Credential.User, e.Credential.Profile, e.Credential.Status)
	if e.TenantRole != "" {
		cli.Say("It carries the role %s on the whole tenant, API included.", e.TenantRole)
	}
	heading := "It can reach"
	if e.Credential.Status != review.Active {
		heading = "It reaches nothing now. If it were active, it could reach"
	}
	printSection(heading, e.Reach, []string{"PROJECT", "DOOR", "ROLE", "ENTRY", "PATHS", "TOOLS"}, func(r review.Reach) []string {
		return []string{r.Project, string(r.Door), string(r.Role), r.Entry, cmp.Or(strings.Join(r.Prefixes, ", "), "all"), strings.Join(r.Tools, " ")}
	})

	cli.Say("")
	cli.Say("Since %s the audit log has %d allowed and %d denied requests, from %s.",
		cli.Time(e.From), e.Allowed, e.Denied, cmp.Or(strings.Join(e.Addresses, ", "), "no address"))
	printSection("Documents, by version", e.Documents, []string{"PROJECT", "PATH", "READ", "FOUND", "WROTE", "DELETED", "LAST"}, func(t review.Touched) []string {
		return []string{t.Project, t.Path, versionRanges(t.Read), versionRanges(t.Found), versionRanges(t.Written), versionRanges(t.Deleted), cli.Time(t.Last)}
	})
	printSection("Listed or searched", e.Listed, []string{"PROJECT", "FOLDER"}, func(l review.Listed) []string {
		return []string{l.Project, cmp.Or(l.Folder, "/")}
	})
	printSection("Other actions", e.Changes, []string{"RECORD", "TIME", "ACTION", "PROJECT", "TARGET"}, func(c review.Change) []string {
		return []string{strconv.FormatInt(c.Seq, 10), cli.Time(c.Time), c.Action, c.Project, c.Target}
	})
}

func printSection[T any](heading string, items []T, header []string, row func(T) []string) {
	cli.Say("")
	if len(items) == 0 {
		cli.Say("%s: nothing.", heading)
		return
	}
	cli.Say("%s:", heading)
	_ = cli.List(cli.Output{}, items, header, row) // only JSON can fail
}

// versionRanges writes rising numbers as "1-3,7".
func versionRanges(versions []int64) string {
	var ranges []string
	for start, i := 0, 0; i < len(versions); i++ {
		if i+1 < len(versions) && versions[i+1] == versions[i]+1 {
			continue
		}
		text := strconv.FormatInt(versions[start], 10)
		if i > start {
			text += "-" + strconv.FormatInt(versions[i], 10)
		}
		ranges, start = append(ranges, text), i+1
	}
	return strings.Join(ranges, ",")
}
