package auth

import (
	"context"
	"net/netip"
	"time"

	"golang.org/x/time/rate"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/throttle"
)

const (
	leastFailuresPerSecond = 10
	// pacedPerSecond is how fast failures beyond an allowance are answered, in all.
	pacedPerSecond = 1000
)

var errTooManyFailures = fault.New(fault.RateLimited,
	"Too many requests with an unknown credential have come from this address. Check the token, then try again.")

// failures limits unknown credentials. It is consulted only once one has failed,
// so a good token is never held up, even from the same address or proxy.
type failures struct {
	allowances *throttle.Limiter[netip.Prefix]
	pace       *rate.Limiter
}

// LimitFailures gives each network an allowance of unknown credentials a second,
// with a burst of twice that. 0 is no limit. Call it before the first request.
func (s *Service) LimitFailures(perSecond float64) {
	if perSecond > 0 {
		perSecond = max(perSecond, leastFailuresPerSecond)
		s.failures = failures{throttle.New[netip.Prefix](perSecond, int(2*perSecond)), rate.NewLimiter(pacedPerSecond, 1)}
	}
}

// answer returns the error for an unknown credential. Holding it back slows the
// sender, and so bounds the lookups that a flood on open connections can cause.
func (f failures) answer(ctx context.Context, origin Origin) error {
	if f.allowances.Take(throttle.Network(origin.Address), time.Now()) == 0 {
		return ErrUnauthenticated
	}
	_ = f.pace.Wait(ctx) // ends early only when the client has gone
	return errTooManyFailures
}
