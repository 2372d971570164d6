// Package match finds the lines of a text that an RE2 pattern matches.
//
// A text is cut into blocks of whole lines, each with a signature of its
// trigrams. A block whose signature lacks what the pattern requires is
// skipped, as is a line without a byte that it requires. The rest are read by
// a lazily built DFA.
package match

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"sync"
	"unicode/utf8"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/text"
)

const (
	// MaxPatternBytes is the length limit of a pattern or a glob.
	MaxPatternBytes = 4 << 10
	// maxInstructions bounds a pattern once its counted repeats are written out.
	maxInstructions = 20_000
)

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	program  *program
	required *requirement
	bytes    []byte
	// locator finds a match's extent, which the DFA does not track.
	locator func() (*regexp.Regexp, error)
}

// Compile reads source as RE2 or, if literal is set, as plain text.
func Compile(source string, literal, ignoreCase bool) (*Pattern, error) {
	if len(source) > MaxPatternBytes {
		return nil, fault.New(fault.TooLarge, "The pattern is longer than the limit of %d KiB. Search for a shorter part of it.", MaxPatternBytes>>10)
	}
	if literal {
		source = regexp.QuoteMeta(source)
	}
	flags, prefix := syntax.Perl, ""
	if ignoreCase {
		flags, prefix = flags|syntax.FoldCase, "(?i)"
	}
	tree, err := syntax.Parse(source, flags)
	if err != nil {
		return nil, invalid(err)
	}
	if expandedSize(tree) > maxInstructions {
		return nil, invalid(&syntax.Error{Code: "its counted repeats make it too large"})
	}
	tree = tree.Simplify()
	compiled, err := syntax.Compile(tree)
	if err != nil {
		return nil, invalid(err)
	}
	return &Pattern{
		program:  newProgram(compiled),
		required: requirementOf(tree),
		bytes:    requiredBytes(tree),
		locator:  sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(prefix + source) }),
	}, nil
}

func invalid(err error) error {
	cause := err.Error()
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		if cause = string(e.Code); e.Expr != "" {
			cause += " at `" + text.FirstChars(e.Expr, 80) + "`"
		}
	}
	return fault.New(fault.InvalidPattern,
		"The pattern is invalid: %s. The syntax is RE2, which has no look-around or back-references. To search for the text as it is, set literal to true.", cause)
}

func expandedSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(1, re.Min, re.Max)
	}
	return min(size, maxInstructions+1)
}

// Excerpt cuts a long line around the match that a Scanner found at offset end.
func (p *Pattern) Excerpt(line string, end int) string {
	if !text.IsLong(line) {
		return line
	}
	const reach = utf8.UTFMax * text.MaxLineChars / 2
	end = text.RuneStart(line, min(end, len(line)))
	from, to := text.RuneStart(line, max(0, end-reach)), text.RuneStart(line, min(len(line), end+reach))
	if re, err := p.locator(); err == nil {
		// An anchor can match at the cut, so a match must reach the known end.
		for _, at := range re.FindAllStringIndex(line[from:to], 2) {
			if from+at[0] <= end && end-1 <= from+at[1] {
				return text.Excerpt(line, from+at[0], from+at[1])
			}
		}
	}
	return text.Excerpt(line, end, end)
}
