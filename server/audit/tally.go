package audit

import (
	"context"
	"time"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/store"
)

// eachSource visits the summary groups that match, without opening a batch.
func (l *Log) eachSource(ctx context.Context, tenant string, f Filter, visit func(*group)) error {
	r, err := l.newReader(ctx, tenant, Query{Filter: f})
	if err != nil {
		return err
	}
	return r.eachWindow(ctx, func(batches []store.AuditBatch) error {
		for _, b := range batches {
			err := eachGroup(b.Summary, func(g *group) {
				if r.match.source(&g.source) {
					visit(g)
				}
			})
			if err != nil {
				return damaged(&b)
			}
		}
		return nil
	})
}

// EntryUses returns when each access-file entry last matched a caller of the
// project, by the entry's name. With project "", it covers every project.
func (l *Log) EntryUses(ctx context.Context, tenant, project string) (map[string]time.Time, error) {
	latest := map[string]*int64{}
	err := l.eachSource(ctx, tenant, Filter{Project: project}, func(g *group) {
		if at := latest[string(g.entry)]; at != nil {
			*at = max(*at, g.latest)
		} else {
			latest[string(g.entry)] = new(g.latest)
		}
	})
	uses := make(map[string]time.Time, len(latest))
	for entry, at := range latest {
		uses[unquote([]byte(entry))] = time.UnixMicro(*at).UTC()
	}
	delete(uses, "")
	return uses, err
}

// Bucket counts the requests of one period.
type Bucket struct {
	Start   time.Time `json:"start"`
	Allowed int64     `json:"allowed"`
	Denied  int64     `json:"denied"`
}

const maxBuckets = 10_000

// Chart counts requests from f.Since to f.Until in periods of step, a whole
// number of minutes. Periods start at multiples of step since the epoch. Of the
// filter's other fields, only Project, User, Token, Entry and Denied apply.
func (l *Log) Chart(ctx context.Context, tenant string, f Filter, step time.Duration) ([]Bucket, error) {
	width := int64(step / time.Minute)
	if width < 1 || step%time.Minute != 0 || f.Since.Unix() < 0 || !f.Since.Before(f.Until) || f.Until.Sub(f.Since)/step >= maxBuckets {
		return nil, fault.New(fault.InvalidArgument, "a chart needs a start, a later end, and a step of whole minutes that gives under %d periods", maxBuckets)
	}
	start := minuteOf(f.Since) / width * width
	buckets := make([]Bucket, (minuteOf(f.Until.Add(-1))-start)/width+1)
	for i := range buckets {
		buckets[i].Start = time.Unix((start+int64(i)*width)*60, 0).UTC()
	}
	f.After, f.Before = 0, 0
	err := l.eachSource(ctx, tenant, f, func(g *group) {
		if g.latest < buckets[0].Start.UnixMicro() {
			return
		}
		g.eachMinute(func(minute, requests int64) {
			switch i := (minute - start) / width; {
			case minute < start || i >= int64(len(buckets)):
			case g.allowed:
				buckets[i].Allowed += requests
			default:
				buckets[i].Denied += requests
			}
		})
	})
	return buckets, err
}
