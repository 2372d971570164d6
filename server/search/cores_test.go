package search

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestSearchesLeaveACoreForOtherWork(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	synctest.Test(t, func(t *testing.T) {
		c := newCores()
		available := func() (count int) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			for core := c.take(ctx); core != nil; core = c.take(ctx) {
				defer core.give()
				count++
			}
			return count
		}
		c.makeWay() // no search is running, so this is forgotten
		if _, err := c.admit(t.Context(), tenant, "bot"); err != nil {
			t.Fatal(err)
		}
		alone := available()
		c.makeWay()
		beside := available()
		time.Sleep(wayMadeFor)
		if later := available(); alone != 2 || beside != 1 || later != 2 {
			t.Errorf("cores: %d alone, %d beside other work, %d later", alone, beside, later)
		}
	})
}

func TestOneUserCannotTakeEverySearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCores()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for range maxSearches {
			go func() { _, _ = c.admit(ctx, tenant, "greedy") }()
		}
		if synctest.Wait(); len(c.searches) != maxSearchesPerUser {
			t.Errorf("one user runs %d searches", len(c.searches))
		}
	})
}
