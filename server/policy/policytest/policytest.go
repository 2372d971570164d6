// Package policytest makes random access files over a small world, and holds
// the exhaustive answers of package policy to brute force over that world.
package policytest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/server/policy"
)

// Users are the world's users. No file names the last.
var Users = []string{"ana", "bo", "cy", "stranger"}

// Prefixes are the paths that files use.
var Prefixes = []string{"a", "a/", "a/b", "a/b/", "a-old/", "c.md", "_vance", "_vance/x/", "_Vance/"}

// Documents has one of each class that Prefixes can tell apart.
var Documents = []string{
	"z", "a", "a/z", "a/b", "a/b/z", "a-old", "a-old/z", "c.md", "c.md/z",
	"_vance", "_vance/z", "_vance/x", "_vance/x/z", "_Vance/z", "_VANCE/z",
}

// Caller is a user with one credential.
type Caller struct {
	User, Token string
	OAuth       bool
}

// Outcome is what one caller was found to get under one file.
type Outcome struct {
	Entry string
	// Modes is keyed by document.
	Modes map[string]policy.Mode
}

// Pick chooses one item.
func Pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func some(r *rand.Rand, items []string) string {
	var chosen []string
	for range r.IntN(3) {
		chosen = append(chosen, Pick(r, items...))
	}
	return "[" + strings.Join(chosen, ", ") + "]"
}

func entry(r *rand.Rand, name string, tokens []string) string {
	filter := Pick(r, "", "oauth: true, ", "oauth: false, ", "token", "token")
	users := some(r, Users[:len(Users)-1])
	if filter == "token" {
		filter = fmt.Sprintf("token: %q, ", Pick(r, tokens...))
		users = Pick(r, "[]", users)
	}
	return fmt.Sprintf("{name: %s, %susers: %s, mode: %s, paths: %s}", name, filter, users, Pick(r, "ro", "rw"), some(r, Prefixes))
}

// Entries makes up to six entries, which may name the given tokens.
func Entries(r *rand.Rand, tokens []string) []string {
	entries := make([]string, r.IntN(7))
	for i := range entries {
		entries[i] = entry(r, fmt.Sprint("e", i), tokens)
	}
	return entries
}

// Edit makes one change of the kind that an admin makes.
func Edit(r *rand.Rand, entries, tokens []string) []string {
	edited := slices.Clone(entries)
	switch i := r.IntN(len(edited) + 1); {
	case i == len(edited):
		return slices.Insert(edited, r.IntN(i+1), entry(r, "added", tokens))
	case r.IntN(3) == 0:
		return slices.Delete(edited, i, i+1)
	case r.IntN(2) == 0:
		edited[i] = entry(r, fmt.Sprint("e", i), tokens)
	default:
		r.Shuffle(len(edited), func(a, b int) { edited[a], edited[b] = edited[b], edited[a] })
	}
	return edited
}

// File spells out an access file.
func File(entries []string, tests ...string) []byte {
	return fmt.Appendf(nil, "default: deny\naccess: [\n%s\n]\ntests: [%s]\n", strings.Join(entries, ",\n"), strings.Join(tests, ", "))
}

// Covers reports whether a prefix, as an entry spells it, covers a document.
func Covers(prefix, document string) bool {
	return prefix == "" || prefix == document || strings.HasPrefix(document, strings.TrimSuffix(prefix, "/")+"/")
}

// Test makes one item of `tests:`, and says whether the outcomes bear it out.
func Test(r *rand.Rand, tokens []string, outcomes map[Caller]Outcome) (test string, holds bool) {
	user, token, oauth := Pick(r, "", Pick(r, Users...)), Pick(r, "", Pick(r, tokens...)), Pick(r, "", "true", "false")
	if token != "" {
		oauth = ""
	}
	prefix, want := Pick(r, Prefixes...), Pick(r, policy.NoAccess, policy.ReadOnly, policy.ReadWrite)
	holds = true
	for caller, outcome := range outcomes {
		if user != "" && user != caller.User || token != "" && token != caller.Token || oauth != "" && oauth != fmt.Sprint(caller.OAuth) {
			continue
		}
		for document, mode := range outcome.Modes {
			holds = holds && (mode == want || !Covers(prefix, document))
		}
	}
	var filters []string
	for _, filter := range [][2]string{{"user: %q", user}, {"token: %q", token}, {"oauth: %s", oauth}} {
		if filter[1] != "" {
			filters = append(filters, fmt.Sprintf(filter[0], filter[1]))
		}
	}
	return fmt.Sprintf("{caller: {%s}, %s: [%s]}", strings.Join(filters, ", "), want, prefix), holds
}

// CheckDiff fails the test unless the diff says exactly what the outcomes do.
func CheckDiff(t testing.TB, diff *policy.Diff, before, after map[Caller]Outcome) {
	t.Helper()
	widens := false
	borneOut := map[*policy.Change]bool{}
	for caller, was := range before {
		now := after[caller]
		var listed []policy.PathChange
		for _, change := range diff.Changes {
			if change.OldEntry == was.Entry && change.NewEntry == now.Entry {
				listed, borneOut[change] = change.Paths, true
			}
		}
		for document, from := range was.Modes {
			to := now.Modes[document]
			widens = widens || from != to && (from == policy.NoAccess || to == policy.ReadWrite)
			var got, want []string
			for _, p := range listed {
				if spans(p.Span, document) && !slices.ContainsFunc(p.Except, func(s policy.Span) bool { return spans(s, document) }) {
					got = append(got, string(p.From+">"+p.To))
				}
			}
			if from != to {
				want = append(want, string(from+">"+to))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%+v on %s: the diff says %v, brute force %v\n%s", caller, document, got, want, diff)
			}
		}
	}
	if diff.Widens != widens || len(borneOut) != len(diff.Changes) {
		t.Fatalf("brute force bears out %d changes and finds widens=%v:\n%s", len(borneOut), widens, diff)
	}
}

func spans(s policy.Span, document string) bool {
	if s.AnyCase {
		document = strings.ToLower(document)
	}
	return s.Path == document || !s.DocumentOnly && Covers(s.Path, document)
}
