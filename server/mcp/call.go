package mcp

import (
	"bytes"
	"context"
	"errors"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// Call is a tools/call as it was sent. Its arguments point into a buffer that is
// reused, so a hook must not keep them after it returns.
type Call struct {
	// Name is the caller's own text unless Tool is set.
	Name string
	// Tool is nil when the server has no tool of that name.
	Tool *Definition
	// Arguments are in the order sent, and no name occurs twice.
	Arguments []Argument
}

// Argument is one argument of a call, not yet validated.
type Argument struct {
	Name string
	raw  jsontext.Value
}

// ParseArguments reads a JSON object as the server reads a call's arguments, so
// that a host can try its hooks on a call that was never sent.
func ParseArguments(object []byte) (arguments []Argument, err error) {
	err = scan(object, func(s *scanner) error {
		if s.peek() != jsontext.KindBeginObject {
			return errors.New("the arguments must be a JSON object")
		}
		arguments, err = s.arguments(nil)
		return err
	})
	return arguments, err
}

// JSON returns the argument's value, which is valid JSON.
func (a Argument) JSON() []byte { return a.raw }

// Blank reports whether the value is null or "".
func (a Argument) Blank() bool { return a.raw.Kind() == jsontext.KindNull || string(a.raw) == `""` }

// Text returns the value if it is a string.
func (a Argument) Text() (text string, ok bool) {
	if a.raw.Kind() != jsontext.KindString {
		return "", false
	}
	return a.text(), true
}

// SetText replaces the value, so that the tool receives what a hook has checked.
func (a *Argument) SetText(text string) {
	a.raw = appendQuoted(make([]byte, 0, len(text)+2), text)
}

// text copies the value out of the request's buffer, once.
func (a Argument) text() string {
	text := unquote(a.raw)
	if len(text) == len(a.raw)-2 { // no escapes, so these are the buffer's own bytes
		return string(text)
	}
	return unsafe.String(unsafe.SliceData(text), len(text)) //nolint:gosec // nothing else refers to the decoded bytes
}

// unquote decodes a JSON string that is known to be valid.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return text
}

func (s *Server[P, C]) call(ctx context.Context, id Identity[P], c C, f *frame) (Result, error) {
	call := &Call{Name: f.name, Arguments: f.arguments}
	tool := s.tools[call.Name]
	if tool != nil {
		call.Tool = &tool.Definition
	}
	run := func(ctx context.Context) (result Result, err error) {
		defer s.recoverTo(ctx, &err)
		if tool == nil {
			return Result{}, Abort(unknownTool(call.Name))
		}
		if !id.allows(tool.Name) {
			return Result{}, notAllowed(tool.Name)
		}
		if s.config.Authorize != nil {
			if err := s.config.Authorize(ctx, c, call); err != nil {
				return Result{}, err
			}
		}
		if tool.run == nil {
			return Result{}, notAllowed(tool.Name)
		}
		return tool.run(ctx, c, call.Arguments)
	}
	if s.config.WrapToolCall == nil {
		return run(ctx)
	}
	return s.config.WrapToolCall(ctx, c, call, run)
}
