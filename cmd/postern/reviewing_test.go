package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// scriptOfGuide turns a page's console blocks into a script. A shown line must
// be in the output, with … for any text. A YAML block that starts with a
// comment becomes the file of that name.
func scriptOfGuide(page string) string {
	var script, files strings.Builder
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		language, body := block[1], block[2]
		if name, ok := strings.CutPrefix(body, "# "); ok && language == "yaml" {
			name, _, _ = strings.Cut(name, "\n")
			fmt.Fprintf(&files, "-- %s --\n%s", name, body)
		}
		if language != "console" {
			continue
		}
		for line := range strings.SplitSeq(strings.TrimSpace(body), "\n") {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				fmt.Fprintln(&script, "exec", command)
			} else {
				fmt.Fprintf(&script, "stdout '%s'\n", strings.NewReplacer("…", ".*", "'", "''").Replace(regexp.QuoteMeta(line)))
			}
		}
	}
	return script.String() + files.String()
}

func TestTheReviewersGuideRuns(t *testing.T) {
	page, err := os.ReadFile("../../docs/reviewing.md")
	servertest.Must(t, err)
	script := filepath.Join(t.TempDir(), "reviewing.txtar")
	servertest.Must(t, os.WriteFile(script, []byte(scriptOfGuide(string(page))), 0o600))

	s := servertest.Start(t, storetest.SQLite(t))
	admin := s.NewTenant(t)
	admin.AddProject("docs")
	admin.Put("docs", "spec/a.md", "text")
	admin.SetAccess("docs", servertest.OpenToAll)
	bot := admin.AddAgent("bot", "docs", "reader")
	bot.Door("docs").Call("doc_read", servertest.Args{"path": "spec/a.md"})
	var seq int64
	for record, err := range s.Audit.Records(t.Context(), admin.Tenant, audit.Query{Filter: audit.Filter{Tool: "doc_read"}}) {
		servertest.Must(t, err)
		seq = record.Seq
	}

	testscript.Run(t, testscript.Params{Files: []string{script}, Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "POSTERN_URL="+admin.URL, "POSTERN_TOKEN="+admin.Token, "ID="+bot.TokenID, fmt.Sprint("RECORD=", seq))
		return os.CopyFS(filepath.Join(env.WorkDir, "docs", "policies"), os.DirFS("../../docs/policies"))
	}})
}
