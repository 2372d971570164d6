package search

import (
	"context"

	"github.com/postern-mcp/postern/server/search/match"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store"
)

// worker searches batches on one goroutine.
type worker struct {
	*run
	core    tickets
	scanner *match.Scanner
	lines   []match.Line
}

// candidate is a document that the signatures did not rule out.
type candidate struct {
	*entry
	digest *digest
	body   string
	// stored is set if the body had to be read. It may be newer than the entry.
	stored *store.Document
}

// takeTurn lets other searches have the core first. It returns false once ctx has ended.
func (w *worker) takeTurn(ctx context.Context) bool {
	w.rest()
	w.core = w.cores.take(ctx)
	return w.core != nil
}

func (w *worker) rest() {
	if w.core != nil {
		w.core.give()
		w.core = nil
	}
}

func (w *worker) searchBatch(ctx context.Context, b *batch) error {
	candidates, unread, last := w.sift(b.entries)
	b.entries = nil
	if len(unread) > 0 && candidates[0].size > batchBytes {
		w.rest() // whoever has the ticket may need the core
		if err := w.cores.large.take(ctx); err != nil {
			return err
		}
		defer w.cores.large.give()
		if !w.takeTurn(ctx) {
			return ctx.Err()
		}
	}
	if len(unread) > 0 {
		documents, err := w.store.Documents(ctx, w.Tenant, w.Project, unread)
		if err != nil {
			return err
		}
		byPath := make(map[string]*store.Document, len(documents))
		for i := range documents {
			byPath[documents[i].Path] = &documents[i]
		}
		for i := range candidates {
			candidates[i].stored = byPath[candidates[i].path]
		}
	}
	for _, c := range candidates {
		if c.stored != nil {
			w.digest(&c)
		}
		switch {
		case c.digest == nil: // deleted since it was listed
		case c.digest.index == nil:
			b.skipped++
		case !w.searchDocument(ctx, b, &c):
			return nil
		}
		if b.reached = (Position{c.path, pastLastLine}); w.overflows(b.found) {
			break
		}
	}
	b.reached, b.finished = Position{last, pastLastLine}, true
	return nil
}

// sift returns the entries that need a closer look, the paths of those whose
// text is not in memory, and the last visible path.
func (w *worker) sift(entries []*entry) (candidates []candidate, unread []string, last string) {
	for _, e := range entries {
		wanted := w.glob(e.path) && (e.path != w.From.Path || w.From.Line < pastLastLine)
		// Visibility comes before content, so that not even the time taken tells of a hidden text.
		if !wanted && (last != "" || w.sawAny.Load()) || w.Visible != nil && !w.Visible(e.path) {
			continue
		}
		c := candidate{entry: e, digest: e.digest.Load()}
		if last = e.path; !wanted || c.digest != nil && c.digest.index != nil && !w.pattern.MayMatch(c.digest.index) {
			continue
		}
		if c.digest == nil || c.digest.index != nil {
			w.recall(&c)
		}
		if c.digest == nil {
			unread = append(unread, e.path)
		}
		candidates = append(candidates, c)
	}
	if last != "" {
		w.sawAny.Store(true)
	}
	return candidates, unread, last
}

// recall takes a candidate's text from memory. If it is not there, the candidate has no digest.
func (w *worker) recall(c *candidate) {
	cached := false
	if c.id != 0 {
		c.body, cached = w.memory.texts.GetIfPresent(c.id)
	}
	switch {
	case !cached:
		c.digest = nil
	case c.digest == nil:
		c.digest = &digest{match.NewIndex(c.body, false)}
	}
}

// digest decodes what was read, and keeps it if it is what the catalogue lists.
func (w *worker) digest(c *candidate) {
	listed := c.id != 0 && c.stored.Hash == c.hash
	decoded := text.Decode(c.stored.Content)
	if listed {
		c.digest = c.entry.digest.Load()
	}
	if c.digest == nil {
		keep := listed && w.memory.hasRoom(w.catalogue, c.size)
		c.digest = &digest{}
		if decoded != nil {
			c.digest.index = match.NewIndex(decoded.Body, keep)
		}
		if keep {
			w.memory.keep(w.catalogue, c.entry, c.digest)
		}
	}
	if decoded != nil {
		if c.body = decoded.Body; listed {
			w.memory.texts.Set(c.id, c.body)
		}
	}
}

// searchDocument adds a document's matches to the batch. It returns false if time ran out.
func (w *worker) searchDocument(ctx context.Context, b *batch, c *candidate) bool {
	if w.scanner == nil {
		w.scanner = w.pattern.NewScanner(func() bool { return w.takeTurn(ctx) })
	}
	from := 1
	if c.path == w.From.Path {
		from = max(from, w.From.Line)
	}
	w.lines = w.lines[:0]
	unfinished := w.scanner.Scan(c.body, c.digest.index, from, func(line match.Line) bool {
		w.lines = append(w.lines, line)
		return !w.PathsOnly && b.found.matches+len(w.lines) <= w.Limit
	})

	q := quoter{run: w.run, body: c.body, free: from}
	for i, line := range w.lines {
		h := hit{Match: Match{Path: c.path, Version: c.version}, skippedBefore: b.skipped}
		if c.stored != nil {
			h.Version = c.stored.Number
		}
		next := unfinished
		if i+1 < len(w.lines) {
			next = w.lines[i+1].Number
		}
		q.quote(&h, line, next)
		b.hits = append(b.hits, h)
		if b.found.add(tally{1, h.chars}); w.overflows(b.found) {
			return true
		}
		if ctx.Err() != nil && i+1 < len(w.lines) {
			unfinished = q.free
			break
		}
	}
	if unfinished > from {
		b.reached = Position{c.path, unfinished}
	}
	return unfinished == 0
}
