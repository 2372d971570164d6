//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

func (r running) auditRecords(t *testing.T) (records []audit.Record) {
	t.Helper()
	response, err := r.admin.Do(t.Context(), http.MethodGet, "/audit", nil, nil)
	servertest.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	for decoder := json.NewDecoder(response.Body); decoder.More(); {
		var record audit.Record
		servertest.Must(t, decoder.Decode(&record))
		records = append(records, record)
	}
	return records
}

func (r running) documents(t *testing.T, project string) []api.Document {
	t.Helper()
	// Before its first commit the project may not exist, which is no documents.
	page, _ := client.Get[api.DocumentPage](t.Context(), r.admin.Client, client.Path("projects", project, "docs")+"?limit=10000")
	return page.Documents
}

// checkAudited fails unless each version of each document has exactly one record, and no record lacks its version.
func (r running) checkAudited(t *testing.T, project string) {
	t.Helper()
	unmatched := map[string]int{}
	for _, d := range r.documents(t, project) {
		for version := range d.Version {
			unmatched[fmt.Sprint(d.Path, "@", version+1)]++
		}
	}
	for _, record := range r.auditRecords(t) {
		for _, d := range record.Documents {
			if record.Project == project && d.Use == audit.Written {
				unmatched[fmt.Sprint(d.Path, "@", d.Version)]--
			}
		}
	}
	for version, count := range unmatched {
		if count != 0 {
			t.Errorf("%s has %d audit records", version, 1-count)
		}
	}
	r.verifyLog(t)
}

// counted is a document whose two ends hold the same number, unless an edit was half applied.
func counted(n int64) string {
	return fmt.Sprintf("<%d>\n%s[%d]\n", n, strings.Repeat("filler\n", 2000), n)
}

func TestKillDuringWritesLosesNothingAcknowledged(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		const writers, kills = 8, 8
		server := serveProcess(t, db)
		agent := server.openProject()
		acknowledged := make([]int64, writers)
		for i := range writers {
			server.admin.Put("p", fmt.Sprint(i), counted(0))
		}
		for kill := range kills {
			var writes atomic.Int64
			door := server.door(agent)
			inParallel(t, writers, func(i int) error {
				for n := acknowledged[i]; ; n++ {
					answer, gone := door.Try("doc_edit", args{"path": fmt.Sprint(i), "edits": []args{
						{"oldText": fmt.Sprint("<", n, ">"), "newText": fmt.Sprint("<", n+1, ">")},
						{"oldText": fmt.Sprint("[", n, "]"), "newText": fmt.Sprint("[", n+1, "]")},
					}})
					if gone != nil {
						return nil //nolint:nilerr // the server was killed
					}
					if !answer.OK() {
						return fmt.Errorf("edit %d: %+v", n, answer)
					}
					if acknowledged[i] = n + 1; writes.Add(1) == int64(20+17*kill) {
						_ = server.stop(syscall.SIGKILL)
					}
				}
			})
			server = serveProcess(t, db)
			for i, n := range acknowledged {
				switch got, _ := server.admin.Read("p", fmt.Sprint(i)); got {
				case counted(n):
				case counted(n + 1): // committed, but the answer never left
					acknowledged[i]++
				default:
					t.Fatalf("after %d acknowledged edits, document %d starts %.10q and ends %q", n, i, got, got[max(0, len(got)-10):])
				}
			}
		}
		server.checkAudited(t, "p")
	})
}

const treeFiles = 1500

func treeFile(i, generation int) (path, content string) {
	return fmt.Sprintf("d%d/f%d.md", i%20, i), strings.Repeat(fmt.Sprintln("file", i, "generation", generation), 100)
}

func writeTree(t *testing.T, dir string, generation int) {
	t.Helper()
	for i := range treeFiles {
		path, content := treeFile(i, generation)
		servertest.Must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(path)), 0o700))
		servertest.Must(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
	}
}

// arrived counts the project's documents that are of this generation. Any other must be of an earlier one.
func (r running) arrived(t *testing.T, project string, generation int) (count int) {
	t.Helper()
	for _, d := range r.documents(t, project) {
		var folder, i int
		if _, err := fmt.Sscanf(d.Path, "d%d/f%d.md", &folder, &i); err != nil {
			if !strings.HasPrefix(d.Path, "_vance/") {
				t.Fatalf("the project has a stray document %s", d.Path)
			}
			continue
		}
		for g := generation; ; g-- {
			if _, content := treeFile(i, g); store.Hash([]byte(content)) == d.Hash {
				count += 1 - min(generation-g, 1)
				break
			} else if g == 0 {
				t.Fatalf("%s holds what no file ever did", d.Path)
			}
		}
	}
	return count
}

// killOnProgress kills the server as soon as it has committed some change.
func (r running) killOnProgress(t *testing.T, project string, generation int) {
	t.Helper()
	eventually(t, "some files arrive", func() bool { return r.arrived(t, project, generation) > 0 })
	_ = r.stop(syscall.SIGKILL)
}

func TestKillDuringAPushIsSafeToRepeat(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		const kills = 3
		dir, data := t.TempDir(), t.TempDir()
		server := serveProcess(t, db)
		for generation := range kills {
			writeTree(t, dir, generation)
			push := server.command(t, data, "push", dir, "--project", "p")
			server.killOnProgress(t, "p", generation)
			_ = push.stop(syscall.SIGKILL)
			server = serveProcess(t, db)
			servertest.Must(t, server.command(t, data, "push", dir, "--project", "p").wait())
			if got := server.arrived(t, "p", generation); got != treeFiles {
				t.Fatalf("%d of %d files arrived", got, treeFiles)
			}
		}
		server.checkAudited(t, "p")
	})
}

func TestKillDuringAShareLosesNeitherSide(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		const kills = 3
		dir := filepath.Join(t.TempDir(), "p")
		share := func() running { return serveProcess(t, db, "share", dir, "--mode", "rw") }
		for generation := range kills {
			writeTree(t, dir, generation)
			share().killOnProgress(t, "p", generation)

			server := share()
			eventually(t, "every file arrives", func() bool { return server.arrived(t, "p", generation) == treeFiles })
			path, _ := treeFile(generation, generation)
			server.admin.Put("p", path, "from the server")
			_ = server.stop(syscall.SIGKILL)

			server = share()
			eventually(t, "the acknowledged write reaches the disk", func() bool {
				content, _ := os.ReadFile(filepath.Join(dir, path))
				return string(content) == "from the server"
			})
			_, content := treeFile(generation, generation)
			servertest.Must(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
			eventually(t, "the file's change arrives", func() bool { got, _ := server.admin.Read("p", path); return got == content })
			server.checkAudited(t, "p")
			_ = server.stop(syscall.SIGKILL)
		}
	})
}

func TestSIGTERMFinishesCallsAndWritesTheLog(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		server := serveProcess(t, db)
		door := server.door(server.openProject())
		const reads = 25
		for range reads {
			door.Call("doc_read", args{"path": "missing.md"})
		}

		// The interim answer shows that the handler has begun to read.
		conn := dialServer(t, server)
		fmt.Fprintf(conn, "PUT /brain/default/api/projects/p/docs/late.md HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
			"Expect: 100-continue\r\nContent-Length: 4\r\n\r\n", suppliedToken)
		answers := bufio.NewReader(conn)
		status := func() int {
			response, err := http.ReadResponse(answers, nil)
			servertest.Must(t, err)
			servertest.Must(t, response.Body.Close())
			return response.StatusCode
		}
		if got := status(); got != http.StatusContinue {
			t.Fatalf("got %d", got)
		}
		http.DefaultClient.CloseIdleConnections()
		servertest.Must(t, server.cmd.Process.Signal(syscall.SIGTERM))
		eventually(t, "the server stops listening", func() bool { return server.probe(t, "/healthz") == 0 })
		_, err := io.WriteString(conn, "late")
		servertest.Must(t, err)
		if got := status(); got != http.StatusCreated {
			t.Errorf("the call in flight got %d", got)
		}
		servertest.Must(t, server.wait())

		server = serveProcess(t, db)
		recorded := 0
		for _, record := range server.auditRecords(t) {
			if record.Tool == "doc_read" {
				recorded++
			}
		}
		if got, _ := server.admin.Read("p", "late.md"); got != "late" || recorded != reads {
			t.Errorf("the document holds %q, and %d of %d reads were recorded", got, recorded, reads)
		}
	})
}
