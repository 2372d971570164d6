package compiler

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

var fileStart = Position{Line: 1, Column: 1}

// source is a file's text in UTF-8, without its BOM.
type source struct {
	text string
	// starts holds the offset at which each line begins.
	starts []int
}

func newSource(src []byte) source {
	// Neither transformer fails: bad UTF-8 passes through to the YAML parser.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), src)
	starts := []int{0}
	for i, c := range text {
		if c == '\n' || c == '\r' && !bytes.HasPrefix(text[i:], []byte("\r\n")) {
			starts = append(starts, i+1)
		}
	}
	return source{text: string(text), starts: starts}
}

// lineEnd is the offset just past a line's ending.
func (s source) lineEnd(line int) int {
	if line >= len(s.starts) {
		return len(s.text)
	}
	return s.starts[line]
}

func (s source) line(line int) string { return s.text[s.starts[line-1]:s.lineEnd(line)] }

func (s source) position(offset int) Position {
	line := sort.SearchInts(s.starts, offset+1)
	return Position{Line: line, Column: utf8.RuneCountInString(s.text[s.starts[line-1]:offset]) + 1}
}

// parse returns the root of the file's one document, or nil.
func (r *reader) parse(src []byte) *yaml.Node {
	if len(src) > MaxBytes {
		r.report(fileStart, "the file is larger than the limit of 2 MiB")
		return nil
	}
	s := newSource(src)
	// The parser ends a line at these and editors do not, so the rest of what
	// looks like a comment would be a rule.
	if i := strings.IndexAny(s.text, "\u0085\u2028\u2029"); i >= 0 {
		separator, _ := utf8.DecodeRuneInString(s.text[i:])
		r.report(s.position(i), "%U may or may not end a line; remove it or use an ordinary line break", separator)
		return nil
	}
	if found := wholeSecret.FindStringIndex(s.text); found != nil {
		r.secretLine = s.position(found[0]).Line
		r.report(s.position(found[0]), secretCause)
	}
	if countValues(s.text) > maxValues {
		r.report(fileStart, "the file has more than the limit of 300,000 values; name folders in place of their documents")
		return nil
	}
	unread := strings.NewReader(s.text)
	documents, err := decode(unread)
	switch {
	case err != nil:
		r.reportSyntax(s, len(s.text)-unread.Len(), err)
		return nil
	case len(documents) == 0:
		r.report(fileStart, `the file is empty; it needs "default: deny" and "access"`)
		return nil
	case len(documents) > 1:
		r.report(at(documents[1]), `a second YAML document starts here; remove the "---" and join the two`)
	}
	return documents[0].Content[0]
}

// maxValues bounds the parser's memory, which is some 160 bytes for each value however short.
const maxValues = 300_000

// countValues estimates from the marks that a value can follow, before anything is parsed.
func countValues(text string) (count int) {
	for _, mark := range []string{",", ":", "?", "[", "{", "- ", "-\t", "-\n", "-\r"} {
		count += strings.Count(text, mark)
	}
	return count
}

// decode stops after two documents, which is one too many.
func decode(text io.Reader) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(text); len(documents) < 2; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// reportSyntax finds the line at fault. The parser names none, or the line on
// which the enclosing list began, so look for the shortest run of lines that
// fails in the same way. It ends shortly before the parser stopped reading.
func (r *reader) reportSyntax(s source, read int, err error) {
	problem := parserPrefix.ReplaceAllString(err.Error(), "")
	failsAlike := func(lines int) bool {
		_, shorter := decode(strings.NewReader(s.text[:s.lineEnd(lines)]))
		return shorter != nil && shorter.Error() == err.Error()
	}
	last := s.position(read).Line
	first := max(0, last-64)
	if first > 0 && failsAlike(first) {
		first = 0
	}
	line := first + 1 + sort.Search(last-first-1, func(i int) bool { return failsAlike(first + 1 + i) })

	text := s.line(line)
	hint := ""
	switch {
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		hint = "; save the file as UTF-8"
	case strings.Contains(text[:len(text)-len(strings.TrimLeft(text, " \t"))], "\t"):
		hint = "; indent with spaces, not tabs"
	case strings.Contains(s.line(max(line-1, 1))+text, "\u00a0"):
		hint = "; this line or the one above has a no-break space, which YAML does not take for a space"
	case strings.HasPrefix(text, "```"):
		hint = "; remove the Markdown fence around the file"
	case strings.Contains(text, "*") && strings.Contains(problem, "alphabetic or numeric"):
		hint = `; "*" starts an alias, and paths are prefixes, not patterns`
	}
	column := len(indentOf(text)) + 1
	r.report(Position{Line: line, Column: column}, "not valid YAML: %.200s%s", hideSecrets(problem), hint)
}
