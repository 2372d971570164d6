package console

import (
	"embed"
	"fmt"
	"html/template"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/signin"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/server/web"
)

//go:embed pages
var pages embed.FS

// view is what a template is given.
type view[T any] struct {
	*visit
	Page T
}

type page[T any] struct{ web.Page[view[T]] }

// newPage puts the named templates in the console's frame.
func newPage[T any](names ...string) page[T] {
	files := []string{"pages/frame.html", "pages/parts.html"}
	for _, name := range names {
		files = append(files, "pages/"+name+".html")
	}
	return page[T]{web.NewPageWith[view[T]](helpers, pages, files...)}
}

func (p page[T]) show(v *visit, data T) error {
	if !v.posted() && !v.wantsPart() {
		v.takeNotice()
	}
	return p.Render(v.c, v.status, view[T]{v, data})
}

// part answers with one of the page's templates alone.
func (p page[T]) part(v *visit, name string, data T) error {
	v.c.Response().Header().Set(partHeader, name)
	return p.RenderPart(v.c, v.status, name, view[T]{v, data})
}

var problemPage = newPage[api.Problem]("problem")

var helpers = template.FuncMap{
	"icon":     icon,
	"query":    query,
	"base":     func(path string) string { return visible(baseName(path)) },
	"visible":  visible,
	"parent":   parent,
	"folder":   isFolder,
	"count":    count,
	"comma":    humanize.Comma,
	"size":     func(bytes int64) string { return humanize.IBytes(uint64(bytes)) },
	"iso":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"ago":      ago,
	"initial":  func(name string) string { return text.FirstChars(strings.TrimLeft(name, "_"), 1) },
	"mode":     func(mode policy.Mode) string { return modeNames[mode] },
	"empty":    func(icon, title, text string) emptyState { return emptyState{icon, title, text} },
	"join":     strings.Join,
	"some":     abridge[string],
	"diff":     parseDiff,
	"changes":  func(d *policy.Diff) abridged[*policy.Change] { return abridge(d.Changes, shownChanges) },
	"spans":    func(c *policy.Change) abridged[policy.PathChange] { return abridge(c.Paths, shownChanges) },
	"noAccess": func() policy.Mode { return policy.NoAccess },
	"steps":    steps,
	"signIn":   func(credential string) bool { return strings.HasPrefix(credential, signin.SessionPrefix) },
}

var modeNames = map[policy.Mode]string{policy.NoAccess: "No access", policy.ReadOnly: "Read only", policy.ReadWrite: "Read and write"}

type emptyState struct{ Icon, Title, Text string }

// count words a number of things, such as "1,204 documents".
func count(n any, noun string) string {
	var number int64
	_, _ = fmt.Sscan(fmt.Sprint(n), &number) // templates pass every kind of integer
	if number != 1 {
		noun += "s"
	}
	return humanize.Comma(number) + " " + noun
}

// hiding matches what would reorder or conceal text: controls, direction overrides and tags.
var hiding = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}\x{e0000}-\x{e007f}]`)

// visible spells those out, so that a person reads what an agent does.
func visible(s string) string {
	return hiding.ReplaceAllStringFunc(s, func(character string) string { return fmt.Sprintf("‹%U›", []rune(character)[0]) })
}

func ago(t time.Time) string {
	if time.Since(t).Abs() < time.Minute {
		return "just now"
	}
	if days := time.Until(t).Round(24*time.Hour) / (24 * time.Hour); days > 1 {
		return "in " + count(int64(days), "day")
	}
	return humanize.Time(t)
}

// steps leaves out the middle of an explanation that passes over many entries.
func steps(x *policy.Explanation) []string {
	const kept = 8
	if len(x.Steps) <= 3*kept {
		return x.Steps
	}
	gap := "… " + count(len(x.Steps)-2*kept, "more step") + " of the same kind …"
	return slices.Concat(x.Steps[:kept], []string{gap}, x.Steps[len(x.Steps)-kept:])
}

type place struct {
	URL, Icon, Name string
	Current         bool
}

// Place describes a section of a project, or of the tenant for "", in the navigation.
func (v *visit) Place(project, section, icon, name string) place {
	return place{v.In(project, section), icon, name, project == v.Project && section == v.Section}
}

// Tab describes a link to one of several views of the same thing.
func (v *visit) Tab(address, name string) place {
	return place{URL: address, Name: name, Current: address == v.c.Request().URL.EscapedPath()}
}

// confirmation is a dialog that asks before it posts.
type confirmation struct{ ID, Action, Title, Text, Button, FormToken string }

// Confirm describes the dialog that a button with data-opens="id" shows.
func (v *visit) Confirm(id, action, title, text, button string) confirmation {
	return confirmation{id, action, title, text, button, v.FormToken}
}

// abridged is the start of a list, and how many items follow it.
type abridged[T any] struct {
	Items []T
	More  int
}

func abridge[T any](items []T, most int) abridged[T] {
	return abridged[T]{items[:min(len(items), most)], max(len(items)-most, 0)}
}

// pageRows is the length of a page of any list.
const pageRows = 50

// paged is one page of a list that is held in memory.
type paged[T any] struct {
	Items []T
	Pager pager
}

// pager links the pages on either side, where there are any.
type pager struct{ Summary, First, Previous, Next string }

func paginate[T any](v *visit, all []T) paged[T] {
	from := min(int(v.number("from")), len(all))
	to := min(from+pageRows, len(all))
	return paged[T]{all[from:to], v.pager(from, pageRows, len(all))}
}

func (v *visit) pager(from, size, total int) pager {
	p := pager{Summary: fmt.Sprintf("%d–%d of %s", min(from+1, total), min(from+size, total), humanize.Comma(int64(total)))}
	if from > 0 {
		p.Previous = v.With("from", max(from-size, 0))
	}
	if from+size < total {
		p.Next = v.With("from", from+size)
	}
	return p
}

// take returns the first rows of a listing, and whether more follow.
func take[T any](rows iter.Seq2[T, error], most int) (taken []T, more bool, _ error) {
	for row, err := range rows {
		if err != nil || len(taken) == most {
			return taken, true, err
		}
		taken = append(taken, row)
	}
	return taken, false, nil
}
