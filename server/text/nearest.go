package text

import (
	"sort"
	"strings"

	"github.com/postern-mcp/postern/server/fault"
)

const (
	maxProbe    = 1200 // bytes of oldText that are compared with the text
	quoteMargin = 200  // bytes by which a quote may grow to reach whole lines
	gramBits    = 14
)

// noMatch explains a failed edit by quoting the most similar passage. Both
// arguments have LF endings.
func noMatch(body, old string) error {
	probe := narrow(body, old)
	start, end := nearest(body, probe)
	if start == end {
		return fault.New(fault.NoMatch, "oldText is not in the document, nor is anything like it. Read the document again and copy the text exactly.")
	}
	start = max(LinesBack(body, start, 0), RuneStart(body, max(0, start-quoteMargin)))
	end = min(LinesForward(body, end-1, 1), RuneStart(body, min(len(body), end+quoteMargin)))
	quote := strings.TrimSuffix(body[start:end], "\n")
	return fault.New(fault.NoMatch, "oldText is not in the document%s. Copy the text exactly and try again. The nearest text starts at line %d:\n%s",
		likelyCause(quote, probe), lineNumber(body, start), quote)
}

func likelyCause(quote, probe string) string {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	switch {
	case strings.Contains(squeeze(quote), squeeze(probe)):
		return "; the white space differs"
	case strings.Contains(strings.ToLower(quote), strings.ToLower(probe)):
		return "; the letter case differs"
	default:
		return ""
	}
}

// narrow cuts a long oldText to the part around the first place it goes wrong.
func narrow(body, old string) string {
	if len(old) <= maxProbe {
		return old
	}
	found := sort.Search(min(len(old), len(body)), func(n int) bool {
		m := newMatcher(body, old[:n+1])
		return m.index(0) < 0
	})
	return old[RuneStart(old, max(0, found-maxProbe/2)):RuneStart(old, min(len(old), found+maxProbe/2))]
}

// nearest slides a window of the probe's length over body, and returns the
// part of it that shares the most short byte sequences with the probe.
func nearest(body, probe string) (start, end int) {
	size := min(3, (len(probe)+1)/2)
	gram := func(s string, at int) uint32 {
		var packed uint32
		for i := range size {
			packed = packed<<8 | uint32(s[at+i]|0x20) // ignores the case of ASCII letters
		}
		return packed * 0x9E3779B1 >> (32 - gramBits)
	}
	width := len(probe) - size + 1
	var wanted, seen [1 << gramBits]int16
	for at := range width {
		wanted[gram(probe, at)]++
	}
	score, best, last := 0, 0, 0
	for at := 0; at+size <= len(body); at++ {
		if at >= width {
			leaving := gram(body, at-width)
			if seen[leaving]--; seen[leaving] < wanted[leaving] {
				score--
			}
		}
		entering := gram(body, at)
		if seen[entering]++; seen[entering] <= wanted[entering] {
			score++
		}
		if score > best {
			best, last = score, at
		}
	}
	if best == 0 {
		return 0, 0
	}
	start = max(0, last-width+1)
	for wanted[gram(body, start)] == 0 {
		start++
	}
	return start, last + size
}
