package servertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/postern-mcp/postern/store/storetest"
)

// Conformance is the official conformance tool, as an argument to [Node].
const Conformance = "node_modules/@modelcontextprotocol/conformance/dist/index.js"

// Node returns a command that runs Node.js in testdata/clients, where the
// official TypeScript clients and the conformance tool are installed.
func Node(t testing.TB, arguments ...string) *exec.Cmd {
	t.Helper()
	node := storetest.Program(t, "node")
	_, here, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(here), "..", "..", "testdata", "clients")
	if _, err := os.Stat(filepath.Join(dir, Conformance)); err != nil {
		storetest.Missing(t, "`npm ci --prefix testdata/clients`")
	}
	if exec.CommandContext(t.Context(), node, "-e", "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)").Run() != nil {
		storetest.Missing(t, "Node.js 22 or later")
	}
	command := exec.CommandContext(t.Context(), node, arguments...)
	command.Dir = dir
	return command
}
