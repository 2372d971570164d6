package audit

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Bounds on what a caller can put in a record, in bytes and items.
const (
	maxName   = 256
	maxPath   = 1024
	maxDetail = 1024
	maxItems  = 32
)

// AppendLine appends the record as one line of JSON, ending in a newline. It
// leaves Seq out until the log has assigned one, and takes a zero Time as now.
// It is written by hand because it runs on every call, and [parseLine] relies
// on the order of the members.
func (r *Record) AppendLine(b []byte) []byte { return r.appendLineAt(b, time.Now()) }

func (r *Record) appendLineAt(b []byte, now time.Time) []byte {
	b = append(b, '{')
	if r.Seq != 0 {
		b = append(strconv.AppendInt(append(b, `"seq":`...), r.Seq, 10), ',')
	}
	at := r.Time
	if at.IsZero() {
		at = now
	}
	b = append(appendTime(append(b, `"time":"`...), at), '"')
	b = appendText(append(b, `,"user":`...), r.User, maxName)
	b = appendText(append(b, `,"token":`...), r.Token, maxName)
	b = appendText(append(b, `,"entry":`...), r.Entry, maxName)
	b = appendText(append(b, `,"tool":`...), r.Tool, maxName)
	b = appendTexts(append(b, `,"paths":`...), r.Paths, maxPath)
	b = strconv.AppendBool(append(b, `,"allowed":`...), r.Allowed)
	b = appendText(append(b, `,"code":`...), r.Code, maxName)
	b = appendText(append(b, `,"project":`...), r.Project, maxName)
	b = appendOptional(b, `,"via":`, string(r.Via), maxName)
	b = appendOptional(b, `,"action":`, r.Action, maxName)
	b = appendOptional(b, `,"target":`, r.Target, maxName)
	b = appendOptional(b, `,"detail":`, r.Detail, maxDetail)
	b = appendOptional(b, `,"address":`, r.Address, maxName)
	b = appendOptional(b, `,"accessHash":`, r.AccessHash, maxName)
	b = appendOptional(b, `,"accessFrom":`, r.AccessFrom, maxName)
	b = appendOptional(b, `,"policy":`, r.Policy, maxName)
	b = r.Facts.appendMember(b)
	b = appendDocuments(b, r.Documents)
	if r.Count != 0 {
		b = strconv.AppendInt(append(b, `,"count":`...), r.Count, 10)
	}
	return append(b, '}', '\n')
}

func (f *Facts) appendMember(b []byte) []byte {
	const name = `,"facts":`
	start := len(b)
	b = append(b, name...)
	b = appendOptional(b, `,"profile":`, f.Profile, maxName)
	if f.OAuth {
		b = append(b, `,"oauth":true`...)
	}
	b = appendOptional(b, `,"pin":`, f.Pin, maxName)
	b = appendOptional(b, `,"role":`, f.Role, maxName)
	if len(f.AllowedTools) > 0 {
		b = appendTexts(append(b, `,"allowedTools":`...), f.AllowedTools, maxName)
	}
	if len(f.Arguments) > 0 {
		b = appendTexts(append(b, `,"arguments":`...), f.Arguments, maxName)
	}
	if f.InvalidPath {
		b = append(b, `,"invalidPath":true`...)
	}
	if f.ByID {
		b = append(b, `,"byId":true`...)
	}
	b = appendOptional(b, `,"projectId":`, f.ProjectID, maxName)
	if len(b) == start+len(name) {
		return b[:start]
	}
	b[start+len(name)] = '{' // in place of the first member's comma
	return append(b, '}')
}

// appendDocuments keeps every document, since a leak's exposure is read from
// them. The tools bound their number.
func appendDocuments(b []byte, documents []Document) []byte {
	if len(documents) == 0 {
		return b
	}
	b = append(b, `,"documents":[`...)
	for _, d := range documents {
		b = appendText(append(b, `{"path":`...), d.Path, maxPath)
		b = appendOptional(b, `,"project":`, d.Project, maxName)
		b = strconv.AppendInt(append(b, `,"version":`...), d.Version, 10)
		b = appendText(append(b, `,"use":`...), string(d.Use), maxName)
		b = append(b, '}', ',')
	}
	b[len(b)-1] = ']'
	return b
}

// appendTime writes RFC 3339 with six decimals, so that times sort as bytes.
func appendTime(b []byte, t time.Time) []byte {
	b = t.UTC().AppendFormat(b, time.RFC3339)
	dot := len(b) - 1
	b = strconv.AppendInt(b[:dot], 1e6+int64(t.Nanosecond()/1e3), 10)
	b[dot] = '.' // in place of the leading 1, which kept the zeros
	return append(b, 'Z')
}

func appendOptional(b []byte, name, value string, limit int) []byte {
	if value == "" {
		return b
	}
	return appendText(append(b, name...), value, limit)
}

func appendTexts(b []byte, values []string, limit int) []byte {
	b = append(b, '[')
	for i, value := range values[:min(len(values), maxItems)] {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendText(b, value, limit)
	}
	return append(b, ']')
}

func appendText(b []byte, value string, limit int) []byte {
	// The only error says that invalid UTF-8 was replaced, which is what we want.
	b, _ = jsontext.AppendQuote(b, scrub(value, limit))
	return b
}

const cutMark = "…"

// credential matches a token (vk_), an OAuth access or refresh token (vo_, vr_),
// the start of one that was cut short, or a JWT.
// File names such as vk_mem_alloc.h have no run of characters long enough.
var credential = regexp.MustCompile(
	`v[kor]_[a-z0-9-]+_(?:[A-Za-z0-9]{24,}|[A-Za-z0-9]+…$)|eyJ[\w-]{10,}\.eyJ[\w-]+(?:\.[\w-]*)?`)

// scrub bounds a caller's text and takes credentials out of it.
func scrub(value string, limit int) string {
	if len(value) > limit {
		value = strings.ToValidUTF8(value[:limit-len(cutMark)], "") + cutMark
	}
	return Redact(value)
}

// Redact takes whatever looks like a credential out of a text.
func Redact(value string) string {
	if len(value) > 24 && mayHoldCredential(value) {
		return credential.ReplaceAllLiteralString(value, "[secret]")
	}
	return value
}

// mayHoldCredential spares nearly every string the regular expression.
func mayHoldCredential(value string) bool {
	return strings.Contains(value, "vk_") || strings.Contains(value, "vo_") || strings.Contains(value, "vr_") || strings.Contains(value, "eyJ")
}
