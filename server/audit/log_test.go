package audit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
	"github.com/postern-mcp/postern/store/token"
)

const tenant = "acme"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLog(t testing.TB, db storetest.Database) *Log {
	t.Helper()
	s := db.Open(t)
	err := s.CreateTenant(t.Context(), tenant, func(c *store.Change) error {
		c.Touch(store.Key{Kind: store.KindEverything})
		return nil
	})
	if !errors.Is(err, store.ErrExists) {
		must(t, err)
	}
	return NewLog(s, slog.New(slog.DiscardHandler))
}

func eachEngine(t *testing.T, test func(*testing.T, *Log)) {
	t.Helper()
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) { test(t, openLog(t, db)) })
}

// commitLines records a change, as the write path does.
func commitLines(ctx context.Context, l *Log, lines []byte) error {
	_, err := l.store.Change(ctx, tenant, func(c *store.Change) error {
		c.Audit(lines)
		return nil
	})
	return err
}

func write(t testing.TB, l *Log, records ...Record) {
	t.Helper()
	for _, r := range records {
		must(t, l.Note(tenant, &r))
	}
	must(t, l.Flush(t.Context(), tenant))
}

func read(t testing.TB, l *Log, q Query) (records []Record) {
	t.Helper()
	for r, err := range l.Records(t.Context(), tenant, q) {
		must(t, err)
		records = append(records, r)
	}
	return records
}

func verified(t testing.TB, l *Log, checkpoints ...Checkpoint) Report {
	t.Helper()
	report, err := l.Verify(t.Context(), tenant, checkpoints...)
	must(t, err)
	if !report.Intact {
		t.Fatalf("the log does not verify: %v", report.Findings)
	}
	return report
}

func TestReplicasShareOneChain(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		const replicas, each = 3, 500
		ctx, stop := context.WithCancel(t.Context())
		var clients, flushers sync.WaitGroup
		var logs []*Log
		for range replicas {
			logs = append(logs, openLog(t, db))
		}
		for n, l := range logs {
			flushers.Go(func() {
				for ctx.Err() == nil {
					if report, err := l.Verify(t.Context(), tenant); err != nil || !report.Intact {
						t.Errorf("verifying a growing log: %v %v", report.Findings, err)
					}
				}
			})
			clients.Go(func() {
				for i := range each {
					r := Record{User: fmt.Sprint("user", n), Detail: strconv.Itoa(i), Allowed: true}
					var err error
					if i%20 == 0 {
						err = commitLines(ctx, l, r.AppendLine(nil))
					} else {
						err = l.Note(tenant, &r)
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		clients.Wait()
		stop()
		flushers.Wait()
		for _, l := range logs {
			must(t, l.Close(t.Context()))
		}
		seen := map[string]bool{}
		for i, r := range read(t, logs[0], Query{}) {
			if r.Seq != int64(i+1) || seen[r.User+" "+r.Detail] {
				t.Fatalf("record %d is %+v", i+1, r)
			}
			seen[r.User+" "+r.Detail] = true
		}
		if got := verified(t, logs[0]).Records; got != replicas*each || len(seen) != replicas*each {
			t.Errorf("%d records verified and %d read, want %d", got, len(seen), replicas*each)
		}
	})
}

func TestOneReplicaKeepsAClientsOrder(t *testing.T) {
	eachEngine(t, func(t *testing.T, l *Log) {
		ctx, stop := context.WithCancel(t.Context())
		var flusher sync.WaitGroup
		defer flusher.Wait()
		defer stop()
		flusher.Go(func() {
			for ctx.Err() == nil {
				_ = l.Flush(ctx, tenant)
			}
		})
		for i := range 300 {
			if r := (Record{Detail: strconv.Itoa(i), Allowed: true}); i%2 == 0 {
				must(t, commitLines(ctx, l, r.AppendLine(nil)))
			} else {
				must(t, l.Note(tenant, &r))
			}
		}
		for i, r := range read(t, l, Query{}) {
			if r.Detail != strconv.Itoa(i) {
				t.Fatalf("request %s is record %d", r.Detail, r.Seq)
			}
		}
	})
}

func TestAnExportGivesTheCheckpoint(t *testing.T) {
	l := openLog(t, storetest.SQLite(t))
	write(t, l, Record{User: "a"}, Record{User: "b"})
	write(t, l, Record{User: "c"})
	selection, err := l.Select(t.Context(), tenant, Query{})
	must(t, err)
	link := sha256.Sum256([]byte(tenant))
	for line, err := range selection.Lines(t.Context()) {
		must(t, err)
		link = sha256.Sum256(append(link[:], line...))
	}
	if got, want := verified(t, l).Checkpoint.String(), fmt.Sprintf("3:%x", link); got != want {
		t.Errorf("the checkpoint is %s, want %s", got, want)
	}
}

func TestABacklogOfChangesIsChainedEvenIfOneIsDamaged(t *testing.T) {
	eachEngine(t, func(t *testing.T, l *Log) {
		must(t, commitLines(t.Context(), l, []byte("junk\n")))
		for range pendingPerRound + 1 {
			must(t, commitLines(t.Context(), l, (&Record{Allowed: true}).AppendLine(nil)))
		}
		if records := read(t, l, Query{}); len(records) != pendingPerRound+2 || records[0].Action != actionDamaged {
			t.Errorf("%d records, the first %+v", len(records), records[0])
		}
		verified(t, l)
	})
}

func TestAFailedFlushRefusesAndThenLosesAndRepeatsNothing(t *testing.T) {
	for name, outcome := range map[string]error{"committed": nil, "rolled back": errors.New("no")} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, l *Log) {
				ctx := t.Context()
				must(t, l.Note(tenant, &Record{User: "first", Allowed: true}))
				_ = l.store.Transact(ctx, func(tx *store.Tx) error {
					log, err := tx.LockAudit(ctx, tenant)
					must(t, err)
					must(t, l.seal(ctx, log))
					return outcome
				})
				must(t, l.Note(tenant, &Record{User: "second", Allowed: true}))
				l.settle([]string{tenant}, errors.New("the connection broke during COMMIT"))

				if err := l.Note(tenant, &Record{User: "refused"}); !errors.Is(err, ErrUnavailable) {
					t.Errorf("Note while failing: %v", err)
				}
				must(t, l.Note("other", &Record{}))
				must(t, l.Flush(ctx, tenant))
				write(t, l, Record{User: "third"})
				var users []string
				for _, r := range read(t, l, Query{}) {
					users = append(users, r.User)
				}
				if got := strings.Join(users, " "); got != "first second third" {
					t.Errorf("the log holds %q", got)
				}
			})
		})
	}
}

func TestNoteRefusesWhenTheStoreIsGoneOrTheBufferFull(t *testing.T) {
	l := openLog(t, storetest.SQLite(t))
	large := Record{Allowed: true, Paths: strings.Fields(strings.Repeat(strings.Repeat("x", maxPath)+" ", maxItems))}
	for l.Note(tenant, &large) == nil {
		if bytes, _ := l.Backlog(); bytes > 2*maxBufferBytes {
			t.Fatal("the buffer has no bound")
		}
	}
	must(t, l.Flush(t.Context(), tenant))
	must(t, l.Note(tenant, &large))
	must(t, l.store.Close())
	if err := l.Flush(t.Context(), tenant); !errors.Is(err, ErrUnavailable) {
		t.Errorf("Flush: %v", err)
	}
	if err := l.Note(tenant, &large); !errors.Is(err, ErrUnavailable) {
		t.Errorf("Note: %v", err)
	}
}

func TestAFloodOfRefusalsIsCountedNotKept(t *testing.T) {
	const flood = 20_000
	l := openLog(t, storetest.SQLite(t))
	for i := range flood {
		must(t, l.Note(tenant, &Record{Token: "noisy", Action: ActionGate, Code: "no_role", Project: strconv.Itoa(i)}))
	}
	write(t, l, Record{Token: "quiet", Action: ActionGate}, Record{Token: "noisy", Action: ActionCall, Tool: "doc_read"})

	var counted int64
	records := read(t, l, Query{Filter: Filter{Token: "noisy", Action: ActionGate}})
	for _, r := range records {
		counted += r.Weight()
	}
	if counted != flood || len(records) > 1000 {
		t.Errorf("%d records stand for %d refusals, want a few for %d", len(records), counted, flood)
	}
	for _, f := range []Filter{{Token: "quiet"}, {Tool: "doc_read"}} {
		if got := read(t, l, Query{Filter: f}); len(got) != 1 || got[0].Count != 0 {
			t.Errorf("the flood hid %+v: %+v", f, got)
		}
	}
	buckets, err := l.Chart(t.Context(), tenant, Filter{}, Periods{time.Unix(0, 0), time.Now().Add(time.Hour), 1e6 * time.Hour})
	if must(t, err); buckets[0].Denied != flood+2 {
		t.Errorf("the chart has %+v", buckets)
	}
	l.floods.drain(time.Now().Add(24*time.Hour), nil)
	if len(l.floods) != 0 {
		t.Errorf("%d quiet credentials are remembered", len(l.floods))
	}
}

func TestUseSetsLastUsedButARefusalAtTheGateDoesNot(t *testing.T) {
	eachEngine(t, func(t *testing.T, l *Log) {
		ctx := t.Context()
		var ids []string
		_, err := l.store.Change(ctx, tenant, func(c *store.Change) error {
			for range 3 {
				secret, err := token.Mint(tenant)
				must(t, err)
				created, err := c.CreateToken(ctx, secret, token.Details{}, store.Holder{})
				must(t, err)
				ids = append(ids, created.ID)
			}
			return nil
		})
		must(t, err)
		must(t, commitLines(ctx, l, (&Record{Token: ids[0], Allowed: true}).AppendLine(nil)))
		write(t, l, Record{Token: ids[1], Action: ActionCall}, Record{Token: ids[2], Action: ActionGate})
		for i, want := range []bool{true, true, false} {
			got, err := l.store.Token(ctx, tenant, ids[i])
			if must(t, err); got.LastUsedAt.IsZero() == want {
				t.Errorf("token %d was last used at %v", i, got.LastUsedAt)
			}
		}
	})
}
