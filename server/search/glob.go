package search

import (
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/search/match"
)

const (
	globSpecials = `*?[{\`
	// maxWildcards keeps the test of one path cheap, since a listing may test them all.
	maxWildcards = 100
)

// Glob compiles a test for paths. A glob without a slash is matched against
// the file name, and any other against the full path. "**" crosses slashes,
// while "*", "?" and "[a-z]" do not; "{a,b}" is a choice. "" matches everything.
//
// It becomes a regexp because a backtracking matcher can take exponential time.
func Glob(glob string) (func(path string) bool, error) {
	if len(glob) > match.MaxPatternBytes {
		return nil, fault.New(fault.TooLarge, "The glob is longer than the limit of %d KiB. Shorten it.", match.MaxPatternBytes>>10)
	}
	if strings.Count(glob, "*")+strings.Count(glob, "?")+strings.Count(glob, ",") > maxWildcards {
		return nil, fault.New(fault.TooLarge, "The glob has more than the limit of %d wildcards and choices. Simplify it.", maxWildcards)
	}
	glob = norm.NFC.String(glob)
	if suffix, ok := strings.CutPrefix(strings.TrimPrefix(glob, "**/"), "*"); glob == "" || ok && !strings.ContainsAny(suffix, globSpecials+"/") {
		return func(path string) bool { return strings.HasSuffix(path, suffix) }, nil
	}
	re, err := regexp.Compile("^(?:" + globToRegexp(strings.TrimLeft(strings.TrimPrefix(glob, "./"), "/")) + ")$")
	if err != nil {
		return nil, fault.New(fault.InvalidArgument,
			`glob %.80q has an unclosed or malformed "[" or "{". Put a backslash before one that is part of a name.`, glob)
	}
	if strings.Contains(glob, "/") {
		return re.MatchString, nil
	}
	return func(path string) bool { return re.MatchString(path[strings.LastIndexByte(path, '/')+1:]) }, nil
}

// globToRegexp turns a malformed glob into a malformed regexp.
func globToRegexp(glob string) string {
	var out strings.Builder
	choices := 0
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case strings.HasPrefix(glob[i:], "**/") && (i == 0 || strings.IndexByte("/{,", glob[i-1]) >= 0):
			out.WriteString("(?:.*/)?")
			i += 2
		case strings.HasPrefix(glob[i:], "**"):
			out.WriteString(".*")
			i++
		case c == '*':
			out.WriteString("[^/]*")
		case c == '?':
			out.WriteString("[^/]")
		case c == '[':
			class, _, closed := strings.Cut(glob[i+1:], "]")
			if !closed || class == "" {
				return "("
			}
			out.WriteString(classToRegexp(class))
			i += len(class) + 1
		case c == '{':
			out.WriteString("(?:")
			choices++
		case c == ',' && choices > 0:
			out.WriteByte('|')
		case c == '}' && choices > 0:
			out.WriteByte(')')
			choices--
		default:
			if c == '\\' && i+1 < len(glob) {
				i++
			}
			out.WriteString(regexp.QuoteMeta(glob[i : i+1]))
		}
	}
	return out.String()
}

func classToRegexp(class string) string {
	if class[0] == '!' || class[0] == '^' {
		return "[^" + regexp.QuoteMeta(class[1:]) + `\n/]`
	}
	return "[" + regexp.QuoteMeta(class) + "]"
}
