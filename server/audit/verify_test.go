package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

// forger changes a log as someone with the database's password could.
type forger struct {
	*testing.T
	log *store.LockedAudit
	// batches hold records 1-3, 4-6 and 7-9.
	batches []store.AuditBatch
}

func (f forger) remove(i int) {
	must(f, f.log.Delete(f.Context(), f.batches[i].Last.Seq, f.batches[i].Last.Seq))
}

func (f forger) replace(i int, b store.AuditBatch) {
	f.remove(i)
	must(f, f.log.Insert(f.Context(), b))
}

func (f forger) editLines(i int, edit func(lines [][]byte) [][]byte) {
	b := f.batches[i]
	text, err := unpack(&b, nil)
	must(f, err)
	b, err = pack(b.First, b.Last, bytes.Join(edit(slices.Collect(bytes.Lines(text))), nil))
	must(f, err)
	f.replace(i, b)
}

func (f forger) moveHead(head store.AuditHead) {
	f.log.Head = head
	must(f, f.log.SaveHead(f.Context()))
}

// nineRecords writes a batch on each of three days, and returns the checkpoint after each.
func nineRecords(t *testing.T, l *Log) (checkpoints []Checkpoint) {
	t.Helper()
	for day := range 3 {
		r := Record{Time: epoch.AddDate(0, 0, day), User: "bot", Allowed: true}
		write(t, l, r, r, r)
		checkpoints = append(checkpoints, verified(t, l).Checkpoint)
	}
	return checkpoints
}

func forge(t *testing.T, l *Log, tamper func(forger)) {
	t.Helper()
	must(t, l.store.Transact(t.Context(), func(tx *store.Tx) error {
		log, err := tx.LockAudit(t.Context(), tenant)
		must(t, err)
		batches, err := log.Batches(t.Context(), 1, 9)
		tamper(forger{t, log, batches})
		return err
	}))
}

func changeUser(lines [][]byte) [][]byte {
	lines[1] = bytes.Replace(lines[1], []byte("bot"), []byte("ada"), 1)
	return lines
}

func TestVerifyFindsTampering(t *testing.T) {
	for _, test := range []struct {
		name            string
		tamper          func(forger)
		needsCheckpoint bool
		want            string
	}{
		{name: "changed record", want: "records 4 to 6: changed", tamper: func(f forger) { f.editLines(1, changeUser) }},
		{name: "removed record", want: "6 stands where 5 should", tamper: func(f forger) {
			f.editLines(1, func(l [][]byte) [][]byte { return slices.Delete(l, 1, 2) })
		}},
		{name: "removed last record", want: "the batch stops at 8", tamper: func(f forger) {
			f.editLines(2, func(l [][]byte) [][]byte { return l[:2] })
		}},
		{name: "reordered records", want: "5 stands where 4 should", tamper: func(f forger) {
			f.editLines(1, func(l [][]byte) [][]byte { return [][]byte{l[1], l[0], l[2]} })
		}},
		{name: "removed first batch", want: "records 1 to 3: missing", tamper: func(f forger) { f.remove(0) }},
		{name: "removed last batch", want: "records 7 to 9: missing", tamper: func(f forger) { f.remove(2) }},
		{name: "garbled batch", want: "records 4 to 6: unreadable", tamper: func(f forger) {
			f.batches[1].Lines[20]++
			f.replace(1, f.batches[1])
		}},
		{name: "records hidden from searches", want: "records 4 to 6: the index", tamper: func(f forger) {
			f.batches[1].Summary = bytes.Replace(f.batches[1].Summary, []byte("bot"), []byte("ada"), 1)
			f.replace(1, f.batches[1])
		}},
		{name: "overlapping batch", want: "out of place", tamper: func(f forger) {
			f.batches[1].Last.Seq = 5
			must(f, f.log.Insert(f.Context(), f.batches[1]))
		}},
		{name: "head moved back", want: "records 7 to 9: beyond", tamper: func(f forger) {
			f.moveHead(store.AuditHead{Last: f.batches[1].Last})
		}},
		{name: "head moved far on", want: "missing", tamper: func(f forger) {
			f.moveHead(store.AuditHead{Last: store.AuditLink{Seq: 1 << 60}})
		}},
		{name: "removal passed off as retention", want: "no record of their pruning", tamper: func(f forger) {
			f.remove(0)
			f.moveHead(store.AuditHead{Pruned: f.batches[0].Last, Last: f.batches[2].Last})
		}},
		{name: "cut tail", needsCheckpoint: true, want: "records 7 to 9: cut off", tamper: func(f forger) {
			f.remove(2)
			f.moveHead(store.AuditHead{Last: f.batches[1].Last})
		}},
		{name: "rewritten chain", needsCheckpoint: true, want: "rewritten", tamper: func(f forger) {
			f.remove(2)
			f.moveHead(store.AuditHead{Last: f.batches[1].Last})
			line := (&Record{User: "ada"}).AppendLine(nil)
			must(f, extend(f.Context(), f.log, [][]byte{line, line, line, line}))
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, l *Log) {
				checkpoints := nineRecords(t, l)
				verified(t, l, checkpoints...)
				forge(t, l, test.tamper)
				if test.needsCheckpoint {
					verified(t, l)
				} else {
					checkpoints = nil
				}
				report, err := l.Verify(t.Context(), tenant, checkpoints...)
				if must(t, err); report.Intact || !strings.Contains(fmt.Sprint(report.Findings), test.want) {
					t.Errorf("found %v, want %q", report.Findings, test.want)
				}
			})
		})
	}
}

func TestMergingKeepsCheckpointsAndForgeriesVisible(t *testing.T) {
	for _, forged := range []bool{false, true} {
		l := openLog(t, storetest.SQLite(t))
		checkpoints := nineRecords(t, l)
		if forged {
			forge(t, l, func(f forger) { f.editLines(1, changeUser) })
		}
		write(t, l, make([]Record, blockRecords)...)
		if report, err := l.Verify(t.Context(), tenant, checkpoints...); err != nil || report.Intact == forged {
			t.Errorf("forged: %v, but the findings are %v, %v", forged, report.Findings, err)
		}
	}
}

func TestPruningKeepsTheRestVerifiable(t *testing.T) {
	eachEngine(t, func(t *testing.T, l *Log) {
		checkpoints := nineRecords(t, l)
		for _, step := range []struct {
			cutoff  time.Time
			removed int64
		}{{epoch, 0}, {epoch.Add(time.Hour), 3}, {epoch.Add(time.Hour), 0}, {epoch.AddDate(0, 0, 2), 3}} {
			if removed, err := l.Prune(t.Context(), tenant, step.cutoff); err != nil || removed != step.removed {
				t.Fatalf("pruning before %v removed %d, %v; want %d", step.cutoff, removed, err, step.removed)
			}
		}
		if report := verified(t, l, checkpoints[1:]...); report.Pruned != 6 || report.Records != 5 {
			t.Errorf("the report is %+v", report)
		}
		if records := read(t, l, Query{}); records[0].Seq != 7 || records[4].Detail != checkpoints[1].String() {
			t.Errorf("the log holds %+v", records)
		}
		if report, err := l.Verify(t.Context(), tenant, checkpoints[0]); err != nil || report.Intact {
			t.Errorf("a pruned checkpoint passed: %v", err)
		}
		_, err := l.Prune(t.Context(), tenant, time.Now().Add(time.Hour))
		must(t, err)
		write(t, l, make([]Record, blockRecords)...)
		if report := verified(t, l); report.Records != blockRecords+1 {
			t.Errorf("after pruning everything: %+v", report)
		}
	})
}
