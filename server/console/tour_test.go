package console_test

import (
	"math/rand/v2"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/browsertest"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// axeScript returns what axe-core finds: every rule in the light theme, and contrast in the dark.
const axeScript = `(async () => {
	const found = [];
	for (const [theme, runOnly] of [["light"], ["dark", ["color-contrast", "link-in-text-block"]]]) {
		document.documentElement.dataset.theme = theme;
		const { violations } = await axe.run({ resultTypes: ["violations"], ...(runOnly && { runOnly }) });
		for (const v of violations) {
			if (["serious", "critical"].includes(v.impact)) found.push([theme, v.id, v.nodes[0].html, v.nodes[0].failureSummary].join(" | "));
		}
	}
	document.documentElement.dataset.theme = "system";
	return found;
})()`

// inspect checks the open page's accessibility and its fit on a phone, and takes its screenshots.
func (p person) inspect(name string) {
	p.t.Helper()
	axe, err := os.ReadFile("../../testdata/clients/node_modules/axe-core/axe.min.js")
	if err != nil {
		storetest.Missing(p.t, "`npm ci --prefix testdata/clients`")
	}
	browsertest.Run(p.Browser, chromedp.Evaluate[bool](string(axe)+";true"))
	for _, violation := range run[[]string](p, axeScript) {
		p.t.Errorf("%s: %s", name, violation)
	}
	browsertest.Run(p.Browser, chromedp.EmulateViewport(375, 800))
	if width := run[int](p, "document.documentElement.scrollWidth"); width > 375 {
		p.t.Errorf("%s is %d pixels wide on a phone", name, width)
	}
	browsertest.Run(p.Browser, chromedp.EmulateViewport(1280, 800))
	p.Screenshots(name)
}

// liveIn gives the stage a past: more agents, a day of calls, edits and a denial.
func (s *stage) liveIn() {
	support, release := s.addAgent("support-bot", policy.ReadOnly, "guides/", "README.md"), s.addAgent("api-writer", policy.ReadWrite, "spec/api.md")
	s.connect("reviewer", "Desktop client")
	s.admin.AddProject("handbook")
	random := rand.New(rand.NewPCG(1, 2))
	for range 900 {
		age := time.Duration((random.Float64() + random.Float64()) * 12 * float64(time.Hour))
		record := audit.Record{
			Time: time.Now().Add(-age), User: "docs-bot@" + project, Token: s.bot.id, Project: project,
			Action: audit.ActionCall, Tool: "doc_read", Paths: []string{"spec/overview.md"}, Allowed: true,
		}
		if random.IntN(40) == 0 {
			record.Allowed, record.Code, record.Paths = false, string(policy.PathNotAllowed), []string{"hr/hiring-plan.md"}
		}
		servertest.Must(s.t, s.Audit.Note(s.admin.Tenant, &record))
	}
	s.lock("spec/overview.md", "AI")
	s.bot.reads("spec/reservations.md")
	s.bot.edit("spec/reservations.md", "within 24 hours lapses", "within 12 hours lapses")
	support.Call("doc_grep_path", args{"pattern": "locker", "pathPrefix": "guides"})
	release.edit("spec/api.md", "TODO: describe paging for `GET /tools`.", "`GET /tools` returns 50 tools at a time. Pass `after` for the next page.")
	s.bot.Call("doc_write", args{"path": "spec/glossary.md", "content": "# Glossary\n\nA loan is a reservation whose tool has been collected.\n"})
	s.bot.edit("spec/reservations.md", "- TODO: decide whether a lapsed reservation counts towards the limit of 3.\n", "")
	support.reads("hr/salary-bands.csv")
}

func TestEveryPageIsAccessibleAndFitsAPhone(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.liveIn()
	p := s.browse("admin")
	bot := "agents/" + s.bot.id
	for _, stop := range []struct{ name, path, selector, text string }{
		{"activity", "activity", ".events", "support-bot"},
		{"folder", "docs/", ".prose", "Toolshed runs"},
		{"document", "docs/spec/api.md", "#audience", "api-writer"},
		{"source", "docs/hr/salary-bands.csv", "#L1", ","},
		{"search", "search?q=reservation", "mark", "reservation"},
		{"history", "history/spec/reservations.md", ".table", "docs-bot"},
		{"version", "version/spec/reservations.md?version=2", ".added mark", "12"},
		{"deleted", "deleted/", ".empty", "Nothing has been deleted"},
		{"new", "new/spec/", "h1", "New document"},
		{"editor", "edit/spec/overview.md", "h1", "overview.md"},
		{"empty", "/p/handbook/docs/", ".empty", "No documents yet"},
		{"audit", "/activity", ".events", "support-bot"},
		{"agents", "agents", ".table", "Desktop client"},
		{"agent", bot, ".events", "doc_edit"},
		{"exposure", bot + "/exposure", "#exposed", "spec/reservations.md"},
		{"rollback", bot + "/rollback", ".undone", "spec/glossary.md"},
		{"remove", bot + "/remove", ".changes", "spec/"},
		{"members", "members", ".table", "reviewer"},
		{"projects", "/projects", ".sidebar", "handbook"},
		{"people", "/people", ".table", "editor"},
		{"person", "/people/reviewer", "#credentials", "Desktop client"},
		{"access", "access", "#checks", "1 test passed"},
	} {
		p.visit(stop.path)
		p.sees(stop.selector, stop.text)
		p.inspect(stop.name)
	}

	p.click(`#matrix a[href$="entry=0&path=spec%2F"]`)
	p.sees("#why", "matches")
	p.inspect("cell")
	p.click("#why [data-closes]")
	p.rewrite("mode: ro\n    paths: [spec/,", "mode: rw\n    paths: [drafts/,")
	p.follow("#save", http.StatusOK)
	p.inspect("review")

	p.visit("edit/spec/reservations.md")
	p.rewrite("at most 3", "at most 5")
	s.bot.edit("spec/reservations.md", "at most 3", "at most 4")
	p.follow("#save", http.StatusConflict)
	p.inspect("conflict")

	p.visit("activity?denied=on")
	p.follow(".why", http.StatusOK)
	p.inspect("record")

	p.visit("agents/new?path=guides/")
	p.Type("#name", "translator")
	p.click(`summary[aria-label="Inside spec"]`)
	p.sees(".picker", "overview.md")
	p.inspect("agent-form")
	p.follow("#agent button.primary", http.StatusOK)
	p.inspect("secret")

	p.visit("/people/admin")
	p.click(".switcher summary")
	p.sees(".switcher", "handbook")
	p.inspect("switcher")
	p.click("[data-opens=issue]")
	p.inspect("dialog")

	p.Open(s.address("docs/nowhere.md"))
	p.inspect("missing")
}
