package console

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

// event is an audit record, as a row.
type event struct {
	audit.Record
	// Who is the user's name, shortened inside its own project.
	Who, What string
	// URL is the record's page, and DiffURL that of the first change that it made.
	URL, DiffURL string
}

// deeds words the actions that are not a tool's.
var deeds = map[string]string{
	audit.ActionList: "Listed the tools", audit.ActionGate: "Came to the door",
	"document.read": "Read", "document.search": "Searched", "document.write": "Saved", "document.restore": "Restored", "document.lock": "Set locks",
	"credential.issue": "Issued a token", "credential.rotate": "Rotated a token", "credential.revoke": "Revoked a credential",
	"credential.rollback": "Rolled back", "oauth.consent": "Connected a client",
	"grant.set": "Granted a role", "grant.remove": "Removed a role",
	"user.create": "Added a user", "user.update": "Changed a user", "user.delete": "Deleted a user", "user.login_link": "Made a login link",
	"project.create": "Created the project", "project.delete": "Deleted the project", "tenant.create": "Created the tenant",
	"session.start": "Signed in", "session.end": "Signed out", "history.prune": "Pruned history", "history.purge": "Purged history",
}

func (v *visit) eventOf(r audit.Record) event {
	e := event{
		Record: r, Who: cmp.Or(strings.TrimSuffix(r.User, "@"+r.Project), "Postern"), What: cmp.Or(deeds[r.Action], r.Action),
		URL: v.To("activity", strconv.FormatInt(r.Seq, 10)),
	}
	for _, d := range r.Documents {
		if d.Use == audit.Written || d.Use == audit.Deleted {
			e.DiffURL = v.VersionURL(r.Project, d)
			break
		}
	}
	return e
}

// VersionURL is the page of a document's version that a record of a project names.
func (v *visit) VersionURL(project string, d audit.Document) string {
	address := query(v.In(cmp.Or(d.Project, project), "version", d.Path), "version", d.Version)
	if d.Use == audit.Read || d.Use == audit.Found {
		address += "&show=content"
	}
	return address
}

// events returns the newest records that match, and the number of the log's last record.
func (v *visit) events(filter audit.Filter, most int) (events []event, head int64, _ error) {
	selection, err := v.Activity.Select(v.ctx, v.caller, audit.Query{Filter: filter, NewestFirst: true, Limit: most})
	if err != nil {
		return nil, 0, err
	}
	for line, err := range selection.Lines(v.ctx) {
		if err != nil {
			return nil, 0, err
		}
		record, err := audit.Decode(line)
		if err != nil {
			return nil, 0, err
		}
		events = append(events, v.eventOf(record))
	}
	return events, selection.Head(), nil
}

// eventTable says which columns a table of events needs.
type eventTable struct {
	Events        []event
	Who, Projects bool
}

// Events lays out a table, with a column for the user if they differ.
func (v *visit) Events(events []event, who bool) eventTable {
	return eventTable{events, who, v.Project == ""}
}

type activityView struct {
	Events []event
	Chart  *chart
	Pager  pager
	// NextPoll is "" on an older page, which does not change.
	NextPoll string
	Tools    []string
	Period   period
	Filtered bool
	// Broader says that the chart counts more than the list, as it knows neither tools nor paths.
	Broader bool
}

var activityPage = newPage[activityView]("activity", "events")

func showActivity(v *visit) (err error) {
	filter := audit.Filter{
		Project: v.Project, User: v.Field("user"), Token: v.Field("token"), Denied: v.Field("denied") != "",
		Tool: v.Field("tool"), Path: v.Field("path"),
	}
	page := activityView{Period: periodNamed(v.Field("period")), Filtered: filter != audit.Filter{Project: v.Project}, Broader: filter.Tool+filter.Path != ""}
	if filter.User, err = v.accountNamed(filter.User); err != nil {
		return err
	}
	filter.Since = time.Now().Add(-page.Period.Length)
	if v.wantsPart() {
		news := filter
		news.After = v.sequence("seen")
		found, _, err := v.events(news, 1)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return v.c.NoContent(http.StatusNoContent)
		}
	}
	if page.Chart, err = v.drawChart(filter, page.Period); err != nil {
		return err
	}
	filter.Before = v.sequence("before")
	events, head, err := v.events(filter, pageRows+1)
	if err != nil {
		return err
	}
	if page.Events = events; len(events) > pageRows {
		page.Events, page.Pager.Next = events[:pageRows], v.With("before", events[pageRows-1].Seq, "seen", "")
	}
	if filter.Before > 0 {
		page.Pager.First = v.With("before", "")
	} else {
		page.NextPoll = v.With("seen", head)
	}
	if v.wantsPart() {
		return activityPage.part(v, "log", page)
	}
	if page.Tools, err = policy.AllTools(); err != nil {
		return err
	}
	return activityPage.show(v, page)
}

func (v *visit) sequence(field string) int64 {
	n, _ := strconv.ParseInt(v.Field(field), 10, 64)
	return max(n, 0)
}

// accountNamed reads a name as the list shows it, where an agent lacks its "@project".
func (v *visit) accountNamed(name string) (string, error) {
	if name == "" || v.Project == "" || strings.Contains(name, "@") {
		return name, nil
	}
	agent := name + "@" + v.Project
	found, _, err := v.events(audit.Filter{Project: v.Project, User: agent}, 1)
	if len(found) > 0 {
		return agent, err
	}
	return name, err
}

type recordView struct {
	Event     event
	Documents abridged[audit.Document]
	// Explanation is nil where no rule at a door decided, and then Unexplained may say why.
	Explanation *policy.Explanation
	Unexplained string
}

var recordPage = newPage[recordView]("record", "events")

func showRecord(v *visit) error {
	seq, err := strconv.ParseInt(v.param("seq"), 10, 64)
	if err != nil {
		return errNoPage
	}
	record, err := v.Activity.Record(v.ctx, v.caller, seq)
	if err != nil {
		return err
	}
	if v.Project != "" && record.Project != v.Project {
		return audit.NoRecord(seq)
	}
	page := recordView{Event: v.eventOf(record), Documents: abridge(record.Documents, pageRows)}
	page.Explanation, err = v.Review.ExplainRecord(v.ctx, v.caller, seq, false)
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Code == fault.NotFound {
		page.Unexplained = refusal.Message
	} else if !ok && err != nil {
		return err
	}
	return recordPage.show(v, page)
}
