// Package intake bounds what request bodies can cost: the size of each, the time
// it may take to arrive, and the memory that all of them hold together.
//
// A body is charged only as its handler reads it, so a request that is refused
// first costs nothing.
package intake

import (
	"context"
	"hash/maphash"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/postern-mcp/postern/store/token"
)

// MaxBodyBytes is the limit on one request body.
const MaxBodyBytes = 32 << 20

// Limits say how much room and time bodies get.
type Limits struct {
	// Body is the size of the largest body, and also all that one credential's
	// requests may hold at once.
	Body int64
	// Total is what all requests may hold. It exceeds Body, so that one credential
	// cannot take all of it.
	Total int64
	// Free is how much of a body is read without asking for room.
	Free int64
	// Patience is how long a body may stall, and how far it may fall behind
	// BytesPerSecond.
	Patience       time.Duration
	BytesPerSecond int64
	// Queue is how long a body may wait for room.
	Queue time.Duration
	// Answer is how long a request may keep its room once its body has arrived,
	// if its client does not read the answer.
	Answer time.Duration
}

// DefaultLimits are the ones that a server runs with.
func DefaultLimits() Limits {
	return Limits{
		Body:           MaxBodyBytes,
		Total:          MaxBodyBytes * 3 / 2,
		Free:           64 << 10,
		Patience:       10 * time.Second,
		BytesPerSecond: 64 << 10,
		Queue:          30 * time.Second,
		Answer:         2 * time.Minute,
	}
}

type intake struct {
	Limits
	next  http.Handler
	total *semaphore.Weighted
	// Credentials are spread over a fixed number of shares, to bound their memory.
	shares [256]*semaphore.Weighted
	seed   maphash.Seed
}

// Handler applies the limits to every request that next serves. A body that breaks
// one fails its read with an [*Error].
func Handler(limits Limits, next http.Handler) http.Handler {
	in := &intake{Limits: limits, next: next, total: semaphore.NewWeighted(limits.Total), seed: maphash.MakeSeed()}
	for i := range in.shares {
		in.shares[i] = semaphore.NewWeighted(limits.Body)
	}
	return in
}

func (in *intake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength == 0 {
		in.next.ServeHTTP(w, r)
		return
	}
	b := &body{intake: in, request: r, source: r.Body, writer: w, patience: in.Patience}
	// This also bounds the read that net/http makes before it sends an early answer.
	b.setDeadline(time.Now().Add(in.Patience))
	r.Body = b
	defer b.finish()
	in.next.ServeHTTP(w, r)
}

// reserve takes room for a whole body at once: bodies that each held a part could
// wait for one another for ever.
func (in *intake) reserve(r *http.Request, size int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(r.Context(), in.Queue)
	defer cancel()
	credential, _ := token.ParseBearer(r.Header.Get("Authorization"))
	share := in.shares[maphash.String(in.seed, credential)%uint64(len(in.shares))]
	if err := share.Acquire(ctx, size); err != nil {
		return nil, err
	}
	if err := in.total.Acquire(ctx, size); err != nil {
		share.Release(size)
		return nil, err
	}
	return func() {
		in.total.Release(size)
		share.Release(size)
	}, nil
}
