// Package intake bounds what requests can cost: the size of each body, the time it
// may take to arrive, and the memory that bodies and large documents hold together.
//
// A body is charged only as its handler reads it, so a request that is refused
// first costs nothing.
package intake

import (
	"net/http"
	"time"
)

// MaxBodyBytes is the limit on one request body.
const MaxBodyBytes = 32 << 20

// Limits say how much room and time requests get.
type Limits struct {
	// Body is the size of the largest body.
	Body int64
	// Bodies and Documents count bytes as sent and as stored. Decoding, editing and
	// storing them takes about three times that.
	Bodies, Documents Room
	// Free is how much of a body is read without asking for room.
	Free int64
	// Patience is how long a body, or the answer to a request with room, may stall,
	// and how far it may fall behind BytesPerSecond.
	Patience       time.Duration
	BytesPerSecond int64
	// Queue is how long a request may wait for room.
	Queue time.Duration
}

// DefaultLimits are the ones that a server runs with.
func DefaultLimits() Limits {
	return Limits{
		Body:           MaxBodyBytes,
		Bodies:         Room{Share: 9 << 20, Total: 16 << 20},
		Documents:      Room{Share: 9 << 20, Total: 19 << 20},
		Free:           SmallBytes,
		Patience:       10 * time.Second,
		BytesPerSecond: 64 << 10,
		Queue:          30 * time.Second,
	}
}

type intake struct {
	Limits
	next              http.Handler
	bodies, documents *room
}

// Handler applies the limits to every request that next serves. A body that breaks
// one fails its read with an [*Error].
func Handler(limits Limits, next http.Handler) http.Handler {
	return &intake{Limits: limits, next: next, bodies: newRoom(limits.Bodies, limits.Queue), documents: newRoom(limits.Documents, limits.Queue)}
}

func (in *intake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v := &visit{Context: r.Context(), intake: in, request: r, answer: answer{ResponseWriter: w, pace: pace{limits: &in.Limits}}}
	defer v.leave()
	inner := r.WithContext(v)
	if r.ContentLength != 0 {
		b := &body{visit: v, source: r.Body, pace: pace{limits: &in.Limits}}
		// This also bounds the read that net/http makes before it sends an early answer.
		b.setDeadline(time.Now().Add(in.Patience))
		inner.Body = b
		defer b.finish()
	}
	in.next.ServeHTTP(&v.answer, inner)
}
