package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

var projectDoorTools = []string{
	"doc_read", "doc_read_lines", "doc_list_in_folder", "doc_list_folders", "doc_grep_path", "doc_write", "doc_edit", "doc_replace_lines",
}

func TestDoorRecordsEachDecisionOnce(t *testing.T) {
	type args = servertest.Args
	s := servertest.Start(t, storetest.SQLite(t))
	admin, bot := specProject(t, s)
	door := bot.Door("docs")

	knock(t, http.MethodPost, door.URL, bot.Token, initializeFrame)
	door.List()
	door.Call("doc_read", args{"path": "/spec/./a.md"})
	door.Call("doc_read", args{"path": "hr/pay.md", "misspelt": 1})
	door.Call("doc_read", args{"path": "spec/a.md", "misspelt": 1})
	door.Call("doc_write", args{"path": "spec/b.md", "content": "papaya"})
	door.Call("doc_write", args{"path": "spec/b.md", "content": "papaya"})
	door.Call("doc_edit", args{"path": "spec/b.md", "oldText": "papaya", "newText": "papaya!", "dryRun": true})
	door.Call("doc_list_in_folder", args{"pathPrefix": "spec", "folder": "hr"})
	if got := door.Call("doc_read", args{"path": "spec/" + bot.Token}); strings.Contains(got.Text, bot.Token) {
		t.Errorf("a token is echoed: %s", got.Text)
	}
	got := knock(t, http.MethodPost, door.URL, bot.Token, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+bot.Token+`"}}`)
	if !strings.Contains(got.body, "-32602") || strings.Contains(got.body, bot.Token) {
		t.Errorf("an unknown tool got %+v", got)
	}
	bot.Door("").List()
	admin.SetAccess("docs", "{default: deny, access: []}")
	door.List()
	admin.Must(http.MethodDelete, client.Path("tokens", bot.TokenID), nil)
	door.List()

	var recorded []string
	for r, err := range s.Audit.Records(t.Context(), bot.Tenant, audit.Query{Filter: audit.Filter{Project: "docs", Token: bot.TokenID}}) {
		servertest.Must(t, err)
		if line := string(r.AppendLine(nil)); strings.Contains(line, bot.Token) || strings.Contains(line, "papaya") {
			t.Errorf("a record holds a secret or a document's text: %s", line)
		}
		if r.User != "bot" {
			continue // the admin's changes to the token
		}
		if r.Action != audit.ActionGate && (r.AccessHash == "" || r.Policy != s.Policy.Version() || r.Address != "127.0.0.1") {
			t.Errorf("a record does not say what decided: %+v", r)
		}
		recorded = append(recorded, fmt.Sprintf("%s %s %v entry=%s allowed=%v %s", r.Action, r.Tool, r.Paths, r.Entry, r.Allowed, r.Code))
	}
	want := []string{
		"tools/list  [] entry=spec allowed=true ",
		"tools/call doc_read [spec/a.md] entry=spec allowed=true ",
		"tools/call doc_read [hr/pay.md] entry=spec allowed=false path_not_allowed",
		"tools/call doc_read [spec/a.md] entry=spec allowed=true invalid_argument",
		"tools/call doc_write [spec/b.md] entry=spec allowed=true ",
		"tools/call doc_write [spec/b.md] entry=spec allowed=true precondition_required",
		"tools/call doc_edit [spec/b.md] entry=spec allowed=true ",
		"tools/call doc_list_in_folder [hr/ spec/] entry=spec allowed=false path_not_allowed",
		"tools/call doc_read [spec/[secret]] entry=spec allowed=true not_found",
		"tools/call [secret] [] entry=spec allowed=false unknown_tool",
		"gate  [] entry= allowed=false permission_denied",
		"tools/list  [] entry= allowed=false no_access_entry",
		"gate  [] entry= allowed=false unauthenticated",
	}
	if diff := cmp.Diff(want, recorded); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestGlobalDoorChoosesItsProject(t *testing.T) {
	type args = servertest.Args
	allowList := []string{"doc_read", "doc_write", "project_list"}
	s := servertest.Start(t, storetest.SQLite(t), func(c *server.Config) { c.GlobalTools = allowList })
	admin, bot := specProject(t, s)
	admin.AddProject("closed")
	admin.Put("closed", "hr/pay.md", "secret\n")
	bare := admin.Issue("bot", "mcp-global", "").Door("")
	withDefault, withClosedDefault := bare, bare
	withDefault.URL += "?projectId=Docs"
	withClosedDefault.URL += "?projectId=closed"

	if got := bare.List().Tools; !slices.Equal(got, allowList) {
		t.Errorf("the global door lists %q", got)
	}
	if got := bot.Door("docs").List().Tools; !slices.Equal(got, projectDoorTools) {
		t.Errorf("the allow-list reached the project door: %q", got)
	}
	for name, test := range map[string]struct {
		door       servertest.Door
		tool       string
		args       args
		code, body string
	}{
		"the access file is ignored": {bare, "doc_read", args{"projectId": "docs", "path": "hr/pay.md"}, "", "salary\n"},
		"the default":                {withDefault, "doc_read", args{"projectId": "", "path": "hr/pay.md"}, "", "salary\n"},
		"the argument wins":          {withClosedDefault, "doc_read", args{"projectId": "DOCS", "path": "hr/pay.md"}, "", "salary\n"},
		"projects need no project":   {withClosedDefault, "project_list", nil, "", "docs\twriter\n"},
		"no project":                 {bare, "doc_read", args{"path": "hr/pay.md"}, "invalid_argument", ""},
		"no role":                    {withDefault, "doc_read", args{"projectId": "closed", "path": "hr/pay.md"}, "permission_denied", ""},
		"no role on the default":     {withClosedDefault, "doc_read", args{"path": "hr/pay.md"}, "permission_denied", ""},
		"an invalid name":            {withDefault, "doc_read", args{"projectId": "docs\x00", "path": "hr/pay.md"}, "permission_denied", ""},
		"outside the allow-list":     {withDefault, "doc_list_folders", nil, "tool_not_allowed", ""},
		"reserved":                   {withDefault, "doc_write", args{"path": "_vance/x", "content": ""}, "reserved_path", ""},
	} {
		if got := test.door.Call(test.tool, test.args); got.Status != 200 || got.Code != test.code || got.Body != test.body {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

// Each bound here is one that a widely used client imposes.
func TestToolListSuitsEveryClient(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t))
	admin, bot := specProject(t, s)
	var paths []string
	for i := range 60 {
		paths = append(paths, fmt.Sprintf("spec/%s-%d/", strings.Repeat("é", 40), i))
	}
	admin.SetAccess("docs", "{default: deny, access: [{name: many, mode: rw, paths: ["+strings.Join(paths, ", ")+"]}]}")

	var list, greeting struct {
		Result struct {
			Instructions string
			Tools        []struct {
				Name, Description string
				Annotations       map[string]bool
				InputSchema       json.RawMessage
				Meta              map[string]int `json:"_meta"`
			}
		}
	}
	listed := knock(t, http.MethodPost, bot.Door("docs").URL, bot.Token, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).body
	servertest.Must(t, json.Unmarshal([]byte(listed), &list))
	servertest.Must(t, json.Unmarshal([]byte(knock(t, http.MethodPost, bot.Door("docs").URL, bot.Token, initializeFrame).body), &greeting))

	// At about four bytes a token, this is under 5,000 tokens.
	if len(list.Result.Tools) != len(projectDoorTools) || len(listed) > 18_000 {
		t.Errorf("%d tools take %d bytes", len(list.Result.Tools), len(listed))
	}
	texts := []string{greeting.Result.Instructions}
	for i, tool := range list.Result.Tools {
		texts = append(texts, tool.Description)
		if len(tool.Annotations) != 4 || tool.Annotations["readOnlyHint"] != (i < 5) || tool.Meta["anthropic/maxResultSizeChars"] <= 50_000 {
			t.Errorf("%s has annotations %v and _meta %v", tool.Name, tool.Annotations, tool.Meta)
		}
		for _, keyword := range []string{`"$`, `Of"`, `"type":[`, `"documentId"`, `"parentPath"`, `"old_string"`} {
			if strings.Contains(string(tool.InputSchema), keyword) {
				t.Errorf("the schema of %s has %s", tool.Name, keyword)
			}
		}
	}
	for _, text := range texts {
		if len(text) > 2048 || !strings.Contains(text, "(rw)") || !strings.Contains(text, paths[0]) || !strings.Contains(text, "/, (and more") {
			t.Errorf("%d bytes: %s", len(text), text)
		}
	}
}
