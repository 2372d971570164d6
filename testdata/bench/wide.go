package main

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// scale is the size of a store.
type scale struct {
	name                                     string
	documents, records, tenants, bigDocument int
}

var scales = []scale{
	{name: "small", documents: smallProject, records: 1000, tenants: 1, bigDocument: 100_000},
	{name: "large", documents: 100_000, records: 1_000_000, tenants: 1000, bigDocument: largestDocument - 1000},
}

// wideDocumentBytes makes the large project 1 GB.
const wideDocumentBytes = 10_000

// wide prints a column for each engine and scale, cold and warm. Cold is the first
// such request after the server has started.
func (b *bench) wide() {
	all := operations()
	columns, rows := "| Milliseconds |", make([]string, len(all)+1)
	for _, s := range scales {
		if !b.only.MatchString(s.name) {
			continue
		}
		b.scoped(func() {
			dir := b.corpus(s.documents, wideDocumentBytes)
			for _, engine := range b.engines() {
				b.scoped(func() {
					columns += fmt.Sprintf(" %s, %s | cold |", engine, s.name)
					for i, cell := range b.fill(engine, s, dir).timeAll(all) {
						rows[i] += cell
					}
				})
			}
		})
	}
	fmt.Printf("\n%s\n|---|%s\n| Start-up |%s\n", columns, strings.Repeat("--:|", strings.Count(columns, "|")-2), rows[0])
	for i, o := range all {
		fmt.Printf("| `%s %s` |%s\n", o.way, o.request, rows[i+1])
	}
	b.scoped(b.historyGrowth)
}

func (b *bench) fill(engine string, s scale, dir string) *user {
	u := &user{postern: b.startPostern(engine), variables: map[string]string{"doc": documentPath(500), "big": "docs/big.md", "folder": dir}}
	var agents []credential
	var door endpoint
	pushed := timed(func() { agents, door = u.open("p", dir, 4, confined) })
	fmt.Printf("%s: a push of %d documents took %.1f s.\n", engine, s.documents, pushed/1000)
	u.agent, u.global = agents[0], u.issue("admin", "mcp-global", "")
	u.variables["token"] = u.agent.ID
	u.variables["proposal"] = base64.StdEncoding.EncodeToString([]byte(accessFile(5, agents, "README.md")))
	u.api(http.MethodPut, "/projects/p/docs/docs/big.md", documentText(0, s.bigDocument))
	inParallel(connections, func(worker int) {
		c := b.connect(door)
		defer c.close()
		for range s.records / connections {
			readAny(c, s.documents)
		}
		for tenant := 1 + worker; worker < 2 && tenant < s.tenants; tenant += 2 {
			u.run("tenant", "create", fmt.Sprint("t", tenant))
		}
	})
	return u
}

// timeAll returns table cells for start-up, and then for each operation.
func (u *user) timeAll(all []operation) []string {
	const flushed = 300 * time.Millisecond
	var starts []float64
	cold, warm := make([]float64, len(all)), make([][]float64, len(all))
	for pass := range 2 + u.bench.rounds {
		u.variables["n"] = strconv.Itoa(pass)
		for i, o := range all {
			if pass == 0 {
				u.stop()
				starts = append(starts, timed(u.serve))
				u.connect()
				cold[i] = u.do(o)
			} else if taken := u.do(o); pass > 1 {
				warm[i] = append(warm[i], taken)
			}
		}
		time.Sleep(flushed)
	}
	cells := []string{fmt.Sprintf(" | %.0f |", median(starts))}
	for i := range all {
		cells = append(cells, fmt.Sprintf(" %.1f | %.1f |", median(warm[i]), cold[i]))
	}
	return cells
}

func (b *bench) historyGrowth() {
	const edits, size = 1000, 1_000_000
	server := b.startPostern(sqlite)
	_, door := server.open("p", b.corpus(1, size), 1, confined)
	c := b.connect(door)
	defer c.close()
	for n := range edits {
		textOf(c.edit(documentPath(0), fmt.Sprintf(`"oldText":%q,"newText":%q`, revisionLine(n), revisionLine(n+1))))
	}
	server.stop()
	var stored int64
	for _, name := range must(fs.Glob(os.DirFS(server.data), "postern.db*")) {
		stored += must(os.Stat(filepath.Join(server.data, name))).Size()
	}
	fmt.Printf("\nAfter %d small edits to a document of 1 MB, the SQLite store takes %.1f MB.\n", edits, float64(stored)/1e6)
}
