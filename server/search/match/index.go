package match

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/postern-mcp/postern/server/text"
)

const (
	blockBytes = 8 << 10
	// A signature has a 64-bit word for this many bytes: under 5% of the text,
	// and about two fifths full for prose or source code.
	bytesPerWord = 170
	minWords     = 4
	runeBits     = 21
	beyondASCII  = 1
)

// Index cuts a text into blocks of whole lines. It does not hold the text.
type Index struct {
	blocks []block
	// signatures has for each block a bit that says whether it goes beyond ASCII,
	// then its trigrams, hashed to one bit each. It is nil if unsigned.
	signatures []uint64
}

// block says where a block ends: in bytes, in lines and in signature words.
type block struct{ end, lines, words int32 }

// NewIndex indexes body. Signing it costs several scans, and pays when the index is kept.
func NewIndex(body string, signed bool) *Index {
	x := &Index{blocks: make([]block, 0, len(body)/blockBytes+1)}
	var b block
	for start := 0; start < len(body); start = int(b.end) {
		end := text.LinesForward(body, min(start+blockBytes, len(body)), 1)
		b.end = int32(end)
		b.lines += int32(strings.Count(body[start:end], "\n"))
		b.words += int32(minWords + (end-start)/bytesPerWord)
		x.blocks = append(x.blocks, b)
	}
	if signed {
		x.signatures = make([]uint64, b.words)
		var previous block
		for _, b := range x.blocks {
			sign(x.signatures[previous.words:b.words], body[previous.end:b.end])
			previous = b
		}
	}
	return x
}

// Bytes is the memory that the index holds.
func (x *Index) Bytes() int { return 64 + 12*cap(x.blocks) + 9*len(x.signatures) }

// MayMatch is false if the indexed text certainly has no match.
func (p *Pattern) MayMatch(x *Index) bool {
	var previous block
	for _, b := range x.blocks {
		if p.mayMatch(x, previous, b) {
			return true
		}
		previous = b
	}
	return false
}

func (p *Pattern) mayMatch(x *Index, previous, b block) bool {
	return x.signatures == nil || p.required.metBy(x.signatures[previous.words:b.words])
}

func sign(signature []uint64, lines string) {
	folds := foldTable()
	if text.CountChars(lines) < len(lines) {
		signature[0] |= beyondASCII
	}
	var window uint64
	for _, r := range lines {
		if uint32(r) < uint32(len(folds)) {
			r = rune(folds[r])
		} else {
			r = fold(r)
		}
		window = slide(window, r)
		bit := bitOf(trigramHash(window), signature)
		signature[bit/64] |= 1 << (bit % 64)
	}
}

func slide(window uint64, r rune) uint64 { return window<<runeBits | uint64(r) }

// trigramHash hashes the last three characters of a window.
func trigramHash(window uint64) uint32 {
	return uint32((window << (64 - 3*runeBits)) * 0x9E3779B97F4A7C15 >> 32)
}

func bitOf(hash uint32, signature []uint64) uint64 {
	return 1 + uint64(hash)*uint64(len(signature)*64-1)>>32
}

// fold returns the one character that stands for all the cases of r, so that
// one signature serves searches with and without regard to case.
func fold(r rune) rune {
	lowest := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		lowest = min(lowest, other)
	}
	return lowest
}

var foldTable = sync.OnceValue(func() *[utf8.RuneError]uint16 {
	var table [utf8.RuneError]uint16
	for r := range table {
		table[r] = uint16(fold(rune(r)))
	}
	return &table
})
