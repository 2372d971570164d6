package server_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// app is an OAuth client in a team. Nothing listens at its redirect, which is read and never followed.
type app struct {
	*team
	id, redirect, verifier string
}

const appRedirect = "http://127.0.0.1:7777/callback"

// reply is any JSON answer of the authorization server's.
type reply struct {
	Status   int
	Error    string `json:"error"`
	Access   string `json:"access_token"`
	Refresh  string `json:"refresh_token"`
	Life     int    `json:"expires_in"`
	ClientID string `json:"client_id"`
	Secret   string `json:"client_secret"`
}

func (m *team) reply(page servertest.Page) reply {
	m.Helper()
	r := reply{Status: page.Status}
	if page.Header.Get("Cache-Control") != "no-store" || page.Body != "" && json.Unmarshal([]byte(page.Body), &r) != nil {
		m.Fatalf("%s answered %d %v %s", page.URL, page.Status, page.Header, page.Body)
	}
	return r
}

func (m *team) register(metadata servertest.Args) reply {
	m.Helper()
	body, err := json.Marshal(metadata)
	servertest.Must(m, err)
	return m.reply(servertest.NewVisitor(m).Do(http.MethodPost, m.issuer+"/oauth/register", string(body)))
}

func (m *team) app(id, redirect string) app { return app{m, id, redirect, oauth2.GenerateVerifier()} }

func (m *team) newApp() app {
	return m.app(m.register(servertest.Args{"client_name": "Editor", "redirect_uris": []string{appRedirect}}).ClientID, appRedirect)
}

// changed returns the parameters with others set, as names and values in turn. "" removes one.
func changed(parameters url.Values, changes []string) url.Values {
	for i := 0; i+1 < len(changes); i += 2 {
		parameters.Set(changes[i], changes[i+1])
	}
	maps.DeleteFunc(parameters, func(_ string, values []string) bool { return values[0] == "" })
	return parameters
}

const appState = "a b+c&d=\r\né"

func (a app) authorizeURL(changes ...string) string {
	return a.issuer + "/oauth/authorize?" + changed(url.Values{
		"response_type": {"code"}, "client_id": {a.id}, "redirect_uri": {a.redirect}, "state": {appState}, "resource": {a.issuer + "/mcp/docs"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(a.verifier)}, "code_challenge_method": {"S256"},
	}, changes).Encode()
}

// answer returns the parameters that a redirect brings the client.
func (a app) answer(page servertest.Page) url.Values {
	a.Helper()
	if !strings.HasPrefix(page.Header.Get("Location"), a.redirect) {
		a.Fatalf("want a redirect to %s, got %d %v %s", a.redirect, page.Status, page.Location(), page.Body)
	}
	query := page.Location().Query()
	if query.Get("iss") != a.issuer || query.Get("state") != appState {
		a.Errorf("the redirect lacks iss or state: %s", page.Location())
	}
	return query
}

func (a app) code(v *servertest.Visitor, changes ...string) string {
	a.Helper()
	return a.answer(v.Submit(v.Get(a.authorizeURL(changes...)), "decision", "allow")).Get("code")
}

// post calls the second replica, as consent was given at the first.
func (a app) post(endpoint string, form url.Values, changes ...string) reply {
	a.Helper()
	form.Set("client_id", a.id)
	return a.reply(servertest.NewVisitor(a).Post(a.twin+"/oauth/"+endpoint, changed(form, changes)))
}

func (a app) exchange(code string, changes ...string) reply {
	a.Helper()
	return a.post("token", url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {a.verifier},
		"redirect_uri": {a.redirect}, "resource": {a.issuer + "/mcp/docs"},
	}, changes...)
}

func (a app) refresh(token string, changes ...string) reply {
	a.Helper()
	return a.post("token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}}, changes...)
}

// connect signs the user in and returns working tokens.
func (a app) connect(user string) reply {
	a.Helper()
	tokens := a.exchange(a.code(a.admin.SignIn(user)))
	a.wantDoors("a new grant", tokens, 200)
	return tokens
}

func (m *team) holder(tokens reply) *servertest.Account {
	return servertest.NewAccount(m, m.first.URL, "default", tokens.Access)
}

// wantDoors checks the status of the project's door on both replicas.
func (m *team) wantDoors(what string, tokens reply, status int) {
	m.Helper()
	for _, at := range []string{m.first.URL, m.second.URL} {
		if got := m.holder(tokens).At(at).Door("docs").List().Status; got != status {
			m.Errorf("%s: the door answers %d, want %d (%+v)", what, got, status, tokens)
		}
	}
}

func (m *team) wantError(what string, got reply, code string) {
	m.Helper()
	if got.Error != code || got.Status/100 != 4 || got.Access != "" {
		m.Errorf("%s: got %+v, want %s", what, got, code)
	}
}

func TestOAuthDiscovery(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	v, described := servertest.NewVisitor(t), m.first.URL+"/.well-known/oauth-protected-resource/brain/default"
	for route, resource := range map[string]string{"/mcp/docs": "/mcp/docs", "/mcp/Docs/": "/mcp/Docs", "/mcp/absent": "/mcp/absent", "/mcp": "/mcp", "/api/tokens": "/api"} {
		challenge := v.Do(http.MethodPost, m.issuer+route, "{}").Header.Get("WWW-Authenticate")
		if !strings.HasPrefix(challenge, `Bearer resource_metadata="`+described+resource+`"`) {
			t.Errorf("%s challenges with %s", route, challenge)
		}
		m.wantPage(route, v.Get(described+resource), 200, `"resource":"`+m.issuer+resource+`"`)
	}
	m.wantPage("a door", v.Get(described+"/mcp/docs"), 200, `"authorization_servers":["`+m.issuer+`"]`)
	m.wantPage("the issuer", v.Get(m.first.URL+"/.well-known/oauth-authorization-server/brain/default"), 200,
		`"issuer":"`+m.issuer+`"`, `"code_challenge_methods_supported":["S256"]`, `"client_id_metadata_document_supported":true`)
	for _, path := range []string{
		"oauth-protected-resource", "oauth-protected-resource/brain/default/mcp/a/b", "oauth-protected-resource/brain/nobody/mcp/docs",
		"oauth-authorization-server", "oauth-authorization-server/brain/nobody", "openid-configuration/brain/default",
	} {
		m.wantPage(path, v.Get(m.first.URL+"/.well-known/"+path), 404)
	}

	byName := strings.Replace(m.issuer, "127.0.0.1", "localhost", 1)
	m.wantPage("as localhost", v.Get(strings.Replace(described, "127.0.0.1", "localhost", 1)+"/mcp/docs"), 200, `"resource":"`+byName+`/mcp/docs"`)
	a := m.newApp()
	m.wantDoors("as localhost", a.exchange(a.code(m.admin.SignIn("ana"), "resource", strings.ToUpper(byName[:16])+byName[16:]+"/mcp/DOCS/")), 200)
}

func TestOAuthRefusedRequests(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	a, v, stranger := m.newApp(), m.admin.SignIn("ana"), servertest.NewVisitor(t)
	for _, change := range [][]string{
		{"client_id", ""}, {"client_id", "client_unknown"}, {"client_id", "\x00"},
		{"redirect_uri", "https://example.com/callback"}, {"redirect_uri", appRedirect + "/more"}, {"redirect_uri", "javascript:alert(1)"},
	} {
		for _, page := range []servertest.Page{v.Get(a.authorizeURL(change...)), stranger.Get(a.authorizeURL(change...))} {
			if page.Status != http.StatusBadRequest || page.Location() != nil {
				t.Errorf("%q: got %d to %v, want an error page", change, page.Status, page.Location())
			}
		}
	}
	for _, c := range [][]string{
		{"response_type", "token", "unsupported_response_type"}, {"response_type", "", "invalid_request"},
		{"code_challenge", "", "invalid_request"}, {"code_challenge", "short", "invalid_request"},
		{"code_challenge_method", "plain", "invalid_request"}, {"code_challenge_method", "", "invalid_request"},
		{"resource", "", "invalid_target"}, {"resource", m.issuer + "/mcp", "invalid_target"}, {"resource", m.issuer + "/api", "invalid_target"},
		{"resource", m.first.URL + "/brain/other/mcp/docs", "invalid_target"}, {"resource", "https://example.com/brain/default/mcp/docs", "invalid_target"},
	} {
		if got := a.answer(v.Get(a.authorizeURL(c[:2]...))); got.Get("error") != c[2] || got.Has("code") {
			t.Errorf("%q: got %v", c, got)
		}
	}
	for more, want := range map[string]string{"&response_type=code": "invalid_request", "&resource=" + m.issuer + "/mcp/other": "invalid_target"} {
		if got := a.answer(v.Get(a.authorizeURL() + more)); got.Get("error") != want {
			t.Errorf("%s: got %v", more, got)
		}
	}
	const site = "https://example.com/callback"
	web := m.app(m.register(servertest.Args{"redirect_uris": []string{site}}).ClientID, site)
	if to := stranger.Get(web.authorizeURL("response_type", "token")).Location(); to.Path != "/brain/default/signin" {
		t.Errorf("a stranger was sent to %s", to)
	}
}

func TestOAuthConsent(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	a := m.app(m.register(servertest.Args{"client_name": "<b>Bank\u202e</b>", "redirect_uris": []string{appRedirect}}).ClientID, appRedirect)
	v := servertest.NewVisitor(t)
	m.wantPage("with no session", v.Follow(v.Get(a.authorizeURL())), 200, "postern login-link")
	page := v.Follow(v.Submit(v.Get(m.admin.LoginLink("ana"))))
	m.wantPage("after the link", page, 200, "Calls itself", "&lt;b&gt;Bank&lt;/b&gt;", "127.0.0.1:7777", "Read and write", "spec/", "README.md")
	if policy := page.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") ||
		page.Header.Get("X-Frame-Options") != "DENY" || strings.Count(page.Body, "<form") != 1 {
		t.Errorf("the page can be framed, or has other forms: %v", page.Header)
	}

	action, form := page.Form()
	form.Set("decision", "allow")
	m.wantPage("from another site", v.Post(action, form, "Sec-Fetch-Site", "same-site"), 403)
	m.wantPage("without the form token", v.Submit(page, "decision", "allow", "form_token", ""), 403)
	m.wantPage("without the session", servertest.NewVisitor(t).Post(action, form), 403, "not signed in")
	m.wantPage("without a decision", v.Submit(page), 400)
	m.wantPage("with another redirect", v.Submit(page, "decision", "allow", "request", strings.Replace(form.Get("request"), "callback", "other", 1)), 400)
	m.wantPage("decided by a GET", v.Get(a.authorizeURL()+"&"+form.Encode()), 200)
	if got := a.answer(v.Submit(page, "decision", "deny")); got.Get("error") != "access_denied" || got.Has("code") {
		t.Errorf("denying gives %v", got)
	}

	m.admin.Grant("ana", "docs", "reader")
	m.admin.SetAccess("docs", servertest.OpenToAll)
	m.wantPage("a reader under rw", v.Get(a.authorizeURL()), 200, "Read only", "The whole project")

	code := a.code(v)
	m.admin.SetAccess("docs", "{default: deny, access: [{name: tokens, oauth: false, mode: rw}]}")
	m.wantError("exchanged after the entry went", a.exchange(code), "invalid_grant")
	m.wantPage("allowed after the entry went", v.Submit(page, "decision", "allow"), 403, "Ask a project admin")
	refusal := v.Get(a.authorizeURL())
	m.wantPage("no entry", refusal, 403, "Ask a project admin", "oauth: true")
	if strings.Contains(refusal.Body, `value="allow"`) || a.answer(v.Submit(refusal, "decision", "deny")).Get("error") != "access_denied" {
		t.Error("the refusal must offer the way back, and nothing else")
	}
	m.wantRecord("oauth.consent", func(r audit.Record) bool { return r.User == "ana" && r.Code == "no_access_entry" })
	m.wantRecord("oauth.grant", func(r audit.Record) bool { return r.Code == "no_access_entry" })
	if grants := m.grants(m.admin, "all", "true"); len(grants) != 0 {
		t.Errorf("refusals left grants: %+v", grants)
	}

	m.admin.AddProject("hidden")
	m.admin.SetAccess("hidden", servertest.OpenToAll)
	hidden, absent := v.Get(a.authorizeURL("resource", m.issuer+"/mcp/hidden")), v.Get(a.authorizeURL("resource", m.issuer+"/mcp/absent"))
	if m.wantPage("no role", hidden, 403, "reader role"); strings.ReplaceAll(hidden.Body, "hidden", "absent") != strings.ReplaceAll(absent.Body, "hidden", "absent") {
		t.Error("the page tells a project without a role from one that does not exist")
	}
}

func TestOAuthConsentObeysTheOperator(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t), withOperatorPolicy(t, `package operator

deny contains "Frozen." if input.call.tool in {"doc_write", "doc_edit", "doc_replace_lines"}

deny contains "Closed." if startswith(input.call.paths[_], "spec/")
`))
	a, v := m.newApp(), m.admin.SignIn("ana")
	page := v.Get(a.authorizeURL())
	if m.wantPage("narrowed", page, 200, "Read only", "README.md", "may withhold"); strings.Contains(page.Body, "spec/") {
		t.Error("the page offers a folder that the operator closed")
	}
	m.admin.SetAccess("docs", "{default: deny, access: [{name: a, mode: rw, paths: [spec/]}]}")
	m.wantPage("nothing left", v.Get(a.authorizeURL()), 403, "operator")
}

func TestOAuthCodes(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		m := newTeam(t, db)
		a, v := m.newApp(), m.admin.SignIn("ana")
		code := a.code(v)
		for _, c := range [][]string{
			{"code", "other", "invalid_grant"}, {"code", "", "invalid_request"},
			{"code_verifier", oauth2.GenerateVerifier(), "invalid_grant"}, {"code_verifier", "", "invalid_request"},
			{"code_verifier", oauth2.S256ChallengeFromVerifier(a.verifier), "invalid_grant"},
			{"client_id", m.newApp().id, "invalid_grant"}, {"client_id", "client_\x00", "invalid_client"}, {"client_id", "", "invalid_request"},
			{"redirect_uri", "http://127.0.0.1:7778/callback", "invalid_grant"}, {"resource", m.issuer + "/mcp/other", "invalid_target"},
			{"grant_type", "client_credentials", "unsupported_grant_type"}, {"grant_type", "", "invalid_request"},
			{"code", strings.Repeat("a", 20000), "invalid_request"},
		} {
			m.wantError(c[0], a.exchange(code, c[:2]...), c[2])
		}
		m.at(2*time.Minute, func() { m.wantError("late", a.exchange(code), "invalid_grant") })

		tokens := a.exchange(code)
		m.wantDoors("after refused tries", tokens, 200)
		m.wantError("again, without the verifier", a.exchange(code, "code_verifier", oauth2.GenerateVerifier()), "invalid_grant")
		m.wantDoors("after a stranger's replay", tokens, 200)
		m.wantError("again", a.exchange(code), "invalid_grant")
		m.wantDoors("after a replay", tokens, 401)

		code = a.code(v)
		m.admin.Must(http.MethodDelete, "/users/ana", nil)
		m.addDocs()
		m.wantError("for a later user of the same name", a.exchange(code), "invalid_grant")
	})
}
