package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/folder"
)

// maxListed is how many routine events of one kind are named before only their
// count is given.
const maxListed = 20

var routineActions = []folder.Action{folder.Sent, folder.Received, folder.DeletedInProject, folder.DeletedOnDisk, folder.Withdrawn, folder.Kept}

func plural(n int, noun string) string { return english.Plural(n, noun, "") }

// printReport describes a whole run, which may have stopped short.
func printReport(report folder.Report, dryRun, finished bool) {
	printEvents(report, dryRun)
	var counts []string
	for _, action := range slices.Concat(routineActions, []folder.Action{folder.Conflict, folder.Failed}) {
		if n := report.Count(action); n > 0 && action == folder.Conflict {
			counts = append(counts, plural(n, "conflict"))
		} else if n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, action))
		}
	}
	switch summary := strings.Join(counts, ", "); {
	case summary == "" && finished:
		cli.Say("Up to date: %s.", plural(report.Files, "file"))
	case dryRun:
		cli.Say("Dry run, so nothing changed. It would be: %s.", summary)
	case summary != "":
		cli.Say("%s.", summary)
	}
	printLeftOut(report)
}

// printEvents names everything that needs attention, and the routine if it is
// short or all is asked for.
func printEvents(report folder.Report, all bool) {
	many := map[folder.Action]bool{}
	for _, action := range routineActions {
		many[action] = !all && report.Count(action) > maxListed
	}
	for _, event := range report.Events {
		switch {
		case many[event.Action]:
		case event.Action == folder.Conflict:
			cli.Say("conflict: %s changed on both sides; the other version is %s", event.Path, event.Detail)
		case event.Action == folder.Failed:
			cli.Remark("failed: %s: %s", event.Path, event.Detail)
		case event.Detail != "":
			cli.Say("%s: %s (%s)", event.Action, event.Path, event.Detail)
		default:
			cli.Say("%s: %s", event.Action, event.Path)
		}
	}
	if many[folder.Kept] {
		cli.Say("Many differences were not carried. Add --dry-run to see each with its reason.")
	}
	for _, notice := range report.Notices {
		cli.Say("%s", notice)
	}
}

// printChanges describes one round of a running share.
func printChanges(report folder.Report) {
	printEvents(report, false)
	for _, action := range routineActions {
		if n := report.Count(action); n > maxListed {
			cli.Say("%s: %d files", action, n)
		}
	}
}

func printLeftOut(report folder.Report) {
	var reasons []string
	total := 0
	for _, why := range slices.Sorted(maps.Keys(report.LeftOut)) {
		total += report.LeftOut[why]
		reasons = append(reasons, fmt.Sprintf("%s: %d", why, report.LeftOut[why]))
	}
	if total > 0 {
		cli.Say("Left out %s (%s).", english.Plural(total, "file or folder", "files or folders"), strings.Join(reasons, "; "))
	}
}

// progressBar draws on standard error, if that is a terminal.
type progressBar struct {
	visible bool
	drawn   time.Time
}

func newProgressBar() *progressBar {
	return &progressBar{visible: term.IsTerminal(int(os.Stderr.Fd()))}
}

func (b *progressBar) draw(done, total int64) {
	const width, interval = 30, 100 * time.Millisecond
	if !b.visible || total == 0 || time.Since(b.drawn) < interval {
		return
	}
	b.drawn = time.Now()
	fmt.Fprintf(os.Stderr, "\r[%-*s] %3d%% of %-10s", width, strings.Repeat("=", int(width*done/total)), 100*done/total, humanize.IBytes(uint64(total)))
}

// clear removes the bar for good.
func (b *progressBar) clear() {
	if b.visible && !b.drawn.IsZero() {
		fmt.Fprintf(os.Stderr, "\r%60s\r", "")
	}
	b.visible = false
}
