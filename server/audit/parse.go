package audit

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

var errNotRecord = errors.New("a line is not an audit record")

// source is what a batch's summary tells records apart by. Its strings are as
// they stand in the line, quoted.
type source struct {
	project, user, token, entry []byte
	allowed                     bool
}

// header is the part of a line that sealing and searching need.
type header struct {
	source
	seq        int64
	time       time.Time
	tool, code []byte
	// action is nil if the line has none.
	action []byte
	weight int64
}

// parseLine reads a line's header without the cost of a JSON decoder. Quotes
// inside strings are escaped, so a member's name cannot be forged.
func parseLine(line []byte) (h header, err error) {
	rest, ok := line, bytes.HasPrefix(line, []byte("{")) && bytes.HasSuffix(line, []byte("}\n"))
	upTo := func(next string) (value []byte) {
		end := bytes.Index(rest, []byte(next))
		if end < 0 {
			ok = false
			return nil
		}
		value, rest = rest[:end], rest[end+len(next):]
		return value
	}
	start, at := upTo(`"time":"`), upTo(`","user":`)
	h.user, h.token, h.entry, h.tool = upTo(`,"token":`), upTo(`,"entry":`), upTo(`,"tool":`), upTo(`,"paths":`)
	upTo(`],"allowed":`)
	h.allowed = string(upTo(`,"code":`)) == "true"
	h.code = upTo(`,"project":`)
	h.project = leadingString(rest)
	_, action, _ := bytes.Cut(rest, []byte(`,"action":`))
	h.action = leadingString(action)
	if seq, numbered := bytes.CutPrefix(start, []byte(`{"seq":`)); numbered {
		h.seq, err = strconv.ParseInt(string(bytes.TrimSuffix(seq, []byte(","))), 10, 64)
	}
	if !ok || err != nil || h.project == nil || h.time.UnmarshalText(at) != nil {
		return header{}, errNotRecord
	}
	h.weight = max(trailingCount(rest), 1)
	return h, nil
}

// leadingString returns the quoted string that b starts with, or nil.
func leadingString(b []byte) []byte {
	for i := 1; i < len(b); i++ {
		switch b[i] {
		case '\\':
			i++
		case '"':
			return b[:i+1]
		}
	}
	return nil
}

// trailingCount reads Count, the only number that can end a line.
func trailingCount(line []byte) int64 {
	line = bytes.TrimSuffix(line, []byte("}\n"))
	var count int64
	for i, unit := len(line)-1, int64(1); i >= 0 && '0' <= line[i] && line[i] <= '9'; i, unit = i-1, unit*10 {
		count += int64(line[i]-'0') * unit
	}
	return count
}

// Decode reads one line of the log.
func Decode(line []byte) (r Record, err error) {
	err = json.Unmarshal(line, &r)
	return r, err
}

// quote gives a filter's value the form that it has in a line.
func quote(value string) []byte { return appendText(nil, value, maxName) }

func unquote(quoted []byte) (value string) {
	_ = json.Unmarshal(quoted, &value) // what is not a string names nothing
	return value
}
