package intake

import (
	"context"
	"hash/maphash"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/store/token"
)

// Room is memory that requests wait their turn for.
type Room struct {
	// Share is what one credential's requests may hold at once. Total exceeds
	// it, so that one credential cannot take everything.
	Share, Total int64
}

type room struct {
	Room
	queue time.Duration
	total *semaphore.Weighted
	// Credentials are spread over a fixed number of shares, to bound their memory.
	shares [256]*semaphore.Weighted
	seed   maphash.Seed
}

func newRoom(size Room, queue time.Duration) *room {
	r := &room{Room: size, queue: queue, total: semaphore.NewWeighted(size.Total), seed: maphash.MakeSeed()}
	for i := range r.shares {
		r.shares[i] = semaphore.NewWeighted(size.Share)
	}
	return r
}

var errBusy = &Error{http.StatusServiceUnavailable,
	fault.New(fault.Unavailable, "the server is busy with other large requests. Try again shortly.")}

// reserve takes all that a request needs at once: requests that each held a part
// could wait for one another for ever.
func (r *room) reserve(request *http.Request, size int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(request.Context(), r.queue)
	defer cancel()
	size = min(size, r.Share)
	credential, _ := token.ParseBearer(request.Header.Get("Authorization"))
	share := r.shares[maphash.String(r.seed, credential)%uint64(len(r.shares))]
	if share.Acquire(ctx, size) != nil {
		return nil, errBusy
	}
	if r.total.Acquire(ctx, size) != nil {
		share.Release(size)
		return nil, errBusy
	}
	return func() {
		r.total.Release(size)
		share.Release(size)
	}, nil
}
