package document

import (
	"context"
	"errors"
	"slices"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// job is a request on its way to a commit.
type job struct {
	Request
	project Project
	paths   []string
	share   *share

	plans []plan
	// err fails the whole request.
	err  error
	done chan struct{}
}

// plan is what a write would do to the document that it was made for.
type plan struct {
	Result
	// step.After is nil when there is nothing to store.
	step store.Step
	// accessFile is the new content compiled, if the document is the access file.
	accessFile *policy.File
}

func newJob(p *Project, request Request) (*job, error) {
	j := &job{Request: request, project: *p, paths: make([]string, len(request.Writes))}
	seen := make(map[string]bool, len(request.Writes))
	for i, w := range request.Writes {
		// One bad path would fail the statement, and with it everyone's commit.
		if canonical, err := docpath.Document(w.Path); err != nil || canonical != w.Path {
			return nil, fault.New(fault.InvalidPath, "%q is not a canonical path.", w.Path)
		}
		if seen[w.Path] {
			return nil, fault.New(fault.InvalidArgument, "The path %q is named twice. Name two different paths.", w.Path)
		}
		seen[w.Path], j.paths[i] = true, w.Path
	}
	return j, nil
}

// bulk reports whether the request is a sweep, whose documents are not worth caching.
func (j *job) bulk() bool { return len(j.paths) > 4 }

func (j *job) readCurrent(ctx context.Context) (current []*Document, err error) {
	if j.bulk() {
		return j.project.FindAll(ctx, j.paths)
	}
	current = make([]*Document, len(j.paths))
	for i, path := range j.paths {
		if current[i], err = j.project.Find(ctx, path); err != nil {
			return nil, err
		}
	}
	return current, nil
}

// plan works out every write against the given documents.
func (j *job) plan(current []*Document) {
	j.plans = make([]plan, len(j.Writes))
	for i, w := range j.Writes {
		j.plans[i].Before = current[i]
		if j.fail(i, j.plans[i].make(&j.project, j.share, w)); j.err != nil {
			return
		}
	}
}

// fail records that one write cannot go ahead, unless err is nil.
func (j *job) fail(i int, err error) {
	if err == nil {
		return
	}
	j.plans[i] = plan{Result: Result{Before: j.plans[i].Before, After: j.plans[i].Before, Err: err}}
	if !j.Independent {
		j.err = err
	}
}

// plannedFor reports whether the plans were made for exactly these documents.
func (j *job) plannedFor(current []*Document) bool {
	return slices.EqualFunc(j.plans, current, func(p plan, now *Document) bool { return sameVersion(p.Before, now) })
}

func sameVersion(then, now *Document) bool {
	return then == now || then != nil && now != nil &&
		then.Number == now.Number && then.Hash == now.Hash && slices.Equal(then.LockedFor, now.LockedFor)
}

func (j *job) results() ([]Result, error) {
	if j.err != nil {
		return nil, j.err
	}
	results := make([]Result, len(j.plans))
	for i, p := range j.plans {
		results[i] = p.Result
	}
	return results, nil
}

func (p *plan) make(project *Project, share *share, w Write) error {
	var before *store.Document
	var lockedFor []string
	if p.Before != nil {
		before, lockedFor = &p.Before.Document, p.Before.LockedFor
	}
	authority := project.service.auth
	err := authority.Require(project.Caller, policy.Action{Verb: policy.WriteDocument, Project: project.Name, Path: w.Path, LockedFor: lockedFor})
	if err != nil {
		return err
	}
	content, err := w.Make(p.Before)
	if refusal := share.refusal(project.Caller.Via, w.Path); refusal != nil && !errors.Is(err, Delete) {
		return refusal
	}
	version := store.Version{Path: w.Path, User: project.Caller.User, Credential: project.Caller.Credential.ID}
	switch {
	case errors.Is(err, Delete):
		if before != nil {
			p.step = store.NewStep(before, &store.Document{Version: version})
		}
		return nil
	case err != nil:
		return err
	case len(content) > MaxBytes:
		return fault.New(fault.TooLarge, "The document %q would have %d bytes, and the limit is 8 MiB. Split it into several documents.", w.Path, len(content))
	}
	version.Hash, version.Size = store.Hash(content), int64(len(content))
	if before != nil && before.Hash == version.Hash {
		p.After = p.Before
		return nil
	}
	if w.Path == docpath.AccessFile {
		if p.accessFile, err = authority.Policy.Check(w.Path, content); err != nil {
			return &fault.Error{Code: fault.InvalidAccessFile, Message: "The access file was not saved:\n" + err.Error(), Cause: err}
		}
	}
	p.After = &Document{Document: store.Document{Version: version, LockedFor: lockedFor, Content: content}}
	p.step = store.NewStep(before, &p.After.Document)
	return nil
}
