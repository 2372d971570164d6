package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

func (b *bench) push() {
	dir, description := b.copyTree()
	git := func() (taken float64) {
		b.scoped(func() {
			git := func(args ...string) {
				run(b.command("git", append([]string{"-C", dir, "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"}, args...)...))
			}
			git("init", "-q")
			b.onExit(func() { check(os.RemoveAll(filepath.Join(dir, ".git"))) })
			taken = timed(func() {
				git("add", "-A")
				git("commit", "-q", "-m", "Add the tree")
			})
		})
		return taken / 1000
	}
	for _, engine := range b.engines() {
		checked := false
		b.compare(comparison{"`postern push`, " + description + ", " + engine, "`git add -A && git commit`", seconds, onSQLite(engine, 2), func() (taken float64) {
			b.scoped(func() {
				server := b.startPostern(engine)
				taken = timed(func() { server.run("push", dir, "--project", "p") })
				if !checked {
					pulled := b.tempDir()
					server.run("pull", pulled, "--project", "p")
					run(b.command("diff", "-r", "-q", dir, pulled))
					checked = true
				}
			})
			return taken / 1000
		}, git})
	}
}

type pattern struct {
	text            string
	caseInsensitive bool
	// target is 10 for a rare literal. No pattern may be three times slower than the peer.
	target float64
}

var patterns = []pattern{
	{`ErrShortWrite`, false, 10},
	{`madvdontneed`, false, 10},
	{`deadlock`, true, 1. / 3},
	{`func \(\w+ \*Server\) \w+\(`, false, 1. / 3},
	{`TODO|FIXME|XXX`, false, 1. / 3},
	{`\b[A-Z]{12,}\b`, false, 1. / 3},
	{`[0-9]{4}-[0-9]{2}-[0-9]{2}`, false, 1. / 3},
	{`\w+Mutex\.(R?Lock|R?Unlock)\(\)`, false, 1. / 3},
}

// grep follows the cursor to the end, as the peer prints every match.
func (c *connection) grep(p pattern) (rows []string) {
	for cursor := ""; ; {
		arguments := fmt.Sprintf(`{"pattern":%q,"caseInsensitive":%t,"limit":1000,"cursor":%q}`, p.text, p.caseInsensitive, cursor)
		head, body, _ := strings.Cut(textOf(c.call("doc_grep_path", arguments)), "\n")
		var page struct{ NextCursor string }
		check(json.Unmarshal([]byte(head), &page))
		if rows, cursor = slices.AppendSeq(rows, strings.Lines(body)), page.NextCursor; cursor == "" {
			return rows
		}
	}
}

func (b *bench) ripgrep(dir string, p pattern) []string {
	// Without --no-unicode, \w and \b would mean more than they do in RE2, and take longer.
	cmd := b.command("rg", "-n", "--no-config", "--no-ignore", "--no-unicode", map[bool]string{true: "-i", false: "-s"}[p.caseInsensitive], "-e", p.text)
	cmd.Dir = dir
	output, err := cmd.Output()
	const noMatch = 1
	require(err == nil || cmd.ProcessState.ExitCode() == noMatch, "%s: %v", cmd, err)
	return slices.Collect(strings.Lines(string(output)))
}

// places returns the sorted path and line number of each row that is in a text file.
func places(dir string, rows []string) (found []string) {
	isText := map[string]bool{}
	for _, row := range rows {
		fields := strings.SplitN(row, ":", 3)
		if _, known := isText[fields[0]]; !known {
			content := must(os.ReadFile(filepath.Join(dir, fields[0])))
			isText[fields[0]] = utf8.Valid(content) && !bytes.Contains(content, []byte{0})
		}
		if isText[fields[0]] {
			found = append(found, fields[0]+":"+fields[1])
		}
	}
	slices.Sort(found)
	return found
}

func (b *bench) greps() {
	dir, _ := b.copyTree()
	_, door := b.startPostern(sqlite).open("p", dir, 1, "")
	c := b.connect(door)
	defer c.close()
	product := 1.
	for _, p := range patterns {
		ours, theirs := places(dir, c.grep(p)), places(dir, b.ripgrep(dir, p))
		require(slices.Equal(ours, theirs), "%s has %d matches in Postern and %d in rg", p.text, len(ours), len(theirs))
		work := fmt.Sprintf("Grep `%s`%s, %d lines", strings.ReplaceAll(p.text, "|", `\|`), map[bool]string{true: " in any case"}[p.caseInsensitive], len(ours))
		product *= b.compare(comparison{
			work, "`rg -n`", milliseconds, p.target,
			func() float64 { return medianTime(3, func() { c.grep(p) }) },
			func() float64 { return medianTime(3, func() { b.ripgrep(dir, p) }) },
		})
	}
	mean := math.Pow(product, 1/float64(len(patterns)))
	fmt.Printf("| Grep, geometric mean | | `rg -n` | | %.2fx | %s |\n", mean, atLeast(mean, 3))
}

func (b *bench) readBesideGrep() {
	dir, _ := b.copyTree()
	server := b.startPostern(sqlite)
	_, searched := server.open("searched", dir, 1, "")
	_, read := server.open("read", b.corpus(smallProject, documentBytes), 1, confined)
	b.compare(comparison{"`doc_read` while four connections grep without pause", "the same with no grep", milliseconds, 0, func() (taken float64) {
		var done atomic.Bool
		inParallel(5, func(worker int) {
			if worker == 0 {
				defer done.Store(true)
				taken = b.readTime(read)()
				return
			}
			c := b.connect(searched)
			defer c.close()
			for !done.Load() {
				c.grep(pattern{text: `\w{5}\s+\w{6}\s+\w{7}\s+\w{18}`})
			}
		})
		return taken
	}, b.readTime(read)})
}
