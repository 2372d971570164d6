package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	sqlite   = "SQLite"
	postgres = "PostgreSQL"
)

func (b *bench) engines() []string {
	if b.postgres == "" {
		return []string{sqlite}
	}
	return []string{sqlite, postgres}
}

// postern is a server on a store of its own, with its defaults but for the rate limit.
type postern struct {
	process
	bench          *bench
	data, database string
	flags          []string
	adminToken     string
}

func (b *bench) startPostern(engine string, flags ...string) *postern {
	p := &postern{bench: b, data: b.tempDir(), flags: flags}
	if engine == postgres {
		p.database = b.newDatabase()
	}
	p.serve()
	p.adminToken = strings.TrimSpace(string(must(os.ReadFile(filepath.Join(p.data, "admin-token")))))
	return p
}

func (p *postern) serve() {
	p.process = p.bench.start(p.command(append([]string{"serve", "--listen", "127.0.0.1:0", "--rate-limit", "0"}, p.flags...)...))
}

func (b *bench) newDatabase() string {
	name := "bench_" + strings.ToLower(rand.Text())
	execute := func(statement string) {
		conn := must(pgx.Connect(b.ctx, b.postgres))
		must(conn.Exec(b.ctx, statement))
		check(conn.Close(b.ctx))
	}
	execute("CREATE DATABASE " + name)
	b.onExit(func() { execute("DROP DATABASE " + name + " WITH (FORCE)") })
	address := must(url.Parse(b.postgres))
	address.Path = name
	return address.String()
}

func (p *postern) command(args ...string) *exec.Cmd {
	cmd := p.bench.command(p.bench.program, args...)
	cmd.Env = append(os.Environ(), "POSTERN_DATA="+p.data, "POSTERN_DATABASE="+p.database)
	return cmd
}

func (p *postern) run(args ...string) string { return run(p.command(args...)) }

func (p *postern) request(method, path, body string) *http.Request {
	request := must(http.NewRequestWithContext(p.bench.ctx, method, p.url+"/brain/default"+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+p.adminToken)
	return request
}

// overwrite, after a document's route, sends "If-Match: *".
const overwrite = "!"

// api calls a route as the admin.
func (p *postern) api(method, path, body string) []byte {
	request := p.request(method, "/api"+path, body)
	if !strings.Contains(path, "/docs/") {
		request.Header.Set("Content-Type", "application/json")
	} else if path, overwrites := strings.CutSuffix(request.URL.Path, overwrite); overwrites {
		request.URL.Path = path
		request.Header.Set("If-Match", "*")
	}
	return fetch(http.DefaultClient, request)
}

func fetch(client *http.Client, request *http.Request) []byte {
	response, err := client.Do(request)
	check(err)
	defer response.Body.Close()
	answer := must(io.ReadAll(response.Body))
	require(response.StatusCode/100 == 2, "%s %s: %s: %.500s", request.Method, request.URL, response.Status, answer)
	return answer
}

type credential struct{ ID, Token string }

func (p *postern) issue(user, profile, project string) (c credential) {
	check(json.Unmarshal(p.api(http.MethodPost, "/tokens", fmt.Sprintf(`{"user":%q,"profile":%q,"project":%q}`, user, profile, project)), &c))
	return c
}

// addAgents makes writers on the project, each a user with a token of its own.
func (p *postern) addAgents(project string, count int) (agents []credential) {
	for i := range count {
		user := fmt.Sprintf("%s-agent-%d", project, i)
		p.api(http.MethodPut, "/users/"+user, `{"kind":"service"}`)
		p.api(http.MethodPut, "/projects/"+project+"/grants/"+user, `{"role":"writer"}`)
		agents = append(agents, p.issue(user, "mcp-project", project))
	}
	return agents
}

// accessFile lets the agents write under the paths, in the last of at least that many entries.
func accessFile(entries int, agents []credential, paths string) string {
	var file strings.Builder
	file.WriteString("default: deny\naccess:\n")
	for i := range entries - len(agents) {
		filter := fmt.Sprintf("token: tok_%016d", i)
		if i%2 == 1 {
			filter = fmt.Sprintf("users: [person-%d]", i)
		}
		fmt.Fprintf(&file, "  - name: other-%d\n    %s\n    mode: ro\n    paths: [team-%d/, shared/]\n", i, filter, i)
	}
	for i, agent := range agents {
		fmt.Fprintf(&file, "  - name: agent-%d\n    token: %s\n    mode: rw\n    paths: [%s]\n", i, agent.ID, paths)
	}
	return file.String()
}

func accessFileRoute(project string) string {
	return "/projects/" + project + "/docs/_vance/config/mcp-access.yaml"
}

// open pushes a folder into a new project, and lets agents write under the paths.
func (p *postern) open(project, dir string, agents int, paths string) ([]credential, endpoint) {
	p.run("push", dir, "--project", project)
	credentials := p.addAgents(project, agents)
	p.api(http.MethodPut, accessFileRoute(project), accessFile(5, credentials, paths))
	return credentials, p.door(project, credentials...)
}

// confined is the paths of an agent on a generated corpus, so that Rego has prefixes to check.
const confined = "docs/, README.md"

func (p *postern) door(project string, credentials ...credential) endpoint {
	e := endpoint{url: strings.TrimSuffix(p.url+"/brain/default/mcp/"+project, "/")}
	for _, c := range credentials {
		e.tokens = append(e.tokens, c.Token)
	}
	return e
}
