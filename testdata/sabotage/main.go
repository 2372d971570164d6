// Command sabotage removes the mechanism behind each guarantee in turn, in a build
// overlay, and fails if the guarantee's test still passes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

type removal struct {
	mechanism              string
	file, code, substitute string
	pkg, test              string
}

var removals = []removal{
	{
		"the catch-up", "server/replica/replica.go",
		"return t.reads.join(ctx, t.readRevision)", "return nil",
		"./cmd/postern", "TestReplicas",
	},
	{
		"the catch-up", "server/replica/replica.go",
		"return t.reads.join(ctx, t.readRevision)", "return nil",
		"./cmd/postern", "TestReadsWritesAndRevocationsAreLinearizable",
	},
	{
		"a cache fill's check for a racing change", "server/replica/cache.go",
		"if s.drops == f.drops {", "if true {",
		"./server/replica", "TestAFillThatRacesAChangeLoses",
	},
	{
		"the second decision inside a write's transaction", "server/document/batch.go",
		"accessChanged := caller != j.project.Caller", "accessChanged := false",
		"./server", "TestAWriteIsDecidedAgainInsideItsTransaction",
	},
	{
		"the check that a write builds on the current version", "server/document/batch.go",
		" || !j.plannedFor(current)", "",
		"./server", "TestConcurrentEditsEachReportTheirOwnChange",
	},
	{
		"the wait for a write's commit", "server/document/queue.go",
		"\t<-j.done\n", "",
		"./cmd/postern", "TestKillDuringWritesLosesNothingAcknowledged/sqlite",
	},
	{
		"the filter on listings and searches", "server/policy/call.go",
		"return e.MaySee(s, path).Allowed", "return true",
		"./server", "TestReadListAndGrepAgreeOnWhatIsVisible",
	},
	{
		"the refusal while the audit log is down", "server/audit/log.go",
		"if b.failing || l.buffered", "if l.buffered",
		"./server", "TestDoorRefusesWhileATableIsUnreachable",
	},
}

func main() {
	log.SetFlags(0)
	var failures error
	for _, r := range removals {
		if err := r.try(); err != nil {
			failures = errors.Join(failures, fmt.Errorf("without %s, %s: %w", r.mechanism, r.test, err))
		} else {
			fmt.Printf("Without %s, %s fails.\n", r.mechanism, r.test)
		}
	}
	if failures != nil {
		log.Fatal(failures)
	}
}

func (r removal) try() error {
	source, err := os.ReadFile(r.file)
	if err != nil {
		return err
	}
	if strings.Count(string(source), r.code) != 1 {
		return fmt.Errorf("%s does not hold %q exactly once", r.file, r.code)
	}
	dir, err := os.MkdirTemp("", "sabotage")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	replacements, _ := json.Marshal(struct{ Replace map[string]string }{map[string]string{r.file: changed}}) // strings always encode
	err = errors.Join(
		os.WriteFile(changed, []byte(strings.Replace(string(source), r.code, r.substitute, 1)), 0o600), //nolint:gosec // in a new folder
		os.WriteFile(overlay, replacements, 0o600),
	)
	if err != nil {
		return err
	}
	//nolint:gosec // the arguments are the constants above
	output, _ := exec.CommandContext(context.Background(), "go", "test", "-overlay", overlay, "-vet=off", "-failfast", "-run", r.test, r.pkg).CombinedOutput()
	if name, _, _ := strings.Cut(r.test, "/"); !strings.Contains(string(output), "--- FAIL: "+name) {
		return fmt.Errorf("it did not fail:\n%s", output)
	}
	return nil
}
