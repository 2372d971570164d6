package console_test

import (
	"fmt"
	"html"
	"regexp"
	"testing"

	"github.com/postern-mcp/postern/server/policy"
)

var nextLink = regexp.MustCompile(`href="([^"]*)" rel="next"`)

func TestALongListComesInPagesThatMissNothing(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	const items = 120
	writer := s.addAgent("filler", policy.ReadWrite, "many/")
	for i := range items {
		path := fmt.Sprintf("many/%03d%s", i, []string{".md", "/inner.md"}[i%2])
		s.expect(writer.Call("doc_write", args{"path": path, "content": "needle\n"}).OK(), "the agent writes "+path)
		s.admin.Put(project, plan, fmt.Sprint(i))
	}
	visitor := s.admin.SignIn("admin")
	for path, row := range map[string]*regexp.Regexp{
		"docs/many/":                     regexp.MustCompile(`class="plain" href="[^"]*/many/\d+`),
		"search?q=needle":                regexp.MustCompile(`Matches in many/\d+`),
		"history/" + plan:                regexp.MustCompile(`Version </span>\d+`),
		"activity?path=many&user=filler": regexp.MustCompile(`class="clip">many/\d+`),
	} {
		seen, rows, pages := map[string]bool{}, 0, 0
		for address := s.address(path); address != "" && pages < items; pages++ {
			body := visitor.Get(address).Body
			for _, found := range row.FindAllString(body, -1) {
				seen[found], rows = true, rows+1
			}
			address = ""
			if next := nextLink.FindStringSubmatch(body); next != nil {
				address = s.URL + html.UnescapeString(next[1])
			}
		}
		if len(seen) != items || rows != items || pages < 2 {
			t.Errorf("%s has %d rows, of which %d differ, on %d pages; want %d on several", path, rows, len(seen), pages, items)
		}
	}
}
