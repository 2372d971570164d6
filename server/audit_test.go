package server_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

func exportAudit(t *testing.T, account *servertest.Account, query ...string) ([]byte, error) {
	t.Helper()
	response, err := account.Do(t.Context(), http.MethodGet, "/audit"+client.Query(query...), nil, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func auditRecords(t *testing.T, account *servertest.Account, query ...string) (records []audit.Record) {
	t.Helper()
	export, err := exportAudit(t, account, query...)
	servertest.Must(t, err)
	for line := range bytes.Lines(export) {
		record, err := audit.Decode(line)
		servertest.Must(t, err)
		records = append(records, record)
	}
	return records
}

func auditVerifies(t *testing.T, account *servertest.Account, query ...string) audit.Report {
	t.Helper()
	report, err := client.Get[audit.Report](t.Context(), account.Client, "/audit/verify"+client.Query(query...))
	if err != nil || !report.Intact {
		t.Fatalf("the log does not verify: %v %v", report.Findings, err)
	}
	return report
}

// specAgent sets up the project docs, and an agent that may write its folder spec.
func specAgent(admin *servertest.Account) *servertest.Account {
	admin.AddProject("docs")
	admin.Put("docs", "spec/a.md", "confidential words\n")
	admin.Put("docs", "hr/pay.md", "confidential figures\n")
	admin.SetAccess("docs", "{default: deny, access: [{name: spec, mode: rw, paths: [spec/]}]}")
	return admin.AddAgent("bot", "docs", "writer")
}

func TestAuditHasOneRecordForEachRequestAndNoSecretOrText(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		admin := servertest.Start(t, db).Default(t)
		agent := specAgent(admin)
		door := agent.Door("docs")
		door.List()
		door.Call("doc_read", servertest.Args{"path": "/spec//a.md"})
		door.Call("doc_edit", servertest.Args{"path": "spec/a.md", "oldText": "confidential", "newText": "confidential too"})
		door.Call("doc_grep_path", servertest.Args{"pattern": "confidential", "pathPrefix": "spec"})
		door.Call("doc_read", servertest.Args{"path": "hr/pay.md"})
		door.Call("doc_read", servertest.Args{"path": "spec/" + agent.Token})
		door.Call(admin.Token, nil)
		admin.Must(http.MethodDelete, client.Path("tokens", agent.TokenID), nil)
		door.List()

		var got []string
		for _, r := range auditRecords(t, admin, "project", "DOCS", "token", agent.TokenID) {
			got = append(got, fmt.Sprintf("%s %s %s %v %v %s %v", r.Action, r.Entry, r.Tool, r.Paths, r.Allowed, r.Code, r.Documents))
			if r.User != "bot" || r.Address != "127.0.0.1" || r.Action != audit.ActionGate && (r.AccessHash == "" || r.Policy == "") {
				t.Errorf("incomplete: %+v", r)
			}
		}
		if diff := cmp.Diff([]string{
			"tools/list spec  [] true  []",
			"tools/call spec doc_read [spec/a.md] true  [{ spec/a.md 1 read}]",
			"tools/call spec doc_edit [spec/a.md] true  [{ spec/a.md 2 written}]",
			"tools/call spec doc_grep_path [spec/] true  [{ spec/a.md 2 found}]",
			"tools/call spec doc_read [hr/pay.md] false path_not_allowed []",
			"tools/call spec doc_read [spec/[secret]] true not_found []",
			"tools/call spec [secret] [] false unknown_tool []",
			"gate   [] false unauthenticated []",
		}, got); diff != "" {
			t.Error(diff)
		}
		export, err := exportAudit(t, admin)
		servertest.Must(t, err)
		for _, hidden := range []string{"confidential", agent.Token, admin.Token} {
			if bytes.Contains(export, []byte(hidden)) {
				t.Errorf("the log holds %s", hidden)
			}
		}
		if report := auditVerifies(t, admin); report.Records != int64(bytes.Count(export, []byte("\n"))) {
			t.Errorf("verified %d records of:\n%s", report.Records, export)
		}
		if first := auditRecords(t, admin, "limit", "2"); len(first) != 2 || first[1].Seq != 2 {
			t.Errorf("limit=2 gives %+v", first)
		}
	})
}

func TestAuditIsForTheAdminsOfWhatItRecords(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t))
	admin := s.Default(t)
	admin.AddProject("docs")
	admin.Put("docs", "of-the-old-project.md", "x")
	admin.Must(http.MethodDelete, "/projects/docs", nil)
	time.Sleep(2 * time.Millisecond) // a project's creation is timed to the millisecond
	admin.AddProject("docs")
	admin.AddProject("hr")
	admin.AddUser("ada", "human")
	admin.Grant("ada", "docs", "admin")
	admin.Grant("ada", "hr", "writer")
	admin.Put("docs", "new.md", "x")
	ada := admin.Issue("ada", "account", "")

	for _, route := range []string{"/audit", "/audit?project=hr", "/audit?project=none", "/audit?project=_tenant", "/audit/verify"} {
		if err := ada.Send(t.Context(), http.MethodGet, route, nil); fault.CodeOf(err) != fault.PermissionDenied {
			t.Errorf("%s: %v", route, err)
		}
	}
	if own, err := exportAudit(t, ada, "project", "docs"); err != nil || !bytes.Contains(own, []byte("new.md")) || bytes.Contains(own, []byte("old-project")) {
		t.Errorf("a project's admin reads %s, %v", own, err)
	}
	if other := auditRecords(t, s.NewTenant(t)); len(other) != 1 {
		t.Errorf("a new tenant's log holds %+v", other)
	}

	caller, err := s.Auth.Authenticate(t.Context(), ada.Tenant, ada.Token, auth.Origin{Via: audit.ViaConsole})
	servertest.Must(t, err)
	for path, want := range map[string]fault.Code{"new.md": "", "of-the-old-project.md": fault.NotFound} {
		seq := auditRecords(t, admin, "path", path)[0].Seq
		if _, err := s.Activity.Record(t.Context(), caller, seq); fault.CodeOf(err) != want {
			t.Errorf("the record of %s: %v", path, err)
		}
	}
	for _, route := range []string{"/audit?limit=-1", "/audit?since=yesterday", "/audit?projcet=docs", "/audit/verify?checkpoint=1:ab"} {
		if err := admin.Send(t.Context(), http.MethodGet, route, nil); fault.CodeOf(err) != fault.InvalidArgument {
			t.Errorf("%s: %v", route, err)
		}
	}
}

func TestRetentionPrunesAtStart(t *testing.T) {
	db := storetest.SQLite(t)
	s := servertest.Start(t, db)
	admin := s.Default(t)
	servertest.Must(t, s.Audit.Flush(t.Context(), admin.Tenant))
	// An empty log, whose first batch is then two days old.
	for _, table := range []string{"audit_batches", "audit_heads"} {
		_, err := s.Store.Pools()["writes"].ExecContext(t.Context(), "DELETE FROM "+table)
		servertest.Must(t, err)
	}
	servertest.Must(t, s.Audit.Note(admin.Tenant, &audit.Record{Time: time.Now().AddDate(0, 0, -2)}))
	servertest.Must(t, s.Audit.Flush(t.Context(), admin.Tenant))
	admin.AddProject("docs")

	servertest.Start(t, db, func(c *server.Config) { c.AuditRetention = 24 * time.Hour })
	for deadline := time.Now().Add(30 * time.Second); auditVerifies(t, admin).Pruned != 1; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("nothing was pruned")
		}
	}
	if export, err := exportAudit(t, admin); err != nil || !strings.Contains(string(export), "project.create") {
		t.Errorf("after pruning the log holds %s, %v", export, err)
	}
}
