package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
)

type auditCommand struct {
	Show   auditShowCommand   `cmd:"" default:"withargs" help:"Print audit records, oldest first. This is what a bare \"postern audit\" does."`
	Verify auditVerifyCommand `cmd:"" help:"Check that no record was changed, removed or reordered."`
}

func (*auditCommand) Help() string {
	return `"postern audit show --help" lists the filters. ` + auditExamples
}

const (
	followEvery = 500 * time.Millisecond
	// pathsShown keeps the record of a large push to one line.
	pathsShown = 4
)

type auditShowCommand struct {
	Project string `short:"p" help:"Only this project's records. Required unless you are a tenant admin." placeholder:"P"`
	User    string `help:"Only this user's." placeholder:"NAME"`
	TokenID string `help:"Only those of the token or OAuth grant with this id." placeholder:"ID"`
	Entry   string `help:"Only those that this access-file entry matched." placeholder:"NAME"`
	Tool    string `help:"Only calls of this tool." placeholder:"NAME"`
	Action  string `help:"Only this action, such as tools/call or gate." placeholder:"NAME"`
	Code    string `help:"Only those with this code, such as path_not_allowed." placeholder:"CODE"`
	Path    string `help:"Only those that name this document or folder, or something in it." placeholder:"PATH"`
	Denied  bool   `help:"Only refusals."`
	Since   moment `help:"Only from this time on: 2h or 7d ago, a date, or an RFC 3339 time." placeholder:"TIME"`
	Until   moment `help:"Only before this time." placeholder:"TIME"`
	Limit   uint   `short:"n" help:"Only the newest N." placeholder:"N"`
	Follow  bool   `short:"f" help:"Go on printing records as they come."`
	JSON    bool   `help:"Print JSON Lines, exactly as they were hashed."`
	cli.Connection
}

const auditExamples = "Examples:\n\n\tpostern audit --project docs --denied --since 24h\n\tpostern audit -n 20 --follow"

func (*auditShowCommand) Help() string { return auditExamples }

func (c *auditShowCommand) Run(ctx context.Context) error {
	server, err := c.Client()
	if err != nil {
		return err
	}
	head, err := c.printPast(ctx, server)
	for outage := false; c.Follow && ctx.Err() == nil && (err == nil || outage); {
		time.Sleep(followEvery)
		head, err = c.fetch(ctx, server, head, nil, c.print)
		// A server that restarts is waited for, but a refusal ends the command.
		code, wasOut := fault.CodeOf(err), outage
		if outage = err != nil && (code == "" || code == fault.Unavailable); outage && !wasOut && ctx.Err() == nil {
			cli.Remark("%v; trying again", err)
		}
	}
	if c.Follow && ctx.Err() != nil {
		return nil //nolint:nilerr // an interrupt is how following ends
	}
	return err
}

func (c *auditShowCommand) printPast(ctx context.Context, server *client.Client) (head int64, err error) {
	if c.Limit == 0 {
		return c.fetch(ctx, server, 0, nil, c.print)
	}
	var newest []auditLine
	head, err = c.fetch(ctx, server, 0, []string{"newestFirst", "true", "limit", fmt.Sprint(c.Limit)},
		func(line auditLine) { newest = append(newest, line) })
	for _, line := range slices.Backward(newest) {
		c.print(line)
	}
	return head, err
}

type auditLine struct {
	audit.Record
	raw []byte
}

// fetch visits the matching records after a number, and returns the number to go on from.
func (c *auditShowCommand) fetch(ctx context.Context, server *client.Client, after int64, more []string, visit func(auditLine)) (int64, error) {
	query := client.Query(append(more,
		"project", c.Project, "user", c.User, "token", c.TokenID, "entry", c.Entry, "tool", c.Tool, "action", c.Action,
		"code", c.Code, "path", c.Path, "denied", strconv.FormatBool(c.Denied),
		"since", string(c.Since), "until", string(c.Until), "after", strconv.FormatInt(after, 10))...)
	response, err := server.Do(ctx, http.MethodGet, "/audit"+query, nil, nil)
	if err != nil {
		return after, err
	}
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); ; {
		raw, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(raw) == 0 {
			return strconv.ParseInt(response.Header.Get(api.AuditHeadHeader), 10, 64)
		}
		record, decodeErr := audit.Decode(raw)
		if err := cmp.Or(err, decodeErr); err != nil {
			return after, fmt.Errorf("the log was cut off after record %d: %w", after, err)
		}
		visit(auditLine{record, raw})
		after = record.Seq
	}
}

func (c *auditShowCommand) print(line auditLine) {
	switch {
	case !c.JSON:
		cli.Say("%s", describeRecord(&line.Record))
	case cli.IsTerminal(os.Stdout):
		cli.Say("%s", bytes.TrimSuffix(line.raw, []byte("\n")))
	default:
		_, _ = os.Stdout.Write(line.raw)
	}
}

func describeRecord(r *audit.Record) string {
	verdict := "DENIED"
	if r.Allowed {
		verdict = "ok"
	}
	words := []string{word(cmp.Or(r.Tool, r.Action))}
	for _, object := range append([]string{r.Target}, r.Paths[:min(len(r.Paths), pathsShown)]...) {
		if object != "" {
			words = append(words, word(object))
		}
	}
	if len(r.Paths) > pathsShown {
		words = append(words, fmt.Sprintf("more=%d", max(len(r.Paths), len(r.Documents))-pathsShown))
	}
	for _, fact := range [][2]string{{"code", r.Code}, {"detail", r.Detail}, {"entry", r.Entry}, {"token", r.Token}} {
		if fact[1] != "" {
			words = append(words, fact[0]+"="+word(fact[1]))
		}
	}
	if r.Count > 0 {
		words = append(words, fmt.Sprintf("count=%d", r.Count))
	}
	return fmt.Sprintf("%6d  %s  %-6s  %-12s  %-12s  %s", r.Seq, r.Time.Local().Format(time.DateTime), verdict,
		word(cmp.Or(r.User, "-")), word(cmp.Or(r.Project, "-")), strings.Join(words, " "))
}

// word quotes a caller's text where it could pass for several fields.
func word(text string) string {
	if quoted := strconv.Quote(text); strings.ContainsAny(text, " =") || quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}

// moment is a point in time, in RFC 3339, that a flag may also give as an age or a local date.
type moment string

func (m *moment) UnmarshalText(text []byte) error {
	var age cli.Duration
	at, err := time.Parse(time.RFC3339, string(text))
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if err != nil {
			at, err = time.ParseInLocation(layout, string(text), time.Local)
		}
	}
	if age.UnmarshalText(text) == nil {
		at, err = time.Now().Add(-time.Duration(age)), nil
	}
	if err != nil {
		return errors.New("give an age such as 2h or 7d, a date such as 2027-01-31, or a time such as 2027-01-31T09:00:00Z")
	}
	*m = moment(at.Format(time.RFC3339Nano))
	return nil
}
