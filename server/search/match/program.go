package match

import (
	"regexp/syntax"
	"slices"
	"sort"
	"unicode"
	"unicode/utf8"
)

// program is an NFA, with the bytes that it treats alike put into classes.
type program struct {
	*syntax.Prog
	// ranges has, for each instruction that reads a character, the sorted
	// pairs of first and last characters that it accepts.
	ranges  [][]rune
	classOf [256]uint8
	classes int
	// assertions are the kinds of empty-width test that the program makes.
	assertions syntax.EmptyOp
}

func newProgram(compiled *syntax.Prog) *program {
	p := &program{Prog: compiled, ranges: make([][]rune, len(compiled.Inst)), classes: 1}
	splitsNonASCII := false
	for pc := range p.Inst {
		inst := &p.Inst[pc]
		if inst.Op == syntax.InstEmptyWidth {
			p.assertions |= syntax.EmptyOp(inst.Arg)
		}
		if len(inst.Rune) == 0 {
			continue
		}
		ranges := rangesOf(inst)
		p.ranges[pc] = ranges
		p.split(func(b rune) bool { return b < utf8.RuneSelf && covers(ranges, b, b) == all })
		splitsNonASCII = splitsNonASCII || covers(ranges, utf8.RuneSelf, unicode.MaxRune) == some
	}
	p.split(func(b rune) bool { return b == '\n' })
	p.split(func(b rune) bool { return b == '\r' })
	p.split(func(b rune) bool { return b >= utf8.RuneSelf })
	p.split(func(b rune) bool { return utf8.RuneStart(byte(b)) })
	if p.testsWords() {
		p.split(syntax.IsWordChar)
	}
	for bit := rune(1); splitsNonASCII && bit < utf8.RuneSelf; bit <<= 1 {
		p.split(func(b rune) bool { return b >= utf8.RuneSelf && b&bit != 0 })
	}
	return p
}

func (p *program) testsWords() bool {
	return p.assertions&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0
}

// split divides each class into the bytes that pass the test and those that do not.
func (p *program) split(test func(b rune) bool) {
	var renamed [2 * 256]int16
	p.classes = 0
	for b, class := range p.classOf {
		half := 2 * int(class)
		if test(rune(b)) {
			half++
		}
		if renamed[half] == 0 {
			p.classes++
			renamed[half] = int16(p.classes)
		}
		p.classOf[b] = uint8(renamed[half] - 1)
	}
}

func rangesOf(inst *syntax.Inst) []rune {
	if len(inst.Rune) > 1 {
		return inst.Rune
	}
	r := inst.Rune[0]
	ranges := []rune{r, r}
	if inst.Op == syntax.InstRune && syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			ranges = append(ranges, other, other)
		}
		slices.Sort(ranges)
	}
	return ranges
}

type coverage int

const (
	none coverage = iota
	some
	all
)

// covers says how many of the characters first..last are in ranges.
func covers(ranges []rune, first, last rune) coverage {
	i := 2 * sort.Search(len(ranges)/2, func(i int) bool { return ranges[2*i+1] >= first })
	switch {
	case i == len(ranges) || ranges[i] > last:
		return none
	case ranges[i] <= first && last <= ranges[i+1]:
		return all
	default:
		return some
	}
}

// charactersStarting returns the first and last characters whose UTF-8 begins with prefix.
func charactersStarting(prefix string) (first, last rune) {
	lead := rune(prefix[0])
	size, lowest := 4, rune(0x10000)
	switch {
	case lead < utf8.RuneSelf:
		return lead, lead
	case lead < 0xE0:
		size, lowest = 2, utf8.RuneSelf
	case lead < 0xF0:
		size, lowest = 3, 0x800
	}
	first = lead & (0x7F >> size)
	for i := 1; i < len(prefix); i++ {
		first = first<<6 | rune(prefix[i]&0x3F)
	}
	unknownBits := 6 * (size - len(prefix))
	return max(first<<unknownBits, lowest), min((first+1)<<unknownBits-1, unicode.MaxRune)
}
