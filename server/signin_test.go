package server_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// team is a tenant on two replicas, in which the human ana may write the project docs.
type team struct {
	*testing.T
	first, second *servertest.Server
	admin         *servertest.Account
	// issuer is the tenant's URL at the first replica, and twin at the second.
	issuer, twin string
	// ahead is how far the clock of sign-ins and grants is from the true one.
	ahead *atomic.Int64
}

const teamAccess = "{default: deny, access: [{name: people, oauth: true, mode: rw, paths: [spec/, README.md]}]}"

func newTeam(t *testing.T, db storetest.Database, configure ...func(*server.Config)) *team {
	m := &team{T: t, ahead: new(atomic.Int64)}
	m.first = servertest.Start(t, db, configure...)
	m.second = servertest.Start(t, db, append(configure, func(c *server.Config) { c.PublicURL = m.first.PublicURL })...)
	for _, s := range []*servertest.Server{m.first, m.second} {
		s.SignIn.Now = func() time.Time { return time.Now().Add(time.Duration(m.ahead.Load())) }
	}
	m.admin = m.first.Default(t)
	m.issuer, m.twin = m.first.URL+"/brain/default", m.second.URL+"/brain/default"
	m.addDocs()
	return m
}

// addDocs also mends whatever an earlier case took away.
func (m *team) addDocs() {
	m.admin.AddProject("docs")
	m.admin.Must(http.MethodPut, "/users/ana", servertest.Args{"kind": "human", "email": "ana@example.com", "disabled": false})
	m.admin.Grant("ana", "docs", "writer")
	m.admin.Put("docs", "spec/a.md", "one\n")
	m.admin.SetAccess("docs", teamAccess)
}

// at runs a step with the clock moved.
func (m *team) at(ahead time.Duration, step func()) {
	m.ahead.Store(int64(ahead))
	defer m.ahead.Store(0)
	step()
}

// signedIn asks the second replica, which the first has told nothing.
func (m *team) signedIn(v *servertest.Visitor) bool {
	return strings.Contains(v.Get(m.twin+"/signout").Body, "You are signed in as")
}

func (m *team) wantPage(what string, page servertest.Page, status int, texts ...string) {
	m.Helper()
	if page.Status != status || !containsEach(page.Body, texts...) {
		m.Errorf("%s: want %d with %q, got %d %s", what, status, texts, page.Status, page.Body)
	}
}

// wantRecord fails unless the audit log has a record of that action which fits.
func (m *team) wantRecord(action string, fits func(audit.Record) bool) {
	m.Helper()
	servertest.Must(m, m.second.Audit.Flush(m.Context(), "default"))
	if !slices.ContainsFunc(auditRecords(m.T, m.admin), func(r audit.Record) bool { return r.Action == action && fits(r) }) {
		m.Errorf("the audit log has no such record of %s", action)
	}
}

func TestLoginLinks(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		m := newTeam(t, db)
		link, v := m.admin.LoginLink("Ana"), servertest.NewVisitor(t)
		m.wantPage("a preview", servertest.NewVisitor(t).Get(link), 200, "ana")
		page := v.Get(link)
		action, form := page.Form()
		m.wantPage("from another site", v.Post(action, form, "Sec-Fetch-Site", "cross-site"), 403, "another site")
		m.wantPage("from another port", v.Post(action, form, "Origin", "http://127.0.0.1:1"), 403, "another site")
		other := m.first.NewTenant(t)
		m.wantPage("in another tenant", v.Post(strings.Replace(action, "default", other.Tenant, 1), form), 403, "no longer works")
		m.at(10*time.Minute, func() { m.wantPage("late", v.Submit(page), 403, "no longer works") })
		if m.signedIn(v) {
			t.Fatal("a refused post signed in")
		}

		done := v.Submit(page)
		cookies := strings.Join(done.Header.Values("Set-Cookie"), "\n")
		if done.Location().Path != "/brain/default/console/" || !m.signedIn(v) ||
			!strings.Contains(cookies, "Path=/brain/default/; Max-Age=43200; HttpOnly; SameSite=Lax") {
			t.Errorf("signing in gave %d, %v and %s", done.Status, done.Location(), cookies)
		}
		m.wantPage("again", servertest.NewVisitor(t).Submit(page), 403, "no longer works")
		m.wantRecord("session.start", func(r audit.Record) bool { return r.User == "ana" && r.Allowed })

		_, form = v.Get(m.admin.LoginLink("ana")).Form()
		var wins atomic.Int32
		var racers sync.WaitGroup
		for _, at := range []string{m.issuer, m.twin, m.issuer, m.twin} {
			racers.Go(func() {
				if servertest.NewVisitor(t).Post(at+"/signin/link", form).Status == http.StatusSeeOther {
					wins.Add(1)
				}
			})
		}
		if racers.Wait(); wins.Load() != 1 {
			t.Errorf("one link signed in %d times", wins.Load())
		}
	})
}

func TestWhoMakesLoginLinks(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	m.admin.AddUser("bot", "service")
	m.admin.Must(http.MethodPut, "/users/off", servertest.Args{"disabled": true})
	m.admin.Grant("ana", "docs", "admin")
	ana := m.admin.Issue("ana", "account", "")
	for _, c := range []struct {
		by   *servertest.Account
		user string
		want fault.Code
	}{
		{ana, "ana", ""}, {ana, "admin", fault.PermissionDenied}, {ana, "nobody", fault.PermissionDenied},
		{m.admin, "bot", fault.PermissionDenied}, {m.admin, "off", fault.Conflict},
		{m.admin, "nobody", fault.NotFound}, {m.admin, "a\x00", fault.InvalidArgument},
	} {
		if err := c.by.Send(t.Context(), http.MethodPost, client.Path("users", c.user, "login-link"), nil); fault.CodeOf(err) != c.want || c.want == "" && err != nil {
			t.Errorf("a link for %q: %v, want %q", c.user, err, c.want)
		}
	}
	m.wantRecord("user.login_link", func(r audit.Record) bool { return r.User == "ana" && r.Target == "admin" && !r.Allowed })
}

func TestSessionsEnd(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		m := newTeam(t, db)
		for name, end := range map[string]func(){
			"disabled": func() { m.admin.Must(http.MethodPut, "/users/ana", servertest.Args{"disabled": true}) },
			"removed":  func() { m.admin.Must(http.MethodDelete, "/users/ana", nil) },
			"unlinked": func() { m.admin.Must(http.MethodDelete, "/users/ana/identity", nil) },
		} {
			v, link := m.admin.SignIn("ana"), m.admin.LoginLink("ana")
			if !m.signedIn(v) {
				t.Fatal("not signed in")
			}
			end()
			if m.addDocs(); m.signedIn(v) {
				t.Errorf("%s: the session came back with the user", name)
			}
			m.wantPage(name+": an earlier link", v.Get(link), 403)
		}

		m.at(-12*time.Hour, func() {
			if m.signedIn(m.admin.SignIn("ana")) {
				t.Error("a session outlasted 12 hours")
			}
		})

		v, copied := m.admin.SignIn("ana"), servertest.NewVisitor(t)
		page := v.Get(m.issuer + "/signout")
		copied.Client.Jar.SetCookies(page.URL, v.Client.Jar.Cookies(page.URL))
		_, othersForm := m.admin.SignIn("ana").Get(m.issuer + "/signout").Form()
		m.wantPage("no form token", v.Post(m.issuer+"/signout", nil), 403)
		m.wantPage("another session's form token", v.Post(m.issuer+"/signout", othersForm), 403)
		if !m.signedIn(copied) {
			t.Fatal("a refused post signed out")
		}
		m.wantPage("signing out", v.Follow(v.Submit(page)), 200, "You are signed out")
		if m.signedIn(copied) {
			t.Error("a copy of the cookie works after sign-out")
		}
	})
}

func TestSignInReturnsOnlyToTheTenant(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	const console = "/brain/default/console/"
	for next, want := range map[string]string{
		console + "p/docs?q=a%20b":         console + "p/docs?q=a%20b",
		"https://example.com/":             console,
		"//example.com/brain/default/":     console,
		"/brain/other/console/":            console,
		"/brain/default/../../healthz":     console,
		"/brain/default/%2e%2e/other/":     console,
		`/brain/default/..\..\healthz`:     console,
		"/brain/default/\r\nSet-Cookie: a": console,
	} {
		v := servertest.NewVisitor(t)
		ask := v.Get(m.issuer + "/signin?next=" + url.QueryEscape(next))
		if got := v.Submit(ask, "code", " "+m.admin.LoginLink("ana")+"\n").Header.Get("Location"); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
	v := servertest.NewVisitor(t)
	m.wantPage("a long address", v.Get(m.issuer+"/signin?next="+console+strings.Repeat("a", 3000)), 400, "2,800")
	m.wantPage("an unknown tenant", v.Get(m.first.URL+"/brain/nobody/signin"), 404)
	m.wantPage("a large form", v.Post(m.issuer+"/signin/link", url.Values{"code": {strings.Repeat("a", 70000)}}), 413, "limit")
	m.wantPage("no provider", v.Get(m.first.URL+"/oidc/callback?state=a&code=b"), 404)
}
