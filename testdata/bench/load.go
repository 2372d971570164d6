package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// endpoint is an MCP server on loopback, and the credentials to take in turn.
type endpoint struct {
	url    string
	tokens []string
}

// connection is a client with no pool or goroutine of its own, so that it
// leaves the processor to the server. Every server gets the same one.
type connection struct {
	conn    net.Conn
	reader  *bufio.Reader
	heads   []string
	calls   int
	request []byte
	answer  bytes.Buffer
}

func (b *bench) connect(e endpoint) *connection {
	address := must(url.Parse(e.url))
	conn := must((&net.Dialer{}).DialContext(b.ctx, "tcp", address.Host))
	c := &connection{conn: conn, reader: bufio.NewReaderSize(conn, 64<<10)}
	for _, token := range e.tokens {
		c.heads = append(c.heads, fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n"+
			"Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"+
			"MCP-Protocol-Version: 2025-11-25\r\nContent-Length: ", address.RequestURI(), address.Host, token))
	}
	return c
}

func (c *connection) close() { check(c.conn.Close()) }

func callFrame(id int, tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":` + strconv.Itoa(id) + `,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
}

// call returns the answer's JSON, which is valid until the next call.
func (c *connection) call(tool, arguments string) []byte {
	return c.send(callFrame(c.calls, tool, arguments))
}

func (c *connection) send(frame string) []byte {
	c.calls++
	c.request = append(c.request[:0], c.heads[c.calls%len(c.heads)]...)
	c.request = append(append(strconv.AppendInt(c.request, int64(len(frame)), 10), "\r\n\r\n"...), frame...)
	must(c.conn.Write(c.request))
	response, err := http.ReadResponse(c.reader, nil)
	check(err)
	defer response.Body.Close()
	c.answer.Reset()
	must(c.answer.ReadFrom(response.Body))
	if response.StatusCode != http.StatusOK {
		panic(fmt.Errorf("%.200s got %s: %s", frame, response.Status, &c.answer))
	}
	return c.answer.Bytes()
}

// textOf returns the text of a tool's result, which must not be an error.
func textOf(answer []byte) string {
	text, failed := resultOf(answer)
	require(!failed, "a call failed: %.500s", answer)
	return text
}

func resultOf(answer []byte) (text string, failed bool) {
	var frame struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	check(json.Unmarshal(answer, &frame))
	require(len(frame.Result.Content) == 1, "a call has no result: %.500s", answer)
	return frame.Result.Content[0].Text, frame.Result.IsError
}

// load has each worker repeat its step for one round, and returns steps a second.
func (b *bench) load(workers int, step func(worker int)) float64 {
	var steps atomic.Int64
	var stop atomic.Bool
	defer time.AfterFunc(b.round, func() { stop.Store(true) }).Stop()
	taken := timed(func() {
		inParallel(workers, func(worker int) {
			for !stop.Load() {
				step(worker)
				steps.Add(1)
			}
		})
	})
	return float64(steps.Load()) / taken * 1000
}

// loadOver is load with a connection for each worker.
func (b *bench) loadOver(e endpoint, workers int, step func(worker int, c *connection)) float64 {
	connections := make([]*connection, workers)
	for i := range connections {
		connections[i] = b.connect(e)
		connections[i].calls = i * len(e.tokens) / workers
		defer connections[i].close()
	}
	return b.load(workers, func(worker int) { step(worker, connections[worker]) })
}

// inParallel passes a worker's panic on to its caller, who has cleaning up to do.
func inParallel(workers int, work func(worker int)) {
	failures := make(chan any, workers)
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			defer func() {
				if failure := recover(); failure != nil {
					failures <- failure
				}
			}()
			work(worker)
		})
	}
	if working.Wait(); len(failures) > 0 {
		panic(<-failures)
	}
}
