// Package markdown renders Markdown that nobody has vouched for. Raw HTML is
// shown as text, images come only from the project, and the work is bounded.
package markdown

import (
	"bytes"
	"html/template"
	"regexp"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// MaxBytes is the size of the largest source that is rendered.
const MaxBytes = 256 << 10

// Place is where a document stands, which its relative links start from.
type Place struct {
	// Path is the document's.
	Path string
	// Page and Image return the URL for a canonical path in the same project.
	Page, Image func(path string) string
}

// frontMatter is the YAML header that site generators read.
var frontMatter = regexp.MustCompile(`(?s)\A---\r?\n(\w[\w-]*:.*?\n)---\r?\n`)

// Render returns the HTML, or false if the source is too large or too intricate.
func Render(source string, at Place) (html template.HTML, ok bool) {
	if len(source) > MaxBytes {
		return "", false
	}
	defer func() {
		if cause := recover(); cause != nil && cause != (overBudget{}) {
			panic(cause)
		}
	}()
	var out boundedBuffer
	if header := frontMatter.FindStringSubmatch(source); header != nil {
		source = source[len(header[0]):]
		out.html.WriteString(`<pre class="aside">` + template.HTMLEscapeString(header[1]) + "</pre>\n")
	}
	spent := &budget{Context: parser.NewContext(), deadline: time.Now().Add(maxTime)}
	converter := goldmark.New(
		goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList,
			// The default aligns with style attributes, which the content security policy forbids.
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithParserOptions(parser.WithAutoHeadingID(),
			parser.WithParagraphTransformers(util.Prioritized(spent, beforeTables))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(&safeNodes{at: at, budget: spent}, 0))),
	)
	content := []byte(source)
	if bytes.Count(content, []byte(`\|`)) > maxEscapedPipes {
		return "", false
	}
	document := converter.Parser().Parse(text.NewReader(content), parser.WithContext(spent))
	adjustAttributes(document)
	if converter.Renderer().Render(&out, content, document) != nil {
		return "", false
	}
	return template.HTML(out.html.String()), true //nolint:gosec // goldmark escapes text, and safeNodes renders the rest
}
