package document

import (
	"context"
	"errors"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/replica"
)

// Delete, returned by a [Write]'s Make in place of content, removes the document.
var Delete = errors.New("delete the document") //nolint:errname,staticcheck // an instruction, as fs.SkipDir is

// Write is a change to one document.
type Write struct {
	Path string
	// Make returns the new content, given the current document or nil. It may
	// run twice, and then its last answer counts. The content is not copied.
	Make func(current *Document) ([]byte, error)
}

// Request is a set of writes to different paths of one project, which commit together.
type Request struct {
	// Writes apply in order. If one's Make runs again, so do all, in order.
	Writes []Write
	// Independent lets each write succeed or fail alone. Otherwise the first
	// failure is the request's, and nothing changes.
	Independent bool
	// DryRun stops short of committing.
	DryRun bool
	// Record is the audit record that commits with the writes, which add their
	// documents to it. nil records a plain "document.write".
	Record *audit.Record
	// Recheck decides a door's call again, if anyone's access has changed by
	// the time that the writes commit.
	Recheck func(ctx context.Context, caller *auth.Caller) error
}

// Result is the outcome of one write.
type Result struct {
	// Before and After are nil where the document does not exist. They are the
	// same when the write changed nothing, which makes no new version.
	Before, After *Document
	// Err is why an independent write failed.
	Err error
	// Note, if any, is something more that the writer should be told.
	Note string
}

// Write is the one way to change documents. It asks the policy, honours locks,
// refuses a defective access file, and returns once the new versions and their
// audit record are durable. Concurrent writes to a tenant share a commit.
func (p *Project) Write(ctx context.Context, request Request) ([]Result, error) {
	j, err := newJob(p, request)
	if err != nil {
		return nil, err
	}
	if j.share, err = p.loadShare(ctx); err != nil {
		return nil, err
	}
	current, err := j.readCurrent(ctx)
	if err != nil {
		return nil, err
	}
	// Planning here keeps the slow part outside the tenant's lock.
	if j.plan(current); j.err == nil && !request.DryRun {
		p.service.commit(j)
		j.addNote(ctx)
	}
	return j.results()
}

// WriteOne is Write for a single document.
func (p *Project) WriteOne(ctx context.Context, w Write) (Result, error) {
	results, err := p.Write(ctx, Request{Writes: []Write{w}})
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// WriteIn is Write as part of a larger change, which must fail if this does.
// The project must exist, and its caller must be the one that the change gave.
func (p *Project) WriteIn(ctx context.Context, change *replica.Change, request Request) ([]Result, error) {
	j, err := newJob(p, request)
	if err != nil {
		return nil, err
	}
	current := make([]*Document, len(j.paths))
	if err := p.fill(ctx, &change.Queries, current, j.paths, j.paths); err != nil {
		return nil, err
	}
	if j.plan(current); j.err == nil && !request.DryRun {
		if err := newBatch(change, p, j.paths, current).run(ctx, []*job{j}); err != nil {
			return nil, err
		}
	}
	return j.results()
}

// Put writes content over the version with the given hash, or as a new
// document if the hash is "".
func Put(path string, content []byte, hash string) Write {
	return Write{Path: path, Make: func(current *Document) ([]byte, error) {
		return content, Expect(current, path, hash)
	}}
}

// Remove deletes the version with the given hash.
func Remove(path, hash string) Write {
	return Write{Path: path, Make: func(current *Document) ([]byte, error) {
		if current == nil {
			return nil, NotFound(path)
		}
		if err := Expect(current, path, hash); err != nil {
			return nil, err
		}
		return nil, Delete
	}}
}

// Expect checks that the writer has seen the current document: hash must be
// its hash, or "" if there is none. No error reveals the current hash.
func Expect(current *Document, path, hash string) error {
	switch {
	case current == nil && hash != "":
		return fault.New(fault.Conflict, "The document %q does not exist, so no hash matches it. Read it again, or leave the hash out to create it.", path)
	case current == nil:
		return nil
	case hash == "":
		return fault.New(fault.PreconditionRequired, "The document %q exists. Read it, and send its hash with the change.", path)
	case hash != current.Hash:
		return fault.New(fault.Conflict, "The document %q has changed since it was read. Read it again, then repeat the change.", path)
	}
	return nil
}
