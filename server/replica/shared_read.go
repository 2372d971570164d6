package replica

import (
	"context"
	"errors"
	"sync"
)

// sharedRead lets concurrent callers share one read, but never one that began
// before they arrived. That is what sets it apart from a single-flight group.
type sharedRead struct {
	mu sync.Mutex
	// waiting is the round that has not begun, and that arrivals join.
	waiting *round
	// running is held by the round that is reading.
	running sync.Mutex
}

type round struct {
	done chan struct{}
	err  error
}

func (s *sharedRead) join(ctx context.Context, read func(context.Context) error) error {
	s.mu.Lock()
	r, leads := s.waiting, s.waiting == nil
	if leads {
		r = &round{done: make(chan struct{})}
		s.waiting = r
	}
	s.mu.Unlock()
	if leads {
		// Others depend on this read, so one caller hanging up must not end it.
		s.lead(context.WithoutCancel(ctx), r, read)
	}
	<-r.done
	return r.err
}

func (s *sharedRead) lead(ctx context.Context, r *round, read func(context.Context) error) {
	s.running.Lock()
	defer s.running.Unlock()
	defer close(r.done)
	s.mu.Lock()
	s.waiting = nil
	s.mu.Unlock()
	r.err = errInterrupted // stands if read panics
	r.err = read(ctx)
}

var errInterrupted = errors.New("the read of the revision was interrupted")
