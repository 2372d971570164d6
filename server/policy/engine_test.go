package policy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/open-policy-agent/opa/v1/bundle"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

func TestDenialsTellTheAgentWhatToDo(t *testing.T) {
	standing := engine.Who(agent(policy.Reader), projectDoor, access(t, "{name: a, mode: rw, paths: [spec/]}"))
	for _, c := range []struct {
		call policy.Call
		code fault.Code
		says string
	}{
		{on("doc_delete", "spec/a"), policy.ToolNotAllowed, "Use one of: doc_read,"},
		{policy.Call{Tool: "doc_read", HasID: true}, policy.IDAddressing, "pass path"},
		{policy.Call{Tool: "doc_read", ProjectID: "hr"}, policy.ProjectMismatch, `"docs"`},
		{policy.Call{Tool: "doc_read", Paths: []policy.Path{{Argument: "folder", Invalid: "why"}}}, fault.InvalidPath, "folder is invalid: why"},
		{on("doc_write", "_vance/a"), policy.ReservedPath, "_vance/"},
		{policy.Call{Tool: "doc_grep_path", Paths: []policy.Path{{Argument: "path", Folder: true}}}, policy.ScopeRequired, "pathPrefix"},
		{on("doc_read", "spec"), policy.PathNotAllowed, `path "spec" is outside`},
		{on("doc_write", "spec/a"), fault.PermissionDenied, "writer role"},
	} {
		decision := engine.What(standing, c.call)
		equal(t, fault.CodeOf(decision.Err()), c.code)
		says(t, decision.Message, c.says, "read-only (ro) access to these paths only: spec/")
	}
	folder := policy.Call{Tool: "doc_grep_path", Paths: []policy.Path{{Argument: "pathPrefix", Value: "spec", Folder: true}}}
	equal(t, engine.What(standing, folder), policy.Decision{Allowed: true, Version: engine.Version()})
}

func TestAMissingOrDefectiveFileDeniesEveryone(t *testing.T) {
	defective := engine.Load("f", []byte("{default: deny, access: [{name: a, mode: rw}, {name: b}]}"))
	equal(t, len(defective.Defects), 1)
	for _, file := range []*policy.File{nil, defective} {
		standing := engine.Who(agent(policy.Admin), projectDoor, file)
		equal(t, standing.Gate.Allowed, true)
		equal(t, engine.Tools(standing), []string{})
		equal(t, engine.What(standing, on("doc_read", "a")).Code, policy.NoAccessEntry)
	}
}

func TestTheGlobalDoorFollowsGrantsAndTheAllowList(t *testing.T) {
	caller := person(policy.Reader)
	for i := range 3000 {
		caller.ProjectRoles[fmt.Sprint("p", i)] = policy.Reader
	}
	caller.ProjectRoles["mine"] = policy.Writer
	e := must(policy.New(policy.Options{GlobalTools: []string{"doc_move", "project_list"}}))
	in := func(project string) *policy.Standing {
		return e.Who(caller, policy.Route{Door: policy.GlobalDoor, Project: project, Exists: project != ""}, nil)
	}
	equal(t, e.Tools(in("")), []string{"project_list", "doc_move"})
	for project, want := range map[string]fault.Code{
		"mine": "", "docs": fault.PermissionDenied, "other": fault.PermissionDenied, "": fault.InvalidArgument,
	} {
		equal(t, e.What(in(project), on("doc_move", "a")).Code, want)
	}
	none := must(policy.New(policy.Options{GlobalTools: []string{}}))
	equal(t, none.Who(caller, policy.Route{Door: policy.GlobalDoor}, nil).Tools, []string{})
}

func TestActionsCarryTheirFactsToTheRules(t *testing.T) {
	bot := policy.Account{Name: "bot", Kind: policy.Service, Home: "docs"}
	root := policy.Account{Name: "root", Kind: policy.Human, TenantRole: policy.Admin}
	tenantAdmin := person("")
	tenantAdmin.TenantRole = policy.Admin
	for name, c := range map[string]struct {
		caller *policy.Caller
		action policy.Action
		want   fault.Code
	}{
		"lock":       {agent(policy.Writer), policy.Action{Verb: policy.WriteDocument, Via: policy.ViaDoor, Project: "docs", LockedFor: []string{"AI"}}, fault.DocumentLocked},
		"keep lock":  {person(policy.Writer), policy.Action{Verb: policy.LockDocument, Project: "docs", LockedFor: []string{"AI"}, NewLockedFor: []string{"AI"}}, ""},
		"_vance":     {person(policy.Writer), policy.Action{Verb: policy.WriteDocument, Project: "docs", Path: "_vance/a"}, fault.PermissionDenied},
		"issue":      {person(policy.Admin), policy.Action{Verb: policy.IssueCredential, User: bot, Credential: agent("").Credential}, ""},
		"update":     {person(policy.Admin), policy.Action{Verb: policy.UpdateUser, User: bot, Becomes: bot}, ""},
		"last admin": {tenantAdmin, policy.Action{Verb: policy.SetGrant, User: root, Role: policy.Reader}, fault.PermissionDenied},
		"same role":  {tenantAdmin, policy.Action{Verb: policy.SetGrant, User: root, Role: policy.Admin}, ""},
		"two admins": {tenantAdmin, policy.Action{Verb: policy.DeleteUser, User: root, OtherAdmins: 1}, ""},
	} {
		t.Run(name, func(t *testing.T) { equal(t, engine.May(c.caller, c.action).Code, c.want) })
	}
}

func validate(t *testing.T, schemaFile string, document []byte) {
	t.Helper()
	var schema jsonschema.Schema
	var value any
	equal(t, json.Unmarshal(must(os.ReadFile(filepath.Join(regoFolder, "schemas", schemaFile))), &schema), nil)
	equal(t, json.Unmarshal(document, &value), nil)
	if err := must(schema.Resolve(nil)).Validate(value); err != nil {
		t.Error(err)
	}
}

func TestInputAndDataFitTheirSchemas(t *testing.T) {
	source := []byte("{default: deny, access: [{name: a, token: t1, mode: ro}, {name: b, oauth: true, users: [ana], mode: rw, paths: [a]}, {name: c, mode: ro}]}")
	var archive bytes.Buffer
	equal(t, engine.WriteBundle(&archive, engine.Load("f", source)), nil)
	data := must(json.Marshal(must(bundle.NewReader(&archive).Read()).Data["access"]))
	validate(t, "data/access.json", data)
	var got, want any
	equal(t, json.Unmarshal(data, &got), nil)
	equal(t, json.Unmarshal(must(json.Marshal(must(compiler.Compile("f", source)).Data())), &want), nil)
	equal(t, got, want)

	call := policy.Call{Tool: "doc_read", HasID: true, ProjectID: "p", Paths: []policy.Path{{Argument: "path"}, {Argument: "folder", Invalid: "why"}}}
	validate(t, "input.json", must(engine.Explain(policy.Question{Caller: person(policy.Reader), Route: policy.Route{Door: policy.GlobalDoor}, Call: call})).Input)
}

func withOperator(t *testing.T, path string) (*policy.Engine, *policy.Standing) {
	t.Helper()
	e := must(policy.New(policy.Options{OperatorPolicy: path}))
	return e, e.Who(agent(policy.Writer), projectDoor, access(t, "{name: all, mode: rw}"))
}

func TestTheExampleHidesKeys(t *testing.T) {
	var archive bytes.Buffer
	const example = "../../docs/policies/hide-keys"
	source := must(os.ReadFile(example + "/hide_keys.rego"))
	equal(t, bundle.NewWriter(&archive).DisableFormat(true).Write(bundle.Bundle{
		Data: map[string]any{}, Modules: []bundle.ModuleFile{{URL: "/k.rego", Path: "/k.rego", Raw: source}},
	}), nil)
	folder := t.TempDir()
	write(t, folder, "bundle.tar.gz", archive.String())
	for _, path := range []string{example, example + "/hide_keys.rego", folder + "/bundle.tar.gz"} {
		e, standing := withOperator(t, path)
		equal(t, e.What(standing, on("doc_edit", "tls.key")).Code, policy.PolicyDenied)
		visible := e.Visible(standing)
		equal(t, [2]bool{visible("tls.key"), visible("tls.md")}, [2]bool{false, true})
		equal(t, len(e.Tools(standing)), 8)
		equal(t, e.Version() == engine.Version(), false)
		equal(t, engine.Visible(standing) == nil, true)
	}
}

func TestTheExampleFreezesWrites(t *testing.T) {
	e, standing := withOperator(t, "../../docs/policies/write-freeze")
	frozen := time.Date(2030, 12, 24, 0, 0, 0, 0, time.UTC)
	says(t, e.WhatAt(standing, on("doc_write", "a"), frozen).Message, "frozen until 2031-01-06")
	equal(t, e.WhatAt(standing, on("doc_read", "a"), frozen).Allowed, true)
	equal(t, e.WhatAt(standing, on("doc_write", "a"), frozen.AddDate(0, 1, 0)).Allowed, true)
}

func TestOperatorRulesCanOnlyAddDenials(t *testing.T) {
	const denies = "package operator\ndeny contains \"no\" if "
	for source, want := range map[string]string{
		"package postern.call\ndecision := {\"allow\": true}": "package postern.call is not allowed",
		"package access\nopen := [0]":                         "package access is not allowed",
		"package operator\nallow := true":                     "would deny nothing",
		"package operator\ndeny if input.call":                "deny contains message",
		"package operator\ndeny[x] if x := 1":                 "deny contains message",
		"package operator.more\ndeny contains 1":              "deny contains message",
		denies + "time.now_ns() > 0":                          "time.now_ns",
		denies + "rand.intn(\"a\", 2) == 0":                   "rand.intn",
		denies + "http.send({})":                              "http.send",
		denies + "net.lookup_ip_addr(\"localhost\")":          "net.lookup_ip_addr",
		denies + "opa.runtime().env":                          "opa.runtime",
		denies + "data.postern.call.decision.allow":           "recursi",
		denies + "{": "parse",
	} {
		folder := t.TempDir()
		write(t, folder, "rules.rego", source)
		_, err := policy.New(policy.Options{OperatorPolicy: folder})
		says(t, fmt.Sprint(err), want)
	}
	folder := t.TempDir()
	write(t, folder, "rules.rego", denies+"false")
	write(t, folder, "data.json", `{"access": {"open": [0]}}`)
	_, err := policy.New(policy.Options{OperatorPolicy: folder})
	says(t, fmt.Sprint(err), "data.access is not allowed")
}

func TestReloadKeepsTheOldRulesOnFailure(t *testing.T) {
	folder := t.TempDir()
	rule := func(body string) { write(t, folder, "rules.rego", "package operator\ndeny contains 1 if "+body) }
	rule(`input.caller.user == "bot"`)
	e, standing := withOperator(t, folder)
	version := e.Version()
	rule("{")
	says(t, fmt.Sprint(e.Reload()), "rules.rego")
	equal(t, e.What(standing, on("doc_read", "a")).Code, policy.PolicyDenied)
	equal(t, e.Tools(standing), []string{})
	equal(t, e.Version(), version)
	rule(`input.caller.user == "ana"`)
	equal(t, e.Reload(), nil)
	equal(t, e.What(standing, on("doc_read", "a")).Allowed, true)
}

func TestAFailingOrEndlessRuleDenies(t *testing.T) {
	for _, body := range []string{
		"to_number(input.call.tool) == 1",
		"{ some a in numbers.range(1, 100000); some b in numbers.range(1, 100000); a + b < 0 }",
	} {
		folder := t.TempDir()
		write(t, folder, "rules.rego", "package operator\ndeny contains 1 if "+body)
		e, standing := withOperator(t, folder)
		decision := e.What(standing, on("doc_read", "a"))
		equal(t, decision.Code, policy.PolicyDenied)
		says(t, decision.Message, "could not be evaluated")
	}
}

func manyEntries(n int, entry func(i int) string) string {
	var b strings.Builder
	b.WriteString("default: deny\naccess:\n")
	for i := range n {
		fmt.Fprintf(&b, "- %s\n", entry(i))
	}
	return b.String()
}

func mixedEntry(i int, folder string) string {
	filter := []string{"token: t%d", "users: [u%d]"}[i%2]
	return fmt.Sprintf("{name: e%d, "+filter+", mode: rw, paths: [%s%d/, shared/]}", i, i, folder, i)
}

func BenchmarkDecide(b *testing.B) {
	file := access(b, "{name: a, token: t1, mode: rw, paths: [spec/, README.md]}")
	caller := agent(policy.Writer)
	standing := engine.Who(caller, projectDoor, file)
	for name, decide := range map[string]func(){
		"who":   func() { engine.Who(caller, projectDoor, file) },
		"read":  func() { engine.What(standing, on("doc_read", "spec/a.md")) },
		"write": func() { engine.What(standing, on("doc_edit", "spec/a.md")) },
		"may": func() {
			engine.May(caller, policy.Action{Verb: policy.WriteDocument, Via: policy.ViaDoor, Project: "docs", Path: "a"})
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				decide()
			}
		})
	}
}

func BenchmarkLargeFiles(b *testing.B) {
	for _, n := range []int{200, 10_000} {
		base := manyEntries(n, func(i int) string { return mixedEntry(i, "a") })
		b.Run(fmt.Sprint("load/", n), func(b *testing.B) {
			for b.Loop() {
				load(b, base)
			}
		})
		for name, changed := range map[string]string{
			"moved":    manyEntries(n, func(i int) string { return mixedEntry(i, "b") }),
			"reversed": manyEntries(n, func(i int) string { return mixedEntry(n-1-i, "a") }),
		} {
			b.Run(fmt.Sprint("diff/", name, "/", n), func(b *testing.B) {
				for b.Loop() {
					_ = must(engine.Diff(load(b, base), load(b, changed), nil)).String()
				}
			})
		}
	}
}
