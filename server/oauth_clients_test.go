package server_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/oauth"
	"github.com/postern-mcp/postern/server/oauth/registration"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

func TestOAuthRedirectsOfRealClients(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	v := m.admin.SignIn("ana")
	for registered, used := range map[string]string{
		"http://localhost/callback http://127.0.0.1/callback": "http://localhost:51234/callback http://127.0.0.1:51234/callback",
		"https://claude.ai/api/mcp/auth_callback":             "",
		"http://127.0.0.1:4100/callback/x7_Yz":                "http://127.0.0.1:4200/callback/x7_Yz",
		"cursor://anysphere.cursor-mcp/oauth/callback https://www.cursor.com/agents/mcp/oauth/callback http://localhost:8787/callback": "",
		"http://127.0.0.1:33418/ https://vscode.dev/redirect https://insiders.vscode.dev/redirect":                                     "http://127.0.0.1:5000/",
		"https://chatgpt.com/connector_platform_oauth_redirect https://chatgpt.com/connector/oauth/aB3":                                "",
		"http://localhost:7777/oauth/callback":                                            "http://localhost:9000/oauth/callback",
		"http://[::1]/callback com.example.app:/done https://example.com/callback?team=a": "http://[::1]:9000/callback",
	} {
		id := m.register(servertest.Args{"redirect_uris": strings.Fields(registered)}).ClientID
		for redirect := range strings.FieldsSeq(registered + " " + used) {
			a := m.app(id, redirect)
			m.wantDoors(redirect, a.exchange(a.code(v)), 200)
		}
	}
}

func TestOAuthRegistration(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	type args = servertest.Args
	one := []string{appRedirect}
	m.wantError("no redirect", m.register(args{}), "invalid_redirect_uri")
	m.wantError("plain http", m.register(args{"redirect_uris": []string{"http://example.com/"}}), "invalid_redirect_uri")
	m.wantError("a wrong type", m.register(args{"redirect_uris": appRedirect}), "invalid_client_metadata")
	m.wantError("no code flow", m.register(args{"redirect_uris": one, "grant_types": []string{"implicit"}}), "invalid_client_metadata")
	m.wantError("too large", m.register(args{"redirect_uris": one, "logo_uri": strings.Repeat("a", 9000)}), "invalid_client_metadata")

	confidential := m.register(args{"redirect_uris": one, "client_name": "a\x00b", "token_endpoint_auth_method": "client_secret_basic"})
	a, v := m.app(confidential.ClientID, appRedirect), m.admin.SignIn("ana")
	code := a.code(v)
	m.wantError("without the secret", a.exchange(code), "invalid_client")
	tokens := a.exchange(code, "client_secret", confidential.Secret)
	m.wantError("without the client", a.refresh(tokens.Refresh, "client_id", ""), "invalid_client")
	for secret, status := range map[string]int{"wrong": 401, confidential.Secret: 200} {
		form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {tokens.Refresh}}
		m.wantPage("in the header", v.Post(m.issuer+"/oauth/token", form, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(a.id+":"+secret))), status)
	}

	added, err := client.Call[oauth.Client](t.Context(), m.admin.Client, http.MethodPost, "/oauth/clients", oauth.NewClient{Name: "Wiki", RedirectURIs: one})
	servertest.Must(t, err)
	unused, vouched := m.newApp(), m.app(added.ID, appRedirect)
	vouched.connect("ana")
	m.at(25*time.Hour, func() {
		m.wantPage("unused after a day", v.Get(unused.authorizeURL()), 400, "not registered")
		m.wantPage("used, after a day", v.Get(a.authorizeURL()), 200)
	})
	m.at(91*24*time.Hour, func() {
		m.wantPage("used, after 90 days", v.Get(a.authorizeURL()), 400)
		m.wantPage("an admin's", v.Get(vouched.authorizeURL()), 200, "Registered by a tenant admin")
	})

	m.admin.Grant("ana", "docs", "admin")
	ana := m.admin.Issue("ana", "account", "")
	for method, route := range map[string]string{http.MethodGet: "", http.MethodPost: "", http.MethodDelete: "/" + added.ID} {
		if err := ana.Send(t.Context(), method, "/oauth/clients"+route, nil); fault.CodeOf(err) != fault.PermissionDenied {
			t.Errorf("a project admin's %s: %v", method, err)
		}
	}
	for range 2000 {
		if m.register(args{"redirect_uris": one}).Status == http.StatusTooManyRequests {
			return
		}
	}
	t.Error("a flood of registrations was never slowed")
}

func TestUnusedOAuthClientsAreBounded(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		st, now := servertest.Start(t, db).Store, time.Now()
		// The letter is the address, and x is a client that someone consented to.
		for i, id := range strings.Fields("x0 a1 b1 c1 c2 c3 c4 d1") {
			c := store.OAuthClient{ID: id, Address: strings.Trim(id[:1], "x"), Created: now.Add(time.Duration(i) * time.Second), Expires: now.Add(time.Hour)}
			servertest.Must(t, st.Transact(t.Context(), func(tx *store.Tx) error {
				if c.Address != "" {
					servertest.Must(t, tx.TrimOAuthClients(t.Context(), "default", c.Address, 1, 3, now))
				}
				return tx.AddOAuthClient(t.Context(), "default", c)
			}))
		}
		kept := strings.Join(tableRows(t, st, "(SELECT id FROM oauth_clients) AS ids"), "")
		if want := `["b1"]["c3"]["c4"]["d1"]["x0"]`; kept != want {
			t.Errorf("kept %s, want %s", kept, want)
		}
		servertest.Must(t, st.Transact(t.Context(), func(tx *store.Tx) error {
			return tx.TrimOAuthClients(t.Context(), "default", "a", 9, 9, now.Add(time.Hour))
		}))
		if left := tableRows(t, st, "oauth_clients"); len(left) != 0 {
			t.Errorf("expired clients stay: %s", left)
		}
	})
}

// publishedClient stands in for the network: it answers every request with one document.
type publishedClient struct {
	document string
	fetches  int
}

func (p *publishedClient) RoundTrip(*http.Request) (*http.Response, error) {
	p.fetches++
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(p.document))}, nil
}

func TestOAuthClientByDocument(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	a := m.app("https://app.example/client.json", "http://localhost:5555/callback")
	published := &publishedClient{document: fmt.Sprintf(`{"client_id": %q, "client_name": "App", "redirect_uris": ["http://localhost/callback"],
		"token_endpoint_auth_method": "private_key_jwt", "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
		"grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:jwt-bearer"]}`, a.id)}
	m.first.OAuth.Documents = registration.NewDocuments(published)

	if to := servertest.NewVisitor(t).Get(a.authorizeURL()).Location(); to.Path != "/brain/default/signin" || published.fetches != 0 {
		t.Errorf("a stranger was sent to %s after %d fetches", to, published.fetches)
	}
	v := m.admin.SignIn("ana")
	m.wantPage("consent", v.Get(a.authorizeURL()), 200, "App", "published at <strong>app.example")
	m.wantPage("another redirect", v.Get(a.authorizeURL("redirect_uri", appRedirect)), 400, "not registered")
	m.wantPage("another's document", v.Get(a.authorizeURL("client_id", "https://other.example/client.json")), 400, "not its own URL")
	m.wantDoors("refreshed", a.refresh(a.connect("ana").Refresh), 200)
}
