//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// aliasBomb would be ten to the power of levels values, if its aliases were written out.
func aliasBomb(levels int) string {
	var file strings.Builder
	file.WriteString("default: deny\naccess:\n- {name: a0, mode: ro, paths: &p0 [x]}\n")
	for i := range levels {
		fmt.Fprintf(&file, "- {name: a%d, mode: ro, paths: &p%[1]d [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*p%d,", i), 10))
	}
	return file.String()
}

// ask sends a request as the admin. Its time limit only keeps a failure from hanging.
func (r running) ask(t *testing.T, method, path, body string, header http.Header) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, r.admin.URL+"/brain/default"+path, strings.NewReader(body))
	servertest.Must(t, err)
	request.Header = header
	header.Set("Authorization", "Bearer "+suppliedToken)
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	servertest.Must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	servertest.Must(t, err)
	return response.StatusCode, string(content)
}

func TestEachLimitIsReachedAndThenNamedWithinTheMemoryBound(t *testing.T) {
	const cacheBytes = 16 << 20
	server := serveProcess(t, storetest.SQLite(t), "serve", "--cache-size", fmt.Sprint(cacheBytes))
	server.openProject()
	server.admin.Put("p", "spec/a.md", "text")
	server.admin.AddProject("other")
	// Otherwise an early refusal races with the upload, which may see only a reset.
	askFirst := http.Header{"Expect": {"100-continue"}}
	put := func(path string, content func(int) string) func(int) (int, string) {
		return func(n int) (int, string) {
			route := "/api/projects/other/docs/" + path
			status, body := server.ask(t, http.MethodPut, route, content(n), askFirst)
			if status < 300 {
				server.ask(t, http.MethodDelete, route, "", http.Header{"If-Match": {"*"}})
			}
			return status, body
		}
	}
	post := func(frame func(int) string) func(int) (int, string) {
		return func(n int) (int, string) { return server.ask(t, http.MethodPost, "/mcp/p", frame(n), askFirst) }
	}
	padded := func(start string) func(int) string {
		return func(n int) string { return start + strings.Repeat(" ", n-len(start)) }
	}
	entries := func(n int) string {
		var file strings.Builder
		for i := range n {
			fmt.Fprintf(&file, "- {name: n%d, mode: ro}\n", i)
		}
		return "default: deny\naccess:\n" + file.String()
	}
	nested := func(n int) string {
		return `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":` + strings.Repeat("[", n-2) + strings.Repeat("]", n-2) + "}}"
	}
	grep := func(n int) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"doc_grep_path","arguments":{"pathPrefix":"spec/","pattern":"` + strings.Repeat("a", n) + `"}}}`
	}
	for _, c := range []struct {
		name, says    string
		send          func(size int) (status int, body string)
		most, farOver int
	}{
		{"document", "8 MiB", put("a", padded("")), 8 << 20, 30 << 20},
		{"request body", "32 MiB", post(padded(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)), 32 << 20, 128 << 20},
		{"JSON nesting", "64", post(nested), 64, 1 << 20},
		{"access file", "2 MiB", put(docpath.AccessFile, padded(servertest.OpenToAll)), 2 << 20, 8 << 20},
		{"entries", "10,000", put(docpath.AccessFile, entries), 10_000, 50_000},
		{"pattern", "4 KiB", post(grep), 4 << 10, 16 << 20},
	} {
		if status, body := c.send(c.most); status >= 300 || strings.Contains(body, `"error"`) || strings.Contains(body, `"isError":true`) {
			t.Errorf("%s at the limit: %d %.300s", c.name, status, body)
		}
		for _, size := range []int{c.most + 1, c.farOver} {
			if status, body := c.send(size); status >= 500 || !strings.Contains(body, c.says) || len(body) > 2000 {
				t.Errorf("%s of %d: %d %.300s", c.name, size, status, body)
			}
		}
		server.checkPeakMemory(t, c.name, cacheBytes)
	}

	// These are within the limits on size, and as costly as a text of that size can be.
	list := func(start, item, end string) func(int) string {
		return func(bytes int) string {
			var text strings.Builder
			for i := 0; text.Len() < bytes-200; i++ {
				text.WriteString(strings.Replace(item, "#", fmt.Sprint(i), 1))
			}
			return start + text.String() + end
		}
	}
	const edit = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"doc_edit","arguments":{"path":"spec/a.md",`
	for _, c := range []struct {
		name string
		send func(size int) (status int, body string)
		size int
	}{
		{"nested aliases", put(docpath.AccessFile, aliasBomb), 30},
		{"tiny YAML values", put(docpath.AccessFile, list("{default: deny, access: [", "a,", "]}")), 2 << 20},
		{"many YAML keys", put(docpath.AccessFile, list("{default: deny, access: {", "a,", "}}")), 500_000},
		{"many arguments", post(list(edit, `"#":0,`, `"x":0}}}`)), 32 << 20},
		{"many names", post(list(edit+`"x":{`, `"#":0,`, `"x":0}}}}`)), 32 << 20},
		{"many edits", post(list(edit+`"edits":[`, `{"oldText":"t","newText":""},`, `{}]}}}`)), 32 << 20},
	} {
		status, body := c.send(c.size)
		if status >= 500 || status < 400 && !strings.Contains(body, `"isError":true`) || len(body) > 100_000 {
			t.Errorf("%s: %d %.300s", c.name, status, body)
		}
		server.checkPeakMemory(t, c.name, cacheBytes)
	}
}
