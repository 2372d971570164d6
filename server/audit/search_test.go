package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/store/storetest"
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// names are mostly common, sometimes rare, and some look like a line's own syntax.
var names = []string{"a", "a", "a", "a", "a", "a", "b", "b", "é\\", `","user":"a`, `],"allowed":true`}

func pick(random *rand.Rand) string {
	if random.IntN(400) == 0 {
		return "rare"
	}
	return names[random.IntN(len(names))]
}

// fill writes records in batches of very different sizes, and returns them.
func fill(t *testing.T, l *Log, random *rand.Rand, count int) (all []Record) {
	t.Helper()
	for len(all) < count {
		start := len(all)
		for range []int{1, 1, 1, 2, 5, 40, 700}[random.IntN(7)] {
			all = append(all, Record{
				Time: epoch.Add(time.Duration(len(all)) * 7 * time.Second), Allowed: random.IntN(10) > 0,
				Project: pick(random), User: pick(random), Token: pick(random), Entry: pick(random),
				Tool: pick(random), Code: pick(random), Action: pick(random), Paths: []string{pick(random) + "/" + pick(random)},
			})
		}
		write(t, l, all[start:]...)
	}
	for i := range all {
		all[i].Seq = int64(i + 1)
	}
	return all
}

func randomFilter(random *rand.Rand, records int) (f Filter) {
	sometimes := func() bool { return random.IntN(6) == 0 }
	for _, field := range []*string{&f.Project, &f.User, &f.Token, &f.Entry, &f.Tool, &f.Code, &f.Action, &f.Path} {
		if sometimes() {
			*field = []string{pick(random), pick(random), "rare"}[random.IntN(3)]
		}
	}
	for _, field := range []*time.Time{&f.Since, &f.Until} {
		if sometimes() {
			*field = epoch.Add(time.Duration(random.IntN(records)) * 7 * time.Second)
		}
	}
	for _, field := range []*int64{&f.After, &f.Before} {
		if sometimes() {
			*field = int64(random.IntN(4)*blockRecords + random.IntN(3))
		}
	}
	f.Denied = sometimes()
	return f
}

func plainMatch(f Filter, r Record) bool {
	is := func(wanted, value string) bool { return wanted == "" || wanted == value }
	return is(f.Project, r.Project) && is(f.User, r.User) && is(f.Token, r.Token) && is(f.Entry, r.Entry) &&
		is(f.Tool, r.Tool) && is(f.Code, r.Code) && is(f.Action, r.Action) && (!f.Denied || !r.Allowed) &&
		(f.Path == "" || strings.HasPrefix(r.Paths[0], f.Path+"/")) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) &&
		r.Seq > f.After && (f.Before == 0 || r.Seq < f.Before)
}

func TestSearchesAgreeWithAPlainScan(t *testing.T) {
	eachEngine(t, func(t *testing.T, l *Log) {
		random := rand.New(rand.NewPCG(1, 2))
		all := fill(t, l, random, 3500)
		verified(t, l)
		if diff := cmp.Diff(all[2000], read(t, l, Query{})[2000]); diff != "" {
			t.Fatal(diff)
		}
		for range 150 {
			q := Query{Filter: randomFilter(random, len(all)), NewestFirst: random.IntN(2) == 0, Limit: random.IntN(3) * 30}
			var want, got []int64
			for _, r := range all {
				if plainMatch(q.Filter, r) {
					want = append(want, r.Seq)
				}
			}
			if q.NewestFirst {
				slices.Reverse(want)
			}
			if q.Limit > 0 {
				want = want[:min(len(want), q.Limit)]
			}
			for _, r := range read(t, l, q) {
				got = append(got, r.Seq)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%+v found %d records, want %d", q, len(got), len(want))
			}
		}

		f := Filter{Project: "b", Since: epoch.Add(time.Hour), Until: epoch.Add(3 * time.Hour)}
		wantChart, wantUses := []Bucket{{Start: f.Since}, {Start: f.Since.Add(time.Hour)}}, map[string]time.Time{}
		for _, r := range all {
			if r.Project == f.Project {
				wantUses[r.Entry] = r.Time
			}
			if plainMatch(f, r) && r.Allowed {
				wantChart[r.Time.Hour()-1].Allowed++
			} else if plainMatch(f, r) {
				wantChart[r.Time.Hour()-1].Denied++
			}
		}
		chart, err := l.Chart(t.Context(), tenant, f, Periods{f.Since, f.Until, time.Hour})
		must(t, err)
		uses, err := l.EntryUses(t.Context(), tenant, f.Project)
		must(t, err)
		if diff := cmp.Diff(wantChart, chart) + cmp.Diff(wantUses, uses); diff != "" {
			t.Error(diff)
		}

		for seq, code := range map[int64]fault.Code{-1: fault.NotFound, 0: fault.NotFound, 1: "", 1024: "", 1025: "", 1<<63 - 1: fault.NotFound} {
			if r, err := l.Record(t.Context(), tenant, seq); fault.CodeOf(err) != code || err == nil && r.Seq != seq {
				t.Errorf("record %d is %d, %v", seq, r.Seq, err)
			}
		}
		if rows, err := l.store.AuditSummaries(t.Context(), tenant, 1, 3*blockRecords); err != nil || len(rows) != 3 {
			t.Errorf("three finished blocks are %d rows, %v", len(rows), err)
		}
	})
}

func TestAReadSurvivesAMergeUnderIt(t *testing.T) {
	for _, newestFirst := range []bool{false, true} {
		l := openLog(t, storetest.SQLite(t))
		const count = 2*batchesPerRead + 5
		for range count {
			write(t, l, Record{})
		}
		var seen []int64
		for r, err := range l.Records(t.Context(), tenant, Query{NewestFirst: newestFirst}) {
			must(t, err)
			if seen = append(seen, r.Seq); len(seen) == 1 {
				write(t, l, make([]Record, blockRecords)...)
			}
		}
		if slices.Sort(seen); len(seen) != count || len(slices.Compact(seen)) != count {
			t.Errorf("read %v", seen)
		}
	}
}

func TestLargeRecordsAreKeptWholeInBoundedBatches(t *testing.T) {
	eachEngine(t, func(t *testing.T, l *Log) {
		found := make([]Document, 1000)
		for i := range found {
			found[i] = Document{Path: fmt.Sprintf("%0900d", i), Version: 1, Use: Found}
		}
		large := Record{Allowed: true, Documents: found}
		write(t, l, large, large, large, large)
		write(t, l, large)
		write(t, l, make([]Record, blockRecords)...)
		verified(t, l)
		if last, err := l.Record(t.Context(), tenant, 5); err != nil || !slices.Equal(last.Documents, found) {
			t.Errorf("the record has %d documents, %v", len(last.Documents), err)
		}
		if rows, err := l.store.AuditSummaries(t.Context(), tenant, 1, blockRecords); err != nil || len(rows) != 2 {
			t.Errorf("a block of 4.7 MB is %d batches, %v", len(rows), err)
		}
	})
}

func benchmarkRecord(i int) *Record {
	agent := fmt.Sprint(i * 31 % 100)
	if i%20_000 == 0 {
		agent = "rare"
	}
	path := fmt.Sprintf("spec/chapter-%d.md", i*7919%1000)
	return &Record{
		Time: epoch.Add(time.Duration(i) * time.Second), User: "agent-" + agent, Token: "tok_abcdefghijklmn" + agent, Entry: "entry-" + agent,
		Tool: "doc_read", Paths: []string{path}, Allowed: i%1000 != 1, Project: "docs", Via: ViaProjectDoor, Action: ActionCall,
		Address: "127.0.0.1", AccessHash: strings.Repeat("ab", 32), Policy: "0123456789ab",
		Facts:     Facts{Profile: "mcp-project", Pin: "docs", Role: "reader", Arguments: []string{"path"}},
		Documents: []Document{{Path: path, Version: 1, Use: Read}},
	}
}

// BenchmarkRecording includes each record's share of the flush.
func BenchmarkRecording(b *testing.B) {
	l, records := openLog(b, storetest.SQLite(b)), make([]*Record, 3000)
	for i := range records {
		records[i] = benchmarkRecord(i)
		records[i].Time = time.Time{}
	}
	for i := 0; b.Loop(); i++ {
		must(b, l.Note(tenant, records[i%len(records)]))
		if i%len(records) == 0 {
			must(b, l.Flush(b.Context(), tenant))
		}
	}
}

// BenchmarkMillion searches a million records from a hundred agents, one a second.
func BenchmarkMillion(b *testing.B) {
	for name, database := range map[string]func(testing.TB) storetest.Database{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			l, ctx := openLog(b, database(b)), b.Context()
			const total = 977*blockRecords - 1
			for i := range total {
				must(b, l.Note(tenant, benchmarkRecord(i)))
				if i%5000 == 0 || i > total-blockRecords {
					must(b, l.Flush(ctx, tenant))
				}
			}
			page := func(f Filter) func() {
				return func() { read(b, l, Query{Filter: f, NewestFirst: true, Limit: 50}) }
			}
			month := Periods{epoch, epoch.AddDate(0, 1, 0), time.Hour}
			for name, search := range map[string]func(){
				"newest":     page(Filter{Project: "docs"}),
				"denied":     page(Filter{Denied: true}),
				"rare user":  page(Filter{User: "agent-rare"}),
				"no match":   page(Filter{User: "agent-rare", Denied: true}),
				"unindexed":  page(Filter{Tool: "doc_edit"}),
				"one record": func() { _, _ = l.Record(ctx, tenant, 500_000) },
				"entry uses": func() { _, _ = l.EntryUses(ctx, tenant, "docs") },
				"chart":      func() { _, _ = l.Chart(ctx, tenant, Filter{}, month) },
				"verify":     func() { verified(b, l) },
			} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						search()
					}
				})
			}
		})
	}
}
