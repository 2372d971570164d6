package console

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/policy"
)

// searchedRecords is how far back one request looks for a tool or a path, which
// the log's summaries do not hold.
const searchedRecords = 20_000

type activityView struct {
	stretch
	Chart *chart
	Pager pager
	// Shown counts the rows that earlier stretches gave the page, and Further fetches the next one.
	Shown   int
	Further string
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
	if v.Field("seen") != "" && v.wantsPart() {
		if news, err := v.hasNews(filter); err != nil {
			return err
		} else if !news {
			return v.c.NoContent(http.StatusNoContent)
		}
	}
	if err := page.list(v, filter); err != nil {
		return err
	}
	if v.Field("rest") != "" && v.wantsPart() {
		return activityPage.part(v, "list", page)
	}
	if page.Chart, err = v.drawChart(filter, page.Period); err != nil {
		return err
	}
	if v.wantsPart() {
		return activityPage.part(v, "log", page)
	}
	if page.Tools, err = policy.AllTools(); err != nil {
		return err
	}
	return activityPage.show(v, page)
}

func (v *visit) hasNews(filter audit.Filter) (bool, error) {
	filter.After = v.sequence("seen")
	news, err := v.searchLog(filter, 1)
	v.pollNext(v.With("seen", news.head))
	return len(news.Events) > 0 || news.Rest > 0, err
}

func (a *activityView) list(v *visit, filter audit.Filter) (err error) {
	a.Shown, filter.Before = min(int(v.number("shown")), pageRows), cmp.Or(v.sequence("rest"), v.sequence("before"))
	room := pageRows - a.Shown
	if a.stretch, err = v.searchLog(filter, room+1); err != nil {
		return err
	}
	if len(a.Events) > room {
		a.Events, a.Pager.Next = a.Events[:room], v.Older(a.Events[room].Seq)
	}
	a.Further = v.With("rest", a.Rest+1, "shown", a.Shown+len(a.Events), "seen", "")
	if v.sequence("before") > 0 {
		a.Pager.First = v.With("before", "", "rest", "", "shown", "")
	} else {
		a.NextPoll = v.With("seen", a.head)
	}
	return nil
}

// Older is the page of the activity that starts at a record.
func (v *visit) Older(seq int64) string {
	return v.With("before", seq+1, "seen", "", "rest", "", "shown", "")
}

// stretch is what one request's search of the log found.
type stretch struct {
	Events []event
	// Rest is the newest record that is still to be searched, or 0.
	Rest int64
	head int64
}

func (v *visit) searchLog(filter audit.Filter, most int) (s stretch, err error) {
	summarized := filter
	if summarized.Tool, summarized.Path = "", ""; summarized == filter {
		s.Events, s.head, err = v.events(filter, most)
		return s, err
	}
	newest, head, err := v.events(summarized, 1)
	if s.head = head; len(newest) == 0 {
		return s, err
	}
	filter.After, filter.Before = max(filter.After, newest[0].Seq-searchedRecords), newest[0].Seq+1
	if s.Events, _, err = v.events(filter, most); err != nil || len(s.Events) == most {
		return s, err
	}
	summarized.Before = filter.After + 1
	if newest, _, err = v.events(summarized, 1); len(newest) > 0 {
		s.Rest = newest[0].Seq
	}
	return s, err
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
