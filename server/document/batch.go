package document

import (
	"context"
	"slices"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

// documentsPerRecord keeps the audit record of a sweep within a record's bounds.
const documentsPerRecord = 16

// batch applies jobs to one project inside a change. Each job is settled in
// memory, so a failed one leaves nothing to roll back.
type batch struct {
	change  *replica.Change
	project *Project
	// current holds each named document as the jobs so far have left it.
	current map[string]*Document
	names   namespace
	// last is the highest version number of each path that is absent.
	last  map[string]int64
	steps []store.Step
}

func newBatch(change *replica.Change, project *Project, paths []string, documents []*Document) *batch {
	b := &batch{change: change, project: project, current: make(map[string]*Document, len(paths))}
	for i, path := range paths {
		b.current[path] = documents[i]
	}
	return b
}

// run leaves each job's outcome in it. Its own error fails them all.
func (b *batch) run(ctx context.Context, jobs []*job) error {
	if err := b.surveyAbsent(ctx); err != nil {
		return err
	}
	for _, j := range jobs {
		if j.err == nil {
			b.settle(ctx, j)
		}
		if j.err == nil {
			b.accept(j)
		}
	}
	return b.change.SaveDocuments(ctx, b.project.Name, b.steps)
}

// surveyAbsent reads what creating any of the absent documents depends on.
func (b *batch) surveyAbsent(ctx context.Context) (err error) {
	var absent []string
	for path, d := range b.current {
		if d == nil {
			absent = append(absent, path)
		}
	}
	b.last = map[string]int64{}
	if len(absent) > 0 {
		if b.last, err = b.change.LastVersions(ctx, b.change.Tenant, b.project.Name, absent); err != nil {
			return err
		}
	}
	b.names, err = readNamespace(ctx, b.change, b.project.Name, absent)
	return err
}

// settle makes the job's plans true of this moment.
func (b *batch) settle(ctx context.Context, j *job) {
	caller, err := j.project.Caller.Current(ctx)
	accessChanged := caller != j.project.Caller
	if err == nil && accessChanged && j.Recheck != nil {
		err = j.Recheck(ctx, caller)
	}
	if err != nil {
		j.err = err
		return
	}
	j.project.Caller = caller
	current := make([]*Document, len(j.paths))
	for i, path := range j.paths {
		current[i] = b.current[path]
	}
	if accessChanged || !j.plannedFor(current) {
		j.plan(current)
	}
	for i := 0; i < len(j.plans) && j.err == nil; i++ {
		if j.fail(i, b.names.take(j.plans[i].step)); j.err != nil {
			for _, earlier := range j.plans[:i] {
				b.names.count(earlier.step, -1)
			}
		}
	}
}

// accept adds a settled job's versions and audit records to the change.
func (b *batch) accept(j *job) {
	var documents []audit.Document
	for i := range j.plans {
		p := &j.plans[i]
		if after := p.step.After; after != nil {
			b.addVersion(p, j.bulk())
			use := audit.Written
			if after.Deleted() {
				use = audit.Deleted
			}
			documents = append(documents, audit.Document{Path: after.Path, Version: after.Number, Use: use})
		}
	}
	if len(documents) == 0 && j.Record != nil {
		b.change.Record(j.Record)
	}
	for some := range slices.Chunk(documents, documentsPerRecord) {
		b.change.Record(j.record(some))
	}
}

func (j *job) record(documents []audit.Document) *audit.Record {
	record := j.project.Caller.Record("document.write", j.project.Name)
	if j.Record != nil {
		*record = *j.Record
	}
	record.Documents = slices.Concat(record.Documents, documents)
	if len(record.Paths) == 0 {
		for _, d := range documents {
			record.Paths = append(record.Paths, d.Path)
		}
	}
	return record
}

func (b *batch) addVersion(p *plan, bulk bool) {
	after := p.step.After
	if p.Before != nil {
		b.last[after.Path] = p.Before.Number
	}
	b.last[after.Path]++
	after.Number, after.Modified = b.last[after.Path], b.change.Now
	b.steps = append(b.steps, p.step)
	b.current[after.Path] = p.After
	key := b.project.key(after.Path)
	if bulk {
		b.change.Forget(key)
	} else {
		b.change.Keep(key, p.After, p.After.bytes())
	}
	if after.Path == docpath.AccessFile {
		key := auth.AccessFileKey(b.project.Name)
		b.change.Touch(key)
		b.change.Keep(key, p.accessFile, auth.AccessFileBytes(after.Content))
	}
}
