package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
)

const (
	connections   = 32
	smallProject  = 1000
	readsPerRound = 4000
)

func readArguments(n int) string { return `{"path":"` + documentPath(n) + `"}` }

// readAny reads one of the documents. Decoding each answer would cost more than
// serving it, so this checks its length and title, and checkTexts the rest.
func readAny(c *connection, documents int) {
	n := rand.IntN(documents) //nolint:gosec // it only spreads the load
	answer := c.call("doc_read", readArguments(n))
	if len(answer) < documentBytes || !bytes.Contains(answer[:512], []byte(documentTitle(n))) {
		panic(fmt.Errorf("document %d reads as %.500s", n, answer))
	}
}

// checkTexts reads each document once, and compares all of it.
func (b *bench) checkTexts(e endpoint, documents int, revision func(n int) int) {
	c := b.connect(e)
	defer c.close()
	for n := range documents {
		want := strings.Replace(documentText(n, documentBytes), revisionLine(0), revisionLine(revision(n)), 1)
		require(strings.HasSuffix(textOf(c.call("doc_read", readArguments(n))), want), "%s has the wrong text for document %d", e.url, n)
	}
}

func unedited(int) int { return 0 }

func (b *bench) readRate(e endpoint, documents int) func() float64 {
	b.checkTexts(e, documents, unedited)
	return func() float64 {
		return b.loadOver(e, connections, func(_ int, c *connection) { readAny(c, documents) })
	}
}

func (b *bench) readTime(e endpoint) func() float64 {
	return func() float64 {
		c := b.connect(e)
		defer c.close()
		return medianTime(readsPerRound, func() { readAny(c, smallProject) })
	}
}

func (b *bench) reads() {
	dir := b.corpus(smallProject, documentBytes)
	fastest, official := b.startPeer(mcpGo, dir), b.startPeer(goSDK, dir)
	for _, engine := range b.engines() {
		b.scoped(func() {
			_, door := b.startPostern(engine).open("p", dir, 1, confined)
			work, ours := "`doc_read`, 32 connections, "+engine, b.readRate(door, smallProject)
			b.compare(comparison{work, mcpGo, perSecond, 2, ours, b.readRate(fastest, smallProject)})
			b.compare(comparison{work, goSDK, perSecond, 5, ours, b.readRate(official, smallProject)})
			b.compare(comparison{"`doc_read`, 1 connection, " + engine, mcpGo, milliseconds, onSQLite(engine, 1/0.7), b.readTime(door), b.readTime(fastest)})
			if engine == sqlite {
				b.compare(comparison{work, floor, perSecond, 0, ours, b.readRate(b.startPeer(floor, dir), smallProject)})
			}
		})
	}
}

// onSQLite is a target that only the default store is held to.
func onSQLite(engine string, target float64) float64 {
	if engine == sqlite {
		return target
	}
	return 0
}

func (b *bench) uncached() {
	const documents = 10 * smallProject
	dir := b.corpus(documents, documentBytes)
	theirs := b.readRate(b.startPeer(mcpGo, dir), documents)
	for _, engine := range b.engines() {
		b.scoped(func() {
			_, door := b.startPostern(engine, "--cache-size", fmt.Sprint(documents*documentBytes/10)).open("p", dir, 1, confined)
			b.compare(comparison{"`doc_read`, project ten times the cache, " + engine, mcpGo + ", all in memory", perSecond, 0, b.readRate(door, documents), theirs})
		})
	}
}

func (b *bench) accessFiles() {
	dir, server := b.corpus(smallProject, documentBytes), b.startPostern(sqlite)
	_, short := server.open("short", dir, 1, confined)
	agents, long := server.open("long", dir, 1, confined)
	c := b.connect(long)
	defer c.close()
	var changes []float64
	for round := range b.rounds {
		file := accessFile(10_000, agents, fmt.Sprintf("%s, round-%d/", confined, round))
		changes = append(changes, timed(func() {
			server.api(http.MethodPut, accessFileRoute("long")+overwrite, file)
			readAny(c, smallProject)
		}))
	}
	b.compare(comparison{"A call under 10,000 entries", "the same under 5", milliseconds, 1 / 1.1, b.readTime(long), b.readTime(short)})
	report("Saving that file, and the first call after", median(changes)/1000, 1, "s")
}
