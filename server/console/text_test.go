package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

const markup = `"'><img class=planted src=x onerror=alert(1)>`

func TestWhatAgentsWriteStaysText(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	const folder, path = "spec/" + markup + "/", "spec/" + markup + "/100% #1?" + markup + ".md"
	source := "# Title\n\n" + markup + "\n\n</textarea><script class=planted>alert(1)</script>\n\n" +
		"[link](javascript:alert(1)) ![remote](https://images.test/a.png)\n\nlast\n"
	s.expect(s.bot.Call("doc_write", args{"path": path, "content": source}).OK(), "the agent writes the document")
	s.bot.edit(path, "last", "last \u202e"+markup)
	s.bot.reads("hr/" + markup)
	grant := s.connect("reviewer", markup)
	p := s.browse("admin")
	showsText := func(selector string) {
		t.Helper()
		p.sees(selector, markup)
		p.lacks(`.planted, a[href^="javascript:" i], main img, main script`)
	}

	escaped, bot := (&url.URL{Path: path}).EscapedPath(), "agents/"+s.bot.id
	for address, selector := range map[string]string{
		"docs/spec/": ".table", "docs/" + escaped: ".prose", "docs/" + escaped + "?line=1": ".lines", "history/" + escaped: ".crumbs",
		"search?q=planted": ".lines", "access?in=" + url.QueryEscape(folder): ".matrix", "agents/new?path=" + url.QueryEscape(folder): ".picker",
		"agents": ".table", "agents/" + grant: ".rail", bot + "/exposure": "#exposed", bot + "/rollback": ".undone",
		"activity": ".events", "/people/reviewer": "#credentials",
	} {
		p.visit(address)
		showsText(selector)
	}
	p.visit("activity?denied=on")
	p.follow(".why", http.StatusOK)
	showsText("#explanation")
	p.visit("version/" + escaped + "?version=2")
	showsText(".added")
	p.sees(".added", "‹U+202E›")

	t.Log("the console's own links reach such a name, and the editor gives back what it was given")
	p.visit("docs/spec/")
	p.follow(`.table a[href*="planted"]`, http.StatusOK)
	p.follow(".table a", http.StatusOK)
	p.follow(`a[href*="/edit/"]`, http.StatusOK)
	p.holds(s.stored(path))
	p.click("[data-shows=preview]")
	showsText("#preview")
	p.rewrite("Title", "Mine "+markup)
	s.bot.edit(path, "Title", "Theirs "+markup)
	p.follow("#save", http.StatusConflict)
	showsText(".sides")
}

func TestABrowserRunsOnlyTheConsolesOwnScripts(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	visitor := s.admin.SignIn("reviewer")
	const strict = "default-src 'none'; style-src 'self'; img-src 'self'; font-src 'self'; base-uri 'none'; frame-ancestors 'none'; " +
		"script-src 'self'; connect-src 'self'; form-action 'self'"
	for _, path := range []string{"docs/", "docs/README.md", "docs/nowhere.md", "access", "/projects", "/nowhere"} {
		if got := visitor.Get(s.address(path)).Header.Get("Content-Security-Policy"); got != strict {
			t.Errorf("%s has the policy %q", path, got)
		}
	}

	for path, content := range map[string]string{
		"page.html": "<!doctype html><script>alert(1)</script>",
		"image.svg": `<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>`,
		"script.js": "alert(1)",
		"false.png": "<html><script>alert(1)</script>",
	} {
		s.admin.Put(project, path, content)
		raw := visitor.Get(s.address("raw/" + path))
		if raw.Body != content || raw.Header.Get("Content-Type") != "application/octet-stream" ||
			!strings.HasPrefix(raw.Header.Get("Content-Disposition"), "attachment") || raw.Header.Get("X-Content-Type-Options") != "nosniff" ||
			raw.Header.Get("Content-Security-Policy") != "default-src 'none'; sandbox" {
			t.Errorf("the download of %s is %q, with %v", path, raw.Body, raw.Header)
		}
		s.expect(visitor.Get(s.address("image/"+path)).Status == http.StatusNotFound, path+" is not served as an image")
	}
	s.admin.Put(project, "true.gif", "GIF89a\x01\x00\x01\x00")
	s.expect(visitor.Get(s.address("image/true.gif")).Header.Get("Content-Type") == "image/gif", "a real image is served as one")
}
