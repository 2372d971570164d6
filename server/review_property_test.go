package server_test

import (
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/policy/policytest"
	"github.com/postern-mcp/postern/server/review"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// reviewWorld gives each user of policytest an OAuth grant, a token that files
// may name and one that they never do.
type reviewWorld struct {
	reviewer
	doors map[policytest.Caller]servertest.Door
	named []string
}

func newReviewWorld(t *testing.T) *reviewWorld {
	w := &reviewWorld{reviewer: newReviewer(t, storetest.SQLite(t)), doors: map[policytest.Caller]servertest.Door{}}
	for _, user := range policytest.Users {
		w.admin.AddUser(user, "human")
		w.admin.Grant(user, "docs", "writer")
		for i, account := range []*servertest.Account{
			w.admin.Issue(user, "mcp-project", "docs"), w.admin.Issue(user, "mcp-project", "docs"), w.oauthGrant(user),
		} {
			w.doors[policytest.Caller{User: user, Token: account.TokenID, OAuth: i == 2}] = account.Door("docs")
			if i == 0 {
				w.named = append(w.named, account.TokenID)
			}
		}
	}
	return w
}

// modeAtDoor makes real calls. No document exists, so an allowed one is not_found.
func modeAtDoor(door servertest.Door, document string) policy.Mode {
	switch {
	case door.Call("doc_read", servertest.Args{"path": document}).Code != "not_found":
		return policy.NoAccess
	case door.Call("doc_edit", servertest.Args{"path": document, "oldText": "a", "newText": "b"}).Code != "not_found":
		return policy.ReadOnly
	}
	return policy.ReadWrite
}

// bruteForce puts a file in force and tries every caller on every document.
func (w *reviewWorld) bruteForce(entries []string) map[policytest.Caller]policytest.Outcome {
	w.admin.SetAccess("docs", string(policytest.File(entries)))
	outcomes := map[policytest.Caller]policytest.Outcome{}
	for caller, door := range w.doors {
		outcome := policytest.Outcome{Modes: map[string]policy.Mode{}}
		for _, document := range policytest.Documents {
			outcome.Modes[document] = modeAtDoor(door, document)
		}
		outcome.Entry = w.lastRecord(caller.Token).Entry
		outcomes[caller] = outcome
	}
	return outcomes
}

func (w *reviewWorld) checkWho(path string, outcomes map[policytest.Caller]policytest.Outcome) {
	audience := w.who(path, "project")
	for caller, outcome := range outcomes {
		var want, got [2]bool
		for document, mode := range outcome.Modes {
			if document == audience.Path || audience.Path[len(audience.Path)-1] == '/' && policytest.Covers(audience.Path, document) {
				want = [2]bool{want[0] || mode != policy.NoAccess, want[1] || mode == policy.ReadWrite}
			}
		}
		if i := slices.IndexFunc(audience.Reachers, func(r review.Reacher) bool { return r.ID == caller.Token }); i >= 0 {
			got = [2]bool{audience.Reachers[i].Read, audience.Reachers[i].Write}
		}
		if got != want {
			w.t.Fatalf("who %s gives %+v read and write %v, the door %v", path, caller, got, want)
		}
	}
}

func (w *reviewWorld) withOwners(entries []string) []string {
	owned := slices.Clone(entries)
	for i := range owned {
		for u, token := range w.named {
			filters := regexp.MustCompile(`(token: "` + token + `", users: )\[.*?\]`)
			owned[i] = filters.ReplaceAllString(owned[i], "${1}["+policytest.Users[u]+"]")
		}
	}
	return owned
}

func TestReviewAgreesWithBruteForceAtTheDoor(t *testing.T) {
	w := newReviewWorld(t)
	for seed := range uint64(8) {
		t.Log("seed", seed)
		r := rand.New(rand.NewPCG(seed, 2))
		entries := policytest.Entries(r, w.named)
		edited := policytest.Edit(r, entries, w.named)

		before := w.bruteForce(entries)
		diff := askReview[*policy.Diff](w.reviewer, "diff", review.Proposal{Content: policytest.File(edited)})
		policytest.CheckDiff(t, diff, before, w.bruteForce(edited))

		// A test speaks of every pairing of user and token, and only real ones can
		// come to the door. So the entries that name a token name its owner too.
		owned := w.withOwners(edited)
		outcomes := w.bruteForce(owned)
		for range 6 {
			test, holds := policytest.Test(r, []string{""}, outcomes)
			err := w.saveAccess(policytest.File(owned, test))
			if holds && err != nil || !holds && fault.CodeOf(err) != fault.InvalidAccessFile {
				t.Fatalf("%s holds: %v, but saving it under %s gives %v", test, holds, owned, err)
			}
		}

		// Grants narrow what who reports, as they do at the door.
		user := policytest.Pick(r, policytest.Users...)
		if r.IntN(2) == 0 {
			w.admin.Grant(user, "docs", "reader")
		} else {
			w.admin.Must(http.MethodDelete, client.Path("projects", "docs", "grants", user), nil)
		}
		outcomes = w.bruteForce(entries)
		for _, path := range []string{"a/", "a/b/", "a/b", "c.md", "z", "_Vance/z"} {
			w.checkWho(path, outcomes)
		}
		w.admin.Grant(user, "docs", "writer")
	}
}
