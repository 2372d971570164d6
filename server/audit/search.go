package audit

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/store"
)

// Query is a filter with an order and a limit.
type Query struct {
	Filter
	NewestFirst bool
	// Limit is the most records to return; 0 means all.
	Limit int
}

const (
	// Summaries are read in growing windows, so a page near the end reads few.
	firstWindow, maxWindow = 2 * blockRecords, 128 * blockRecords
	batchesPerRead         = 64
)

// errStop ends a walk that has found enough.
var errStop = errors.New("stop")

// span is the records from to to.
type span struct{ from, to int64 }

func (s span) empty() bool { return s.from > s.to }

// without drops the part of s up to and including done, in reading order.
func (s span) without(done span, newestFirst bool) span {
	if newestFirst {
		return span{s.from, min(s.to, done.from) - 1}
	}
	return span{max(s.from, done.to) + 1, s.to}
}

// reader walks one tenant's log for one query. It holds no transaction while
// its caller works, and stays right when batches are merged under it.
type reader struct {
	store       *store.Store
	tenant      string
	match       *matcher
	newestFirst bool
	// within is the kept records that the filter's numbers allow.
	within span
	head   int64

	text  []byte
	lines [][]byte
}

func (l *Log) newReader(ctx context.Context, tenant string, q Query) (*reader, error) {
	if err := l.Flush(ctx, tenant); err != nil {
		return nil, err
	}
	head, err := l.store.AuditHead(ctx, tenant)
	within := span{min(max(head.Pruned.Seq, q.After), head.Last.Seq) + 1, head.Last.Seq}
	if q.Before > 0 {
		within.to = min(within.to, q.Before-1)
	}
	return &reader{
		store: l.store, tenant: tenant, match: newMatcher(q.Filter), newestFirst: q.NewestFirst,
		within: within, head: head.Last.Seq,
	}, err
}

// eachWindow visits the summaries in reading order. A window is whole blocks
// read at one moment, so no record is summarised twice.
func (r *reader) eachWindow(ctx context.Context, visit func([]store.AuditBatch) error) error {
	for left, size := r.within, int64(firstWindow); !left.empty(); size = min(4*size, maxWindow) {
		window := span{left.from, min(left.to, left.from+size)}
		if r.newestFirst {
			window = span{max(left.from, left.to-size), left.to}
		}
		window.from, _ = blockOf(window.from)
		_, window.to = blockOf(window.to)
		batches, err := r.store.AuditSummaries(ctx, r.tenant, window.from, window.to)
		if err != nil {
			return err
		}
		if r.newestFirst {
			slices.Reverse(batches)
		}
		if err := errors.Join(ctx.Err(), visit(batches)); err != nil {
			return err
		}
		left = left.without(window, r.newestFirst)
	}
	return nil
}

// eachLine visits the matching lines, each valid only during its visit.
func (r *reader) eachLine(ctx context.Context, visit func(line []byte) error) error {
	return r.eachWindow(ctx, func(summaries []store.AuditBatch) error {
		spans, err := r.candidates(summaries)
		for _, s := range spans {
			if err == nil {
				err = r.readSpan(ctx, s, visit)
			}
		}
		return err
	})
}

// candidates returns, for each block, the span of its batches that may hold a match.
func (r *reader) candidates(summaries []store.AuditBatch) (spans []span, err error) {
	var block int64
	for _, b := range summaries {
		s := span{max(b.First, r.within.from), min(b.Last.Seq, r.within.to)}
		found, err := r.match.mayHold(b.Summary)
		if err != nil {
			return nil, damaged(&b)
		}
		if !found || s.empty() {
			continue
		}
		if first, _ := blockOf(s.from); first != block {
			block, spans = first, append(spans, s)
		}
		open := &spans[len(spans)-1]
		*open = span{min(open.from, s.from), max(open.to, s.to)}
	}
	return spans, nil
}

func (r *reader) readSpan(ctx context.Context, left span, visit func([]byte) error) error {
	_, blockLast := blockOf(left.to)
	for !left.empty() {
		batches, err := r.store.AuditBatches(ctx, r.tenant, store.AuditRange{
			From: left.from, To: left.to, EndsBy: blockLast, NewestFirst: r.newestFirst, Limit: batchesPerRead,
		})
		if err != nil || len(batches) == 0 {
			return err
		}
		for _, b := range batches {
			if err := r.readBatch(&b, left, visit); err != nil {
				return err
			}
			left = left.without(span{b.First, b.Last.Seq}, r.newestFirst)
		}
	}
	return nil
}

func (r *reader) readBatch(b *store.AuditBatch, within span, visit func([]byte) error) error {
	found, err := r.match.mayHold(b.Summary)
	if err == nil && found {
		r.text, err = unpack(b, r.text[:0])
	}
	if err != nil {
		return damaged(b)
	}
	if !found {
		return nil
	}
	r.lines = slices.AppendSeq(r.lines[:0], bytes.Lines(r.text))
	if r.newestFirst {
		slices.Reverse(r.lines)
	}
	for _, line := range r.lines {
		if r.match.skips(line) {
			continue
		}
		h, err := parseLine(line)
		if err != nil {
			return damaged(b)
		}
		if within.from <= h.seq && h.seq <= within.to && r.match.matches(&h, line) {
			if err := visit(line); err != nil {
				return err
			}
		}
	}
	return nil
}

func damaged(b *store.AuditBatch) error {
	return fault.New(fault.Conflict, "Audit records %d to %d are damaged. Run \"postern audit verify\".", b.First, b.Last.Seq)
}

// Selection is a query fixed to the records that existed when it was made.
type Selection struct {
	reader *reader
	limit  int
}

// Select flushes the log and prepares a query.
func (l *Log) Select(ctx context.Context, tenant string, q Query) (*Selection, error) {
	r, err := l.newReader(ctx, tenant, q)
	return &Selection{reader: r, limit: q.Limit}, err
}

// Head is the number of the log's newest record, whether or not it matches. To
// follow the log, select again with it as After.
func (s *Selection) Head() int64 { return s.reader.head }

// Lines yields the matching records exactly as they were hashed. A line is
// valid only until the next. An error, if any, comes last.
func (s *Selection) Lines(ctx context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		count := 0
		err := s.reader.eachLine(ctx, func(line []byte) error {
			if count++; !yield(line, nil) || count == s.limit {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(nil, err)
		}
	}
}

// Records yields the records that match. An error, if any, comes last.
func (l *Log) Records(ctx context.Context, tenant string, q Query) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		selection, err := l.Select(ctx, tenant, q)
		if err != nil {
			yield(Record{}, err)
			return
		}
		for line, err := range selection.Lines(ctx) {
			var r Record
			if err == nil {
				r, err = Decode(line)
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// Record returns the record with the given number.
func (l *Log) Record(ctx context.Context, tenant string, seq int64) (Record, error) {
	if seq > 0 {
		for r, err := range l.Records(ctx, tenant, Query{Filter: Filter{After: seq - 1, Before: seq + 1}}) {
			return r, err
		}
	}
	return Record{}, NoRecord(seq)
}

// NoRecord is the error for a record that does not exist.
func NoRecord(seq int64) error {
	return fault.New(fault.NotFound, "There is no audit record %d.", seq)
}
