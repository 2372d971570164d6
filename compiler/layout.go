package compiler

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"gopkg.in/yaml.v3"
)

// editor changes a file's text in place. Printing the syntax tree again would
// lose blank lines, indentation and line endings.
type editor struct {
	source
	encoding encoding.Encoding
	file     *File
	access   pair
	splices  []splice
}

// splice replaces the text between two offsets. It writes line breaks as LF.
type splice struct {
	from, to int
	text     string
}

// pair is a key and its value as written in a mapping.
type pair struct{ mapping, key, value *yaml.Node }

func lookUp(mapping *yaml.Node, key string) pair {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return pair{mapping, mapping.Content[i], mapping.Content[i+1]}
		}
	}
	return pair{}
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func encodingOf(src []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(src, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(src, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(src, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return unicode.UTF8
}

func (e *editor) replace(from, to int, text string) {
	e.splices = append(e.splices, splice{from, to, text})
}

func (e *editor) apply() []byte {
	first := e.line(1)
	newline := first[len(strings.TrimRight(first, "\r\n")):]
	if newline == "" {
		newline = "\n"
	}
	slices.SortStableFunc(e.splices, func(a, b splice) int { return a.from - b.from })
	var edited []byte
	done := 0
	for _, s := range e.splices {
		edited = append(edited, e.text[done:max(done, s.from)]...)
		edited = append(edited, strings.ReplaceAll(s.text, "\n", newline)...)
		done = max(done, s.to)
	}
	// The text has been parsed, so it is valid UTF-8 and can be encoded.
	edited, _ = e.encoding.NewEncoder().Bytes(append(edited, e.text[done:]...))
	return edited
}

// prepend adds a mapping with the given fields at the top of a list.
func (e *editor) prepend(list pair, fields []string) {
	items := list.value.Content
	flow := "{" + strings.Join(fields, ", ") + "}"
	block := func(indent, dash string) string {
		return "\n" + indent + dash + strings.Join(fields, "\n"+indent+strings.Repeat(" ", len(dash)))
	}
	switch {
	case !isFlow(list.value):
		// Go above the comments that introduce the first item.
		dash := e.dashLine(items[0])
		above := dash - 1
		for above > 1 && isBlankOrComment(e.line(above)) {
			above--
		}
		indent := indentOf(e.line(dash))
		gap := max(1, len(indentOf(e.line(dash)[len(indent)+1:])))
		e.insertAfter(above, block(indent, "-"+strings.Repeat(" ", gap)))
	case len(items) == 0 && !isFlow(list.mapping) && strings.HasPrefix(e.text[e.offset(list.value):], "[]"):
		start := e.offset(list.value)
		e.replace(len(strings.TrimRight(e.text[:start], " \t")), start+len("[]"), "")
		e.insertAfter(list.value.Line, block(indentOf(e.line(list.key.Line))+"  ", "- "))
	default:
		start := e.offset(list.value)
		inside := start + strings.IndexByte(e.text[start:], '[') + 1
		switch bracket := e.position(inside).Line; {
		case len(items) == 0:
			e.replace(inside, inside, flow)
		case items[0].Line > bracket:
			e.insertAfter(bracket, "\n"+indentOf(e.line(items[0].Line))+flow+",")
		default:
			e.replace(inside, inside, flow+", ")
		}
	}
}

func (e *editor) remove(list pair, index int) {
	items := list.value.Content
	if !isFlow(list.value) {
		e.removeBlockItem(items[index])
		if len(items) == 1 {
			e.markEmpty(list)
		}
		return
	}
	from, to := e.offset(items[index]), e.end(items[index], true)
	if rest := strings.TrimLeft(e.text[to:], " \t\r\n"); strings.HasPrefix(rest, ",") {
		to = len(e.text) - len(strings.TrimLeft(rest[1:], " \t"))
	} else if before, cut := strings.CutSuffix(strings.TrimRight(e.text[:from], " \t"), ","); cut {
		from = len(before)
	}
	first, last := e.position(from).Line, e.position(to).Line
	if strings.TrimSpace(e.text[e.starts[first-1]:from]+e.text[to:e.lineEnd(last)]) == "" {
		from, to = e.starts[first-1], e.lineEnd(last)
	}
	e.replace(from, to, "")
}

// set gives a mapping's key a value that fits on one line.
func (e *editor) set(mapping *yaml.Node, key, value string) {
	switch old := lookUp(mapping, key).value; {
	case old != nil:
		e.replace(e.offset(old), e.end(old, isFlow(mapping)), value)
	case isFlow(mapping):
		end := e.end(mapping.Content[len(mapping.Content)-1], true)
		e.replace(end, end, ", "+key+": "+value)
	default:
		e.insertAfter(e.lastLine(mapping), "\n"+strings.Repeat(" ", mapping.Content[0].Column-1)+key+": "+value)
	}
}

// setItems changes a block list of strings, and leaves the items that stay alone.
func (e *editor) setItems(list pair, old, wanted []string) {
	items := list.value.Content
	kept, written := setOf(wanted), setOf(old)
	for i, item := range items {
		if !kept[old[i]] {
			e.removeBlockItem(item)
		}
	}
	last := items[len(items)-1]
	for _, item := range wanted {
		if !written[item] {
			e.insertAfter(e.lastLine(last), "\n"+indentOf(e.line(e.dashLine(last)))+"- "+spellText(item))
		}
	}
	if len(wanted) == 0 {
		e.markEmpty(list)
	}
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func (e *editor) removeBlockItem(item *yaml.Node) {
	e.replace(e.contentEnd(e.dashLine(item)-1), e.contentEnd(e.lastLine(item)), "")
}

// markEmpty keeps a block list that lost its last item from becoming null.
func (e *editor) markEmpty(list pair) {
	key := e.offset(list.key)
	colon := key + strings.IndexByte(e.text[key:], ':') + 1
	e.splices = slices.Insert(e.splices, 0, splice{colon, colon, " []"})
}

// insertAfter adds text, which starts with a line break, to the end of a line.
func (e *editor) insertAfter(line int, text string) {
	e.replace(e.contentEnd(line), e.contentEnd(line), text)
}

// contentEnd is the offset of a line's ending.
func (s source) contentEnd(line int) int {
	return s.starts[line-1] + len(strings.TrimRight(s.line(line), "\r\n"))
}

func (s source) offset(node *yaml.Node) int {
	offset := s.starts[node.Line-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[offset:])
		offset += size
	}
	return offset
}

// dashLine is the line on which an item of a block list begins.
func (s source) dashLine(item *yaml.Node) int {
	line := item.Line
	for line > 2 && !strings.HasPrefix(strings.TrimSpace(s.line(line)), "-") {
		line--
	}
	return line
}

// lastLine is the last line that is indented under the dash of a block list's item.
func (s source) lastLine(item *yaml.Node) int {
	last := s.dashLine(item)
	depth := len(indentOf(s.line(last)))
	if isFlow(item) {
		return s.position(s.end(item, false)).Line
	}
	for line := last + 1; line <= len(s.starts); line++ {
		text := s.line(line)
		if len(indentOf(text)) > depth && strings.TrimSpace(text) != "" {
			last = line
		} else if !isBlankOrComment(text) {
			break
		}
	}
	return last
}

// end finds where a scalar or a flow collection ends, which the parser does
// not say. inFlow tells whether the node is itself inside brackets.
func (s source) end(node *yaml.Node, inFlow bool) int {
	end, depth := s.offset(node), 0
	for i := end; i < len(s.text); i++ {
		afterSeparator := i == 0 || strings.IndexByte(" \t\r\n[{,:", s.text[i-1]) >= 0
		switch c := s.text[i]; {
		case c == '#' && afterSeparator:
			i = s.contentEnd(s.position(i).Line) - 1
			continue
		case depth == 0 && (c == '\n' || c == '\r' || inFlow && strings.IndexByte(",]}", c) >= 0):
			return end
		case c == ' ' || c == '\t' || c == '\n' || c == '\r':
			continue
		case (c == '"' || c == '\'') && afterSeparator:
			i = s.closingQuote(i)
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
		end = i + 1
	}
	return end
}

func (s source) closingQuote(open int) int {
	mark := s.text[open]
	for i := open + 1; i < len(s.text); i++ {
		if mark == '"' && s.text[i] == '\\' || mark == '\'' && strings.HasPrefix(s.text[i:], "''") {
			i++
		} else if s.text[i] == mark {
			return i
		}
	}
	return len(s.text) - 1
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }

func isBlankOrComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}
