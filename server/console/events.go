package console

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/server/audit"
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
var deeds = map[string]string{ //nolint:gosec // these are words about credentials, not credentials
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
