package audit

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/postern-mcp/postern/store"
)

const (
	verifyWindow = 32 * blockRecords
	maxFindings  = 100
)

// Report is the outcome of verifying a log.
type Report struct {
	// Intact means that there are no findings.
	Intact  bool  `json:"intact"`
	Records int64 `json:"records"`
	// Pruned is the last record that retention removed, or 0.
	Pruned int64 `json:"pruned"`
	// Checkpoint pins an intact log as it is now.
	Checkpoint Checkpoint `json:"checkpoint,omitzero"`
	Findings   []Finding  `json:"findings"`
}

// Finding is damage among the records From to To.
type Finding struct {
	From    int64  `json:"from"`
	To      int64  `json:"to"`
	Problem string `json:"problem"`
}

func (f Finding) String() string {
	if f.From == f.To {
		return fmt.Sprintf("record %d: %s", f.From, f.Problem)
	}
	return fmt.Sprintf("records %d to %d: %s", f.From, f.To, f.Problem)
}

// Verify flushes the log and then checks it as [Verify] does.
func (l *Log) Verify(ctx context.Context, tenant string, checkpoints ...Checkpoint) (Report, error) {
	flushErr := l.Flush(ctx, tenant)
	report, err := Verify(ctx, l.store, tenant, checkpoints...)
	if err == nil && report.Intact {
		return report, flushErr // damage can be why a flush fails, so findings come first
	}
	return report, err
}

// Verify recomputes the tenant's chain and summaries from its records, and
// holds the chain against checkpoints saved earlier. It writes nothing.
func Verify(ctx context.Context, s *store.Store, tenant string, checkpoints ...Checkpoint) (Report, error) {
	for {
		before, err := s.AuditHead(ctx, tenant)
		if err != nil {
			return Report{}, err
		}
		v := newVerifier(tenant, before, checkpoints)
		if err := v.walk(ctx, s); err != nil {
			return Report{}, err
		}
		after, err := s.AuditHead(ctx, tenant)
		if err != nil {
			return Report{}, err
		}
		if after.Pruned == before.Pruned {
			return v.finish(after), nil
		}
	}
}

type verifier struct {
	tenant      string
	head        store.AuditHead
	checkpoints []Checkpoint
	links       *chain
	report      Report
	// pruneRecord is what a record must hold to vouch for the pruned start.
	pruneRecord []byte
	text        []byte
}

func newVerifier(tenant string, head store.AuditHead, checkpoints []Checkpoint) *verifier {
	v := &verifier{
		tenant: tenant, head: head, checkpoints: checkpoints,
		links: chainFrom(tenant, head.Pruned), report: Report{Pruned: head.Pruned.Seq},
	}
	if head.Pruned.Seq != 0 {
		v.pruneRecord = fmt.Appendf(nil, `,"action":%q,"detail":%q`, actionPrune, Checkpoint(head.Pruned))
	}
	v.checkPins()
	return v
}

func (v *verifier) find(from, to int64, problem string) {
	if len(v.report.Findings) < maxFindings {
		v.report.Findings = append(v.report.Findings, Finding{from, to, problem})
	}
}

// walk reads every row of the tenant, whatever its numbers claim. Windows end
// with a block, so a merge between two of them repeats nothing.
func (v *verifier) walk(ctx context.Context, s *store.Store) error {
	from := int64(math.MinInt64)
	for _, to := blockOf(v.head.Pruned.Seq + verifyWindow); ; from, to = to+1, to+verifyWindow {
		if to >= v.head.Last.Seq || v.links.at.Seq < from-verifyWindow && from > 0 {
			return s.EachAuditBatch(store.Patient(ctx), v.tenant, from, math.MaxInt64, v.checkBatch)
		}
		if err := s.EachAuditBatch(store.Patient(ctx), v.tenant, from, to, v.checkBatch); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// checkBatch goes on from the batch's stored hash, so that each piece of damage is found on its own.
func (v *verifier) checkBatch(b *store.AuditBatch) {
	switch next := v.links.at.Seq + 1; {
	case b.First > next:
		v.find(next, b.First-1, "missing")
	case b.First < next:
		v.find(b.First, b.Last.Seq, "out of place")
	default:
		if problem := v.problemIn(b); problem != "" {
			v.find(b.First, b.Last.Seq, problem)
		}
	}
	v.links.at = Checkpoint(b.Last)
}

func (v *verifier) problemIn(b *store.AuditBatch) string {
	var err error
	if v.text, err = unpack(b, v.text[:0]); err != nil {
		return "unreadable"
	}
	var summary summarizer
	for line := range bytes.Lines(v.text) {
		h, err := parseLine(line)
		if err != nil {
			return "changed"
		}
		if h.seq != v.links.at.Seq+1 {
			return fmt.Sprintf("removed or reordered: %d stands where %d should", h.seq, v.links.at.Seq+1)
		}
		summary.add(&h)
		v.links.add(line)
		v.report.Records++
		v.checkPins()
	}
	if bytes.Contains(v.text, v.pruneRecord) {
		v.pruneRecord = nil
	}
	switch _, blockLast := blockOf(b.First); {
	case v.links.at.Seq < b.Last.Seq:
		return fmt.Sprintf("removed: the batch stops at %d", v.links.at.Seq)
	case v.links.at != Checkpoint(b.Last):
		return "changed: the hash does not match"
	case b.Last.Seq > blockLast || b.Last.Seq < b.First || !bytes.Equal(summary.encode(), b.Summary):
		return "the index does not match, so a search may miss them"
	}
	return ""
}

// checkPins compares the chain with the hashes known for its current record.
func (v *verifier) checkPins() {
	at := v.links.at
	if at.Seq == v.head.Last.Seq && at.Seq != 0 && at != Checkpoint(v.head.Last) {
		v.find(at.Seq, at.Seq, "the log's head does not match")
	}
	for _, c := range v.checkpoints {
		if c.Seq == at.Seq && c != at {
			v.find(min(v.head.Pruned.Seq+1, at.Seq), at.Seq, "rewritten since the checkpoint was saved, or the checkpoint is another log's")
		}
	}
}

// finish takes the head as it stands after the walk, since the log may have grown.
func (v *verifier) finish(head store.AuditHead) Report {
	end := v.links.at.Seq
	switch {
	case end < v.head.Last.Seq:
		v.find(end+1, v.head.Last.Seq, "missing")
	case end > head.Last.Seq:
		v.find(head.Last.Seq+1, end, "beyond the log's head")
	}
	if v.pruneRecord != nil {
		v.find(1, v.head.Pruned.Seq, "removed, with no record of their pruning")
	}
	for _, c := range v.checkpoints {
		switch {
		case c.Seq > end:
			v.find(end+1, c.Seq, "cut off since the checkpoint was saved")
		case c.Seq < v.head.Pruned.Seq:
			v.find(c.Seq, c.Seq, "pruned, so this checkpoint cannot be checked; use a later one")
		}
	}
	if v.report.Intact = len(v.report.Findings) == 0; v.report.Intact {
		v.report.Checkpoint = v.links.at
	}
	return v.report
}
