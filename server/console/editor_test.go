package console_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/postern-mcp/postern/server/browsertest"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/text"
)

const plan = "spec/plan.md"

func TestAPersonAndAnAgentEditOneDocument(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.admin.Put(project, plan, "one\r\ntwo\r\nthree\r\nfour\r\nfive\r\n")
	p := s.browse("editor")

	t.Log("an open document says that it has changed")
	p.visit("docs/" + plan)
	s.bot.edit(plan, "three", "3")
	p.sees(".news", "docs-bot@toolshed has changed this document")

	t.Log("changes to different lines are merged")
	p.follow(`a[href*="/edit/"]`, http.StatusOK)
	p.rewrite("one", "")
	run[bool](p, `document.querySelector("#text").setSelectionRange(0, 0) ?? true`)
	p.Type("#text", "zero"+kb.Enter+"1")
	s.bot.edit(plan, "five", "5")
	p.sees(".news", "saving merges the two changes")
	p.follow("#save", http.StatusOK)
	p.sees(".callout.good", "both changes were kept")
	s.expectStored(plan, "zero\r\n1\r\ntwo\r\n3\r\nfour\r\n5\r\n")

	t.Log("changes to one line stand side by side, and nothing is saved")
	p.visit("edit/" + plan)
	p.rewrite("zero", "the person's start")
	p.rewrite("5", "the person's end")
	s.bot.edit(plan, "5", "the agent's end")
	theirs := s.stored(plan)
	p.follow("#save", http.StatusConflict)
	p.sees(".sides > :first-child", "the person's end")
	p.sees(".sides > :last-child", "the agent's end")
	s.expect(run[bool](p, `{
		const [left, right] = [...document.querySelectorAll(".sides > *")].map((side) => side.getBoundingClientRect());
		left.top === right.top && left.right <= right.left
	}`), "the two sides are level")
	s.expectStored(plan, theirs)

	t.Log("markers are never saved")
	p.follow("#save", http.StatusConflict)
	p.sees("[role=alert]", "conflict markers")
	s.expectStored(plan, theirs)
	p.rewrite(text.OursMarker+"\n", "")
	p.rewrite("=======\n", "")
	p.rewrite(text.TheirsMarker+"\n", "")
	p.follow("#save", http.StatusOK)
	s.expectStored(plan, "the person's start\r\n1\r\ntwo\r\n3\r\nfour\r\nthe person's end\r\nthe agent's end\r\n")

	for _, choice := range []struct{ button, want string }{
		{".sides > :first-child button", "mine $& \r\n"},
		{".sides > :last-child button", "theirs\r\n"},
		{".conflict > header button", "mine $& \r\ntheirs\r\n"},
	} {
		s.admin.Put(project, plan, "top\r\nline\r\n")
		p.visit("edit/" + plan)
		p.rewrite("line", "mine $& ")
		s.bot.edit(plan, "line", "theirs")
		p.follow("#save", http.StatusConflict)
		marked := p.value("#text")
		p.click(choice.button)
		p.lacks("[data-keeps]:enabled")
		run[bool](p, `document.execCommand("undo")`)
		p.holds(marked)
		p.click(choice.button)
		p.follow("#save", http.StatusOK)
		s.expectStored(plan, "top\r\n"+choice.want)
	}
}

func TestTypedTextIsNeverLost(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.admin.Put(project, plan, "\none\r\ntwo\nthree\nfour")
	p := s.browse("editor")

	t.Log("it outlasts leaving the page, and still merges; mixed endings stay as they are")
	p.visit("edit/" + plan)
	p.rewrite("one", "1")
	p.visit("docs/")
	s.bot.edit(plan, "four", "4")
	p.visit("edit/" + plan)
	p.sees("#draft", "did not save")
	p.follow("#save", http.StatusOK)
	s.expectStored(plan, "\n1\r\ntwo\nthree\n4")

	t.Log("it outlasts the session")
	p.visit("edit/" + plan)
	p.lacks("#draft:not([hidden])")
	p.rewrite("two", "2")
	s.admin.Must(http.MethodPut, client.Path("users", "editor"), map[string]bool{"disabled": true})
	s.admin.Must(http.MethodPut, client.Path("users", "editor"), map[string]bool{"disabled": false})
	p.Follow("#save")
	s.expectStored(plan, "\n1\r\ntwo\nthree\n4")
	p.become("editor")
	p.visit("edit/" + plan)
	p.holds("\n1\n2\nthree\n4")

	t.Log("it outlasts a lock")
	s.lock(plan, "USER")
	s.expect(p.Follow("#save") >= http.StatusBadRequest, "the save is refused")
	p.sees("[role=alert]", "locked")
	p.holds("\n1\n2\nthree\n4")
	s.lock(plan)
	p.follow("#save", http.StatusOK)

	t.Log("it outlasts the document")
	other := s.admin.SignIn("admin")
	p.visit("edit/" + plan)
	p.rewrite("three", "3")
	s.post(other, "delete/"+plan, "hash", p.value("[name=hash]"))
	p.follow("#save", http.StatusConflict)
	p.sees("[role=alert]", "deleted while you were editing")
	browsertest.Run(p.Browser, chromedp.Focus(chromedp.CSS("#text")))
	p.Load(chromedp.KeyEvent("s", chromedp.KeyModifiers(kb.ModifierCtrl)))
	s.expectStored(plan, "\n1\r\n2\n3\n4")

	t.Log("it outlasts a name that is taken")
	p.visit("new/spec/")
	p.set("#path", plan)
	p.set("#text", "a new text")
	p.follow("#save", http.StatusConflict)
	p.holds("a new text")
}
