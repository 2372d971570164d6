package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/console"
	"github.com/postern-mcp/postern/server/servertest"
)

func TestWatchingTheActivity(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.browse("admin")

	t.Log("calls appear as they happen")
	p.visit("activity?token=" + s.bot.id)
	p.lacks(".why")
	s.bot.edit("spec/reservations.md", "at most 3", "at most 4")
	s.bot.reads("spec/api.md")
	s.bot.reads("hr/hiring-plan.md")
	p.sees(".events tr:has(.why)", "hr/hiring-plan.md")
	p.sees("#denied", "1")
	p.until("the chart has a denial", `[...document.querySelectorAll("rect.denied")].some((bar) => bar.getAttribute("height") > 0)`)

	t.Log("each filter narrows the list")
	for filter, want := range map[string]int{
		"user=docs-bot": 3, "user=docs-bot&path=spec/": 2, "tool=doc_read": 2, "denied=on": 1, "user=nobody": 0,
	} {
		p.visit("activity?" + filter)
		if got := run[int](p, `document.querySelectorAll(".events tbody tr").length`); got != want {
			t.Errorf("%s lists %d records, want %d", filter, got, want)
		}
	}

	t.Log("a denial leads to its explanation")
	p.visit("activity")
	p.follow("[name=denied]", http.StatusOK)
	p.lacks(".events .status.active")
	p.follow(".why", http.StatusOK)
	p.sees("#explanation", "Why it was denied")
	p.sees("#explanation", "hr/hiring-plan.md")

	t.Log("a write leads to its diff")
	p.visit("/activity?tool=doc_edit")
	p.follow(".to-diff", http.StatusOK)
	p.sees(".added", "at most 4")

	t.Log("a filter finds what lies further back than one request searches")
	for range console.SearchedRecords + 1 {
		servertest.Must(t, s.Audit.Note(s.admin.Tenant, &audit.Record{Project: project, Action: audit.ActionCall, Tool: "doc_read", Allowed: true}))
	}
	first := s.admin.SignIn("admin").Get(s.address("activity?tool=doc_edit")).Body
	s.expect(strings.Contains(first, "data-further") && !strings.Contains(first, "to-diff"), "one request stops short of it")
	p.visit("activity?tool=doc_edit")
	p.sees(".events", "spec/reservations.md")
	p.lacks("[data-further]")
}
