//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

type args = servertest.Args

func TestReplicas(t *testing.T) {
	databases := map[string]func(*testing.T) storetest.Database{
		"sqlite":    func(t *testing.T) storetest.Database { t.Helper(); return storetest.SQLite(t) },
		"postgres":  func(t *testing.T) storetest.Database { t.Helper(); return storetest.Postgres(t) },
		"pgbouncer": func(t *testing.T) storetest.Database { t.Helper(); return behindPgBouncer(t, storetest.Postgres(t)) },
	}
	for name, database := range databases {
		t.Run(name, func(t *testing.T) {
			replicas := serveReplicas(t, database(t), 3)
			agent := replicas[0].openProject()
			stopLoad := keepBusy(t, replicas, agent)
			for round := range 6 {
				checkChangesShowAtOnce(t, replicas, round)
			}
			checkConcurrentEdits(t, replicas, agent)
			checkRacingCreates(t, replicas, agent)
			stopLoad()
			replicas[1].verifyLog(t)
		})
	}
}

// keepBusy reads and writes on every replica, so that caches fill while they are being dropped.
func keepBusy(t *testing.T, replicas []running, agent *servertest.Account) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var busy sync.WaitGroup
	for i, replica := range replicas {
		door := replica.door(agent)
		busy.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				tool, arguments := "doc_read", args{"path": fmt.Sprint("round-", n%6, ".md")}
				if n%8 == 0 {
					tool, arguments = "doc_write", args{"path": fmt.Sprint("load/", i, "-", n), "content": "load"}
				}
				if answer, err := door.Try(tool, arguments); ctx.Err() == nil && (err != nil || !answer.OK() && answer.Code != "not_found") {
					t.Errorf("under load, %s got %+v, %v", tool, answer, err)
					return
				}
			}
		})
	}
	stop = func() { cancel(); busy.Wait() }
	t.Cleanup(stop)
	return stop
}

func checkChangesShowAtOnce(t *testing.T, replicas []running, round int) {
	t.Helper()
	admin := replicas[round%len(replicas)].admin
	user, project := fmt.Sprint("bot", round), fmt.Sprint("q", round)
	path := fmt.Sprint("round-", round, ".md")
	// Each check also leaves every replica with the answer cached that the next change must end.
	everywhere := func(after string, agent *servertest.Account, project, tool string, arguments args, want string) {
		t.Helper()
		for i, replica := range replicas {
			answer := agent.At(replica.admin.URL).Door(project).Call(tool, arguments)
			if got := fmt.Sprint(answer.Status, " ", answer.Code, answer.Body); got != want {
				t.Fatalf("after %s, %s on replica %d gives %q, want %q", after, tool, i, got, want)
			}
		}
	}

	reader := admin.AddAgent(user, "p", "reader")
	for _, content := range []string{"first", "second"} {
		admin.Put("p", path, content)
		everywhere("a write", reader, "p", "doc_read", args{"path": path}, "200 "+content)
		everywhere("a write", reader, "p", "doc_grep_path", args{"pattern": content, "glob": path}, "200 "+path+":1:"+content+"\n")
	}

	admin.AddProject(project)
	admin.Put(project, "a.md", "text")
	admin.Grant(user, project, "reader")
	agent := admin.Issue(user, "mcp-project", project)
	read := func(after, want string) {
		t.Helper()
		everywhere(after, agent, project, "doc_read", args{"path": "a.md"}, want)
	}
	admin.SetAccess("_tenant", "{default: deny, access: []}")
	read("closing the tenant's file", "200 no_access_entry")
	admin.SetAccess("_tenant", servertest.OpenToAll)
	read("opening the tenant's file", "200 text")
	admin.SetAccess(project, "{default: deny, access: [{name: narrow, mode: ro, paths: [spec/]}]}")
	read("adding the project's file", "200 path_not_allowed")
	admin.SetAccess(project, servertest.OpenToAll)
	read("widening the project's file", "200 text")
	admin.Must(http.MethodDelete, client.Path("projects", project, "grants", user), nil)
	read("removing the grant", "403 ")
	admin.Grant(user, "", "reader")
	read("a grant on the tenant", "200 text")
	admin.Must(http.MethodPut, client.Path("users", user), args{"disabled": true})
	read("disabling the user", "401 ")
	admin.Must(http.MethodPut, client.Path("users", user), args{"disabled": false})
	read("enabling the user", "200 text")
	admin.Must(http.MethodDelete, client.Path("tokens", agent.TokenID), nil)
	read("the revocation", "401 ")
}

func checkConcurrentEdits(t *testing.T, replicas []running, agent *servertest.Account) {
	t.Helper()
	const editors, edits = 12, 8
	lines := func(count int) (text string) {
		for i := range editors {
			text += fmt.Sprintf("<%d:%d>\n", i, count)
		}
		return text
	}
	replicas[0].admin.Put("p", "shared.md", lines(0))
	inParallel(t, editors, func(i int) error {
		for n := range edits {
			answer, err := replicas[(i+n)%len(replicas)].door(agent).Try("doc_edit",
				args{"path": "shared.md", "oldText": fmt.Sprintf("<%d:%d>", i, n), "newText": fmt.Sprintf("<%d:%d>", i, n+1)})
			if !answer.OK() {
				return fmt.Errorf("edit %d of editor %d: %+v, %w", n, i, answer, err)
			}
		}
		return nil
	})
	if got, _ := replicas[2].admin.Read("p", "shared.md"); got != lines(edits) {
		t.Errorf("after every edit, the document holds %q", got)
	}
}

func checkRacingCreates(t *testing.T, replicas []running, agent *servertest.Account) {
	t.Helper()
	for round := range 5 {
		path := fmt.Sprint("raced-", round)
		var winners atomic.Int32
		var winner atomic.Value
		inParallel(t, 9, func(i int) error {
			content := strings.Repeat("x", i+1)
			answer, err := replicas[i%len(replicas)].door(agent).Try("doc_write", args{"path": path, "content": content})
			if answer.OK() {
				winners.Add(1)
				winner.Store(content)
			} else if answer.Code != "precondition_required" {
				return fmt.Errorf("a racing create got %+v, %w", answer, err)
			}
			return nil
		})
		if got, _ := replicas[1].admin.Read("p", path); winners.Load() != 1 || got != winner.Load() {
			t.Errorf("%d creates won, and the document holds %q", winners.Load(), got)
		}
	}
}
