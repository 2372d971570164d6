package markdown

import (
	"cmp"
	"fmt"
	"html"
	"net/url"
	"path"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/postern-mcp/postern/compiler/docpath"
)

// anchorPrefix keeps a document's headings from taking the ids of the page around it.
const anchorPrefix = "md-"

func adjustAttributes(document ast.Node) {
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // this walk returns no error
		if id, ok := node.AttributeString("id"); ok && entering {
			node.SetAttributeString("id", fmt.Appendf(nil, "%s%s", anchorPrefix, id))
		}
		if node.Kind() == gfm.KindTable {
			// A wide table scrolls, which a keyboard can do only if it takes focus.
			node.SetAttributeString("tabindex", []byte("0"))
		}
		return ast.WalkContinue, nil
	})
}

// safeNodes renders all that could run, load or hide something.
type safeNodes struct {
	at     Place
	budget *budget
}

func (s *safeNodes) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindLink, s.link)
	r.Register(ast.KindAutoLink, whole(s.autoLink))
	r.Register(ast.KindImage, whole(s.image))
	r.Register(ast.KindRawHTML, whole(inlineHTML))
	r.Register(ast.KindHTMLBlock, whole(blockHTML))
	r.Register(gfm.KindTaskCheckBox, whole(taskBox))
}

// whole renders a node and all inside it at once.
func whole[N ast.Node](render func(node N, source []byte) string) renderer.NodeRendererFunc {
	return func(w util.BufWriter, source []byte, node ast.Node, entering bool) (_ ast.WalkStatus, err error) {
		if typed, ok := node.(N); ok && entering {
			_, err = w.WriteString(render(typed, source))
		}
		return ast.WalkSkipChildren, err
	}
}

func (s *safeNodes) link(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	tag := "</a>"
	if link, ok := node.(*ast.Link); ok && entering {
		tag = s.openLink(util.URLEscape(link.Destination, true))
	}
	_, err := w.WriteString(tag)
	return ast.WalkContinue, err
}

func (s *safeNodes) autoLink(link *ast.AutoLink, source []byte) string {
	destination := util.URLEscape(link.URL(source), false)
	if link.AutoLinkType == ast.AutoLinkEmail {
		destination = append([]byte("mailto:"), destination...)
	}
	return s.openLink(destination) + html.EscapeString(string(link.Label(source))) + "</a>"
}

// openLink leaves the address out unless it is on the web, a mailbox or in the project.
func (s *safeNodes) openLink(destination []byte) string {
	s.budget.tick()
	to, err := url.Parse(string(destination))
	if err != nil {
		return "<a>"
	}
	if to.Scheme == "mailto" || (to.Scheme == "http" || to.Scheme == "https") && to.Host != "" {
		return `<a href="` + html.EscapeString(to.String()) + `" rel="noreferrer nofollow">`
	}
	target, ok := s.inProject(to)
	if !ok {
		return "<a>"
	}
	href := s.at.Page(target)
	if to.Path == "" {
		href = ""
	}
	if to.Fragment != "" {
		href += "#" + anchorPrefix + to.EscapedFragment()
	}
	return `<a href="` + html.EscapeString(href) + `">`
}

// inProject returns the canonical path that a relative URL names.
func (s *safeNodes) inProject(to *url.URL) (string, bool) {
	if to.Scheme != "" || to.Host != "" {
		return "", false
	}
	from := "/" + path.Dir(s.at.Path)
	if strings.HasPrefix(to.Path, "/") {
		from = "/"
	}
	target, err := docpath.Parse(path.Join(from, to.Path))
	return target.Name, err == nil
}

func (s *safeNodes) image(image *ast.Image, source []byte) string {
	s.budget.tick()
	var words strings.Builder
	for child := image.FirstChild(); child != nil; child = child.NextSibling() {
		if text, ok := child.(*ast.Text); ok {
			words.Write(text.Value(source))
		}
	}
	description := html.EscapeString(words.String())
	if to, err := url.Parse(string(util.URLEscape(image.Destination, true))); err == nil {
		if target, ok := s.inProject(to); ok {
			return `<img loading="lazy" src="` + html.EscapeString(s.at.Image(target)) + `" alt="` + description + `">`
		}
	}
	return `<span class="unloaded" title="Images from outside the project are not loaded">` + cmp.Or(description, "image") + "</span>"
}

func inlineHTML(node *ast.RawHTML, source []byte) string {
	return html.EscapeString(string(node.Segments.Value(source)))
}

func blockHTML(node *ast.HTMLBlock, source []byte) string {
	text := string(node.Lines().Value(source))
	if node.HasClosure() {
		text += string(node.ClosureLine.Value(source))
	}
	return `<pre class="aside">` + html.EscapeString(text) + "</pre>\n"
}

func taskBox(box *gfm.TaskCheckBox, _ []byte) string {
	if box.IsChecked {
		return `<input type="checkbox" disabled checked aria-label="Done"> `
	}
	return `<input type="checkbox" disabled aria-label="To do"> `
}
