package intake

import (
	"net/http"
	"sync/atomic"
	"time"
)

// pace is how long a client may yet keep its request waiting. Waiting spends it, and
// moving bytes earns it back.
type pace struct {
	limits *Limits
	spent  time.Duration
}

func (p *pace) move(setDeadline func(time.Time), transfer func() (int, error)) (int, error) {
	start := time.Now()
	setDeadline(start.Add(p.limits.Patience - p.spent))
	n, err := transfer()
	earned := time.Duration(int64(n) * int64(time.Second) / p.limits.BytesPerSecond)
	p.spent = max(p.spent+time.Since(start)-earned, 0)
	return n, err
}

// answer keeps a client that does not read from holding room for good.
type answer struct {
	http.ResponseWriter
	// paced is set once the request has been given room.
	paced atomic.Bool
	pace  pace
}

// Unwrap is for [http.ResponseController].
func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a *answer) Write(p []byte) (written int, err error) {
	if !a.paced.Load() {
		return a.ResponseWriter.Write(p)
	}
	defer a.setDeadline(time.Time{})
	for written < len(p) && err == nil {
		var n int
		n, err = a.pace.move(a.setDeadline, func() (int, error) {
			return a.ResponseWriter.Write(p[written:min(written+SmallBytes, len(p))])
		})
		written += n
	}
	return written, err
}

func (a *answer) setDeadline(deadline time.Time) {
	_ = http.NewResponseController(a.ResponseWriter).SetWriteDeadline(deadline) // a writer with no connection has none
}
