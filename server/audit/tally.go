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

// Periods divides the time from From to To into steps of whole minutes, which
// start at multiples of Step since the epoch.
type Periods struct {
	From, To time.Time
	Step     time.Duration
}

const maxBuckets = 10_000

func (p Periods) buckets() ([]Bucket, error) {
	width := int64(p.Step / time.Minute)
	if width < 1 || p.Step%time.Minute != 0 || p.From.Unix() < 0 || !p.From.Before(p.To) || p.To.Sub(p.From)/p.Step >= maxBuckets {
		return nil, fault.New(fault.InvalidArgument, "A chart needs a start, a later end, and a step of whole minutes that gives under %d periods.", maxBuckets)
	}
	start := minuteOf(p.From) / width * width
	buckets := make([]Bucket, (minuteOf(p.To.Add(-1))-start)/width+1)
	for i := range buckets {
		buckets[i].Start = time.Unix((start+int64(i)*width)*60, 0).UTC()
	}
	return buckets, nil
}

// Chart counts the matching requests in each period. It reads only summaries,
// so it takes Since to the minute and, beside it, only the filter's Project,
// User, Token, Entry and Denied.
func (l *Log) Chart(ctx context.Context, tenant string, f Filter, periods Periods) ([]Bucket, error) {
	buckets, err := periods.buckets()
	if err != nil {
		return nil, err
	}
	start, width := minuteOf(buckets[0].Start), int64(periods.Step/time.Minute)
	first := max(start, minuteOf(f.Since))
	f.After, f.Before = 0, 0
	err = l.eachSource(ctx, tenant, f, func(g *group) {
		if g.latest < max(buckets[0].Start.UnixMicro(), f.Since.UnixMicro()) {
			return
		}
		g.eachMinute(func(minute, requests int64) {
			switch i := (minute - start) / width; {
			case minute < first || i >= int64(len(buckets)):
			case g.allowed:
				buckets[i].Allowed += requests
			default:
				buckets[i].Denied += requests
			}
		})
	})
	return buckets, err
}
