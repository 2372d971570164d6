//go:build linux

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/server/servertest"
)

func TestTheREADMEsCallsGetTheAnswersShown(t *testing.T) {
	r := newReader(t)
	sample, err := filepath.Abs("../../testdata/sample")
	servertest.Must(t, err)
	share := r.share(sample, "--paths", "spec")
	r.export("TOKEN", share.token())
	address, calls := share.says(`serving url=(\S+)`), 0
	for _, block := range codeBlock.FindAllStringSubmatch(manualPage(t, "../README.md"), -1) {
		for _, s := range stepsOf(block[1], block[2]) {
			if s.command = strings.Replace(s.command, "http://127.0.0.1:8484", address, 1); len(s.shown) > 0 {
				r.run(s)
				calls++
			}
		}
	}
	if calls != 2 {
		t.Errorf("the README shows %d calls, want an allowed and a denied one", calls)
	}
}
