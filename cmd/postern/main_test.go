package main

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/postern-mcp/postern/server/client"
)

var update = flag.Bool("update", false, "rewrite the expected files in the scripts")

// TestMain puts this test binary on PATH as postern, for scripts and tests alike.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"postern": main}) }

// scriptCommands are what scripts can use besides the built-in commands.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"ready":   ready,
	"capture": capture,
}

// TestScripts runs each script with a data folder of its own. One that needs a
// server starts with "exec postern serve &" and "ready".
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		Cmds:                scriptCommands,
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("POSTERN_DATA", filepath.Join(env.WorkDir, ".data"))
			env.Setenv("POSTERN_LISTEN", "127.0.0.1:0")
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			return os.Mkdir(env.Getenv("HOME"), 0o700)
		},
	})
}

// ready waits for the server on $POSTERN_DATA, and sets $URL.
func ready(ts *testscript.TestScript, _ bool, _ []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if local, err := client.ReadLocal(ts.Getenv("POSTERN_DATA")); err == nil {
			ts.Setenv("URL", local.URL)
			return
		}
	}
	ts.Fatalf("no server started")
}

// capture NAME PATTERN sets a variable to the pattern's last group in the latest stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: capture NAME PATTERN")
	}
	groups := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if groups == nil {
		ts.Fatalf("stdout has no match for %s", args[1])
	}
	ts.Setenv(args[0], groups[len(groups)-1])
}
