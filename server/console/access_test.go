package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/compiler/docpath"
)

func TestEditingTheAccessFile(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.browse("admin")
	p.visit("access")
	saved := s.stored(docpath.AccessFile)
	p.sees("#checks", "1 test passed")
	p.lacks("#inherited")

	t.Log("the picture agrees with the door, and explains itself")
	for path, want := range map[string]string{"spec": "rw", "guides": "none", "hr": "none"} {
		if got := p.Text(p.cell("docs-bot", path)); got != want {
			t.Errorf("docs-bot has %s on %s, want %s", got, path, want)
		}
	}
	p.sees(p.cell("members", "guides"), "ro")
	p.click(p.cell("docs-bot", "hr"))
	p.sees("#why", "docs-bot on hr/")
	p.sees("#why .badge", "No access")
	p.click("#why [data-closes]")

	t.Log("an error stands at its line, and is not saved")
	p.set("#text", strings.Replace(accessFile, "mode: ro", "mode: read", 1))
	p.sees(".findings .error", "Line 6")
	p.sees(".gutter .error", "6")
	s.expect(p.Follow("#save") >= http.StatusBadRequest, "the save is refused")
	p.sees("[role=alert]", "not saved")
	s.expectStored(docpath.AccessFile, saved)

	t.Log("so do lint and a failing test")
	p.set("#text", strings.Replace(accessFile, "guides/", "nowhere/", 1))
	p.sees(".findings .warning", "nowhere/")
	p.sees(".gutter .warning", "7")
	p.set("#text", strings.Replace(accessFile, "none: [hr/]", "rw: [hr/]", 1))
	p.sees("#checks", "1 of 1 test failed")

	t.Log("who gains and who loses is shown before anything is saved")
	changed := strings.Replace(strings.Replace(saved, "guides/, ", "", 1), "[spec/]", "[spec/, README.md]", 1)
	p.set("#text", changed)
	p.follow("#save", http.StatusOK)
	p.sees("#review p:has(.gain)", "Read and write on README.md")
	p.sees("#review p:has(.loss)", "No access on guides/")
	s.expect(!s.bot.reads("README.md"), "the old file still decides")

	t.Log("a text that changes after its review is reviewed again")
	p.rewrite("[spec/, README.md]", "[spec/, README.md, guides/]")
	p.follow("#confirm", http.StatusOK)
	s.expectStored(docpath.AccessFile, saved)
	p.follow("#confirm", http.StatusOK)
	s.expect(s.bot.reads("README.md"), "the new file decides")
	p.sees(p.cell("docs-bot", "guides"), "rw")

	t.Log("an inherited file says so")
	s.admin.SetAccess("_tenant", accessFile)
	s.admin.AddProject("handbook")
	p.visit("/p/handbook/access")
	p.sees("#inherited", "inherited from _tenant")
	p.holds(accessFile)
}

// cell returns the selector of a caller's cell in the picture, for a folder at the top.
func (p person) cell(caller, folder string) string {
	p.t.Helper()
	return run[string](p, `{
		const column = document.querySelector(%s).closest("th").cellIndex + 1;
		".matrix tr:has(" + %s + ") > :nth-child(" + column + ") a"
	}`, `.matrix thead [title^="`+caller+`"]`, `[title="`+folder+`/"]`)
}
