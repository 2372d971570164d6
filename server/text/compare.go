package text

import (
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// maxComparedLines bounds a comparison's memory. Past it, all that lies
// between the first and the last change counts as changed.
const maxComparedLines = 1 << 20

// changedLines returns the runs of lines that differ within s, which starts
// and ends at line boundaries.
func changedLines(a, b string, s span) []span {
	s = trimCommonLines(a, b, s)
	countA, countB := countLines(a[s.a0:s.a1]), countLines(b[s.b0:s.b1])
	if countA+countB == 0 {
		return nil
	}
	if countA == 0 || countB == 0 || countA+countB == 2 || countA+countB > maxComparedLines {
		return []span{s}
	}
	ids := map[string]rune{}
	linesA, startsA := numberLines(a, s.a0, s.a1, countA, ids)
	linesB, startsB := numberLines(b, s.b0, s.b1, countB, ids)

	// The library gives up after about a hundred differences, so it is only
	// asked about the stretches between lines that both sides hold once.
	var changed []span
	i, j := 0, 0
	for _, anchor := range append(uniqueAnchors(linesA, linesB, len(ids)), pair{countA, countB}) {
		if gapA, gapB := linesA[i:anchor.a], linesB[j:anchor.b]; !slices.Equal(gapA, gapB) {
			for _, d := range lcs.DiffRunes(gapA, gapB) {
				changed = append(changed, span{startsA[i+d.Start], startsA[i+d.End], startsB[j+d.ReplStart], startsB[j+d.ReplEnd]})
			}
		}
		i, j = anchor.a+1, anchor.b+1
	}
	return changed
}

func trimCommonLines(a, b string, s span) span {
	head := commonPrefix(a[s.a0:s.a1], b[s.b0:s.b1])
	if head == max(s.a1-s.a0, s.b1-s.b0) {
		return span{s.a1, s.a1, s.b1, s.b1}
	}
	head = strings.LastIndexByte(a[s.a0:s.a0+head], '\n') + 1
	s.a0, s.b0 = s.a0+head, s.b0+head

	tail := 0
	for tail < min(s.a1-s.a0, s.b1-s.b0) && a[s.a1-tail-1] == b[s.b1-tail-1] {
		tail++
	}
	if !atLineStart(a, s.a1-tail) || !atLineStart(b, s.b1-tail) {
		tail = s.a1 - LinesForward(a[:s.a1], s.a1-tail, 1)
	}
	s.a1, s.b1 = s.a1-tail, s.b1-tail
	return s
}

func commonPrefix(a, b string) int {
	const stride = 256
	n, limit := 0, min(len(a), len(b))
	for n+stride <= limit && a[n:n+stride] == b[n:n+stride] {
		n += stride
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// numberLines gives equal lines equal ids, and returns where each line starts
// and where the last one ends.
func numberLines(s string, start, end, count int, ids map[string]rune) (lines []rune, starts []int) {
	lines, starts = make([]rune, 0, count), append(make([]int, 0, count+1), start)
	for line := range strings.Lines(s[start:end]) {
		id, known := ids[line]
		if !known {
			id = rune(len(ids))
			ids[line] = id
		}
		start += len(line)
		lines, starts = append(lines, id), append(starts, start)
	}
	return lines, starts
}

// pair is the position of one line on both sides.
type pair struct{ a, b int }

// uniqueAnchors returns the longest in-order run of lines that occur exactly
// once on each side.
func uniqueAnchors(a, b []rune, ids int) []pair {
	const absent, repeated = 0, -1
	positions := func(lines []rune) []int {
		at := make([]int, ids)
		for i, id := range lines {
			if at[id] == absent {
				at[id] = i + 1
			} else {
				at[id] = repeated
			}
		}
		return at
	}
	inA, inB := positions(a), positions(b)

	var ends []int // ends[n] is the line of a that ends the best run of n+1
	previous := make([]int, len(a))
	for i, id := range a {
		if inA[id] == repeated || inB[id] <= absent {
			continue
		}
		n := sort.Search(len(ends), func(n int) bool { return inB[a[ends[n]]] > inB[id] })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	anchors := make([]pair, len(ends), len(ends)+1)
	for n := range slices.Backward(ends) {
		if n < len(ends)-1 {
			ends[n] = previous[ends[n+1]]
		}
		anchors[n] = pair{ends[n], inB[a[ends[n]]] - 1}
	}
	return anchors
}
