package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/oauth"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

func (m *team) grants(as *servertest.Account, query ...string) []oauth.Grant {
	m.Helper()
	grants, err := client.Get[[]oauth.Grant](m.Context(), as.Client, "/oauth/grants"+client.Query(query...))
	servertest.Must(m, err)
	return grants
}

func TestOAuthGrantReach(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	m.admin.Grant("ana", "", "admin")
	m.admin.AddProject("other")
	m.admin.SetAccess("other", servertest.OpenToAll)
	a := m.newApp()
	tokens := a.connect("ana")
	agent := m.holder(tokens)
	if other, global := agent.Door("other").List().Status, agent.Door("").List().Status; other != 401 || global != 401 {
		t.Errorf("another project's door answers %d and the global door %d", other, global)
	}
	if got := servertest.NewAccount(t, m.first.URL, m.first.NewTenant(t).Tenant, tokens.Access).Door("docs").List().Status; got != 401 {
		t.Errorf("another tenant answers %d", got)
	}
	if err := agent.Send(t.Context(), http.MethodGet, "/me", nil); fault.CodeOf(err) != fault.Unauthenticated {
		t.Errorf("the API answers %v", err)
	}
	m.wantDoors("a refresh token as a bearer", reply{Access: tokens.Refresh}, 401)
	m.wantError("an access token as a refresh token", a.refresh(tokens.Access), "invalid_grant")

	write := func(tokens reply, path string) string {
		return m.holder(tokens).Door("docs").Call("doc_write", servertest.Args{"path": path, "content": "x"}).Code
	}
	if got := write(tokens, "spec/b.md") + "," + write(a.refresh(tokens.Refresh), "spec/c.md") + "," + write(tokens, "hr/a.md"); got != ",,path_not_allowed" {
		t.Errorf("the writes gave %q", got)
	}
	m.admin.SetAccess("docs", "{default: deny, access: [{name: people, mode: ro}]}")
	if got := write(tokens, "spec/d.md"); got != "tool_not_allowed" {
		t.Errorf("under the new file a write gives %q", got)
	}

	grant := m.grants(m.admin)[0]
	if grant.User != "ana" || grant.ClientName != "Editor" || grant.RedirectHost != "127.0.0.1:7777" || grant.LastUsedAt.IsZero() {
		t.Errorf("listed as %+v", grant)
	}
	m.wantRecord(audit.ActionCall, func(r audit.Record) bool { return r.Token == grant.ID && slices.Contains(r.Paths, "spec/c.md") })
	m.admin.Must(http.MethodPost, client.Path("tokens", grant.ID, "rollback"), nil)
	for _, path := range []string{"spec/b.md", "spec/c.md"} {
		if _, exists := m.admin.Read("docs", path); exists {
			t.Errorf("rolling back the grant left %s", path)
		}
	}
}

func TestOAuthRefresh(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		m := newTeam(t, db)
		a := m.newApp()
		first := a.connect("ana")
		m.wantError("by another client", a.refresh(first.Refresh, "client_id", m.newApp().id), "invalid_grant")
		m.wantError("for another door", a.refresh(first.Refresh, "resource", m.issuer+"/mcp/other"), "invalid_target")

		parallel := make([]reply, 8)
		var clients sync.WaitGroup
		for i := range parallel {
			form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {first.Refresh}}
			clients.Go(func() {
				parallel[i] = m.reply(servertest.NewVisitor(t).Post([]string{m.issuer, m.twin}[i%2]+"/oauth/token", form))
			})
		}
		clients.Wait()
		second := parallel[0]
		if first.Life != 3600 || second.Refresh == first.Refresh || slices.ContainsFunc(parallel, func(r reply) bool { return r.Refresh != second.Refresh }) {
			t.Fatalf("from %+v, parallel refreshes gave %+v", first, parallel)
		}
		m.wantDoors("refreshed", second, 200)

		third := a.refresh(second.Refresh)
		m.at(45*time.Second, func() {
			if late := a.refresh(first.Refresh); late.Refresh != third.Refresh || late.Access != third.Access {
				t.Errorf("a straggler got %+v, not the newest tokens", late)
			}
		})
		m.at(61*time.Second, func() { m.wantError("after the grace", a.refresh(first.Refresh), "invalid_grant") })
		m.wantRecord("oauth.refresh", func(r audit.Record) bool { return !r.Allowed && r.Detail == "refresh token reused" && r.User == "ana" })

		var fourth reply
		m.at(time.Hour, func() {
			m.wantDoors("after an hour", third, 401)
			fourth = a.refresh(third.Refresh)
			m.wantDoors("refreshed after a stale replay", fourth, 200)
		})
		m.at(30*24*time.Hour-30*time.Minute, func() {
			if fourth = a.refresh(fourth.Refresh); fourth.Status != http.StatusOK || fourth.Life > 1800 {
				t.Errorf("half an hour before the grant ends: %+v", fourth)
			}
		})
		m.at(30*24*time.Hour, func() {
			m.wantDoors("after 30 days", fourth, 401)
			m.wantError("after 30 days", a.refresh(fourth.Refresh), "invalid_grant")
		})
	})
}

func TestOAuthRevocation(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		m := newTeam(t, db)
		a := m.newApp()
		m.admin.AddUser("lead", "human")
		m.admin.Grant("lead", "docs", "admin")
		m.admin.AddUser("peer", "human")
		m.admin.Grant("peer", "docs", "writer")
		ana, lead, peer := m.admin.Issue("ana", "account", ""), m.admin.Issue("lead", "account", ""), m.admin.Issue("peer", "account", "")
		revoke := func(as *servertest.Account) {
			as.Must(http.MethodDelete, client.Path("tokens", m.grants(as)[0].ID), nil)
		}

		tokens := a.connect("ana")
		err := peer.Send(t.Context(), http.MethodDelete, client.Path("tokens", m.grants(ana)[0].ID), nil)
		if fault.CodeOf(err) != fault.PermissionDenied || len(m.grants(peer)) != 0 {
			t.Errorf("another writer sees or revokes the grant: %v", err)
		}
		m.wantError("by another client", a.post("revoke", url.Values{"token": {tokens.Access}}, "client_id", m.newApp().id), "invalid_grant")
		if got := a.post("revoke", url.Values{"token": {"unknown"}}); got.Status != http.StatusOK {
			t.Errorf("revoking an unknown token gives %+v", got)
		}
		m.admin.Must(http.MethodPut, "/users/ana", servertest.Args{"disabled": true})
		m.wantDoors("disabled", tokens, 401)
		m.wantError("disabled", a.refresh(tokens.Refresh), "invalid_grant")
		m.addDocs()
		m.wantDoors("enabled again", tokens, 200)

		for _, c := range []struct {
			name string
			end  func()
		}{
			{"by its owner", func() { revoke(ana) }},
			{"by the project's admin", func() { revoke(lead) }},
			{"by its access token", func() { a.post("revoke", url.Values{"token": {tokens.Access}}) }},
			{"by its refresh token", func() { a.post("revoke", url.Values{"token": {tokens.Refresh}, "token_type_hint": {"access_token"}}) }},
			{"with its user", func() { m.admin.Must(http.MethodDelete, "/users/ana", nil) }},
			{"with its project", func() { m.admin.Must(http.MethodDelete, "/projects/docs", nil) }},
			{"with its client", func() { m.admin.Must(http.MethodDelete, "/oauth/clients/"+a.id, nil) }},
		} {
			c.end()
			m.addDocs()
			m.wantDoors(c.name, tokens, 401)
			if got := a.refresh(tokens.Refresh); got.Status != http.StatusBadRequest || len(m.grants(m.admin)) != 0 {
				t.Errorf("%s: the grant lives on: %+v", c.name, got)
			}
			a = m.newApp()
			tokens = a.connect("ana")
		}
		if all := m.grants(m.admin, "all", "true", "user", "Ana", "project", "docs"); len(all) != 8 {
			t.Errorf("%d grants are on record, want 8", len(all))
		}
	})
}

func TestSignInSecretsAreNotStored(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	registered := m.register(servertest.Args{"redirect_uris": []string{appRedirect}, "token_endpoint_auth_method": "client_secret_post"})
	a, v := m.app(registered.ClientID, appRedirect), m.admin.SignIn("ana")
	code := a.code(v)
	first := a.exchange(code, "client_secret", registered.Secret)
	second := a.refresh(first.Refresh, "client_secret", registered.Secret)
	m.holder(second).Door("docs").Call("doc_read", servertest.Args{"path": second.Access + "/" + second.Refresh})
	_, link, _ := strings.Cut(m.admin.LoginLink("ana"), "=")
	session := v.Client.Jar.Cookies(v.Get(m.issuer + "/signout").URL)[0].Value

	var stored strings.Builder
	fmt.Fprint(&stored, auditRecords(t, m.admin))
	for _, table := range []string{"sign_ins", "oauth_clients", "oauth_codes", "oauth_grants", "oauth_tokens"} {
		fmt.Fprint(&stored, tableRows(t, m.first.Store, table))
	}
	for i, secret := range []string{registered.Secret, code, first.Access, first.Refresh, second.Access, second.Refresh, link, session} {
		if len(secret) < 52 || strings.Contains(stored.String(), secret[len(secret)-32:]) {
			t.Errorf("secret %d is short, or stored in clear", i)
		}
	}
}

func TestOAuthTokenCostsNoMoreThanStatic(t *testing.T) {
	m := newTeam(t, storetest.SQLite(t))
	allocations := func(bearer string) float64 {
		return testing.AllocsPerRun(500, func() {
			_, err := m.first.Auth.Authenticate(t.Context(), "default", bearer, auth.Origin{})
			servertest.Must(t, err)
		})
	}
	static, granted := allocations(m.admin.Issue("ana", "mcp-project", "docs").Token), allocations(m.newApp().connect("ana").Access)
	if t.Logf("allocations: static %v, OAuth %v", static, granted); granted > static {
		t.Error("an OAuth token costs more")
	}
}
