package console_test

import (
	"net/http"
	"testing"
)

func TestTheLifeOfAnAgent(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.browse("admin")
	const guide = "guides/borrowing.md"
	original := s.stored(guide)

	t.Log("ticking nothing never means everything")
	p.visit("agents/new")
	p.Type("#name", "translator")
	p.click("[name=mode][value=rw]")
	p.follow("#agent button.primary", http.StatusBadRequest)
	p.sees("[role=alert]", "Tick at least one")

	t.Log("add it, and copy its set-up")
	p.click(`.picker [value="guides/"]`)
	p.click(`summary[aria-label="Inside spec"]`)
	p.click(`.picker [value="spec/api.md"]`)
	p.set("#days", "30")
	p.follow("#agent button.primary", http.StatusOK)
	secret := p.Text("#secret")
	p.sees("[id^=setup-] pre", secret)
	p.sees("[id^=setup-] pre", s.URL+"/brain/default/mcp/"+project)
	run[bool](p, "Boolean(navigator.clipboard.writeText = async (text) => { window.copied = text })")
	p.click("[id^=setup-]:not([hidden]) [data-copies]")
	p.until("the set-up is copied", "window.copied?.includes(%s)", secret)
	translator := s.holding(secret)
	s.expect(translator.reads("spec/api.md") && !translator.reads("spec/overview.md"), "it reads only what was ticked")
	translator.edit(guide, original, original+"Nonsense.\n")
	p.follow("#done", http.StatusOK)
	p.sees(".rail", "Expires in 30 days")
	p.sees(".rail", "Last used just now")

	t.Log("change its folders")
	p.follow(`a[href$="/change"]`, http.StatusOK)
	p.click(`.picker [value="spec/api.md"]:checked`)
	p.follow("#agent button.primary", http.StatusOK)
	s.expect(!translator.reads("spec/api.md") && translator.reads(guide), "only the unticked path closes")

	t.Log("rotate and revoke it")
	p.confirm("rotate")
	rotated := s.holding(p.Text("#secret"))
	s.expect(rotated.reads(guide) && !translator.reads(guide), "only the new secret works")
	p.follow("#done", http.StatusOK)
	p.confirm("revoke")
	p.sees("#status", "Revoked")
	s.expect(!rotated.reads(guide), "a revoked token is refused")

	t.Log("see what it touched, and undo it")
	p.follow(`a[href$="/exposure"]`, http.StatusOK)
	p.sees("#exposed", "2 documents exposed")
	p.follow(`a[href$="/rollback"]`, http.StatusOK)
	p.sees(".undone .removed", "Nonsense.")
	s.expect(s.stored(guide) != original, "a preview changes nothing")
	p.follow("#rollback button", http.StatusOK)
	s.expectStored(guide, original)

	t.Log("an OAuth grant stands in the same list")
	grant := s.connect("reviewer", "Desktop client")
	p.visit("agents")
	p.sees(".table", "docs-bot")
	p.follow(`.table a[href$="`+grant+`"]`, http.StatusOK)
	p.lacks("[data-opens=rotate]")
	p.confirm("revoke")
	p.visit("agents?revoked=yes")
	p.sees(".table", "Desktop client")
	p.sees(".table", "translator")

	t.Log("removing an agent takes its entry too")
	p.visit("agents/" + s.bot.id + "/remove")
	p.follow("#removal button", http.StatusOK)
	s.expect(!s.bot.reads("spec/api.md"), "a removed agent is refused")
	p.visit("access")
	p.lacks(`.matrix [title^="docs-bot"]`)
}
