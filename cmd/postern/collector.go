package main

import (
	"os"
	"runtime/debug"
)

const (
	// heapBeyondCache leaves room under the stated bound, which is the cache plus
	// 200 MB, for the program's code and SQLite's own memory.
	heapBeyondCache = 80 << 20
	// Under Go's default of 100, a small heap is collected many times a second.
	gcPercent = 400
)

// tuneCollector leaves alone what the operator has set through Go's own variables.
func tuneCollector(cacheBytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(cacheBytes + heapBeyondCache)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
