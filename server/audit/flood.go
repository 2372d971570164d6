package audit

import (
	"time"

	"golang.org/x/time/rate"
)

// Each credential has an allowance, in bytes, for records of its refusals.
// Beyond it they are only counted, so a flood costs the log almost nothing. The
// gate has its own, so that being rate limited does not hide denied calls.
const (
	deniedBurst, deniedPerSecond = 4 << 20, 256
	gateBurst, gatePerSecond     = 128 << 10, 64

	// maxCounts bounds a credential's counts, as it chooses the project it names.
	maxCounts = 8
)

type refused struct {
	tenant, user, token string
	atGate              bool
}

type allowance struct {
	bytes  *rate.Limiter
	counts []Record
}

// floodGuard holds the allowances of the credentials refused of late.
type floodGuard map[refused]*allowance

// admit reports whether a refusal of the given size is kept. If not, it is counted.
func (g floodGuard) admit(tenant string, r *Record, size int, now time.Time) bool {
	key := refused{tenant, r.User, r.Token, r.Action == ActionGate}
	a := g[key]
	if a == nil {
		a = &allowance{bytes: rate.NewLimiter(deniedPerSecond, deniedBurst)}
		if key.atGate {
			a.bytes = rate.NewLimiter(gatePerSecond, gateBurst)
		}
		g[key] = a
	}
	if a.bytes.AllowN(now, size) {
		return true
	}
	a.count(r)
	return false
}

func (a *allowance) count(r *Record) {
	project, code := scrub(r.Project, maxName), r.Code
	for i := range a.counts {
		if c := &a.counts[i]; i == maxCounts || c.Project == project && c.Code == code {
			c.Count++
			return
		}
	}
	if len(a.counts) == maxCounts {
		project, code = r.Facts.Pin, "various"
	}
	a.counts = append(a.counts, Record{
		User: r.User, Token: r.Token, Via: r.Via, Action: r.Action, Address: r.Address,
		Project: project, Code: code, Count: 1,
	})
}

// drain hands over the counts, and forgets the credentials that have gone quiet.
func (g floodGuard) drain(now time.Time, keep func(tenant string, r *Record)) {
	for key, a := range g {
		for i := range a.counts {
			keep(key.tenant, &a.counts[i])
		}
		a.counts = nil
		if a.bytes.TokensAt(now) >= float64(a.bytes.Burst()) {
			delete(g, key)
		}
	}
}
