package web

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"
)

//go:embed templates
var templates embed.FS

var shell = template.Must(template.New("shell.html").Funcs(template.FuncMap{"asset": AssetURL}).ParseFS(templates, "templates/shell.html"))

// Page is a page in the shared shell, which shows a value of type T.
type Page[T any] struct{ template func() *template.Template }

// NewPage parses the named files, which between them define "title" and
// "content". They may also define "head", and "body" to replace the centred card.
func NewPage[T any](files fs.FS, names ...string) Page[T] {
	return NewPageWith[T](nil, files, names...)
}

// NewPageWith is NewPage for templates that call further functions.
func NewPageWith[T any](functions template.FuncMap, files fs.FS, names ...string) Page[T] {
	// Parsing waits for the first use, so that no command pays for it at its start.
	return Page[T]{sync.OnceValue(func() *template.Template {
		return template.Must(template.Must(shell.Clone()).Funcs(functions).ParseFS(files, names...))
	})}
}

// Render answers with the page.
func (p Page[T]) Render(c echo.Context, status int, data T) error {
	return p.RenderPart(c, status, shell.Name(), data)
}

// RenderPart answers with one of the page's templates.
func (p Page[T]) RenderPart(c echo.Context, status int, name string, data T) error {
	var page bytes.Buffer
	if err := p.template().ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	return c.HTMLBlob(status, page.Bytes())
}

// contentPolicy has no form-action, which Chrome would also apply to the
// redirect that follows a consent or a sign-in.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; font-src 'self'; base-uri 'none'; frame-ancestors 'none'"

// maxForm bounds a body that [SmallForm] reads.
const maxForm = 64 << 10

// Pages is the middleware of every route that a browser opens. It sets the
// security headers, refuses posts from other sites, and shows errors as pages.
func (s Site) Pages(next echo.HandlerFunc) echo.HandlerFunc {
	guard := http.NewCrossOriginProtection()
	// Behind a proxy that rewrites Host, only this tells the site's own Origin from another.
	_ = guard.AddTrustedOrigin(s.URL) // fails only for a URL with a path
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		// With no-referrer, a browser would post the site's own forms with "Origin: null".
		header.Set("Referrer-Policy", "same-origin")
		if guard.Check(c.Request()) != nil {
			return ShowError(c, ErrForeignForm)
		}
		if err := next(c); err != nil {
			return ShowError(c, err)
		}
		return nil
	}
}

// SmallForm is the middleware of a route whose form holds a few short fields.
func SmallForm(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		r.Body = http.MaxBytesReader(c.Response(), r.Body, maxForm)
		if err := r.ParseForm(); err != nil {
			return UnreadableForm(err)
		}
		return next(c)
	}
}
