package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// revisions counts each document's edits. A document belongs to one worker.
type revisions [smallProject]int

// editAny makes the next edit to one of the worker's documents, and checks that the answer's diff shows it.
func (r *revisions) editAny(worker int, edit func(path, change string) []byte) {
	n := worker + connections*rand.IntN(smallProject/connections) //nolint:gosec // it only spreads the load
	r[n]++
	after := revisionLine(r[n])
	answer := edit(documentPath(n), `"oldText":"`+revisionLine(r[n]-1)+`","newText":"`+after+`"`)
	if !bytes.Contains(answer, []byte("+"+after)) {
		panic(fmt.Errorf("an edit of document %d got %.500s", n, answer))
	}
}

func (r *revisions) of(n int) int { return r[n] }

func (c *connection) edit(path, change string) []byte {
	return c.call("doc_edit", `{"path":"`+path+`",`+change+`}`)
}

func (b *bench) edits() {
	source, dir := b.corpus(smallProject, documentBytes), b.corpus(smallProject, documentBytes)
	var theirs revisions
	peer := b.startFilesystem(dir)
	for _, engine := range b.engines() {
		b.scoped(func() {
			var ours revisions
			_, door := b.startPostern(engine).open("p", source, 1, confined)
			b.compare(comparison{
				"Durable `doc_edit`, 32 writers, " + engine, "`server-filesystem`, no sync", perSecond, onSQLite(engine, 2),
				func() float64 {
					return b.loadOver(door, connections, func(worker int, c *connection) { ours.editAny(worker, c.edit) })
				},
				func() float64 {
					return b.load(connections, func(worker int) {
						theirs.editAny(worker, func(path, change string) []byte {
							return peer.call(worker, "edit_file", `{"path":`+strconv.Quote(filepath.Join(dir, path))+`,"edits":[{`+change+`}]}`)
						})
					})
				},
			})
			b.checkTexts(door, smallProject, ours.of)
		})
	}
	for n, revision := range theirs {
		require(bytes.Contains(must(os.ReadFile(filepath.Join(dir, documentPath(n)))), []byte(revisionLine(revision))), "the peer lost an edit of document %d", n)
	}
}

func (b *bench) mix() {
	dir := b.corpus(smallProject, documentBytes)
	rate := func(e endpoint, r *revisions) func() float64 {
		return func() float64 {
			return b.loadOver(e, connections, func(worker int, c *connection) {
				if rand.IntN(10) == 0 { //nolint:gosec // it only spreads the load
					r.editAny(worker, c.edit)
				} else {
					readAny(c, smallProject)
				}
			})
		}
	}
	var theirs revisions
	peer := b.startPeer(mcpGo, dir)
	for _, engine := range b.engines() {
		b.scoped(func() {
			var ours revisions
			_, door := b.startPostern(engine).open("p", dir, 100, confined)
			b.checkTexts(door, smallProject, unedited)
			b.compare(comparison{"90% reads, 10% edits, 100 credentials, " + engine, mcpGo + ", edits in memory", perSecond, 0, rate(door, &ours), rate(peer, &theirs)})
			b.checkTexts(door, smallProject, ours.of)
		})
	}
	b.checkTexts(peer, smallProject, theirs.of)
}

// filesystem is the reference file server over stdio. A worker's number is the id of its calls.
type filesystem struct {
	sending sync.Mutex
	input   io.Writer
	answers [connections]chan []byte
}

func (b *bench) startFilesystem(dir string) *filesystem {
	cmd := b.command("node", "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", dir)
	input, output := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	check(cmd.Start())
	b.onExit(func() {
		check(input.Close())
		check(cmd.Wait())
	})
	f := &filesystem{input: input}
	for i := range f.answers {
		f.answers[i] = make(chan []byte, 1)
	}
	go f.deliver(output)
	f.send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	require(<-f.answers[0] != nil, "server-filesystem did not start; run `npm ci` in the benchmark's folder")
	f.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return f
}

func (f *filesystem) deliver(output *bufio.Reader) {
	for {
		line, err := output.ReadBytes('\n')
		if err != nil {
			break
		}
		const idMember = `"id":`
		id := line[bytes.LastIndex(line, []byte(idMember))+len(idMember):]
		f.answers[must(strconv.Atoi(strings.TrimRight(string(id[:2]), ",}")))] <- line
	}
	for _, waiting := range f.answers {
		close(waiting)
	}
}

func (f *filesystem) send(frame string) {
	f.sending.Lock()
	defer f.sending.Unlock()
	must(io.WriteString(f.input, frame+"\n"))
}

func (f *filesystem) call(worker int, tool, arguments string) []byte {
	f.send(callFrame(worker, tool, arguments))
	return <-f.answers[worker]
}
