package match

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxSpellings bounds the set of strings kept for one part of a pattern.
	maxSpellings = 16
	// maxTrigrams bounds a requirement, past which a test costs as much as a scan.
	maxTrigrams = 1024
)

// requirement is what the trigrams of any matching line satisfy: all of these,
// and one alternative from each choice. The empty requirement always holds.
type requirement struct {
	trigrams []uint32
	choices  [][]*requirement
	// flags are bits that the signature's first word must have.
	flags uint64
	size  int
}

func (q *requirement) metBy(signature []uint64) bool {
	if signature[0]&q.flags != q.flags {
		return false
	}
	for _, hash := range q.trigrams {
		if bit := bitOf(hash, signature); signature[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	for _, choice := range q.choices {
		if !slices.ContainsFunc(choice, func(alternative *requirement) bool { return alternative.metBy(signature) }) {
			return false
		}
	}
	return true
}

func (q *requirement) addChoice(alternatives []*requirement) {
	size := 0
	for _, alternative := range alternatives {
		if alternative.size == 0 {
			return
		}
		size += alternative.size
	}
	if size == 0 || q.size+size > maxTrigrams {
		return
	}
	if q.size += size; len(alternatives) == 1 {
		q.flags |= alternatives[0].flags
		q.trigrams, q.choices = append(q.trigrams, alternatives[0].trigrams...), append(q.choices, alternatives[0].choices...)
	} else {
		q.choices = append(q.choices, alternatives)
	}
}

func (q *requirement) requireBeyondASCII() { q.flags, q.size = beyondASCII, q.size+1 }

// addOneOf requires one of the folded strings.
func (q *requirement) addOneOf(spellings []string) {
	const enough = 24 // more trigrams of one string rule out nothing further
	alternatives := make([]*requirement, len(spellings))
	for i, spelling := range spellings {
		alternative := &requirement{}
		var window uint64
		for n, r := range []rune(spelling) {
			if window = slide(window, r); n >= 2 && len(alternative.trigrams) < enough {
				alternative.trigrams = append(alternative.trigrams, trigramHash(window))
				alternative.size++
			}
			if r >= utf8.RuneSelf && alternative.flags == 0 {
				alternative.requireBeyondASCII()
			}
		}
		alternatives[i] = alternative
	}
	q.addChoice(alternatives)
}

func requirementOf(re *syntax.Regexp) *requirement {
	a := analysis{found: &requirement{}, run: []string{""}}
	a.add(re)
	a.endRun()
	return a.found
}

// analysis reads a pattern from left to right. One of the strings in run is
// what any match has just passed over.
type analysis struct {
	found *requirement
	run   []string
}

func (a *analysis) endRun() {
	a.found.addOneOf(a.run)
	a.run = []string{""}
}

func (a *analysis) add(re *syntax.Regexp) {
	if re.Op == syntax.OpConcat || re.Op == syntax.OpCapture {
		for _, sub := range re.Sub {
			a.add(sub)
		}
		return
	}
	if next := spellingsOf(re); next != nil {
		if len(a.run)*len(next) > maxSpellings {
			a.endRun()
		}
		a.run = product(a.run, next)
		return
	}
	if re.Op == syntax.OpPlus {
		// The first repeat joins what comes before it, and the last what follows.
		a.add(re.Sub[0])
		a.endRun()
		if last := spellingsOf(re.Sub[0]); last != nil {
			a.run = last
		}
		return
	}
	a.endRun()
	if re.Op == syntax.OpCharClass && len(re.Rune) > 0 && re.Rune[0] >= utf8.RuneSelf {
		a.found.requireBeyondASCII()
	}
	if re.Op == syntax.OpAlternate {
		alternatives := make([]*requirement, len(re.Sub))
		for i, sub := range re.Sub {
			alternatives[i] = requirementOf(sub)
		}
		a.found.addChoice(alternatives)
	}
}

// spellingsOf returns every folded string that re can match, or nil if they are too many.
func spellingsOf(re *syntax.Regexp) []string {
	var all []string
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return []string{""}
	case syntax.OpLiteral:
		return []string{strings.Map(fold, string(re.Rune))}
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= re.Rune[i+1]; r++ {
				if all = append(all, string(fold(r))); len(all) > 2*maxSpellings {
					return nil
				}
			}
		}
	case syntax.OpConcat, syntax.OpCapture:
		all = []string{""}
		for _, sub := range re.Sub {
			next := spellingsOf(sub)
			if next == nil || len(all)*len(next) > maxSpellings {
				return nil
			}
			all = product(all, next)
		}
	case syntax.OpAlternate, syntax.OpQuest:
		if re.Op == syntax.OpQuest {
			all = []string{""}
		}
		for _, sub := range re.Sub {
			next := spellingsOf(sub)
			if all = append(all, next...); next == nil || len(all) > maxSpellings {
				return nil
			}
		}
	default:
		return nil
	}
	slices.Sort(all)
	if all = slices.Compact(all); len(all) > maxSpellings {
		return nil
	}
	return all
}

func product(heads, tails []string) []string {
	all := make([]string, 0, len(heads)*len(tails))
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, head+tail)
		}
	}
	return all
}
