package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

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

func TestEachLimitIsReachedAndThenNamed(t *testing.T) {
	admin, bot := specProject(t, servertest.Start(t, storetest.SQLite(t)))
	admin.AddProject("other")
	// Otherwise an early refusal races with the upload, which may see only a reset.
	askFirst := []string{"Expect", "100-continue"}
	put := func(path string, content func(int) string) func(int) (int, string) {
		return func(n int) (int, string) {
			answer := askAPI(t, admin, "PUT /projects/other/docs/"+path, content(n), askFirst...)
			if answer.status < 300 {
				askAPI(t, admin, "DELETE /projects/other/docs/"+path, "", "If-Match", "*")
			}
			return answer.status, answer.body
		}
	}
	post := func(frame func(int) string) func(int) (int, string) {
		return func(n int) (int, string) {
			answer := knock(t, http.MethodPost, bot.Door("docs").URL, bot.Token, frame(n), askFirst...)
			return answer.status, answer.body
		}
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
		{"request body", "32 MiB", post(padded(initializeFrame)), 32 << 20, 128 << 20},
		{"JSON nesting", "64", post(nested), 64, 1 << 20},
		{"access file", "2 MiB", put(docpath.AccessFile, padded(servertest.OpenToAll)), 2 << 20, 8 << 20},
		{"entries", "10,000", put(docpath.AccessFile, entries), 10_000, 70_000},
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
	}
	if status, body := put(docpath.AccessFile, aliasBomb)(30); status != http.StatusUnprocessableEntity {
		t.Errorf("nested aliases: %d %.300s", status, body)
	}
}
