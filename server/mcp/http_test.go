package mcp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/postern-mcp/postern/server/mcp"
)

func post(body string, changes ...func(*http.Request)) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("Authorization", "ana")
	for _, change := range changes {
		change(r)
	}
	return r
}

func with(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

func TestHTTP(t *testing.T) {
	const limit = 100_000
	s := newServer(t, func(c *config) { c.MaxBodyBytes = limit })
	ping := request("ping", ``)
	padded := func(size int) string { return ping + strings.Repeat(" ", size-len(ping)) }
	anonymous := with("Authorization", "")
	method := func(name string) func(*http.Request) { return func(r *http.Request) { r.Method = name } }
	undeclared := func(r *http.Request) { r.ContentLength = -1 }
	broken := func(r *http.Request) { r.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)) }

	for name, test := range map[string]struct {
		request *http.Request
		status  int
		has     string
	}{
		"any Accept":               {post(ping, with("Accept", "text/event-stream")), 200, `"result"`},
		"a session is ignored":     {post(ping, with("Mcp-Session-Id", "x")), 200, `"result"`},
		"a notification":           {post(`{"jsonrpc":"2.0","method":"x"}`), 202, ``},
		"GET":                      {post(``, method("GET"), anonymous), 405, `POST`},
		"DELETE":                   {post(``, method("DELETE")), 405, `POST`},
		"a refusal echoes the id":  {post(request("initialize", ``), anonymous), 401, `"id":7`},
		"refused before parsing":   {post(`{`, anonymous), 401, `"id":null`},
		"loopback origin":          {post(ping, with("Origin", "http://localhost:6274")), 200, `"result"`},
		"IPv6 loopback origin":     {post(ping, with("Origin", "http://[::1]:1")), 200, `"result"`},
		"origin equal to the host": {post(ping, with("Origin", "http://example.com")), 403, `Origin`},
		"lookalike origin":         {post(ping, with("Origin", "http://localhost.example.com")), 403, `Origin`},
		"opaque origin":            {post(ping, with("Origin", "null")), 403, `Origin`},
		"at the limit":             {post(padded(limit)), 200, `"result"`},
		"at the limit, undeclared": {post(padded(limit), undeclared), 200, `"result"`},
		"too large":                {post(padded(limit+1), broken), 413, `100000 bytes`},
		"too large, undeclared":    {post(padded(limit+1), undeclared), 413, `100000 bytes`},
		"cut short":                {post(ping, broken), 400, `-32700`},
	} {
		w := httptest.NewRecorder()
		s.ServeHTTP(w, test.request)
		isJSON := w.Header().Get("Content-Type") == "application/json"
		if w.Code != test.status || !strings.Contains(w.Body.String(), test.has) || isJSON != (w.Code != 202) {
			t.Errorf("%s: got %d %v %s", name, w.Code, w.Header(), w.Body)
		}
	}
}

func TestArgumentsOutliveTheRequest(t *testing.T) {
	var kept []string
	s := newServer(t, func(c *config) {
		c.Tools = append(c.Tools, mcp.NewTool(mcp.Definition{Name: "keep"}, func(_ context.Context, _ string, a echoArguments) (mcp.Result, error) {
			kept = append(kept, a.Text)
			return mcp.Result{}, nil
		}))
	})
	for _, text := range []string{`plain`, `a\tb`, `overwritten`} {
		s.ServeHTTP(httptest.NewRecorder(), post(callFrame("keep", `{"text":"`+text+`"}`)))
	}
	if got := strings.Join(kept, "|"); got != "plain|a\tb|overwritten" {
		t.Error(got)
	}
}

func TestPooledBuffersKeepRequestsApart(t *testing.T) {
	s := newServer(t)
	var group sync.WaitGroup
	for _, letter := range "abcdefgh" {
		group.Go(func() {
			for size := 1; size < 1<<20; size *= 3 {
				text := strings.Repeat(string(letter), size)
				w := httptest.NewRecorder()
				s.ServeHTTP(w, post(callFrame("echo", `{"text":"`+text+`"}`)))
				want := `{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"` + text + `"}],"isError":false}}`
				if w.Body.String() != want {
					t.Errorf("%d of %c came back as %.200s", size, letter, w.Body)
				}
			}
		})
	}
	group.Wait()
}

type discard struct{ header http.Header }

func (d discard) Header() http.Header       { return d.header }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

func BenchmarkCall(b *testing.B) {
	s, frame := newServer(b), callFrame("echo", `{"text":"spec/chapter/one.md"}`)
	body, w := strings.NewReader(frame), discard{http.Header{}}
	r := post(frame, func(r *http.Request) { r.Body = io.NopCloser(body) })
	b.ReportAllocs()
	for b.Loop() {
		body.Reset(frame)
		s.ServeHTTP(w, r)
	}
}
