package server_test

import (
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

var updateOpenAPI = flag.Bool("update-openapi", false, "rewrite docs/openapi.json from the routes")

type apiAnswer struct {
	status int
	header http.Header
	body   string
}

// askAPI sends a request line such as "PUT /users/ana" exactly as written, and
// holds every error to the form of a problem.
func askAPI(t *testing.T, as *servertest.Account, line, body string, headers ...string) apiAnswer {
	t.Helper()
	method, route, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, as.URL+"/brain/"+as.Tenant+"/api"+route, strings.NewReader(body))
	servertest.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+as.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	servertest.Must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	servertest.Must(t, err)
	if response.StatusCode >= 400 {
		var p api.Problem
		if json.Unmarshal(content, &p) != nil || p.Status != response.StatusCode || p.Code == "" || p.Detail == "" ||
			response.Header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%.100s: %d is not a problem: %.200s", line, response.StatusCode, content)
		}
	}
	return apiAnswer{response.StatusCode, response.Header, string(content)}
}

// apiStep is a request, the status that it must get, and text that the answer must have.
type apiStep struct {
	as         *servertest.Account
	line, body string
	status     int
	has        string
}

func runAPISteps(t *testing.T, steps ...apiStep) {
	t.Helper()
	for i, step := range steps {
		if got := askAPI(t, step.as, step.line, step.body); got.status != step.status || !strings.Contains(got.body, step.has) {
			t.Errorf("step %d, %.100s %.100s: got %d %.300s, want %d with %q", i, step.line, step.body, got.status, got.body, step.status, step.has)
		}
	}
}

type describedAPI struct {
	Paths map[string]map[string]struct {
		OperationID string
		Security    *[]struct{}
		Parameters  []struct{ Name, In string }
	}
}

var routeParameter = regexp.MustCompile(`\{\w+\}`)

// eachRoute yields every route of the served description that needs a credential.
func eachRoute(t *testing.T, as *servertest.Account, visit func(method, path string, query []string)) {
	t.Helper()
	var described describedAPI
	servertest.Must(t, json.Unmarshal([]byte(askAPI(t, as, "GET /openapi.json", "").body), &described))
	ids := map[string]bool{}
	for path, methods := range described.Paths {
		for method, op := range methods {
			inPath, query := 0, []string(nil)
			for _, p := range op.Parameters {
				if p.In == "query" {
					query = append(query, p.Name)
				} else if p.In == "path" && strings.Contains(path, "{"+p.Name+"}") {
					inPath++
				}
			}
			if op.OperationID == "" || ids[op.OperationID] || inPath != strings.Count(path, "{") {
				t.Errorf("%s %s needs an id of its own, and a field for each parameter of its path", method, path)
			}
			if ids[op.OperationID] = true; op.Security == nil {
				visit(strings.ToUpper(method), path, query)
			}
		}
	}
}

func TestOpenAPIFileDescribesTheRoutes(t *testing.T) {
	const file = "../docs/openapi.json"
	admin := servertest.Start(t, storetest.SQLite(t)).Default(t)
	served := askAPI(t, admin, "GET /openapi.json", "").body
	if *updateOpenAPI {
		servertest.Must(t, os.WriteFile(file, []byte(served), 0o600))
	}
	kept, err := os.ReadFile(file)
	servertest.Must(t, err)
	if diff := cmp.Diff(string(kept), served); diff != "" {
		t.Errorf("run: go test ./server -run OpenAPI -update-openapi\n%.2000s", diff)
	}
}

func TestEveryAPIRouteNeedsAnAccountCredential(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t))
	admin := s.Default(t)
	admin.AddProject("p")
	callers := map[*servertest.Account]int{
		servertest.NewAccount(t, s.URL, admin.Tenant, ""):                   http.StatusUnauthorized,
		servertest.NewAccount(t, s.URL, admin.Tenant, s.NewTenant(t).Token): http.StatusUnauthorized,
		admin.Issue("admin", "mcp-project", "p"):                            http.StatusForbidden,
		admin.Issue("admin", "mcp-global", ""):                              http.StatusForbidden,
	}
	eachRoute(t, admin, func(method, path string, _ []string) {
		for caller, want := range callers {
			got := askAPI(t, caller, method+" "+routeParameter.ReplaceAllString(path, "p"), "{}")
			if got.status != want || strings.HasPrefix(got.header.Get("WWW-Authenticate"), "Bearer") != (want == http.StatusUnauthorized) {
				t.Errorf("%s %s: got %d %v, want %d", method, path, got.status, got.header, want)
			}
		}
	})
}

func TestNoAPIRouteFailsOnBadInput(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		admin := servertest.Start(t, db).Default(t)
		values := []string{"%00", "%ff", "99999999999999999999", strings.Repeat("x", 3000)}
		bodies := []string{"null", "[]", "\xff"}
		tried := map[[2]string]bool{}
		try := func(line, body string) {
			if tried[[2]string{line, body}] {
				return
			}
			tried[[2]string{line, body}] = true
			if got := askAPI(t, admin, line, body); got.status >= 500 {
				t.Errorf("%.100s %.20q: %d %s", line, body, got.status, got.body)
			}
		}
		eachRoute(t, admin, func(method, path string, query []string) {
			admin.AddProject("p")
			inProject := strings.Replace(path, "{project}", "p", 1)
			valid := method + " " + routeParameter.ReplaceAllString(inProject, "x")
			for _, value := range values {
				try(method+" "+routeParameter.ReplaceAllString(path, value), "{}")
				try(method+" "+routeParameter.ReplaceAllString(inProject, value), "{}")
				for _, name := range query {
					try(valid+"?"+name+"="+value, "{}")
				}
			}
			for _, body := range bodies {
				try(valid, body)
			}
		})
	})
}

func TestAPINamesWhatIsWrongWithARequest(t *testing.T) {
	a := servertest.Start(t, storetest.SQLite(t)).Default(t)
	a.AddProject("p")
	runAPISteps(t, []apiStep{
		{a, "GET /nothing", "", 404, "no such route"},
		{a, "PATCH /users/ana", "", 405, "method"},
		{a, "GET /tokens?projekt=p", "", 400, "user, project"},
		{a, "GET /tokens?user=a&user=b", "", 400, "more than once"},
		{a, "GET /projects/p/docs?limit=-1", "", 400, "limit must be a whole number"},
		{a, "PUT /projects/-p", "", 400, "starts with a letter or digit"},
		{a, "PUT /users/%E2%84%AAim", "", 400, "not a valid name"},
		{a, "PUT /users/ana", `{"Disabled": true}`, 400, "kind, email, disabled"},
		{a, "PUT /users/ana", `{"disabled": "yes"}`, 400, "true or false"},
		{a, "PUT /users/ana", `{"disabled": true, "disabled": false}`, 400, "duplicate"},
		{a, "PUT /users/ana", `{} {}`, 400, "not valid JSON"},
		{a, "PUT /users/ana", strings.Repeat("[", 65), 400, "64"},
		{a, "PUT /users/ana", `{"kind": "robot"}`, 400, "human or service"},
		{a, "PUT /users/ana", `{"email": "Ana <ana@example.com>"}`, 400, "one address"},
		{a, "GET /users/ana", "", 404, "no user"},
		{a, "PUT /users/ana", "\ufeff{}\r\n", 200, `"kind":"human"`},
		{a, "PUT /grants/ana", `{"role": "owner"}`, 400, "reader, writer or admin"},
		{a, "PUT /grants/ana", "", 400, "role"},
		{a, "PUT /projects//grants/ana", `{"role": "admin"}`, 400, "no project"},
		{a, "PUT /projects/q/grants/ana", `{"role": "reader"}`, 404, "no project"},
		{a, "DELETE /projects/p/grants/ana", "", 404, "no grant"},
		{a, "POST /tokens", `{"profile": "mcp-project"}`, 400, "pinned"},
		{a, "POST /tokens", `{"project": "q"}`, 404, "no project"},
		{a, "POST /tokens", `{"profile": "account", "project": "p"}`, 400, "pinned"},
		{a, "POST /tokens", `{"profile": "account", "allowedTools": ["doc_read"]}`, 400, "allowedTools"},
		{a, "POST /tokens", `{"project": "p", "allowedTools": ["doc_raed"]}`, 400, "doc_read"},
		{a, "POST /tokens", `{"project": "p", "expiresIn": 0}`, 400, "expiresIn"},
		{a, "POST /tokens", `{"project": "p", "expiresIn": 9223372036854775807}`, 400, "100 years"},
		{a, "POST /tokens", `{"project": "p", "expiresIn": 1.5}`, 400, "whole number"},
		{a, "POST /tokens", `{"project": "p", "label": "a\u0000"}`, 400, "NUL"},
		{a, "GET /tokens?project=p", "", 200, "[]"},
	}...)
	if got := askAPI(t, a, "DELETE /tokens/"+a.Token, ""); got.status != 400 || strings.Contains(got.body, a.Token[len(a.Token)-20:]) {
		t.Errorf("a secret in place of an id: %d %s", got.status, got.body)
	}
}

func TestAPIDocumentsAndTheirPreconditions(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		a := servertest.Start(t, db).Default(t)
		a.AddProject("p")
		const doc, page = " /projects/p/docs/a/b.html", "\xff\x00<script>alert(1)</script>"
		tag := func(content string) string { return `"` + store.Hash([]byte(content)) + `"` }
		for i, step := range []struct {
			line, body string
			headers    []string
			status     int
		}{
			{"PUT" + doc, "one", []string{"If-Match", "*"}, 412},
			{"PUT" + doc, "one", []string{"If-None-Match", "*"}, 201},
			{"PUT" + doc, "two", nil, 428},
			{"PUT" + doc, "two", []string{"If-None-Match", "*"}, 412},
			{"PUT" + doc, "two", []string{"If-Match", tag("other")}, 412},
			{"PUT" + doc, "two", []string{"If-Match", tag("other") + ", " + tag("one")}, 200},
			{"PUT" + doc, "two", []string{"If-Match", "*", "Content-Encoding", "gzip"}, 400},
			{"PUT" + doc, page, []string{"If-Match", store.Hash([]byte("two"))}, 200},
			{"GET" + doc, "", []string{"If-None-Match", tag(page)}, 304},
			{"DELETE" + doc, "", nil, 428},
			{"DELETE" + doc, "", []string{"If-Match", tag("two")}, 412},
			{"PUT /projects/p/locks/a/b.html", "{}", nil, 400},
			{"PUT /projects/p/locks/a/b.html", `{"lockedFor": ["USER"]}`, nil, 200},
			{"PUT" + doc, "three", []string{"If-Match", "*"}, 423},
			{"DELETE" + doc, "", []string{"If-Match", "*"}, 423},
			{"DELETE /projects/p/locks/a/b.html", "", nil, 200},
			{"PUT /projects/p/docs/a", "", nil, 409},
			{"PUT /projects/p/docs/a/", "", nil, 400},
			{"PUT /projects/p/docs/a/%2e%2e/c", "", nil, 400},
			{"PUT /projects/p/docs/big", strings.Repeat("x", 8<<20+1), nil, 413},
			{"PUT /projects/q/docs/a", "", nil, 404},
		} {
			if got := askAPI(t, a, step.line, step.body, step.headers...); got.status != step.status {
				t.Errorf("step %d, %s: got %d %s, want %d", i, step.line, got.status, got.body, step.status)
			}
		}
		got := askAPI(t, a, "GET"+doc, "")
		if got.body != page || got.header.Get("ETag") != tag(page) {
			t.Errorf("read back %q with the tag %s", got.body, got.header.Get("ETag"))
		}
		for name, want := range map[string]string{
			"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff",
			"Content-Disposition": "attachment", "Content-Security-Policy": "sandbox", "Cache-Control": "no-store",
		} {
			if !strings.Contains(got.header.Get(name), want) {
				t.Errorf("%s is %q, want %q", name, got.header.Get(name), want)
			}
		}
		runAPISteps(t, []apiStep{
			{a, "PUT /projects/P/docs/100%2541", "x", 201, `"path":"100%41"`},
			{a, "PUT /projects/p/docs/c%2F100%2541+", "x", 201, `"path":"c/100%41+"`},
			{a, "PUT /projects/p/docs//cafe%CC%81", "", 201, "\"path\":\"caf\u00e9\""},
			{a, "GET /projects/p/docs?limit=2", "", 200, `"next":"a/b.html"`},
			{a, "GET /projects/p/docs?after=a/b.html&limit=1", "", 200, `[{"path":"c/100%41+"`},
			{a, "GET /projects/p/docs?prefix=ca", "", 200, `{"documents":[]}`},
			{a, "PUT /projects/p/docs/" + docpath.AccessFile, "default: allow\naccess: []", 422, `"line":1,"column":10`},
			{a, "PUT /projects/p/docs/" + docpath.AccessFile, "{default: deny, access: [{name: a, mode: ro}], tests: [{caller: {}, none: hr/}]}", 422, "hr/"},
		}...)
		if got := askAPI(t, a, "DELETE"+doc, "", "If-Match", tag(page)); got.status != 204 || askAPI(t, a, "GET"+doc, "").status != 404 {
			t.Errorf("deleting: %d %s", got.status, got.body)
		}
	})
}
