package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/server/servertest"
)

// offersScript returns the page's links, and the targets of its forms that post.
const offersScript = `({
	Links: [...document.querySelectorAll("a[href]")].map((a) => a.href.split("#")[0]),
	Posts: [...document.querySelectorAll("form[method=post]")].map((form) => form.action),
})`

func TestAReaderIsOfferedNothingTheyMayNotDo(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.admin.AddProject("handbook")
	s.bot.edit("spec/reservations.md", "at most 3", "at most 4")
	p, direct := s.browse("reviewer"), s.admin.SignIn("reviewer")
	opened := map[string]bool{}
	for _, path := range []string{
		"docs/", "docs/spec/reservations.md", "history/spec/reservations.md", "version/spec/reservations.md?version=1",
		"deleted/", "search?q=locker", "/projects", "/people/reviewer",
	} {
		p.visit(path)
		p.lacks(`#audience, [role=switch], a[href*="/handbook/"]`)
		offers := run[struct{ Links, Posts []string }](p, offersScript)
		for _, address := range offers.Posts {
			if address != s.address("/people/reviewer/tokens") && address != s.address("/people/reviewer/link") && !strings.Contains(address, "signout") {
				t.Errorf("%s offers a form for %s", path, address)
			}
		}
		for _, address := range offers.Links {
			if !opened[address] && direct.Get(address).Status != http.StatusOK {
				t.Errorf("%s links to %s, which does not open", path, address)
			}
			opened[address] = true
		}
	}
	s.expect(opened[s.address("raw/spec/reservations.md")], "a reader is offered the download")
}

func TestWhatIsNotOfferedIsRefusedToo(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	reader, bot := s.admin.SignIn("reviewer"), "agents/"+s.bot.id
	refused := func(page servertest.Page) {
		t.Helper()
		if page.Status != http.StatusForbidden && page.Status != http.StatusNotFound {
			t.Errorf("%s answers a reader with %d", page.URL, page.Status)
		}
	}
	for _, path := range []string{
		"edit/README.md", "new/", "access", "access/cell", "agents", "agents/new", bot, bot + "/exposure", bot + "/rollback", bot + "/remove",
		"activity", "activity/1", "members", "/activity", "/people/admin", "/p/_tenant/access",
	} {
		refused(reader.Get(s.address(path)))
	}
	fields := []string{
		"hash", s.bot.Call("doc_read", args{"path": "spec/api.md"}).Hash(), "version", "1", "text", accessFile, "path", "new.md", "holder", "AI", "on", "true",
		"name", "another", "kind", "human", "mode", "rw", "scope", "project", "user", "reviewer", "role", "admin", "project", project, "since", "0", "confirm", project,
	}
	for _, path := range []string{
		"edit/spec/api.md", "new/", "lock/spec/api.md", "delete/spec/api.md", "restore/spec/api.md", "access", "access/check",
		"agents/new", bot + "/change", bot + "/rotate", bot + "/revoke", bot + "/rollback", bot + "/remove", "members",
		"/projects", "/projects/" + project + "/delete", "/people", "/people/reviewer/role", "/people/admin/link", "/people/editor/delete",
	} {
		refused(s.post(reader, path, fields...))
	}

	t.Log("a writer's form counts only with its token, and from this site")
	writer := s.admin.SignIn("editor")
	form := url.Values{"path": {"new.md"}, "text": {"text"}}
	s.expect(writer.Post(s.address("new/"), form).Status == http.StatusForbidden, "a form without the token is refused")
	form.Set("form_token", s.formToken(writer))
	s.expect(writer.Post(s.address("new/"), form, "Sec-Fetch-Site", "cross-site").Status == http.StatusForbidden, "another site's form is refused")
	s.expectStored("new.md", "")
	writer.Post(s.address("new/"), form)
	s.expectStored("new.md", "text")
}
