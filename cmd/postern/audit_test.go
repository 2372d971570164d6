package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

func TestAuditFollowPrintsEachMatchOnceAndAsText(t *testing.T) {
	admin := servertest.Start(t, storetest.SQLite(t)).Default(t)
	admin.AddProject("docs")
	door := admin.Door("docs")
	door.Call("doc_read", servertest.Args{"path": "too-old.md"})
	door.Call("doc_read", servertest.Args{"path": "first.md"})

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	follow := exec.CommandContext(ctx, "postern", "audit", "--denied", "-n", "1", "--follow")
	follow.Env = append(os.Environ(), "POSTERN_URL="+admin.URL, "POSTERN_TOKEN="+admin.Token)
	output, err := follow.StdoutPipe()
	servertest.Must(t, err)
	servertest.Must(t, follow.Start())
	defer func() {
		cancel()
		_ = follow.Wait() // it was killed
	}()
	lines := bufio.NewScanner(output)
	expect := func(want string) {
		t.Helper()
		if !lines.Scan() || !strings.Contains(lines.Text(), want) {
			t.Fatalf("printed %q, want %q", lines.Text(), want)
		}
	}
	expect("doc_read first.md code=no_access_entry")
	admin.AddProject("allowed")
	door.Call("doc_read", servertest.Args{"path": "a code=b\x1b[2J\n9 ok"})
	expect(`doc_read "a code=b\x1b[2J\n9 ok" code=no_access_entry`)
	door.Call("doc_read", servertest.Args{"path": "last.md"})
	expect("doc_read last.md")
}
