//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// probe returns the status of a GET, or 0 if nothing answers.
func (r running) probe(t *testing.T, path string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, r.admin.URL+path, nil)
	servertest.Must(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	_ = response.Body.Close()
	return response.StatusCode
}

// checkRefusesAll holds a server whose store is away to 503, though it has the answers cached.
func checkRefusesAll(t *testing.T, server running, door servertest.Door) {
	t.Helper()
	refused := func(answer servertest.Answer, err error) error {
		if answer.Status != http.StatusServiceUnavailable || answer.Header.Get("Retry-After") == "" {
			return fmt.Errorf("the door answered %+v, %w", answer, err)
		}
		return nil
	}
	checks := []func() error{
		func() error { return refused(door.Try("doc_read", args{"path": "a.md"})) },
		func() error { return refused(door.Try("doc_write", args{"path": "b.md", "content": ""})) },
		func() error { return refused(door.Post("tools/list", args{})) },
		func() error {
			if err := server.admin.Send(t.Context(), http.MethodGet, "/projects", nil); fault.CodeOf(err) != fault.Unavailable {
				return fmt.Errorf("the API answered %w", err)
			}
			return nil
		},
		func() error {
			if alive, ready := server.probe(t, "/healthz"), server.probe(t, "/readyz"); alive != http.StatusOK || ready != http.StatusServiceUnavailable {
				return fmt.Errorf("healthz is %d and readyz %d", alive, ready)
			}
			return nil
		},
	}
	inParallel(t, len(checks), func(i int) error { return checks[i]() })
}

// awaitRecovery fails if the first answer that is no refusal is not the wanted one.
func awaitRecovery(t *testing.T, door servertest.Door, want string) {
	t.Helper()
	var answer servertest.Answer
	eventually(t, "the server recovers", func() bool {
		answer = door.Call("doc_read", args{"path": "a.md"})
		return answer.Status != http.StatusServiceUnavailable
	})
	if got := fmt.Sprint(answer.Status, " ", answer.Code, answer.Body); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestPostgresStoppedRestartedAndRestored(t *testing.T) {
	t.Parallel()
	pg := startOwnPostgres(t, openDir(t))
	replicas := serveReplicas(t, pg.Database, 2)
	admin, agent := replicas[0].admin, replicas[0].openProject()
	admin.Put("p", "a.md", "backed up")
	awaitRecovery(t, replicas[1].door(agent), "200 backed up")

	servertest.Must(t, pg.stop(syscall.SIGINT))
	checkRefusesAll(t, replicas[1], replicas[1].door(agent))
	pg.run("cp", "-a", "data", "backup")
	pg.start()
	awaitRecovery(t, replicas[0].door(agent), "200 backed up")

	later := admin.Issue("bot", "mcp-project", "p")
	admin.Put("p", "a.md", "lost by the restore")
	awaitRecovery(t, replicas[1].door(later), "200 lost by the restore")

	_ = pg.stop(syscall.SIGQUIT)
	pg.run("sh", "-c", "rm -r data && mv backup data")
	pg.start()
	// The restored history passes the old one's number before the second replica looks.
	awaitRecovery(t, replicas[0].door(agent), "200 backed up")
	for i := range 4 {
		admin.Put("p", fmt.Sprint("other-", i), "")
	}
	awaitRecovery(t, replicas[1].door(later), "401 ")
	awaitRecovery(t, replicas[1].door(agent), "200 backed up")
	replicas[1].verifyLog(t)
}

func TestPostgresBehindAStalledProxy(t *testing.T) {
	t.Parallel()
	db := storetest.Postgres(t)
	var stalled sync.RWMutex
	direct := serveProcess(t, db)
	server := serveProcess(t, behindProxy(t, db, &stalled))
	revoked := direct.openProject()
	agent := direct.admin.Issue("bot", "mcp-project", "p")
	direct.admin.Put("p", "a.md", "old")
	awaitRecovery(t, server.door(revoked), "200 old")
	// With nothing left to write, the stalled replica holds no lock.
	server.verifyLog(t)

	stalled.Lock()
	resume := sync.OnceFunc(stalled.Unlock)
	t.Cleanup(resume)
	direct.admin.Must(http.MethodDelete, client.Path("tokens", revoked.TokenID), nil)
	direct.admin.Put("p", "a.md", "new")
	checkRefusesAll(t, server, server.door(revoked))
	resume()

	awaitRecovery(t, server.door(revoked), "401 ")
	awaitRecovery(t, server.door(agent), "200 new")
}

// smallDisk returns a folder on a file system of its own, and a way to resize that.
func smallDisk(t *testing.T) (dir string, resize func(megabytes int)) {
	t.Helper()
	dir = openDir(t)
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256m"); err != nil {
		storetest.Missing(t, "the right to mount a file system")
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir, func(spare int) {
		var disk syscall.Statfs_t
		servertest.Must(t, syscall.Statfs(dir, &disk))
		used := int64(disk.Blocks-disk.Bfree) * disk.Bsize
		servertest.Must(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT, fmt.Sprint("size=", used+int64(spare)<<20)))
	}
}

func TestAFullDiskFailsWritesAndDamagesNothing(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			dir, leaveRoom := smallDisk(t)
			db := storetest.Database{Dir: filepath.Join(dir, "postern")}
			if engine == "postgres" {
				db = startOwnPostgres(t, dir).Database
			}
			server := serveProcess(t, db)
			door := server.door(server.openProject())
			server.admin.Put("p", "a.md", "early")

			leaveRoom(2)
			written := map[string]string{}
			var answer servertest.Answer
			for {
				var content strings.Builder
				for content.Len() < 200_000 {
					content.WriteString(rand.Text())
				}
				path := fmt.Sprint("fill/", len(written))
				if answer = door.Call("doc_write", args{"path": path, "content": content.String()}); !answer.OK() {
					break
				}
				written[path] = content.String()
			}
			if answer.Status != http.StatusServiceUnavailable || len(written) == 0 {
				t.Errorf("after %d writes, a full disk gives %+v", len(written), answer)
			}
			eventually(t, "the server's log names the cause", func() bool {
				log := server.printed()
				return strings.Contains(log, "disk is full") || strings.Contains(log, "No space left")
			})

			leaveRoom(100)
			awaitRecovery(t, door, "200 early")
			server.admin.Put("p", "b.md", "late")
			for path, want := range written {
				if got, _ := server.admin.Read("p", path); got != want {
					t.Errorf("%s is damaged", path)
				}
			}
			if got, want := len(server.documents(t, "p")), len(written)+3; got != want {
				t.Errorf("the project has %d documents, want %d", got, want)
			}
			server.checkAudited(t, "p")
		})
	}
}
