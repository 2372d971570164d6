package text

import "strings"

var fieldEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// AsTyped returns s as a browser's text field holds it, with LF for every CR and CRLF.
func AsTyped(s string) string { return fieldEndings.Replace(s) }

// Retype returns the bytes that store t after an edit in a text field. Lines
// that were left alone keep their bytes, even where endings are mixed, and
// changed ones end like the line that they start at.
func (t *Text) Retype(typed string) ([]byte, error) {
	shown, typed := AsTyped(t.Body), AsTyped(typed)
	if _, err := t.admit(typed); err != nil {
		return nil, err
	}
	var out strings.Builder
	rest, done, ending := t.Body, 0, "\n"
	if t.CRLF {
		ending = "\r\n"
	}
	// take returns the stored text behind what is shown up to an offset.
	take := func(offset int) string {
		n := 0
		for ; done < offset; done, n = done+1, n+1 {
			if strings.HasPrefix(rest[n:], "\r\n") {
				n++
			}
		}
		taken := rest[:n]
		rest = rest[n:]
		return taken
	}
	for _, s := range changedLines(shown, typed, span{0, len(shown), 0, len(typed)}) {
		kept := take(s.a0)
		out.WriteString(kept)
		if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
			ending = "\n"
			if strings.HasPrefix(rest[end:], "\r\n") {
				ending = "\r\n"
			}
		}
		take(s.a1)
		lines := strings.ReplaceAll(typed[s.b0:s.b1], "\n", ending)
		if strings.HasSuffix(kept, "\r") && strings.HasPrefix(lines+rest[:min(1, len(rest))], "\n") {
			out.WriteByte('\n') // or the two breaks would read as one CRLF
		}
		out.WriteString(lines)
	}
	out.WriteString(rest)
	return checkSize(t.Encoding.encode(out.String()))
}
