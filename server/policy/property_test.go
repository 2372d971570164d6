package policy_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/policy/policytest"
)

var namedTokens = []string{"t1", "t2", "t3"}

func everyone() []policytest.Caller {
	var callers []policytest.Caller
	for _, user := range policytest.Users {
		callers = append(callers, policytest.Caller{User: user, OAuth: true}, policytest.Caller{User: user, Token: "unnamed"})
		for _, token := range namedTokens {
			callers = append(callers, policytest.Caller{User: user, Token: token})
		}
	}
	return callers
}

func facts(c policytest.Caller, role policy.Role) *policy.Caller {
	caller := agent(role)
	caller.User, caller.Credential.ID, caller.Credential.OAuth = c.User, c.Token, c.OAuth
	return caller
}

func bruteForce(file *policy.File) map[policytest.Caller]policytest.Outcome {
	outcomes := map[policytest.Caller]policytest.Outcome{}
	byEntry := map[string]policytest.Outcome{}
	for _, caller := range everyone() {
		standing := engine.Who(facts(caller, policy.Writer), projectDoor, file)
		outcome, known := byEntry[standing.Entry]
		if !known {
			outcome = policytest.Outcome{Entry: standing.Entry, Modes: map[string]policy.Mode{}}
			for _, document := range policytest.Documents {
				outcome.Modes[document] = modeOn(standing, document)
			}
			byEntry[standing.Entry] = outcome
		}
		outcomes[caller] = outcome
	}
	return outcomes
}

func modeOn(standing *policy.Standing, document string) policy.Mode {
	switch {
	case engine.What(standing, on("doc_edit", document)).Allowed:
		return policy.ReadWrite
	case engine.What(standing, on("doc_read_lines", document)).Allowed:
		return policy.ReadOnly
	}
	return policy.NoAccess
}

func eachSeed(t *testing.T, seeds uint64, check func(r *rand.Rand, entries []string)) {
	t.Helper()
	var seed uint64
	t.Cleanup(func() { t.Log("last seed:", seed) })
	for seed = 0; seed < seeds && !t.Failed(); seed++ {
		r := rand.New(rand.NewPCG(seed, 1))
		check(r, policytest.Entries(r, namedTokens))
	}
}

func TestNoFileGivesMoreThanTheGrants(t *testing.T) {
	tools := engine.Who(person(policy.Admin), policy.Route{Door: policy.GlobalDoor}, nil).Tools
	allowed := 0
	eachSeed(t, 400, func(r *rand.Rand, entries []string) {
		caller := facts(policytest.Pick(r, everyone()...), policytest.Pick(r, "", policy.Reader, policy.Writer, policy.Admin))
		role := caller.ProjectRoles["docs"]
		standing := engine.Who(caller, projectDoor, load(t, string(policytest.File(entries))))
		for i, tool := range tools {
			document := policytest.Pick(r, policytest.Documents...)
			if !engine.What(standing, on(tool, document)).Allowed {
				continue
			}
			allowed++
			const reading, onProjectDoor = 5, 8
			if role == "" || i >= onProjectDoor || i >= reading && (role == policy.Reader || document[0] == '_') {
				t.Errorf("role %q may %s %s under %s", role, tool, document, entries)
			}
		}
	})
	if allowed == 0 {
		t.Error("no call was allowed, so nothing was tested")
	}
}

func TestTheIndexPicksTheEntryOfAPlainScan(t *testing.T) {
	eachSeed(t, 100, func(_ *rand.Rand, entries []string) {
		file := load(t, string(policytest.File(entries)))
		for _, caller := range everyone() {
			want := ""
			if i := slices.IndexFunc(file.Entries, func(e compiler.Entry) bool {
				return (e.Token == "" || e.Token == caller.Token) &&
					(e.OAuth == nil || *e.OAuth == caller.OAuth) &&
					(len(e.Users) == 0 || slices.Contains(e.Users, caller.User))
			}); i >= 0 {
				want = file.Entries[i].Name
			}
			equal(t, engine.Who(facts(caller, policy.Reader), projectDoor, file).Entry, want)
		}
	})
}

func TestDiffTestsAndLintAgreeWithBruteForce(t *testing.T) {
	eachSeed(t, 150, func(r *rand.Rand, entries []string) {
		oldFile := load(t, string(policytest.File(entries)))
		newFile := load(t, string(policytest.File(policytest.Edit(r, entries, namedTokens))))
		before, after := bruteForce(oldFile), bruteForce(newFile)
		diff := must(engine.Diff(oldFile, newFile, nil))
		policytest.CheckDiff(t, diff, before, after)
		checkWitnesses(t, diff, oldFile, newFile)

		for range 6 {
			test, holds := policytest.Test(r, namedTokens, before)
			if _, err := engine.Check("f", policytest.File(entries, test)); (err == nil) != holds {
				t.Errorf("%s holds: %v, but Check says %v of %s", test, holds, err, entries)
			}
		}

		reached := map[string]bool{"": true}
		for _, outcome := range before {
			reached[outcome.Entry] = true
		}
		shadowed := slices.DeleteFunc(must(engine.Lint(oldFile)), func(f policy.Finding) bool { return f.Check != policy.CheckShadowedEntry })
		equal(t, len(shadowed), len(entries)+1-len(reached))
	})
}

func checkWitnesses(t *testing.T, diff *policy.Diff, oldFile, newFile *policy.File) {
	t.Helper()
	for _, change := range diff.Changes {
		for _, class := range change.Callers {
			caller := policytest.Caller{Token: class.Token, OAuth: class.OAuth}
			for _, user := range class.Users {
				caller.User = user
			}
			was := engine.Who(facts(caller, policy.Writer), projectDoor, oldFile)
			now := engine.Who(facts(caller, policy.Writer), projectDoor, newFile)
			equal(t, [2]string{was.Entry, now.Entry}, [2]string{change.OldEntry, change.NewEntry})
			for _, p := range change.Paths {
				call := on(p.Witness.Tool, p.Witness.Path)
				equal(t, [2]bool{engine.What(was, call).Allowed, engine.What(now, call).Allowed}, [2]bool{!p.Gain, p.Gain})
			}
		}
	}
}
