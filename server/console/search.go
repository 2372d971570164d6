package console

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/server/search"
	"github.com/postern-mcp/postern/store"
)

const shownNames = 10

type searchView struct {
	Named     []string
	Documents []foundDocument
	Pager     pager
}

type foundDocument struct {
	Path  string
	Lines []foundLine
}

type foundLine struct {
	Number int
	URL    string
	Text   marked
}

var searchPage = newPage[searchView]("search")

func showSearch(v *visit) error {
	var page searchView
	if v.Field("q") != "" {
		if err := v.refused(page.find(v)); err != nil {
			return err
		}
	}
	if err := v.openTree(""); err != nil {
		return err
	}
	return searchPage.show(v, page)
}

func (s *searchView) find(v *visit) error {
	q := search.Query{
		Tenant: v.Tenant, Project: v.Project, User: v.User,
		Pattern: v.Field("q"), Literal: v.Field("regexp") == "", IgnoreCase: v.Field("case") == "",
		From: search.Position{Path: v.c.QueryParam("path"), Line: int(v.number("line"))}, Limit: pageRows,
	}
	result, err := v.Search.Search(v.ctx, q)
	if err != nil {
		return err
	}
	highlight := highlighter(q)
	var found []store.Version
	for _, match := range result.Matches {
		if len(found) == 0 || found[len(found)-1].Path != match.Path {
			found, s.Documents = append(found, store.Version{Path: match.Path, Number: match.Version}), append(s.Documents, foundDocument{Path: match.Path})
		}
		d := &s.Documents[len(s.Documents)-1]
		for _, line := range match.Lines {
			address := query(v.To("docs", match.Path), "line", max(line.Number-10, 1)) + "#L" + strconv.Itoa(line.Number)
			d.Lines = append(d.Lines, foundLine{line.Number, address, highlight(line.Text)})
		}
	}
	if result.Next != nil {
		s.Pager.Next = v.With("path", result.Next.Path, "line", result.Next.Line)
	}
	if q.From.Path != "" {
		s.Pager.First = v.With("path", "", "line", "")
	} else if q.Literal {
		if err := s.findNames(v, q); err != nil {
			return err
		}
	}
	return v.docs.NoteFound(found...)
}

// findNames goes through the search's catalogue, which is far quicker than listing the store.
func (s *searchView) findNames(v *visit, q search.Query) error {
	wanted := strings.ToLower(q.Pattern)
	q.Visible = func(path string) bool { return strings.Contains(strings.ToLower(path), wanted) }
	q.Pattern, q.Literal, q.PathsOnly, q.Limit = "^", false, true, shownNames
	result, err := v.Search.Search(v.ctx, q)
	if err != nil {
		return err
	}
	for _, match := range result.Matches {
		s.Named = append(s.Named, match.Path)
	}
	return nil
}

func highlighter(q search.Query) func(line string) marked {
	pattern := q.Pattern
	if q.Literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	if q.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	compiled, err := regexp.Compile(pattern)
	return func(line string) marked {
		if err == nil {
			if at := compiled.FindStringIndex(line); at != nil {
				return marked{line[:at[0]], line[at[0]:at[1]], line[at[1]:]}
			}
		}
		return marked{Before: line}
	}
}
