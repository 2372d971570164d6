//go:build linux

package main

import (
	"syscall"
	"testing"

	"github.com/postern-mcp/postern/server/servertest"
)

func TestSIGHUPReloadsTheOperatorsRulesOrKeepsTheOld(t *testing.T) {
	d := newDesk(t)
	d.save("notes/a.md", "text")
	d.save("rules.rego", "package operator\ndeny contains \"Closed.\" if input.call.tool == \"doc_grep_path\"\n")
	share := d.share("notes", "--policy", "rules.rego")
	door, read := share.door(share.token()), servertest.Args{"path": "a.md"}
	d.call(door, "doc_read", read, "", "text")
	for _, reload := range []struct{ rules, logged string }{
		{"package operator\ndeny contains \"Closed.\" if input.call.tool == \"doc_read\"\n", "reloaded the policy"},
		{"package operator\ndeny contains", "level=ERROR"},
	} {
		d.save("rules.rego", reload.rules)
		servertest.Must(t, share.cmd.Process.Signal(syscall.SIGHUP))
		share.says(reload.logged)
		d.call(door, "doc_read", read, "policy_denied", "Closed.")
	}
}
