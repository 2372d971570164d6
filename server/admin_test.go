package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// personWithRole adds a human, and returns them with an account token.
func personWithRole(root *servertest.Account, name, project, role string) *servertest.Account {
	root.AddUser(name, "human")
	root.Grant(name, project, role)
	return root.Issue(name, "account", "")
}

func TestWhoMayAdminister(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		root := servertest.Start(t, db).Default(t)
		root.AddProject("p")
		root.AddProject("q")
		owner, writer := personWithRole(root, "owner", "p", "admin"), personWithRole(root, "writer", "p", "writer")
		pinned, outsider := root.Issue("writer", "mcp-project", "p"), root.AddAgent("outsider", "q", "reader")
		root.Put("p", "a", "text")
		runAPISteps(t, []apiStep{
			{writer, "POST /tokens", `{"project": "p"}`, 201, `"user":"writer"`},
			{writer, "POST /tokens", `{"profile": "mcp-global"}`, 403, ""},
			{writer, "POST /tokens", `{"profile": "account", "user": "owner"}`, 403, ""},
			{writer, "DELETE /tokens/" + owner.TokenID, "", 403, ""},
			{writer, "PUT /projects/p/grants/writer", `{"role": "admin"}`, 403, ""},
			{writer, "PUT /users/writer", `{"email": "someone@example.com"}`, 403, ""},
			{writer, "PUT /projects/p/docs/_Vance/x", "", 403, ""},
			{writer, "PUT /projects/p/locks/a", `{"lockedFor": ["AI"]}`, 200, ""},
			{writer, "PUT /projects/p/locks/a", `{"lockedFor": []}`, 403, ""},
			{writer, "POST /projects/p/agents", `{"name": "x"}`, 403, ""},
			{writer, "GET /projects/q", "", 403, ""},
			{writer, "GET /projects/absent", "", 403, ""},
			{writer, "GET /users/absent", "", 403, ""},

			{owner, "PUT /projects/p/locks/a", `{"lockedFor": []}`, 200, ""},
			{owner, "PUT /projects/r", "", 403, ""},
			{owner, "DELETE /projects/p", "", 403, ""},
			{owner, "PUT /users/person", "", 403, ""},
			{owner, "PUT /users/bot", `{"kind": "service", "project": "q"}`, 403, ""},
			{owner, "PUT /users/Bot", `{"kind": "service"}`, 200, `"project":"p"`},
			{owner, "PUT /users/bot", `{"kind": "human"}`, 403, ""},
			{owner, "PUT /users/outsider", `{"kind": "service", "project": "p"}`, 403, ""},
			{owner, "PUT /users/writer", `{"disabled": true}`, 403, ""},
			{owner, "DELETE /users/writer", "", 403, ""},
			{owner, "PUT /projects/p/grants/bot", `{"role": "writer"}`, 200, ""},
			{owner, "PUT /projects/q/grants/bot", `{"role": "reader"}`, 403, ""},
			{owner, "PUT /grants/owner", `{"role": "admin"}`, 403, ""},
			{owner, "POST /tokens", `{"user": "bot", "project": "p"}`, 201, ""},
			{owner, "POST /tokens", `{"user": "bot", "project": "q"}`, 403, ""},
			{owner, "POST /tokens", `{"user": "bot", "profile": "account"}`, 403, ""},
			{owner, "POST /tokens", `{"user": "writer", "project": "p"}`, 403, ""},
			{owner, "POST /tokens/" + pinned.TokenID + "/rotate", "", 403, ""},
			{owner, "DELETE /tokens/" + pinned.TokenID, "", 204, ""},
			{owner, "DELETE /tokens/" + outsider.TokenID, "", 403, ""},
			{owner, "DELETE /tokens/" + writer.TokenID, "", 403, ""},
			{owner, "POST /user-imports", `{"rows": [{"name": "writer", "project": "p", "role": "reader"}]}`, 200, `"role":"reader"`},
			{owner, "POST /user-imports", `{"rows": [{"name": "owner", "project": "*", "role": "admin"}]}`, 403, "line 1"},

			{root, "PUT /projects/_tenant/grants/owner", `{"role": "admin"}`, 403, "system project"},
			{root, "DELETE /projects/_tenant", "", 403, "system project"},
			{root, "PUT /users/owner", `{"email": "Same@example.com"}`, 200, "same@example.com"},
			{root, "PUT /users/writer", `{"email": "same@example.com"}`, 409, "owner"},
		}...)
		for _, list := range []string{"/projects", "/users", "/grants", "/tokens"} {
			if seen := askAPI(t, owner, "GET "+list, "").body; !strings.Contains(seen, `"p"`) || strings.Contains(seen, `"q"`) || strings.Contains(seen, "outsider") {
				t.Errorf("a project admin's %s: %s", list, seen)
			}
		}
		root.Grant("owner", "q", "admin")
		runAPISteps(t, []apiStep{
			{owner, "PUT /users/second", `{"kind": "service"}`, 400, "p, q"},
			{owner, "PUT /users/second@q", `{"kind": "service"}`, 200, `"project":"q"`},
			{root, "PUT /users/writer", `{"disabled": true}`, 200, ""},
			{writer, "GET /me", "", 401, ""},
			{root, "PUT /users/writer", `{"disabled": false}`, 200, ""},
			{writer, "GET /me", "", 200, `"user":"writer"`},
			{root, "DELETE /users/writer", "", 204, ""},
			{root, "PUT /users/writer", "", 200, ""},
			{writer, "GET /me", "", 401, ""},
		}...)
	})
}

func TestATenantKeepsAnAdmin(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		root := servertest.Start(t, db).Default(t)
		root.AddProject("p")
		const last = "last tenant admin"
		runAPISteps(t, []apiStep{
			{root, "PUT /users/idle", `{"disabled": true}`, 200, ""},
			{root, "PUT /grants/idle", `{"role": "admin"}`, 200, ""},
			{root, "DELETE /users/admin", "", 403, last},
			{root, "DELETE /grants/admin", "", 403, last},
			{root, "PUT /grants/admin", `{"role": "writer"}`, 403, last},
			{root, "PUT /users/admin", `{"disabled": true}`, 403, last},
			{root, "POST /user-imports", `{"rows": [{"name": "admin", "disabled": true}]}`, 403, last},
			{root, "PUT /users/robot", `{"kind": "service", "project": "p"}`, 200, ""},
			{root, "PUT /grants/robot", `{"role": "admin"}`, 200, ""},
		}...)
		robot := root.Issue("robot", "account", "")
		runAPISteps(t, []apiStep{
			{robot, "DELETE /grants/admin", "", 204, ""},
			{robot, "DELETE /projects/p", "", 403, last},
			{robot, "PUT /grants/admin", `{"role": "admin"}`, 200, ""},
		}...)

		// Two admins who step down at once, on two replicas, cannot both succeed.
		var both sync.WaitGroup
		var errs [2]error
		elsewhere := robot.At(servertest.Start(t, db).URL)
		both.Go(func() { errs[0] = root.Send(t.Context(), http.MethodDelete, "/grants/admin", nil) })
		both.Go(func() { errs[1] = elsewhere.Send(t.Context(), http.MethodDelete, "/grants/robot", nil) })
		if both.Wait(); (errs[0] == nil) == (errs[1] == nil) {
			t.Errorf("exactly one must succeed: %v", errs)
		}
	})
}

func TestAdministrationIsAuditedOnce(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t))
	root := s.Default(t)
	for range 2 {
		root.AddProject("p")
		root.AddUser("ana", "human")
		root.Grant("ana", "p", "reader")
	}
	ana := root.Issue("ana", "account", "")
	runAPISteps(t, []apiStep{
		{root, "POST /user-imports", `{"dryRun": true, "rows": [{"name": "bo"}]}`, 200, `"name":"bo"`},
		{root, "POST /user-imports", `{"rows": [{"name": "bo"}, {"name": "cy", "role": "reader"}, {"name": "?"}]}`, 400, "line 3"},
		{root, "GET /users/bo", "", 404, ""},
		{ana, "DELETE /projects/p", "", 403, ""},
		{root, "DELETE /tokens/" + ana.TokenID, "", 204, ""},
		{root, "DELETE /tokens/" + ana.TokenID, "", 204, ""},
	}...)
	var got []string
	for r, err := range s.Audit.Records(t.Context(), root.Tenant, audit.Query{}) {
		servertest.Must(t, err)
		if r.Via == audit.ViaAPI {
			got = append(got, fmt.Sprintf("%s %s %s %t", r.User, r.Action, r.Target, r.Allowed))
		}
	}
	slices.Sort(got)
	want := []string{
		"admin credential.issue " + ana.TokenID + " true", "admin credential.revoke " + ana.TokenID + " true",
		"admin grant.set ana true", "admin project.create p true", "admin user.create ana true", "ana project.delete p false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnAgentFromAddToRemove(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		s := servertest.Start(t, db)
		root, ctx := s.Default(t), t.Context()
		const inherited = "# ours\r\ndefault: deny\r\naccess:\r\n- {name: all, mode: ro}\r\n"
		root.AddProject("p")
		root.SetAccess(names.SystemProject, inherited)
		root.Put("p", "spec/a", "a")
		root.Put("p", "hr/b", "b")
		owner := personWithRole(root, "owner", "p", "admin")
		codeOf := func(secret, tool, path string) string {
			args := servertest.Args{"path": path}
			if tool == "doc_write" {
				args["content"] = "x"
			}
			answer := servertest.NewAccount(t, s.URL, root.Tenant, secret).Door("p").Call(tool, args)
			return fmt.Sprint(answer.Status, answer.Code)
		}
		expect := func(what, got, want string) {
			t.Helper()
			if got != want {
				t.Errorf("%s: got %q, want %q", what, got, want)
			}
		}

		added, err := owner.CreateAgent(ctx, "P", admin.NewAgent{Name: "Bot", Paths: []string{"/spec"}})
		servertest.Must(t, err)
		expect("role", string(added.Role), "reader")
		expect("remarks", fmt.Sprint(len(added.Remarks), strings.Contains(added.Remarks[0], "copy")), "1 true")
		expect("read inside", codeOf(added.Secret, "doc_read", "spec/a"), "200")
		expect("read outside", codeOf(added.Secret, "doc_read", "hr/b"), "200path_not_allowed")
		expect("write", codeOf(added.Secret, "doc_write", "spec/new"), "200tool_not_allowed")
		_, err = owner.CreateAgent(ctx, "p", admin.NewAgent{Name: "bot"})
		expect("add again", string(fault.CodeOf(err)), "already_exists")

		changed, err := owner.ChangeAgent(ctx, "p", "bot", admin.AgentChange{Mode: "rw"})
		servertest.Must(t, err)
		expect("changed", fmt.Sprint(changed.Role, changed.Paths), "writer[spec]")
		expect("write as rw", codeOf(added.Secret, "doc_write", "spec/new"), "200")

		rotated, err := owner.RotateAgent(ctx, "p", "bot", admin.Lifetime{})
		servertest.Must(t, err)
		expect("id", rotated.TokenID, added.TokenID)
		expect("old secret", codeOf(added.Secret, "doc_read", "spec/a"), "401")
		_, err = owner.RemoveAgent(ctx, "p", "bot", true)
		servertest.Must(t, err)
		expect("new secret, after a dry run", codeOf(rotated.Secret, "doc_read", "spec/a"), "200")

		owner.Must(http.MethodDelete, "/tokens/"+added.TokenID, nil)
		again, err := owner.CreateAgent(ctx, "p", admin.NewAgent{Name: "bot"})
		servertest.Must(t, err)
		expect("added after a revocation", codeOf(again.Secret, "doc_read", "hr/b"), "200")
		_, err = owner.RemoveAgent(ctx, "p", "bot", false)
		servertest.Must(t, err)
		expect("removed", codeOf(again.Secret, "doc_read", "spec/a"), "401")
		for _, project := range []string{"p", names.SystemProject} {
			file, _ := root.Read(project, docpath.AccessFile)
			expect("the file of "+project, file, inherited)
		}
	})
}

func TestAnAgentIsAddedWhollyOrNotAtAll(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		root := servertest.Start(t, db).Default(t)
		root.AddProject("p")
		root.SetAccess("p", "{default: deny, access: [], tests: [{caller: {}, none: hr/}]}")
		runAPISteps(t, []apiStep{
			{root, "POST /projects/p/agents", `{"name": "bot"}`, 422, "hr/"},
			{root, "POST /projects/p/agents", `{"name": "bot", "paths": []}`, 400, "whole project"},
			{root, "POST /projects/p/agents", `{"name": "bot", "paths": ["/"]}`, 400, "names no folder"},
			{root, "POST /projects/p/agents", `{"name": "bot@q", "paths": ["spec"]}`, 400, "@"},
			{root, "POST /projects/_tenant/agents", `{"name": "bot"}`, 403, "system project"},
			{root, "GET /users/bot@p", "", 404, ""},
			{root, "GET /tokens?project=p", "", 200, "[]"},
			{root, "PUT /users/taken@p", "", 200, ""},
			{root, "POST /projects/p/agents", `{"name": "taken", "paths": ["spec"]}`, 409, "taken@p"},
			{root, "DELETE /projects/p/agents/taken", "", 404, ""},
		}...)

		var adding sync.WaitGroup
		for _, name := range []string{"a", "b", "c"} {
			adding.Go(func() {
				if _, err := root.CreateAgent(t.Context(), "p", admin.NewAgent{Name: name, Paths: []string{name}}); err != nil {
					t.Error(err)
				}
			})
		}
		adding.Wait()
		agents, err := root.Agents(t.Context(), "p")
		servertest.Must(t, err)
		var got []string
		for _, agent := range agents {
			got = append(got, fmt.Sprint(agent.Entry, agent.Paths))
		}
		if diff := cmp.Diff([]string{"a@p[a]", "b@p[b]", "c@p[c]"}, got); diff != "" {
			t.Errorf("agents added at once: %s", diff)
		}
	})
}

func TestImportFilesAsSpreadsheetsSaveThem(t *testing.T) {
	want := []admin.ImportRow{{Name: "ana", Project: "p", Role: "writer"}, {Name: "bo", Disabled: new(true)}}
	for _, file := range []string{
		"name,project,role,disabled\nana,p,writer,\nbo,,,true\n",
		"\ufeffsep=;\r\nDisabled;User;Project;Role;\r\n;ana;p;writer;\r\n;;;;\r\nYES;bo\r\n",
		"Our \"team\"\r\rName\tproject\trole\tdisabled\r ana \tp\twriter\rbo\t\t\t1",
		`"name", "project", "role", "disabled"` + "\n" + `"ana", "p", "writer", ""` + "\nname,project,role,disabled\nbo,,,TRUE",
	} {
		got, err := admin.ParseImport([]byte(file))
		for i := range got {
			got[i].Line = 0
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", file, err, diff)
		}
	}
	for file, says := range map[string]string{
		"ana,p,writer": "no header", "name,disable\nana,true": `"disable"`, "name,role,role": "twice",
		"name\nana,admin": "line 2", "name,disabled\n\nana,perhaps": "line 3", "name\nan\xe1": "UTF-8", "name\n\"ana": "not valid CSV",
	} {
		if _, err := admin.ParseImport([]byte(file)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", file, err, says)
		}
	}
}

func FuzzParseImport(f *testing.F) {
	f.Add([]byte("title\nname;role;disabled\n\"a\nb\";reader;no\n"))
	f.Fuzz(func(t *testing.T, saved []byte) {
		if _, err := admin.ParseImport(saved); err != nil && fault.CodeOf(err) != fault.InvalidArgument {
			t.Fatal(err)
		}
	})
}
