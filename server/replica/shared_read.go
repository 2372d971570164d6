package replica

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

// sharedRead lets concurrent callers share one read, but never one that began
// before they arrived. That is what sets it apart from a single-flight group.
type sharedRead struct {
	mu sync.Mutex
	// started is the latest round to have begun, and waiting the one that arrivals join.
	started, waiting *round
}

type round struct {
	done chan struct{}
	err  error
}

var errInterrupted = errors.New("the read of the revision was interrupted")

func (s *sharedRead) join(ctx context.Context, read func(context.Context) error) error {
	s.mu.Lock()
	r, previous, leads := s.waiting, s.started, s.waiting == nil
	if leads {
		r = &round{done: make(chan struct{}), err: errInterrupted}
		s.waiting = r
	}
	s.mu.Unlock()
	if !leads {
		<-r.done
		return r.err
	}

	defer close(r.done)
	if previous != nil {
		<-previous.done
	}
	runtime.Gosched() // lets the requests that are ready to run join this round
	s.mu.Lock()
	s.started, s.waiting = r, nil
	s.mu.Unlock()
	// Others depend on this read, so one caller hanging up must not end it.
	r.err = read(context.WithoutCancel(ctx))
	return r.err
}
