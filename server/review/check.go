package review

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// idleLimit is how long an entry may go unmatched before it is reported.
const idleLimit = 30 * 24 * time.Hour

// Check lints a proposed file, also against the project's tokens, users,
// documents and audit log.
func (s *Service) Check(ctx context.Context, caller *auth.Caller, project string, proposal Proposal) (policy.Findings, error) {
	q, err := s.open(ctx, caller, project)
	if err != nil {
		return nil, err
	}
	file := s.load(proposal)
	findings, err := s.policy.Lint(file)
	for _, check := range []func(context.Context, *policy.File) (policy.Findings, error){q.strangers, q.emptyPrefixes, q.idleEntries} {
		if err != nil {
			return nil, err
		}
		var more policy.Findings
		more, err = check(ctx, file)
		findings = append(findings, more...)
	}
	findings.Sort()
	return findings, err
}

// Diff compares the file in force with a proposed one. It knows whose each
// token is, so it is narrower than a diff of the two files alone.
func (s *Service) Diff(ctx context.Context, caller *auth.Caller, project string, proposal Proposal) (*policy.Diff, error) {
	q, err := s.open(ctx, caller, project)
	if err != nil {
		return nil, err
	}
	proposed, err := s.loadSound(proposal)
	if err != nil {
		return nil, err
	}
	current, r, err := q.fileAndRoster(ctx)
	if err != nil {
		return nil, err
	}
	owners := map[string]string{}
	for id, h := range r.byID {
		if h.Kind == Token && q.concerns(h) {
			owners[id] = h.User
		}
	}
	return s.policy.Diff(current, proposed, owners)
}

func (q *inquiry) strangers(ctx context.Context, file *policy.File) (findings policy.Findings, _ error) {
	r, err := q.roster(ctx)
	if err != nil {
		return nil, err
	}
	for _, entry := range file.Entries {
		switch h := r.byID[entry.Token]; {
		case entry.Token == "":
		case !q.concerns(h) || h.Kind != Token || h.Profile == policy.ProfileGlobal:
			findings = append(findings, file.Warn(entry.TokenAt, policy.CheckUnknownToken,
				"token %s is not the id of a token that can use this project's door", compiler.Quote(entry.Token)))
		case h.Status != Active:
			findings = append(findings, file.Warn(entry.TokenAt, policy.CheckDeadToken,
				"token %s of %s no longer works (%s); remove entry %q", entry.Token, h.User, h.Status, entry.Name))
		}
		for i, user := range entry.Users {
			if r.accounts[user] == nil {
				findings = append(findings, file.Warn(entry.UsersAt[i], policy.CheckUnknownUser,
					"there is no user %s; whoever gets that name will match entry %q", compiler.Quote(user), entry.Name))
			}
		}
	}
	return findings, nil
}

func (q *inquiry) emptyPrefixes(ctx context.Context, file *policy.File) (findings policy.Findings, _ error) {
	if q.project == names.SystemProject {
		return nil, nil // its prefixes are meant for other projects
	}
	folder := func(prefix string) string { return strings.TrimSuffix(prefix, "/") + "/" }
	var wanted []string
	for _, entry := range file.Entries {
		for _, prefix := range entry.Paths {
			wanted = append(wanted, prefix, folder(prefix))
		}
	}
	slices.Sort(wanted)
	counts, err := q.store.CountNames(ctx, q.tenant, q.project, slices.Compact(wanted))
	for _, entry := range file.Entries {
		for i, prefix := range entry.Paths {
			if counts[prefix]+counts[folder(prefix)] == 0 {
				findings = append(findings, file.Warn(entry.PathsAt[i], policy.CheckEmptyPrefix, "no document is at or under %q", prefix))
			}
		}
	}
	return findings, err
}

// idleEntries speaks only of entries that were in force for the whole period,
// and only if the log goes back that far.
func (q *inquiry) idleEntries(ctx context.Context, file *policy.File) (findings policy.Findings, _ error) {
	cutoff := q.Now().Add(-idleLimit)
	if start, err := q.logStart(ctx); err != nil || start.After(cutoff) {
		return nil, err
	}
	_, from, err := q.governing(ctx)
	if err != nil {
		return nil, err
	}
	then, err := q.pastFile(ctx, from, func(v store.Version) bool { return v.Modified.Before(cutoff) })
	if then == nil || err != nil {
		return nil, err
	}
	old := map[string]bool{}
	for _, entry := range then.Entries {
		old[entry.Name] = true
	}
	usedIn := q.project
	if usedIn == names.SystemProject {
		usedIn = ""
	}
	lastUse, err := q.log.EntryUses(ctx, q.tenant, usedIn)
	for _, entry := range file.Entries {
		if old[entry.Name] && lastUse[entry.Name].Before(cutoff) {
			findings = append(findings, file.Warn(entry.At, policy.CheckUnusedEntry, "no request has matched entry %q for 30 days", entry.Name))
		}
	}
	return findings, err
}
