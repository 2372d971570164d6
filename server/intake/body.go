package intake

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/postern-mcp/postern/server/fault"
)

// Error is a request's breach of a limit. It wraps a fault that names the limit.
type Error struct {
	status int
	fault  *fault.Error
}

func (e *Error) Error() string { return e.fault.Error() }

func (e *Error) Unwrap() error { return e.fault }

// HTTPStatus is 408, 413 or 503.
func (e *Error) HTTPStatus() int { return e.status }

// RetryAfter is zero unless the same request may succeed later.
func (e *Error) RetryAfter() time.Duration {
	if e.status == http.StatusServiceUnavailable {
		return time.Second
	}
	return 0
}

type body struct {
	visit  *visit
	source io.ReadCloser

	received int64
	pace     pace
	release  func()
	// err is how reading ended, io.EOF included.
	err error
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.err == nil {
		n, b.err = b.read(p)
	}
	return n, b.err
}

// Close leaves the source to net/http, which closes it after the answer is sent.
func (b *body) Close() error { return nil }

func (b *body) read(p []byte) (int, error) {
	limits, size := &b.visit.intake.Limits, b.visit.request.ContentLength
	if size > limits.Body {
		return 0, b.tooLarge()
	}
	if size < 0 {
		size = limits.Body
	}
	if b.release == nil && b.received > limits.Free {
		var err error
		if b.release, err = b.visit.intake.bodies.reserve(b.visit.request, size); err != nil {
			return 0, err
		}
		b.visit.paced.Store(true)
	}
	allowed := limits.Body
	if b.release == nil {
		allowed = min(allowed, limits.Free)
	}

	n, err := b.pace.move(b.setDeadline, func() (int, error) {
		return b.source.Read(p[:min(int64(len(p)), allowed+1-b.received)])
	})
	if b.received += int64(n); b.received > limits.Body {
		return 0, b.tooLarge()
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, &Error{http.StatusRequestTimeout, fault.New(fault.InvalidArgument,
			"the request body stalled for %s, or arrived at less than %s a second. Send it again.",
			limits.Patience, humanize.IBytes(uint64(limits.BytesPerSecond)))}
	}
	return n, err
}

func (b *body) tooLarge() error {
	cause := fault.New(fault.TooLarge, "the request body is over the limit of %s.", humanize.IBytes(uint64(b.visit.intake.Body)))
	cause.Cause = &http.MaxBytesError{Limit: b.visit.intake.Body}
	return &Error{http.StatusRequestEntityTooLarge, cause}
}

func (b *body) setDeadline(deadline time.Time) {
	_ = http.NewResponseController(b.visit.ResponseWriter).SetReadDeadline(deadline) // a writer with no connection has none
}

func (b *body) finish() {
	if b.release != nil {
		b.release()
	}
	waitingForConsent := b.received == 0 && b.visit.request.Header.Get("Expect") != ""
	if !errors.Is(b.err, io.EOF) && !waitingForConsent {
		b.drain()
	}
}

const (
	drainIdle  = 200 * time.Millisecond
	drainTotal = 3 * time.Second
	drainStep  = 64 << 10
)

// drain discards the rest of a refused body while it flows quickly. Many clients
// read nothing until they have sent everything, and would see a broken connection
// in place of the refusal.
func (b *body) drain() {
	end := time.Now().Add(drainTotal)
	for left := 4 * b.visit.intake.Body; left > 0 && time.Now().Before(end); left -= drainStep {
		b.setDeadline(time.Now().Add(drainIdle))
		if _, err := io.CopyN(io.Discard, b.source, drainStep); err != nil {
			return
		}
	}
}
