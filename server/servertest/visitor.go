package servertest

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/signin"
)

// Visitor is a person's browser without the browser: it keeps cookies and
// submits forms. It follows no redirect unless told to.
type Visitor struct {
	Client *http.Client

	t testing.TB
}

// NewVisitor returns a visitor with no cookies.
func NewVisitor(t testing.TB) *Visitor {
	jar, _ := cookiejar.New(nil) // never fails
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Visitor{&http.Client{Jar: jar, CheckRedirect: stay}, t}
}

// LoginLink makes a link that signs the user in.
func (a *Account) LoginLink(user string) string {
	a.t.Helper()
	link, err := client.Call[signin.Link](a.t.Context(), a.Client, http.MethodPost, client.Path("users", user, "login-link"), nil)
	Must(a.t, err)
	return link.URL
}

// SignIn returns a visitor who is signed in as the user.
func (a *Account) SignIn(user string) *Visitor {
	a.t.Helper()
	v := NewVisitor(a.t)
	if page := v.Submit(v.Get(a.LoginLink(user))); page.Status != http.StatusSeeOther {
		a.t.Fatalf("sign in as %s: %d %s", user, page.Status, page.Body)
	}
	return v
}

// Page is an answer to a visitor.
type Page struct {
	URL    *url.URL
	Status int
	Header http.Header
	Body   string
}

// Do sends a request, with headers given as names and values in turn.
func (v *Visitor) Do(method, address, body string, headers ...string) Page {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(body))
	Must(v.t, err)
	for i := 0; i+1 < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.Client.Do(request)
	Must(v.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	Must(v.t, err)
	return Page{request.URL, response.StatusCode, response.Header, string(text)}
}

// Get opens an address.
func (v *Visitor) Get(address string) Page {
	v.t.Helper()
	return v.Do(http.MethodGet, address, "")
}

// Post sends a form.
func (v *Visitor) Post(address string, form url.Values, headers ...string) Page {
	v.t.Helper()
	return v.Do(http.MethodPost, address, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

// Submit posts the page's form, with more fields given as names and values in turn.
func (v *Visitor) Submit(page Page, fields ...string) Page {
	v.t.Helper()
	action, form := page.Form()
	if action == "" {
		v.t.Fatalf("%s has no form: %d %s", page.URL, page.Status, page.Body)
	}
	for i := 0; i+1 < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return v.Post(action, form)
}

// Follow opens the address that a page redirects to, which must be on loopback.
func (v *Visitor) Follow(page Page) Page {
	v.t.Helper()
	next := page.Location()
	if next == nil || next.Hostname() != "127.0.0.1" {
		v.t.Fatalf("%s leads to %v: %d %s", page.URL, next, page.Status, page.Body)
	}
	return v.Get(next.String())
}

// Location is where the page redirects to, or nil.
func (p Page) Location() *url.URL {
	if p.Header.Get("Location") == "" {
		return nil
	}
	next, _ := p.URL.Parse(p.Header.Get("Location"))
	return next
}

var (
	firstForm   = regexp.MustCompile(`(?s)<form method="post"(?: action="([^"]*)")?.*?</form>`)
	hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)">`)
)

// Form returns the address and the hidden fields of the page's first form that posts.
func (p Page) Form() (action string, fields url.Values) {
	form := firstForm.FindStringSubmatch(p.Body)
	if form == nil {
		return "", nil
	}
	fields = url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(form[0], -1) {
		fields.Set(field[1], html.UnescapeString(field[2]))
	}
	target, _ := p.URL.Parse(html.UnescapeString(form[1]))
	return target.String(), fields
}
