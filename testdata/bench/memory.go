package main

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

func (b *bench) memory() {
	const cacheBytes, documents = 64e6, 20 * smallProject
	dir := b.corpus(documents, documentBytes)
	large := strconv.Quote(documentText(0, largestDocument))
	for _, engine := range b.engines() {
		b.scoped(func() {
			server := b.startPostern(engine, "--cache-size", strconv.Itoa(cacheBytes))
			server.api(http.MethodGet, "/me", "")
			time.Sleep(b.round)
			report("Memory when idle, "+engine, server.megabytes("VmRSS"), 80, "MB")

			_, door := server.open("p", dir, 4, confined)
			var written [connections]int
			b.readRate(door, documents)
			for range b.rounds {
				b.loadOver(door, connections, func(worker int, c *connection) {
					path := fmt.Sprintf(`"path":"docs/large-%d-%d"`, worker, written[worker])
					switch worker % 4 {
					case 0:
						textOf(c.call("doc_write", `{`+path+`,"content":`+large+`}`))
						textOf(c.call("doc_edit", `{`+path+`,"oldText":"`+revisionLine(0)+`","newText":"edited"}`))
						written[worker]++
					case 1:
						// So many searches at once may spend their time limit in the queue.
						text, failed := resultOf(c.call("doc_grep_path", `{"pattern":"\\w{40}","pathPrefix":"docs"}`))
						require(!failed || strings.HasPrefix(text, "too_large"), "a search failed: %s", text)
					default:
						readAny(c, documents)
					}
				})
			}
			report("Peak memory with a 64 MB cache, under reads, greps and 8 MiB writes, "+engine, server.megabytes("VmHWM"), (cacheBytes+200e6)/1e6, "MB")
		})
	}
}
