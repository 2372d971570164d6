package main

import (
	"fmt"
	"slices"
	"time"
)

// unit says how a figure is printed, and which way is better.
type unit struct {
	format       string
	moreIsBetter bool
}

var (
	perSecond    = unit{"%.0f/s", true}
	milliseconds = unit{"%.3g ms", false}
	seconds      = unit{"%.2f s", false}
)

// comparison is one row. Its ratio is how many times as fast as the peer Postern is.
type comparison struct {
	work, peer string
	unit       unit
	// target is the least ratio that meets it, or 0 if there is none.
	target       float64
	ours, theirs func() float64
}

// compare prints the row, and returns its median ratio. Each side goes first in
// every other round, after one round that only warms it.
func (b *bench) compare(c comparison) float64 {
	c.ours()
	c.theirs()
	var ours, theirs, ratios []float64
	for round := range b.rounds {
		var our, their float64
		if round%2 == 0 {
			our, their = c.ours(), c.theirs()
		} else {
			their, our = c.theirs(), c.ours()
		}
		ratio := their / our
		if c.unit.moreIsBetter {
			ratio = our / their
		}
		ours, theirs, ratios = append(ours, our), append(theirs, their), append(ratios, ratio)
	}
	ratio := median(ratios)
	fmt.Printf("| %s | "+c.unit.format+" | %s | "+c.unit.format+" | %.2fx (%.2f to %.2f) | %s |\n",
		c.work, median(ours), c.peer, median(theirs), ratio, slices.Min(ratios), slices.Max(ratios), atLeast(ratio, c.target))
	return ratio
}

func atLeast(ratio, target float64) string {
	if target == 0 {
		return ""
	}
	return verdict(fmt.Sprintf("%.3gx", target), ratio >= target)
}

func verdict(target string, met bool) string {
	if met {
		return target + ", met"
	}
	return target + ", **missed**"
}

// report prints a row that has no peer.
func report(work string, value, limit float64, unit string) {
	fmt.Printf("| %s | %.3g %s | | | | %s |\n", work, value, unit, verdict(fmt.Sprintf("%.3g %s", limit, unit), value <= limit))
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// timed returns milliseconds.
func timed(work func()) float64 {
	start := time.Now()
	work()
	return float64(time.Since(start)) / float64(time.Millisecond)
}

func medianTime(times int, work func()) float64 {
	taken := make([]float64, times)
	for i := range taken {
		taken[i] = timed(work)
	}
	return median(taken)
}
