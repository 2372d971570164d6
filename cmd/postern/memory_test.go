//go:build linux

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

func dialServer(t *testing.T, server running) net.Conn {
	t.Helper()
	conn, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", strings.TrimPrefix(server.admin.URL, "http://"))
	servertest.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// checkPeakMemory holds the process to the stated bound, which is the cache plus 200 MB.
func (p *process) checkPeakMemory(t *testing.T, after string, cacheBytes int) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprint("/proc/", p.cmd.Process.Pid, "/status"))
	servertest.Must(t, err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	servertest.Must(t, err)
	t.Logf("after %s: %d MB", after, kibibytes<<10/1e6)
	build, _ := debug.ReadBuildInfo()
	// The race detector's own memory is several times the program's.
	if kibibytes<<10 > cacheBytes+200e6 && !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Fatalf("after %s, the server has held %d MB", after, kibibytes<<10/1e6)
	}
}

func TestHeavyAndStalledClientsStayWithinTheMemoryBound(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		const cacheBytes, clients = 32 << 20, 12
		server := serveProcess(t, db, "serve", "--cache-size", strconv.Itoa(cacheBytes))
		agents := []*servertest.Account{server.openProject()}
		for len(agents) < 4 {
			agents = append(agents, server.admin.Issue("bot", "mcp-project", "p"))
		}
		callAll := func(tool string, arguments func(path string) args) {
			t.Helper()
			inParallel(t, clients, func(i int) error {
				answer, err := server.door(agents[i%len(agents)]).Try(tool, arguments(fmt.Sprint(i)))
				// On a busy machine, a search may spend its time waiting for its turn.
				if !answer.OK() && !strings.Contains(answer.Text, "limit of 10 seconds") {
					return fmt.Errorf("%s: %d %.200s, %w", tool, answer.Status, answer.Text, err)
				}
				return nil
			})
			server.checkPeakMemory(t, tool, cacheBytes)
		}
		large := "start\n" + strings.Repeat("a line of a very large document\n", 260_000)
		callAll("doc_write", func(path string) args { return args{"path": path, "content": large} })
		callAll("doc_edit", func(path string) args { return args{"path": path, "oldText": "start", "newText": "begin"} })
		callAll("doc_read", func(path string) args { return args{"path": path} })
		callAll("doc_grep_path", func(string) args { return args{"pattern": "begin"} })

		head := "%s /brain/default/api/projects/p/docs/%d HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + suppliedToken + "\r\n"
		for i := range 200 {
			conn := dialServer(t, server)
			switch i % 4 {
			case 0: // asks for a large document and never reads it
				fmt.Fprintf(conn, head+"\r\n", http.MethodGet, i/4%clients)
			case 1: // stalls in its headers
				fmt.Fprintf(conn, head, http.MethodGet, i)
			default: // stalls in its body, or vanishes
				fmt.Fprintf(conn, head+"Content-Length: %d\r\n\r\n%.40000s", http.MethodPut, i, len(large), large)
			}
			if i%4 == 3 {
				servertest.Must(t, conn.Close())
			}
		}
		server.admin.Put("p", "small", "text")
		answer := server.door(agents[0]).Call("doc_read", args{"path": "small"})
		if answer.Body != "text" {
			t.Errorf("beside stalled clients, a read gets %+v", answer)
		}
		callAll("doc_read", func(path string) args { return args{"path": path} })
	})
}
