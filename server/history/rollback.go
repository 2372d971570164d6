package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store"
)

const (
	// A rollback commits its documents in groups that stay within both bounds.
	undosPerCommit     = 200
	undoBytesPerCommit = 8 << 20
	// diffBytes bounds the diffs of one report together.
	diffBytes = 1 << 20
)

// Outcome is what a rollback does to one document.
type Outcome string

// The outcomes.
const (
	Restored Outcome = "restore" // back to what it was
	Merged   Outcome = "merge"   // the change is taken out, and later work kept
	Deleted  Outcome = "delete"  // the credential had created it
	Left     Outcome = "conflict"
)

// Undone is one document in a rollback.
type Undone struct {
	Project string  `json:"project"`
	Path    string  `json:"path"`
	Outcome Outcome `json:"outcome" jsonschema:"restore, merge, delete, or conflict for a document that is left to a person."`
	Reason  string  `json:"reason,omitempty" jsonschema:"Why the document is left as it is."`
	Diff    string  `json:"diff,omitempty" jsonschema:"The start of the change, in a preview."`
}

// Rollback reports what was undone, or would be. It leaves out documents that need no change.
type Rollback struct {
	Credential string   `json:"credential"`
	User       string   `json:"user"`
	Applied    bool     `json:"applied"`
	Documents  []Undone `json:"documents"`
}

// RollBack undoes what a token or an OAuth grant has written since a time, by
// writing new versions. It never discards somebody else's later work. With
// dryRun it only reports.
func (s *Service) RollBack(ctx context.Context, caller *auth.Caller, id string, since time.Time, dryRun bool) (Rollback, error) {
	issued, err := s.auth.RequireOn(ctx, caller, policy.RollBackCredential, id)
	if err != nil {
		return Rollback{}, err
	}
	written, err := caller.Tenant.Store().WrittenBy(ctx, caller.Tenant.Name, id, since)
	if err != nil {
		return Rollback{}, err
	}
	if issued.User == "" && len(written) == 0 {
		return Rollback{}, fault.New(fault.NotFound, "There is no token or OAuth grant with that id. Give its id, never its secret.")
	}
	r := &rollback{service: s, report: Rollback{Credential: id, User: issued.User, Applied: !dryRun}, diffRoom: diffBytes}
	if err := r.undoAll(ctx, caller, written); err != nil {
		return Rollback{}, err
	}
	r.reviving = true
	if err := r.undoAll(ctx, caller, r.deleted); err != nil {
		return Rollback{}, err
	}
	slices.SortFunc(r.report.Documents, func(a, b Undone) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Path, b.Path))
	})
	return r.report, nil
}

type rollback struct {
	service  *Service
	report   Rollback
	diffRoom int
	// deleted documents come back last, when what took their names is gone.
	deleted  []store.Written
	reviving bool
}

func (r *rollback) undoAll(ctx context.Context, caller *auth.Caller, written []store.Written) error {
	for len(written) > 0 {
		p, err := r.service.documents.Open(ctx, caller, written[0].Project)
		if err != nil {
			return err
		}
		if written, err = r.undoSome(ctx, p, written); err != nil {
			return err
		}
	}
	return nil
}

// undoSome handles one commit's worth of the project's documents, and returns the rest.
func (r *rollback) undoSome(ctx context.Context, p *document.Project, written []store.Written) ([]store.Written, error) {
	var writes []document.Write
	var reportedAt []int
	for bytes := 0; len(written) > 0 && written[0].Project == p.Name && len(writes) < undosPerCommit && bytes < undoBytesPerCommit; {
		w := written[0]
		written = written[1:]
		u, err := planUndo(ctx, p, r.report.Credential, w)
		switch {
		case err != nil && fault.CodeOf(err) != fault.Conflict:
			return nil, err
		case err != nil:
			r.report.Documents = append(r.report.Documents, left(w.Project, w.Path, err))
		case u.target.equal(stateOf(u.current)):
		case u.current == nil && !r.reviving:
			r.deleted = append(r.deleted, w)
		default:
			writes, reportedAt = append(writes, u.write(w.Path)), append(reportedAt, len(r.report.Documents))
			r.report.Documents = append(r.report.Documents, r.describe(w, u))
			bytes += len(u.target.content) + len(stateOf(u.current).content)
		}
	}
	if len(writes) == 0 {
		return written, nil
	}
	results, err := r.commit(ctx, p, writes)
	for i, result := range results {
		if result.Err != nil {
			r.report.Documents[reportedAt[i]] = left(p.Name, writes[i].Path, result.Err)
		}
	}
	return written, err
}

func (r *rollback) commit(ctx context.Context, p *document.Project, writes []document.Write) ([]document.Result, error) {
	record := p.Caller.Record("credential.rollback", p.Name)
	record.Target = r.report.Credential
	return p.Write(ctx, document.Request{
		Writes: writes, Independent: true, DryRun: !r.report.Applied, Record: record,
		Recheck: func(ctx context.Context, caller *auth.Caller) error {
			_, err := r.service.auth.RequireOn(ctx, caller, policy.RollBackCredential, r.report.Credential)
			return err
		},
	})
}

func (r *rollback) describe(w store.Written, u undo) Undone {
	d := Undone{Project: w.Project, Path: w.Path, Outcome: Restored}
	switch {
	case !u.target.exists:
		d.Outcome = Deleted
	case u.merged:
		d.Outcome = Merged
	}
	if !r.report.Applied && r.diffRoom > 0 {
		d.Diff, _ = compare(stateOf(u.current).content, u.target.content, text.BriefDiff)
		r.diffRoom -= len(d.Diff)
	}
	return d
}

func left(project, path string, err error) Undone {
	d := Undone{Project: project, Path: path, Outcome: Left, Reason: "It could not be written."}
	if failure, ok := errors.AsType[*fault.Error](err); ok {
		d.Reason = failure.Message
	}
	return d
}
