package mcp

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaServerInfo   = "io.modelcontextprotocol/serverInfo"
)

// maxIDBytes keeps the echo of an id from making a response large.
const maxIDBytes = 4 << 10

// frame is what the server needs of a JSON-RPC message.
type frame struct {
	// id is nil in a notification, and when the frame's own id is unusable.
	id     jsontext.Value
	method string
	// silent is set for a notification or a response, which get no answer.
	silent bool
	// misshapen names a member of params that should be an object and is not.
	misshapen string

	name      string
	arguments []Argument

	// offeredVersion is the one that initialize asks for.
	offeredVersion   string
	metaVersion      jsontext.Value
	metaCapabilities jsontext.Value
}

// parse reads the body in one pass. It sets the id if it can, even on failure.
func (f *frame) parse(body []byte) error {
	var version, id, method jsontext.Value
	var kind jsontext.Kind
	var isResponse bool
	err := scan(body, func(s *scanner) error {
		if kind = s.peek(); kind != jsontext.KindBeginObject {
			return s.skip()
		}
		return s.object(func(name []byte) (err error) {
			switch string(name) {
			case "jsonrpc":
				version, err = s.value()
			case "id":
				id, err = s.value()
			case "method":
				method, err = s.value()
			case "params":
				err = f.within(s, "params", func() error { return f.readParams(s) })
			case "result", "error":
				isResponse, err = true, s.skip()
			default:
				err = s.skip()
			}
			return err
		})
	})
	if err != nil {
		return rpcError(http.StatusBadRequest, CodeParseError, "the body is not valid JSON: %v", err)
	}
	if len(id) <= maxIDBytes && (id.Kind() == jsontext.KindString || id.Kind() == jsontext.KindNumber) {
		f.id = id
	}
	f.method = textOf(method)
	f.silent = id == nil || method == nil

	var problem string
	switch {
	case kind == jsontext.KindBeginArray:
		problem = "batches are not supported: send one JSON-RPC frame in each request"
	case kind != jsontext.KindBeginObject:
		problem = "a JSON-RPC frame is an object"
	case textOf(version) != "2.0":
		problem = `jsonrpc must be "2.0"`
	case isResponse && method == nil:
		return nil
	case f.method == "":
		problem = "method must be a non-empty string"
	case id != nil && f.id == nil:
		problem = "id must be a string or a number, within the limit of 4 KiB"
	default:
		return nil
	}
	return rpcError(http.StatusBadRequest, CodeInvalidRequest, "%s", problem)
}

// within calls read if the next value is an object. Null stands for an empty one.
func (f *frame) within(s *scanner, name string, read func() error) error {
	kind := s.peek()
	if kind == jsontext.KindBeginObject {
		return read()
	}
	if kind != jsontext.KindNull {
		f.misshapen = name
	}
	return s.skip()
}

func (f *frame) readParams(s *scanner) error {
	return s.object(func(name []byte) (err error) {
		var raw jsontext.Value
		switch string(name) {
		case "name":
			raw, err = s.value()
			f.name = textOf(raw)
		case "protocolVersion":
			raw, err = s.value()
			f.offeredVersion = textOf(raw)
		case "arguments":
			err = f.within(s, "params.arguments", func() (err error) {
				f.arguments, err = s.arguments(make([]Argument, 0, 4))
				return err
			})
		case "_meta":
			err = f.within(s, "params._meta", func() error { return f.readMeta(s) })
		default:
			err = s.skip()
		}
		return err
	})
}

func (f *frame) readMeta(s *scanner) error {
	return s.object(func(name []byte) (err error) {
		switch string(name) {
		case metaVersion:
			f.metaVersion, err = s.value()
		case metaCapabilities:
			f.metaCapabilities, err = s.value()
		default:
			err = s.skip()
		}
		return err
	})
}

// textOf returns "" for anything but a string.
func textOf(raw jsontext.Value) string {
	text, _ := Argument{raw: raw}.Text()
	return text
}
