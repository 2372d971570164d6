package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

const (
	// maxWait is below the idle time-out of common proxies.
	maxWait = 20 * time.Second
	// pollInterval is how soon a waiting request learns of another replica's change.
	pollInterval = 200 * time.Millisecond
	// gatherTime keeps a busy tenant from waking a waiting request for every commit.
	gatherTime = 10 * time.Millisecond
	pageSize   = 5000
	// cursorFormat holds a revision's number and stamp.
	cursorFormat = "%d.%d"
)

// Changes implements [folder.Project].
func (p *Project) Changes(ctx context.Context, cursor string, wait bool) (folder.Listing, error) {
	var from store.Revision
	if _, err := fmt.Sscanf(cursor, cursorFormat, &from.Number, &from.Stamp); err != nil && cursor != "" {
		return folder.Listing{}, fault.New(fault.InvalidArgument, "The cursor is not one that this route gave. Leave it out to list everything.")
	}
	tenant := p.documents.Caller.Tenant
	for deadline := time.Now().Add(maxWait); ; {
		// What is listed below is at least as new as this revision.
		at, passed := tenant.Revision()
		if cursor == "" {
			return p.list(ctx, at, nil, true)
		}
		paths, complete, err := p.touched(ctx, from, at)
		if err != nil {
			return folder.Listing{}, err
		}
		if !wait || complete || len(paths) > 0 || time.Now().After(deadline) {
			return p.list(ctx, at, paths, complete)
		}
		from = at
		select {
		case <-passed:
			time.Sleep(gatherTime)
		case <-time.After(pollInterval):
			err = tenant.CatchUp(ctx)
		case <-p.service.stopping:
			err = errStopping
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err == nil {
			p, err = p.reopen(ctx)
		}
		if err != nil {
			return folder.Listing{}, err
		}
	}
}

// reopen asks the policy again, since access may have changed during a wait.
func (p *Project) reopen(ctx context.Context) (*Project, error) {
	caller, err := p.documents.Caller.Current(ctx)
	if err != nil || caller == p.documents.Caller {
		return p, err
	}
	return p.service.Open(ctx, caller, p.documents.Name)
}

// touched returns the documents that changed between two revisions, unless the
// log cannot tell, so that everything must be listed.
func (p *Project) touched(ctx context.Context, from, to store.Revision) (paths []string, everything bool, err error) {
	if from == to {
		return nil, false, nil
	}
	changes, err := p.store().Changes(ctx, p.tenant(), from.Number, to.Number)
	if err != nil {
		return nil, false, err
	}
	for _, touch := range replica.TouchesBetween(from, to, changes) {
		if touch.Kind == store.KindEverything {
			return nil, true, nil
		}
		if touch.Kind == store.KindDocument && touch.Project == p.documents.Name {
			paths = append(paths, touch.Name)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), false, nil
}

func (p *Project) list(ctx context.Context, at store.Revision, paths []string, complete bool) (folder.Listing, error) {
	listing := folder.Listing{Cursor: fmt.Sprintf(cursorFormat, at.Number, at.Stamp), Complete: complete}
	var err error
	if complete {
		listing.Documents, err = p.allEntries(ctx)
	} else {
		listing.Documents, err = p.entries(ctx, paths)
	}
	if err != nil {
		return listing, err
	}
	// Read last and from the store, so that a project deleted meanwhile is not
	// taken for one whose documents were.
	project, err := p.store().Project(ctx, p.tenant(), p.documents.Name)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.New(fault.NotFound, "The project %q has been deleted.", p.documents.Name)
	}
	listing.ProjectID = project.ID
	return listing, err
}

func (p *Project) allEntries(ctx context.Context) (entries []folder.Entry, err error) {
	for page := (store.Page{Recursive: true, Limit: pageSize}); ; page.After = entries[len(entries)-1].Path {
		documents, err := p.store().ListDocuments(ctx, p.tenant(), p.documents.Name, page)
		for _, d := range documents {
			entries = append(entries, entryOf(d.Path, d.Version))
		}
		if err != nil || len(documents) < pageSize {
			return entries, err
		}
	}
}
