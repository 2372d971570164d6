// Package throttle limits how often each of any number of keys may act, in
// bounded memory.
package throttle

import (
	"net/netip"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"
)

// maxKeys bounds a limiter at about 10 MB. Past it the least active keys are
// forgotten, which gives them a fresh allowance and never denies anyone.
const maxKeys = 50_000

// Limiter gives each key a token bucket. A nil Limiter allows everything.
type Limiter[K comparable] struct {
	perSecond rate.Limit
	burst     int
	buckets   *otter.Cache[K, *rate.Limiter]
}

// New returns a limiter, or nil if perSecond is 0.
func New[K comparable](perSecond float64, burst int) *Limiter[K] {
	if perSecond <= 0 {
		return nil
	}
	return &Limiter[K]{rate.Limit(perSecond), max(burst, 1), otter.Must(&otter.Options[K, *rate.Limiter]{MaximumSize: maxKeys})}
}

// Take spends one of the key's tokens and returns 0. If there is none it spends
// nothing, and returns how long it will be until there is.
func (l *Limiter[K]) Take(key K, now time.Time) time.Duration {
	if l == nil {
		return 0
	}
	bucket, ok := l.buckets.GetIfPresent(key)
	if !ok {
		bucket, _ = l.buckets.SetIfAbsent(key, rate.NewLimiter(l.perSecond, l.burst))
	}
	if bucket.AllowN(now, 1) {
		return 0
	}
	missing := 1 - bucket.TokensAt(now)
	return max(time.Duration(missing/float64(l.perSecond)*float64(time.Second)), time.Millisecond)
}

// Network returns the key for a client's IP address. One IPv6 client commonly
// holds a whole /64. Everything that is not an address shares one key.
func Network(address string) netip.Prefix {
	ip, _ := netip.ParseAddr(address)
	ip = ip.Unmap()
	network, _ := ip.Prefix(min(ip.BitLen(), 64))
	return network
}
