package search

import (
	"context"
	"hash/maphash"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// Each running search holds a batch of documents and a DFA, so these bound memory.
	maxSearches        = 6
	maxSearchesPerUser = 2
	maxHelpers         = 7
	// wayMadeFor is how long the last core stays free after other work arrives.
	wayMadeFor = 250 * time.Millisecond
)

// tickets is a semaphore that serves in order of arrival.
type tickets chan struct{}

func (t tickets) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t tickets) tryTake() bool {
	select {
	case t <- struct{}{}:
		return true
	default:
		return false
	}
}

func (t tickets) give() { <-t }

// cores shares the processor among searches, a batch at a time. Go looks at
// the network only every 10 ms while all its cores are busy, so the last core
// is used only while nothing else is being asked of the server.
type cores struct {
	searches, helpers tickets
	// large is held while a document of more than a batch is read and searched.
	large tickets
	users [64]tickets
	seed  maphash.Seed

	shared, last tickets
	started      time.Time
	// lastFreeUntil is a duration since started.
	lastFreeUntil atomic.Int64
}

func newCores() *cores {
	others := runtime.GOMAXPROCS(0) - 1
	c := &cores{
		searches: make(tickets, maxSearches), large: make(tickets, 1), helpers: make(tickets, min(others, maxHelpers)), seed: maphash.MakeSeed(),
		shared: make(tickets, max(others, 1)), last: make(tickets, min(others, 1)), started: time.Now(),
	}
	for i := range c.users {
		c.users[i] = make(tickets, maxSearchesPerUser)
	}
	return c
}

func (c *cores) admit(ctx context.Context, tenant, user string) (leave func(), err error) {
	own := c.users[maphash.Comparable(c.seed, [2]string{tenant, user})%uint64(len(c.users))]
	if err := own.take(ctx); err != nil {
		return nil, err
	}
	if err := c.searches.take(ctx); err != nil {
		own.give()
		return nil, err
	}
	return func() { c.searches.give(); own.give() }, nil
}

func (c *cores) makeWay() {
	if len(c.searches) > 0 {
		c.lastFreeUntil.Store(int64(time.Since(c.started) + wayMadeFor))
	}
}

// take waits for a core and returns where to give it back, or nil if ctx ends first.
func (c *cores) take(ctx context.Context) tickets {
	if ctx.Err() != nil {
		return nil
	}
	last := c.last
	if int64(time.Since(c.started)) < c.lastFreeUntil.Load() {
		last = nil
	}
	select {
	case c.shared <- struct{}{}:
		return c.shared
	case last <- struct{}{}:
		return last
	case <-ctx.Done():
		return nil
	}
}
