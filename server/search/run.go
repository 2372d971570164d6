package search

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/postern-mcp/postern/server/search/match"
	"github.com/postern-mcp/postern/store"
)

// A batch is under a millisecond of scanning, and is read from the store at once.
const (
	batchBytes     = 1 << 20
	batchDocuments = 256
)

// run is one search. Workers take batches of documents in path order, and stop
// taking them once the page is sure to be full.
type run struct {
	*Engine
	Query
	pattern *match.Pattern
	glob    func(path string) bool
	// catalogue and snapshot are nil when entries come from the store.
	catalogue *catalogue
	snapshot  *entryTree
	sawAny    atomic.Bool

	mu      sync.Mutex
	waiting []*entry
	// listedTo is the last path put in waiting.
	listedTo  string
	listedAll bool
	batches   []*batch
	found     tally
	failure   error
}

// tally measures matches against a page.
type tally struct{ matches, chars int }

func (t *tally) add(more tally) { t.matches, t.chars = t.matches+more.matches, t.chars+more.chars }

func (r *run) overflows(t tally) bool { return t.matches > r.Limit || t.chars > MaxPageChars }

// batch is a run of documents and what was found in them.
type batch struct {
	entries []*entry
	hits    []hit
	found   tally
	skipped int
	// reached is how far the batch got. It is only ever in a visible document.
	reached  Position
	finished bool
}

func (r *run) search(ctx context.Context) (*Result, error) {
	leave, err := r.cores.admit(ctx, r.Tenant, r.User)
	if err != nil {
		return nil, err
	}
	defer leave()
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	var helpers sync.WaitGroup
	for i := 0; i < maxHelpers && r.cores.helpers.tryTake(); i++ {
		helpers.Go(func() {
			defer r.cores.helpers.give()
			r.work(ctx)
		})
	}
	r.work(ctx)
	helpers.Wait()
	if r.failure != nil && !outOfTime(ctx) {
		return nil, r.failure
	}
	return r.page(ctx)
}

func (r *run) begin(ctx context.Context) (err error) {
	isFolder := r.Within == "" || strings.HasSuffix(r.Within, "/")
	if isFolder && r.memory.budget > 0 {
		r.catalogue = r.memory.open(r.Tenant, r.Project)
		if r.snapshot, err = r.catalogue.snapshot(ctx, r.store, r.Within); err != nil {
			return err
		}
	}
	// Listing goes on after a path, so the document to begin with is fetched by name.
	r.listedTo, r.listedAll = max(r.From.Path, r.Within), !isFolder
	if r.listedTo == "" || strings.HasSuffix(r.listedTo, "/") || !strings.HasPrefix(r.listedTo, r.Within) || !isFolder && r.listedTo != r.Within {
		return nil
	}
	if r.snapshot != nil {
		if e, ok := r.snapshot.Get(&entry{path: r.listedTo}); ok {
			r.waiting = append(r.waiting, e)
		}
		return nil
	}
	documents, err := r.store.DescribeDocuments(ctx, r.Tenant, r.Project, []string{r.listedTo})
	r.await(documents)
	return err
}

func (r *run) await(documents []store.Document) {
	for i := range documents {
		r.waiting = append(r.waiting, newEntry(&documents[i]))
	}
}

func (r *run) work(ctx context.Context) {
	w := &worker{run: r}
	defer func() {
		w.rest()
		if p := recover(); p != nil { // a helper's panic would end the process
			r.fail(fmt.Errorf("a search panicked: %v\n%s", p, debug.Stack()))
		}
	}()
	var done tally
	for w.takeTurn(ctx) {
		b, err := r.nextBatch(ctx, done)
		if b != nil {
			err = w.searchBatch(ctx, b)
		}
		if err != nil {
			r.fail(err)
		}
		if b == nil || !b.finished {
			return
		}
		done = b.found
	}
}

func (r *run) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure == nil {
		r.failure = err
	}
}

// nextBatch counts what a worker's last batch found, and returns nil if no other is needed.
func (r *run) nextBatch(ctx context.Context, done tally) (*batch, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.found.add(done); r.failure != nil || r.overflows(r.found) {
		return nil, nil
	}
	if len(r.waiting) == 0 && !r.listedAll {
		if err := r.listMore(ctx); err != nil {
			return nil, err
		}
	}
	if len(r.waiting) == 0 {
		return nil, nil
	}
	n := 1
	for bytes := r.waiting[0].size; n < min(len(r.waiting), batchDocuments) && bytes+r.waiting[n].size <= batchBytes; n++ {
		bytes += r.waiting[n].size
	}
	b := &batch{entries: r.waiting[:n:n]}
	r.waiting, r.batches = r.waiting[n:], append(r.batches, b)
	return b, nil
}

func (r *run) listMore(ctx context.Context) error {
	r.waiting = make([]*entry, 0, batchDocuments)
	if r.snapshot != nil {
		r.snapshot.AscendGreaterOrEqual(&entry{path: r.listedTo + "\x00"}, func(e *entry) bool {
			if !strings.HasPrefix(e.path, r.Within) {
				return false
			}
			r.waiting = append(r.waiting, e)
			return len(r.waiting) < batchDocuments
		})
	} else {
		documents, err := r.store.ListDocuments(ctx, r.Tenant, r.Project,
			store.Page{Folder: r.Within, Recursive: true, After: r.listedTo, Limit: batchDocuments})
		if err != nil {
			return err
		}
		r.await(documents)
	}
	if r.listedAll = len(r.waiting) < batchDocuments; !r.listedAll {
		r.listedTo = r.waiting[len(r.waiting)-1].path
	}
	return nil
}

// page joins the batches up to the first match that does not fit, or the first unfinished batch.
func (r *run) page(ctx context.Context) (*Result, error) {
	result := &Result{}
	var shown tally
	reached, complete := r.From, r.listedAll && len(r.waiting) == 0
	for _, b := range r.batches {
		for _, h := range b.hits {
			if shown.add(tally{1, h.chars}); r.overflows(shown) {
				result.Skipped += h.skippedBefore
				result.Next = &Position{h.Path, h.firstLine()}
				return result, nil
			}
			result.Matches = append(result.Matches, h.Match)
		}
		result.Skipped += b.skipped
		if b.reached.Path != "" {
			reached = b.reached
		}
		if !b.finished {
			complete = false
			break
		}
	}
	switch {
	case complete:
		result.Absent = !r.sawAny.Load()
	case outOfTime(ctx) && reached != r.From:
		result.Next = &reached
	default:
		return nil, context.Cause(ctx)
	}
	return result, nil
}
