package server_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store/storetest"
)

// globalWriter returns the global door of a writer on the project "p".
func globalWriter(admin *servertest.Account) servertest.Door {
	admin.AddProject("p")
	admin.AddUser("bot", "service")
	admin.Grant("bot", "p", "writer")
	door := admin.Issue("bot", "mcp-global", "").Door("")
	door.URL += "?projectId=p"
	return door
}

func TestToolsRecordEveryVersionThatTheyShowOrChange(t *testing.T) {
	type args = servertest.Args
	s := servertest.Start(t, storetest.SQLite(t))
	admin := s.Default(t)
	door := globalWriter(admin)
	for _, doc := range [][2]string{{"a", "old"}, {"a", "kiwi\nkiwi\n"}, {"b", "kiwi"}, {"c", "kiwi"}} {
		admin.Put("p", doc[0], doc[1])
	}
	hash := door.Call("doc_read_lines", args{"path": "a"}).Hash()
	door.Call("doc_grep_path", args{"pattern": "kiwi", "limit": 3})
	door.Call("doc_edit", args{"path": "b", "oldText": "kiwa", "newText": ""})
	door.Call("doc_copy", args{"path": "a", "newPath": "d"})
	door.Call("doc_move", args{"path": "a", "newPath": "e", "expectedContentHash": hash})
	door.Call("doc_restore", args{"path": "a", "version": 1})

	var recorded []string
	for r, err := range s.Audit.Records(t.Context(), admin.Tenant, audit.Query{Filter: audit.Filter{Project: "p"}}) {
		if servertest.Must(t, err); r.Tool != "" {
			recorded = append(recorded, fmt.Sprint(r.Tool, r.Documents))
		}
	}
	slices.Sort(recorded)
	if diff := cmp.Diff([]string{
		"doc_copy[{ a 2 read} { d 1 written}]",
		"doc_edit[{ b 1 read}]",
		"doc_grep_path[{ a 2 found} { b 1 found}]",
		"doc_move[{ a 3 deleted} { e 1 written}]",
		"doc_read_lines[{ a 2 read}]",
		"doc_restore[{ a 1 read} { a 4 written}]",
	}, recorded); diff != "" {
		t.Error(diff)
	}
}

func TestToolsAtTheSizeLimit(t *testing.T) {
	type args = servertest.Args
	admin := servertest.Start(t, storetest.SQLite(t)).Default(t)
	door := globalWriter(admin)
	full := strings.Repeat("1234567\n", text.MaxBytes/8-1) + "the end\n"
	for _, c := range []struct {
		tool, want string
		args       args
	}{
		{"doc_write", "too_large", args{"content": full + "x"}},
		{"doc_write", `"created":true`, args{"content": full}},
		{"doc_edit", "too_large", args{"oldText": "end", "newText": "ends"}},
		{"doc_edit", "@@ -1048573,4 +1048573,4 @@", args{"oldText": "end", "newText": "top"}},
		{"doc_read_lines", "\n1048576\tthe top\n", args{"startLine": 1048576}},
		{"doc_grep_path", "\nbig:1048576:the top\n", args{"pattern": "top$"}},
	} {
		c.args["path"] = "big"
		if got := door.Call(c.tool, c.args); !strings.Contains(got.Text, c.want) {
			t.Errorf("%s: got %.300q, want %q in it", c.tool, got.Text, c.want)
		}
	}
}

func TestConcurrentEditsEachReportTheirOwnChange(t *testing.T) {
	admin := servertest.Start(t, storetest.SQLite(t)).Default(t)
	door := globalWriter(admin)
	const writers = 24
	var slots strings.Builder
	for i := range writers {
		fmt.Fprintf(&slots, "open %d.\n", i)
	}
	admin.Put("p", "a", slots.String())
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() {
			done := fmt.Sprintf("done %d.", i)
			got, err := door.Try("doc_edit", servertest.Args{"path": "a", "oldText": fmt.Sprintf("open %d.", i), "newText": done})
			if err != nil || !strings.Contains(got.Body, "\n+"+done) || strings.Count(got.Body, "\n+") != 1 {
				t.Errorf("edit %d: %q, %v", i, got.Text, err)
			}
		})
	}
	all.Wait()
	if got, _ := admin.Read("p", "a"); got != strings.ReplaceAll(slots.String(), "open", "done") {
		t.Errorf("the document ends as %q", got)
	}
}
