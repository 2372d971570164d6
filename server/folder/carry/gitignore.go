package carry

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// IgnoreFile is the text of a file of git's ignore patterns.
type IgnoreFile struct {
	// Above leads from the folder that the patterns are relative to down to the
	// shared folder, as in "docs/". It is empty for a file inside that folder.
	Above string `json:"above,omitempty"`
	Text  string `json:"text"`
}

type ignoreList struct {
	above    string
	patterns []pattern
}

type pattern struct {
	negated, foldersOnly bool
	// anchored patterns match the whole path, and the others its last name.
	anchored bool
	// suffix ends all that matches, which spares most names the expression.
	suffix     string
	expression *regexp.Regexp
}

func parseIgnoreFile(file IgnoreFile, ignoreCase bool) ignoreList {
	list := ignoreList{above: norm.NFC.String(file.Above)}
	for line := range strings.Lines(norm.NFC.String(file.Text)) {
		line = trimUnescapedSpaces(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		var p pattern
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.foldersOnly = strings.CutSuffix(line, "/")
		p.anchored = strings.Contains(line, "/")
		line = widen(strings.TrimPrefix(line, "/"))
		flags := "(?si)"
		if !ignoreCase {
			flags, p.suffix = "(?s)", line[strings.LastIndexAny(line, `*?]\/`)+1:]
		}
		// To git, a malformed pattern matches nothing.
		if source, ok := translateGlob(line); ok {
			if p.expression, _ = regexp.Compile(flags + "^" + source + "$"); p.expression != nil {
				list.patterns = append(list.patterns, p)
			}
		}
	}
	return list
}

// match gives the verdict of the last pattern that matches.
func (l ignoreList) match(path string, isFolder bool) (ignored, matched bool) {
	path = widen(l.above + path)
	name := path[strings.LastIndexByte(path, '/')+1:]
	for _, p := range slices.Backward(l.patterns) {
		subject := name
		if p.anchored {
			subject = path
		}
		if (isFolder || !p.foldersOnly) && strings.HasSuffix(subject, p.suffix) && p.expression.MatchString(subject) {
			return !p.negated, true
		}
	}
	return false, false
}

func trimUnescapedSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

// widen gives each byte beyond ASCII a caseless character of its own, because
// git matches bytes and regexp matches characters.
func widen(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return s
	}
	const privateUse = 0xE000
	wide := make([]rune, len(s))
	for i := range len(s) {
		if wide[i] = rune(s[i]); s[i] >= utf8.RuneSelf {
			wide[i] += privateUse
		}
	}
	return string(wide)
}

// ExcludesFolder reports whether ignore files from above the shared folder,
// weakest first, exclude that folder itself or one that leads to it.
func ExcludesFolder(files []IgnoreFile, ignoreCase bool) bool {
	lists, longest := make([]ignoreList, len(files)), ""
	for i, file := range files {
		if lists[i] = parseIgnoreFile(file, ignoreCase); len(lists[i].above) > len(longest) {
			longest = lists[i].above
		}
	}
	for end := range len(longest) {
		if longest[end] != '/' {
			continue
		}
		for _, list := range slices.Backward(lists) {
			start := len(longest) - len(list.above)
			if start >= end {
				continue
			}
			list.above = ""
			if ignored, matched := list.match(longest[start:end], true); ignored {
				return true
			} else if matched {
				break
			}
		}
	}
	return false
}
