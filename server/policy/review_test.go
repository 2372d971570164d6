package policy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/server/policy"
)

func TestAFailingTestNamesItsPathCallerAndEntry(t *testing.T) {
	_, err := engine.Check("f.yaml", []byte(`default: deny
access:
  - {name: spec, oauth: true, mode: ro, paths: [spec/]}
  - {name: hr, users: [ana], mode: rw, paths: [hr/pay/]}
tests:
  - caller: {}
    none: [hr/, other/]
  - {caller: {oauth: true}, ro: [spec]}
`))
	equal(t, fmt.Sprint(err), `f.yaml:7:12: test failed: hr/ should be none, but ana without OAuth has rw on the document hr/pay/example.md (entry "hr" matches)
f.yaml:8:34: test failed: spec should be ro, but any unnamed user with OAuth has none on the document spec (entry "spec" matches; to test only the folder, write spec/)`)

	_, err = engine.Check("f.yaml", []byte("{default: deny, access: [{name: a, mode: ro}], tests: [{caller: {oauth: true}, none: [hr/]}]}"))
	if !strings.Contains(fmt.Sprint(err), "hr/ should be none") {
		t.Errorf("an entry with no filters and no paths: %v", err)
	}
}

func TestLint(t *testing.T) {
	findings := must(engine.Lint(access(t,
		"{name: a, oauth: true, users: [ana], mode: ro, paths: [spec, spec/, spec/a.md, spec-old/]}",
		"{name: b, oauth: false, mode: rw}",
		"{name: c, users: [ana], mode: ro}",
	)))
	var lines []string
	for _, finding := range findings {
		lines = append(lines, finding.String())
	}
	equal(t, lines, []string{
		`access.yaml:3:64: warning: path "spec/" adds nothing to entry "a": "spec" already covers it [redundant-prefix]`,
		`access.yaml:3:71: warning: path "spec/a.md" adds nothing to entry "a": "spec/" already covers it [redundant-prefix]`,
		`access.yaml:4:3: warning: entry "b" gives rw to everyone whose role allows it; name a token or users [everyone-writes]`,
		`access.yaml:5:3: warning: entry "c" can never match: all its callers match "a", "b" first; move it up or remove it [shadowed-entry]`,
	})
	equal(t, findings.HasError(), false)

	findings = must(engine.Lint(engine.Load("my rules/a.yaml", []byte("default: allow\naccess: []"))))
	equal(t, findings.HasError(), true)
	says(t, string(must(json.Marshal(findings.SARIF()))), `"version":"2.1.0"`, `"ruleId":"defect","level":"error"`,
		`{"artifactLocation":{"uri":"my%20rules/a.yaml"},"region":{"startLine":1,"startColumn":10}}`)
}

func TestDiffCatchesTheFallIntoAWiderEntry(t *testing.T) {
	const wide = "{name: staff, users: [ana, bo], mode: rw}"
	before := access(t, "{name: intern, token: t1, mode: ro, paths: [spec/]}", wide)
	equal(t, must(engine.Diff(before, access(t, wide), nil)).String(), `ana, bo with token t1
  matched "intern", now matches "staff"
  + gains none -> rw on the whole project except _vance, spec/ (doc_write example.md is now allowed)
  + gains none -> ro on _vance (doc_read _vance/example.md is now allowed)
  + gains ro -> rw on spec/ (doc_write spec/example.md is now allowed)

token t1
  matched "intern", now matches no entry
  - loses ro -> none on spec/ (doc_read spec/example.md is now denied)

The new file gives new access.
`+policy.DiffScope+"\n")

	for owner, widens := range map[string]bool{"bo": true, "cy": false} {
		equal(t, must(engine.Diff(before, access(t, wide), map[string]string{"t1": owner})).Widens, widens)
	}
	equal(t, must(engine.Diff(nil, before, nil)).Widens, true)
}

func TestDiffIgnoresHowAFileIsSpelt(t *testing.T) {
	diff := must(engine.Diff(
		access(t, "{name: a, mode: ro, paths: [spec, b/]}"),
		access(t, "{name: b, oauth: true, mode: ro, paths: [b/, spec, spec/x]}", "{name: c, mode: RO, paths: [/spec, b/]}"), nil))
	equal(t, diff, &policy.Diff{Changes: []*policy.Change{}})
}

func TestATruncatedDiffStillFindsTheOneGain(t *testing.T) {
	// Every pairing of a token and a user loses something, and only the last gains.
	const n = 180
	tokens, users := make([]string, n), make([]string, n)
	for i := range n {
		tokens[i] = fmt.Sprintf("{name: t%d, token: t%03d, mode: rw}", i, i)
		users[i] = fmt.Sprintf("{name: u%d, users: [u%d], mode: ro, paths: [a/]}", i, i)
	}
	tokens[n-1] = "{name: last, token: z, mode: ro, paths: [b/]}"
	diff := must(engine.Diff(access(t, slices.Concat(tokens, users)...), access(t, slices.Concat(users, tokens)...), nil))
	equal(t, []any{diff.Truncated, diff.Widens, diff.Changes[0].OldEntry}, []any{true, true, "last"})
}

func TestExplain(t *testing.T) {
	question := policy.Question{Caller: agent(policy.Writer), Route: projectDoor, Call: on("doc_read", "hr/pay.md"), File: access(t,
		"{name: other, token: t2, users: [ana], mode: rw}",
		"{name: oauth, oauth: true, mode: rw}",
		"{name: mine, token: t1, mode: ro, paths: [spec/]}",
	)}
	x := must(engine.Explain(question))
	says(t, x.String(),
		`Entry "other" (line 3) is passed over: its token filter wants t2, and its users filter wants ana.`,
		`Entry "oauth" (line 4) is passed over: its oauth filter wants an OAuth grant.`,
		`Entry "mine" (line 5) matches, and gives ro on spec/.`,
		"Every path argument, aliases included", "Denied, path_not_allowed")
	says(t, lineOf(x.Rules[0]), `deny contains {"code": "path_not_allowed"`)

	question.Call, question.Trace = on("doc_read", "spec/a.md"), true
	says(t, must(engine.Explain(question)).String(), "Allowed", "Enter data.postern.call.decision")

	question.Caller = agent("")
	x = must(engine.Explain(question))
	says(t, x.String(), "The gate turns the caller away: the user has no role")
	says(t, lineOf(x.Rules[0]), "no access to this project")

	e, _ := withOperator(t, "../../docs/policies/hide-keys")
	question.Caller, question.Call = agent(policy.Reader), on("doc_read", "spec/tls.key")
	says(t, must(e.Explain(question)).String(), "hide_keys.rego:5 denies it", "Denied, policy_denied: Key files")
}

func lineOf(rule policy.Rule) string {
	return strings.Split(string(must(os.ReadFile("../../"+rule.File))), "\n")[rule.Line-1]
}
