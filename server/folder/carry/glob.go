package carry

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// translateGlob turns one of git's patterns into a regular expression. Glob
// libraries differ from git on braces, named classes and a trailing "**".
func translateGlob(glob string) (source string, ok bool) {
	var out strings.Builder
	for rest, startsName := []rune(glob), true; len(rest) > 0; {
		c := rest[0]
		rest = rest[1:]
		switch c {
		case '*':
			crosses := startsName && len(rest) > 0 && rest[0] == '*'
			for len(rest) > 0 && rest[0] == '*' {
				rest = rest[1:]
			}
			switch {
			case crosses && len(rest) == 0:
				out.WriteString(".*")
			case crosses && rest[0] == '/':
				out.WriteString("(?:.*/)?")
				c, rest = '/', rest[1:]
			default:
				out.WriteString("[^/]*")
			}
		case '?':
			out.WriteString("[^/]")
		case '[':
			var class string
			if class, rest, ok = translateClass(rest); !ok {
				return "", false
			}
			out.WriteString(class)
		case '\\':
			if len(rest) == 0 {
				return "", false
			}
			c, rest = rest[0], rest[1:]
			fallthrough
		default:
			out.WriteString(regexp.QuoteMeta(string(c)))
		}
		startsName = c == '/'
	}
	return out.String(), true
}

var namedClass = regexp.MustCompile(`^\[:[a-z]*:\]`)

// translateClass reads what follows a "[". A class never matches a slash.
func translateClass(glob []rune) (source string, rest []rune, ok bool) {
	source = "["
	if len(glob) > 0 && (glob[0] == '!' || glob[0] == '^') {
		source, glob = "[^/", glob[1:]
	}
	take := func() rune {
		if glob[0] == '\\' && len(glob) > 1 {
			glob = glob[1:]
		}
		c := glob[0]
		glob = glob[1:]
		return c
	}
	for first := true; len(glob) > 0; first = false {
		if glob[0] == ']' && !first {
			return source + `\x00]`, glob[1:], true
		}
		if name := namedClass.FindString(string(glob[:min(len(glob), len("[:xdigit:]"))])); name != "" {
			source += withoutSlash(name)
			glob = glob[len(name):]
			continue
		}
		low := take()
		high := low
		if len(glob) > 1 && glob[0] == '-' && glob[1] != ']' {
			glob = glob[1:]
			high = max(low, take())
		}
		source += spanWithoutSlash(low, high)
	}
	return "", nil, false
}

func withoutSlash(name string) string {
	if !slices.Contains([]string{"[:punct:]", "[:graph:]", "[:print:]"}, name) {
		return name
	}
	class, source := regexp.MustCompile("["+name+"]"), ""
	for c := ' '; c <= '~'; c++ {
		if class.MatchString(string(c)) {
			source += spanWithoutSlash(c, c)
		}
	}
	return source
}

func spanWithoutSlash(low, high rune) (source string) {
	for _, span := range [][2]rune{{low, min(high, '/'-1)}, {max(low, '/'+1), high}} {
		if span[0] <= span[1] {
			source += fmt.Sprintf(`\x{%x}-\x{%x}`, span[0], span[1])
		}
	}
	return source
}
