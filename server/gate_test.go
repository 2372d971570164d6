package server_test

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

// specProject makes a tenant whose project "docs" opens spec/ to every caller, and
// returns its admin and an agent.
func specProject(t *testing.T, s *servertest.Server) (admin, bot *servertest.Account) {
	t.Helper()
	admin = s.NewTenant(t)
	admin.AddProject("docs")
	admin.SetAccess("docs", "{default: deny, access: [{name: spec, mode: rw, paths: [spec/]}]}")
	admin.Put("docs", "spec/a.md", "mango\n")
	admin.Put("docs", "hr/pay.md", "salary\n")
	return admin, admin.AddAgent("bot", "docs", "writer")
}

const initializeFrame = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`

type gateAnswer struct {
	status int
	header http.Header
	body   string
}

// knock sends one request. Headers are names and values in turn.
func knock(t *testing.T, method, url, token, body string, headers ...string) gateAnswer {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	servertest.Must(t, err)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(r)
	servertest.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	servertest.Must(t, err)
	return gateAnswer{response.StatusCode, response.Header, string(text)}
}

func TestGate(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		s := servertest.Start(t, db)
		admin, bot := specProject(t, s)
		_, stranger := specProject(t, s)
		admin.AddProject("other")
		admin.Grant("bot", "other", "writer")
		global, account := admin.Issue("bot", "mcp-global", ""), admin.Issue("bot", "account", "")
		revoked := admin.Issue("bot", "mcp-project", "docs")
		admin.Must(http.MethodDelete, client.Path("tokens", revoked.TokenID), nil)
		disabled, roleless := admin.AddAgent("off", "docs", "reader"), admin.AddAgent("none", "docs", "reader")
		admin.Must(http.MethodPut, "/users/off", map[string]bool{"disabled": true})
		admin.Must(http.MethodDelete, "/projects/docs/grants/none", nil)

		doors := "/brain/" + admin.Tenant + "/mcp"
		bodies := map[string]string{}
		for name, test := range map[string]struct {
			path, token string
			status      int
		}{
			"its own door":             {doors + "/docs", bot.Token, 200},
			"a trailing slash":         {doors + "/docs/", bot.Token, 200},
			"names in upper case":      {"/brain/" + strings.ToUpper(admin.Tenant) + "/mcp/DOCS", bot.Token, 200},
			"global":                   {doors + "?projectId=docs", global.Token, 200},
			"global, trailing slash":   {doors + "/", global.Token, 200},
			"account at a project":     {doors + "/docs", account.Token, 200},
			"account at global":        {doors, account.Token, 200},
			"no token":                 {doors + "/docs", "", 401},
			"not a token":              {doors + "/docs", "x", 401},
			"a wrong secret":           {doors + "/docs", bot.Token + "0", 401},
			"revoked":                  {doors + "/docs", revoked.Token, 401},
			"disabled":                 {doors + "/docs", disabled.Token, 401},
			"another tenant's":         {doors + "/docs", stranger.Token, 401},
			"an unknown tenant":        {"/brain/nobody/mcp/docs", bot.Token, 401},
			"an invalid tenant":        {"/brain/%00%ff%22/mcp/docs", bot.Token, 401},
			"outside its pin":          {doors + "/other", bot.Token, 403},
			"pinned, at global":        {doors + "?projectId=docs", bot.Token, 403},
			"global, at a project":     {doors + "/docs", global.Token, 403},
			"no role":                  {doors + "/docs", roleless.Token, 403},
			"an unknown project":       {doors + "/nothing", admin.Token, 403},
			"an invalid project":       {doors + "/%00%ff", admin.Token, 403},
			"a name that lowers to it": {doors + "/doc%C5%BF", bot.Token, 403},
		} {
			got := knock(t, http.MethodPost, s.URL+test.path, test.token, initializeFrame)
			bodies[name] = got.body
			challenge := got.header.Get("WWW-Authenticate")
			if got.status != test.status || strings.HasPrefix(challenge, "Bearer ") != (test.status == 401) ||
				strings.Contains(challenge, `error="invalid_token"`) != (test.status == 401 && test.token != "") {
				t.Errorf("%s: got %d %q %s", name, got.status, challenge, got.body)
			}
			if ping := knock(t, http.MethodPost, s.URL+test.path, test.token, `{"jsonrpc":"2.0","method":"x"}`); test.status != 200 && ping.status != test.status {
				t.Errorf("%s: a notification got %d", name, ping.status)
			}
		}
		for a, b := range map[string]string{"no role": "an unknown project", "outside its pin": "an invalid project", "revoked": "an unknown tenant"} {
			if bodies[a] != bodies[b] {
				t.Errorf("%q can be told from %q:\n%s\n%s", a, b, bodies[a], bodies[b])
			}
		}
	})
}

func TestGateOnTheWire(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t))
	_, bot := specProject(t, s)
	door := bot.Door("docs").URL
	for _, url := range []string{door, bot.Door("").URL} {
		for _, method := range []string{http.MethodGet, http.MethodDelete} {
			for _, token := range []string{"", bot.Token} {
				if got := knock(t, method, url, token, ""); got.status != 405 || got.header.Get("Allow") != "POST" {
					t.Errorf("%s %s: got %+v", method, url, got)
				}
			}
		}
	}
	for _, header := range [][]string{{"Host", "example.com"}, {"Origin", "http://example.com"}} {
		if got := knock(t, http.MethodPost, door, bot.Token, initializeFrame, header...); got.status != 403 {
			t.Errorf("%s: got %+v", header, got)
		}
	}
	if got := knock(t, http.MethodPost, door, bot.Token, strings.Repeat(" ", 32<<20+1)); got.status != 413 || !strings.Contains(got.body, "32 MiB") {
		t.Errorf("too large: got %+v", got)
	}
}

func TestHeldBackBodyLosesRevokedAccess(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t))
	admin, bot := specProject(t, s)
	const frame = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"doc_read","arguments":{"path":"spec/a.md"}}}`
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	servertest.Must(t, err)
	defer conn.Close()
	answers := bufio.NewReader(conn)
	expect := func(status int) {
		t.Helper()
		response, err := http.ReadResponse(answers, nil)
		servertest.Must(t, err)
		defer response.Body.Close()
		if response.StatusCode != status {
			t.Fatalf("got %s, want %d", response.Status, status)
		}
	}
	fmt.Fprintf(conn, "POST /brain/%s/mcp/docs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
		bot.Tenant, bot.Token, len(frame))
	expect(http.StatusContinue) // the gate has let it in
	admin.Must(http.MethodDelete, client.Path("tokens", bot.TokenID), nil)
	fmt.Fprint(conn, frame)
	expect(http.StatusUnauthorized)
}

func TestRateLimit(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t), func(c *server.Config) { c.RateLimit = 0.01 })
	admin, bot := specProject(t, s)
	door := bot.Door("docs").URL
	if got := knock(t, http.MethodPost, door, bot.Token, initializeFrame); got.status != 200 {
		t.Fatalf("the first request got %+v", got)
	}
	got := knock(t, http.MethodPost, door, bot.Token, initializeFrame)
	var frame struct {
		ID    int
		Error struct{ Data struct{ RetryAfterSec int } }
	}
	servertest.Must(t, json.Unmarshal([]byte(got.body), &frame))
	if wait := frame.Error.Data.RetryAfterSec; got.status != 429 || frame.ID != 1 || wait < 1 || wait > 100 || got.header.Get("Retry-After") != fmt.Sprint(wait) {
		t.Errorf("the second request got %+v", got)
	}

	// The flood comes from the same address as the good tokens, as it would behind a proxy.
	unused := admin.Issue("bot", "mcp-project", "docs")
	for deadline := time.Now().Add(30 * time.Second); knock(t, http.MethodPost, door, bot.Token+"0", initializeFrame).status != 429; {
		if time.Now().After(deadline) {
			t.Fatal("failed authentications are not limited")
		}
	}
	if got := unused.Door("docs").List(); len(got.Tools) != len(projectDoorTools) {
		t.Errorf("another credential got %+v", got)
	}
	if got := knock(t, http.MethodPost, door, "", initializeFrame); got.status != 401 {
		t.Errorf("a client that has yet to sign in got %+v", got)
	}
}

func TestAStoredDefectiveFileDeniesAndNothingIsInherited(t *testing.T) {
	db := storetest.SQLite(t)
	admin, bot := specProject(t, servertest.Start(t, db, func(c *server.Config) { c.CacheBytes = 0 }))
	admin.SetAccess("_tenant", servertest.OpenToAll)
	read := servertest.Args{"path": "spec/a.md"}
	if got := bot.Door("docs").Call("doc_read", read); !got.OK() {
		t.Fatalf("before the damage: %+v", got)
	}
	// No interface saves such a file.
	file, err := sql.Open("sqlite", db.File()+"?_pragma=busy_timeout(10000)")
	servertest.Must(t, err)
	defer file.Close()
	const defective = "{default: deny, access: [{name: all, mode: rw}, {name: b}]}"
	_, err = file.Exec("UPDATE documents SET content = $1, hash = $2 WHERE project = 'docs' AND path = $3",
		[]byte(defective), store.Hash([]byte(defective)), docpath.AccessFile)
	servertest.Must(t, err)
	if got := bot.Door("docs").Call("doc_read", read); got.Status != 200 || got.Code != "no_access_entry" {
		t.Errorf("got %+v", got)
	}
}

func TestDoorRefusesWhileATableIsUnreachable(t *testing.T) {
	for _, table := range []string{"tenants", "documents", "audit_batches"} {
		t.Run(table, func(t *testing.T) {
			db := storetest.SQLite(t)
			s := servertest.Start(t, db, func(c *server.Config) { c.CacheBytes, c.Logger = 0, slog.New(slog.DiscardHandler) })
			_, bot := specProject(t, s)
			file, err := sql.Open("sqlite", db.File()+"?_pragma=busy_timeout(10000)")
			servertest.Must(t, err)
			defer file.Close()
			for _, step := range []struct {
				from, to string
				status   int
			}{{table, "away", 503}, {"away", table, 200}} {
				_, err := file.Exec("ALTER TABLE " + step.from + " RENAME TO " + step.to)
				servertest.Must(t, err)
				bot.Door("docs").List()
				_ = s.Audit.Flush(t.Context(), bot.Tenant) // the log finds out by trying
				for _, got := range []servertest.Answer{bot.Door("docs").List(), bot.Door("docs").Call("doc_read", servertest.Args{"path": "spec/a.md"})} {
					if got.Status != step.status || (got.Header.Get("Retry-After") != "") != (step.status == 503) {
						t.Errorf("want %d, got %+v", step.status, got)
					}
				}
			}
		})
	}
}
