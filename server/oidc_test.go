package server_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/server/signin/provider"
	"github.com/postern-mcp/postern/store/storetest"
)

// idp is an OIDC provider that approves whoever is queued.
type idp struct {
	*mockoidc.MockOIDC
	t          *testing.T
	down       atomic.Bool
	keyFetches atomic.Int32
}

func newIDP(t *testing.T) *idp {
	mock, err := mockoidc.NewServer(nil)
	servertest.Must(t, err)
	p := &idp{MockOIDC: mock, t: t}
	routes := map[string]http.HandlerFunc{
		mockoidc.AuthorizationEndpoint: p.Authorize, mockoidc.TokenEndpoint: p.Token, mockoidc.UserinfoEndpoint: p.Userinfo,
		mockoidc.DiscoveryEndpoint: p.Discovery,
		mockoidc.JWKSEndpoint:      func(w http.ResponseWriter, r *http.Request) { p.keyFetches.Add(1); p.JWKS(w, r) },
	}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if route := routes[r.URL.Path]; route != nil && !p.down.Load() {
			route(w, r)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(listener.Close)
	p.Server = &http.Server{Addr: listener.Listener.Addr().String()}
	return p
}

func (p *idp) configure(c *server.Config) {
	c.OIDC = provider.Config{Issuer: p.Issuer(), ClientID: p.ClientID, ClientSecret: p.ClientSecret, TrustedDomains: []string{"Corp.example"}}
}

// jwt signs ana's claims, with changes. A nil value leaves a claim out.
func (p *idp) jwt(changes jwt.MapClaims) string {
	claims := jwt.MapClaims{
		"iss": p.Issuer(), "aud": []string{"other", p.ClientID}, "sub": "ana-1", "exp": time.Now().Add(time.Hour).Unix(),
		"email": "Ana@Example.com", "email_verified": true,
	}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signed, err := p.Keypair.SignJWT(claims)
	servertest.Must(p.t, err)
	return signed
}

// whoIs returns the user whom the second replica takes the bearer for, or "" for a 401.
func (m *team) whoIs(bearer string) string {
	m.Helper()
	me, err := client.Get[admin.Identity](m.Context(), client.New(m.second.URL, "default", bearer), "/me")
	if fault.CodeOf(err) != fault.Unauthenticated {
		servertest.Must(m, err)
	}
	return me.User
}

func TestJWTAsBearer(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		p := newIDP(t)
		m := newTeam(t, db, p.configure)
		m.admin.Must(http.MethodPut, "/users/kim", servertest.Args{"email": "kim@corp.example"})
		m.admin.Must(http.MethodPut, "/users/bot", servertest.Args{"kind": "service", "email": "bot@example.com"})
		type claims = jwt.MapClaims
		// In order: each case sees the bindings of those before it.
		for _, c := range []struct {
			name    string
			changes claims
			want    string
		}{
			{"another issuer", claims{"iss": "https://other.example"}, ""},
			{"another audience", claims{"aud": "other"}, ""},
			{"expired", claims{"exp": time.Now().Unix() - 1}, ""},
			{"without an expiry", claims{"exp": nil}, ""},
			{"without a subject", claims{"sub": nil}, ""},
			{"unverified", claims{"email_verified": false}, ""},
			{"unsaid, in an untrusted domain", claims{"email_verified": nil}, ""},
			{"a stranger", claims{"email": "eve@example.com"}, ""},
			{"without an address", claims{"email": nil}, ""},
			{"a service account's address", claims{"email": "bot@example.com"}, ""},
			{"the first use", claims{"email_verified": "true"}, "ana"},
			{"by the binding alone", claims{"email": "kim@corp.example", "email_verified": false}, "ana"},
			{"a newcomer with the same address", claims{"sub": "ana-2"}, ""},
			{"a Kelvin sign", claims{"sub": "kim-1", "email": "\u212aim@corp.example"}, ""},
			{"unverified, in a trusted domain", claims{"sub": "kim-1", "email": "kim@corp.example", "email_verified": false}, ""},
			{"unsaid, in a trusted domain", claims{"sub": "kim-1", "email": "kim@corp.example", "email_verified": nil}, "kim"},
		} {
			if got := m.whoIs(p.jwt(c.changes)); got != c.want {
				t.Errorf("%s: taken for %q, want %q", c.name, got, c.want)
			}
		}
		m.wantRecord("identity.link", func(r audit.Record) bool { return r.User == "ana" })

		good := p.jwt(nil)
		parts := strings.Split(good, ".")
		unsigned := "eyJhbGciOiJub25lIn0." + parts[1] + "."
		altered := parts[0] + "." + strings.Split(p.jwt(claims{"sub": "kim-1"}), ".")[1] + "." + parts[2]
		if m.whoIs(unsigned)+m.whoIs(altered)+m.whoIs("..") != "" {
			t.Error("a JWT without a true signature was accepted")
		}
		m.admin.SetAccess("docs", "{default: deny, access: [{name: not-oauth, oauth: false, mode: ro}]}")
		ana := servertest.NewAccount(t, m.second.URL, "default", good)
		if len(ana.Door("docs").List().Tools) != 5 || len(ana.Door("").List().Tools) == 0 {
			t.Error("a JWT does not reach both doors as an account credential")
		}
		m.at(2*time.Hour, func() {
			if m.whoIs(good) != "" {
				t.Error("a JWT that was verified before outlived its expiry")
			}
		})

		m.admin.Must(http.MethodDelete, "/users/ana/identity", nil)
		if m.whoIs(p.jwt(claims{"sub": "ana-2"})) != "ana" || m.whoIs(good) != "" {
			t.Error("unlinking did not let the new identity replace the old")
		}
		m.admin.Must(http.MethodDelete, "/users/ana", nil)
		m.admin.AddUser("ana", "human")
		if m.whoIs(p.jwt(claims{"sub": "ana-2"})) != "" {
			t.Error("a binding passed to a later user of the same name")
		}
	})
}

func TestProviderOutagesAndKeys(t *testing.T) {
	p := newIDP(t)
	p.down.Store(true)
	m := newTeam(t, storetest.SQLite(t), p.configure)
	old := p.jwt(nil)
	if m.whoIs(old) != "" || m.whoIs(m.admin.Token) != "admin" || !m.signedIn(m.admin.SignIn("ana")) {
		t.Error("with the provider down, want tokens and links to work, and no JWT")
	}
	m.wantPage("signing in", servertest.NewVisitor(t).Get(m.issuer+"/signin"), 200, "cannot be reached", "login link")

	p.down.Store(false)
	m.ahead.Store(int64(time.Minute))
	if m.whoIs(old) != "ana" {
		t.Fatal("the provider's return was not noticed")
	}
	p.down.Store(true)
	m.ahead.Store(int64(15 * time.Minute))
	if m.whoIs(p.jwt(jwt.MapClaims{"jti": "new"})) != "ana" {
		t.Error("an outage lost the keys that were known")
	}

	p.down.Store(false)
	p = newIDP(t)
	m = newTeam(t, storetest.SQLite(t), p.configure)
	old = p.jwt(nil)
	if m.whoIs(old) != "ana" {
		t.Fatal("the first key does not work")
	}
	var err error
	p.Keypair, err = mockoidc.RandomKeypair(2048)
	servertest.Must(t, err)
	if m.whoIs(p.jwt(nil)) != "ana" {
		t.Error("a new key does not work at once")
	}
	m.ahead.Store(int64(11 * time.Minute))
	const tries = 200
	for range tries {
		if m.whoIs(old) != "" {
			t.Fatal("a withdrawn key still works")
		}
	}
	if fetches := p.keyFetches.Load(); fetches > tries/2 {
		t.Errorf("%d bad JWTs caused %d fetches of the keys", tries, fetches)
	}
}

func TestSignInAtProvider(t *testing.T) {
	p := newIDP(t)
	m := newTeam(t, storetest.SQLite(t), p.configure)
	ana := &mockoidc.MockUser{Subject: "ana-1", Email: "ana@example.com", EmailVerified: true}
	// approve returns the provider's redirect back, after a change to what was asked of it.
	approve := func(v *servertest.Visitor, user *mockoidc.MockUser, change ...string) *url.URL {
		asked := v.Get(m.issuer + "/signin?next=/brain/default/console/here").Location()
		query := asked.Query()
		if query.Get("code_challenge_method") != "S256" || query.Get("redirect_uri") != m.first.URL+"/oidc/callback" {
			t.Fatalf("sent to %s", asked)
		}
		if len(change) > 0 {
			query.Set(change[0], change[1])
		}
		asked.RawQuery = query.Encode()
		p.QueueUser(user)
		return v.Get(asked.String()).Location()
	}

	v := servertest.NewVisitor(t)
	m.wantPage("in another browser", servertest.NewVisitor(t).Get(approve(v, ana).String()), 400, "another browser")
	m.wantPage("another state", v.Get(approve(v, ana, "state", "other").String()), 400)
	m.wantPage("another nonce", v.Get(approve(v, ana, "nonce", "other").String()), 403, "could not be checked")
	m.wantPage("another challenge", v.Get(approve(v, ana, "code_challenge", strings.Repeat("a", 43)).String()), 403, "could not be checked")
	m.wantPage("a refusal", v.Get(approve(v, ana).String()+"&error=<access_denied>"), 403, "&lt;access_denied&gt;")
	m.wantPage("unverified", v.Get(approve(v, &mockoidc.MockUser{Subject: "x", Email: ana.Email}).String()), 403, "does not vouch")
	stranger := &mockoidc.MockUser{Subject: "x", Email: "eve@example.com", EmailVerified: true}
	m.wantPage("a stranger", v.Get(approve(v, stranger).String()), 403, "Ask a tenant admin", "eve@example.com")
	m.wantRecord("session.start", func(r audit.Record) bool { return r.Target == "eve@example.com" && !r.Allowed })
	if m.signedIn(v) {
		t.Fatal("a refused sign-in left a session")
	}

	back, _ := approve(v, ana), approve(v, ana) // a second tab
	back.Host = strings.TrimPrefix(m.second.URL, "http://")
	if got := v.Get(back.String()).Header.Get("Location"); got != "/brain/default/console/here" || !m.signedIn(v) {
		t.Errorf("finishing on the other replica leads to %q", got)
	}
	m.wantPage("a second time", v.Get(back.String()), 400)

	m.admin.Must(http.MethodPut, "/users/ana", servertest.Args{"disabled": true})
	m.wantPage("disabled", v.Get(approve(v, ana).String()), 403, "No enabled account")

	for range 100 {
		v.Get(m.issuer + "/signin")
	}
	if cookies := v.Client.Jar.Cookies(back); len(cookies) > 60 {
		t.Errorf("abandoned sign-ins left %d cookies", len(cookies))
	}
}
