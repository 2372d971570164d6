package console_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/postern-mcp/postern/server/browsertest"
	"github.com/postern-mcp/postern/server/policy"
)

func TestTheLifeOfADocument(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.addAgent("spec-reader", policy.ReadOnly, "spec/")
	s.addAgent("outsider", policy.ReadWrite, "guides/")
	p := s.browse("admin")

	t.Log("create it, from the tree")
	p.follow(`.tree a[href$="/spec/"]`, http.StatusOK)
	p.follow(`a[href$="/new/spec/"]`, http.StatusOK)
	p.until("the path has the focus", `document.activeElement.id === "path"`)
	browsertest.Run(p.Browser, chromedp.KeyEvent("plan.md"))
	p.Type("#text", "# Plan"+kb.Enter+kb.Enter+"Buy a **ladder**.")
	p.click("[data-shows=preview]")
	p.sees("#preview strong", "ladder")
	p.follow("#save", http.StatusOK)
	p.sees(".prose h1", "Plan")
	p.sees(".tree [aria-current]", "plan.md")
	const first = "# Plan\n\nBuy a **ladder**."
	s.expectStored(plan, first)

	t.Log("see which agents reach it")
	p.sees("#audience li:has(.rw)", "docs-bot")
	p.sees("#audience li:has(.ro)", "spec-reader")
	s.expect(run[int](p, `document.querySelectorAll("#audience li").length`) == 2, "no third agent is listed")

	t.Log("lock it with one click")
	p.follow("#locks [value=AI]", http.StatusOK)
	s.expect(!s.bot.Call("doc_edit", args{"path": plan, "oldText": "ladder", "newText": "drill"}).OK(), "the lock stops the agent")
	p.follow("#locks [value=AI][aria-checked=true]", http.StatusOK)
	s.bot.edit(plan, "ladder", "trampoline")

	t.Log("find it by keyboard")
	browsertest.Run(p.Browser, chromedp.KeyEvent("/"))
	p.set("input[name=q]:focus", "TRAMPOLINE")
	p.Load(chromedp.KeyEvent(kb.Enter))
	p.follow(".lines a:has(mark)", http.StatusOK)
	p.sees("tr:target", "Buy a **trampoline**.")
	p.visit("search?q=salary-b")
	p.sees(".table", "hr/salary-bands.csv")
	p.Open(s.address("search?q=(&regexp=on"))
	p.sees("[role=alert]", "missing closing )")

	t.Log("compare and restore")
	p.visit("history/" + plan)
	p.sees("tbody tr:first-child", "docs-bot@toolshed")
	p.sees("tbody tr:last-child", "admin")
	p.follow("tbody tr:first-child a.button", http.StatusOK)
	p.sees(".removed mark", "ladder")
	p.sees(".added mark", "trampoline")
	p.visit("history/" + plan)
	p.follow("tbody tr:last-child button", http.StatusOK)
	s.expectStored(plan, first)

	t.Log("delete it and bring it back")
	p.click(".bar .menu summary")
	p.confirm("delete")
	s.expectStored(plan, "")
	p.visit("deleted/")
	p.follow(".table a", http.StatusOK)
	p.follow("tbody button", http.StatusOK)
	s.expectStored(plan, first)

	t.Log("the chosen theme lasts")
	p.click(".foot summary")
	p.click("[data-set-theme=dark]")
	p.visit("docs/")
	p.until("the page is dark", `getComputedStyle(document.documentElement).colorScheme === "dark"`)

	t.Log("a phone reaches the navigation, and signs out")
	browsertest.Run(p.Browser, chromedp.EmulateViewport(375, 800))
	p.click(".opener")
	p.click(".foot summary")
	p.Follow("[data-signs-out] button")
	p.Open(s.address("docs/"))
	p.lacks(".app")
}
