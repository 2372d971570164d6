package throttle

import (
	"testing"
	"time"
)

func TestTake(t *testing.T) {
	limiter, start := New[string](10, 2), time.Now()
	for i, step := range []struct {
		key      string
		at, want time.Duration
	}{
		{"a", 0, 0}, {"a", 0, 0}, {"a", 0, 100 * time.Millisecond},
		{"b", 0, 0},
		{"a", 50 * time.Millisecond, 50 * time.Millisecond}, // a refusal costs nothing
		{"a", 100 * time.Millisecond, 0},
	} {
		if got := limiter.Take(step.key, start.Add(step.at)); got != step.want {
			t.Errorf("step %d: wait %v, want %v", i, got, step.want)
		}
	}
	off := New[string](0, 0)
	if off.Take("a", start)+off.Take("a", start) != 0 {
		t.Error("a rate of 0 must allow everything")
	}
}

func TestManyKeysNeitherGrowItNorFreeABusyOne(t *testing.T) {
	limiter, now := New[int](1, 1), time.Now()
	const busy = -1
	limiter.Take(busy, now)
	for key := range 3 * maxKeys {
		if limiter.Take(key, now) != 0 || key%10 == 0 && limiter.Take(busy, now) == 0 {
			t.Fatalf("wrong answer after %d keys", key)
		}
	}
	limiter.buckets.CleanUp()
	if size := limiter.buckets.EstimatedSize(); size > maxKeys {
		t.Errorf("%d keys are held", size)
	}
}

func TestNetwork(t *testing.T) {
	for address, want := range map[string]string{
		"192.0.2.1": "192.0.2.1/32", "::ffff:192.0.2.1": "192.0.2.1/32", "2001:db8::1:2": "2001:db8::/64", "@": "invalid Prefix",
	} {
		if got := Network(address).String(); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}
