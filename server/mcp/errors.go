package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The JSON-RPC error codes that the server sends by itself.
const (
	CodeParseError         = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternalError      = -32603
	CodeHeaderMismatch     = -32020
	CodeUnsupportedVersion = -32022
)

// Error fails a request with an HTTP status and a JSON-RPC error.
//
// A host's own error types do the same by having any of these methods, which are
// found with [errors.As]:
//
//	HTTPStatus() int
//	RPCCode() int
//	RPCData() any
//	RetryAfter() time.Duration
//
// The message is then the text of that error, without what wraps it. Any other
// error is logged and answered with a bare 500.
type Error struct {
	// Status defaults to 429 if there is a RetryAfter, and otherwise to 400.
	Status int
	// Code defaults to the status, which is outside the range that JSON-RPC reserves.
	Code    int
	Message string
	// Data is sent as error.data.
	Data any
	// RetryAfter is sent, in whole seconds, as the Retry-After header and as
	// error.data.retryAfterSec. Data that is not an object moves to data.detail.
	RetryAfter time.Duration
	// Header is added to the response. A 401 has WWW-Authenticate: Bearer
	// unless this gives a fuller challenge.
	Header http.Header
}

func (e *Error) Error() string { return e.Message }

// CallError is a reason that the server gives for not running a tool.
type CallError struct {
	// Code is invalid_argument, tool_not_allowed or internal_error.
	Code    string
	Message string
}

func (e *CallError) Error() string { return e.Code + ": " + e.Message }

// ErrPanic stands in for a panic, whose value is logged and never sent.
var ErrPanic error = &CallError{"internal_error", "the server failed on this call. Its log has the cause."}

// Abort marks an error from Authorize, WrapToolCall or a tool as a failure of the
// whole request, such as a database being down, and not one for the model to read.
func Abort(err error) error { return abortError{err} }

type abortError struct{ error }

func (e abortError) Unwrap() error { return e.error }

// Aborted reports whether err was marked by [Abort].
func Aborted(err error) bool {
	_, ok := errors.AsType[abortError](err)
	return ok
}

func invalidArgument(format string, args ...any) error {
	return &CallError{"invalid_argument", fmt.Sprintf(format, args...)}
}

func notAllowed(tool string) error {
	return &CallError{"tool_not_allowed", tool + " is not available to you. Use one of the tools in tools/list."}
}

func unknownTool(name string) error {
	return rpcError(http.StatusOK, CodeInvalidParams, "unknown tool %.64q: tools/list names the tools you can use", name)
}

func rpcError(status, code int, format string, args ...any) error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func (s *Server[P, C]) recoverTo(ctx context.Context, err *error) {
	if value := recover(); value != nil {
		s.config.Logger.ErrorContext(ctx, "mcp: panic", "value", value, "stack", string(debug.Stack()))
		*err = ErrPanic
	}
}

type (
	hasStatus interface {
		error
		HTTPStatus() int
	}
	hasCode interface {
		error
		RPCCode() int
	}
	hasData interface {
		error
		RPCData() any
	}
	hasDelay interface {
		error
		RetryAfter() time.Duration
	}
)

// publicError returns what the client may be told of err, if anything.
func publicError(err error) (public Error, ok bool) {
	if e, found := errors.AsType[*Error](err); found {
		return *e, true
	}
	if e, found := errors.AsType[hasDelay](err); found {
		public.RetryAfter, public.Message, ok = e.RetryAfter(), e.Error(), true
	}
	if e, found := errors.AsType[hasData](err); found {
		public.Data, public.Message, ok = e.RPCData(), e.Error(), true
	}
	if e, found := errors.AsType[hasCode](err); found {
		public.Code, public.Message, ok = e.RPCCode(), e.Error(), true
	}
	if e, found := errors.AsType[hasStatus](err); found {
		public.Status, public.Message, ok = e.HTTPStatus(), e.Error(), true
	}
	return public, ok
}

// failure appends to dst the response for a request that err has ended.
func (s *Server[P, C]) failure(ctx context.Context, dst, id []byte, err error) Response {
	e, ok := publicError(err)
	if !ok {
		if !errors.Is(err, ErrPanic) && ctx.Err() == nil {
			s.config.Logger.ErrorContext(ctx, "mcp: request failed", "error", err)
		}
		e = Error{Status: http.StatusInternalServerError, Code: CodeInternalError, Message: "internal error"}
	}
	response := Response{Status: e.Status, Header: http.Header{}}
	var seconds int64
	if e.RetryAfter > 0 {
		seconds = int64((e.RetryAfter-1)/time.Second) + 1
		response.Status = cmp.Or(response.Status, http.StatusTooManyRequests)
		response.Header.Set("Retry-After", strconv.FormatInt(seconds, 10))
	}
	response.Status = cmp.Or(response.Status, http.StatusBadRequest)
	if response.Status == http.StatusUnauthorized {
		response.Header.Set("WWW-Authenticate", "Bearer")
	}
	for name, values := range e.Header {
		response.Header[http.CanonicalHeaderKey(name)] = values
	}

	dst = append(appendEnvelope(dst, id), `"error":{"code":`...)
	dst = strconv.AppendInt(dst, int64(cmp.Or(e.Code, response.Status)), 10)
	dst = appendQuoted(append(dst, `,"message":`...), e.Message)
	if data, err := encodeData(e.Data, seconds); err != nil {
		s.config.Logger.ErrorContext(ctx, "mcp: error data left out", "error", err)
	} else if data != nil {
		dst = append(append(dst, `,"data":`...), data...)
	}
	dst = append(dst, "}}"...)
	response.Body = dst
	return response
}

func encodeData(data any, retryAfterSec int64) ([]byte, error) {
	var encoded jsontext.Value
	if data != nil {
		var err error
		if encoded, err = json.Marshal(data, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)); err != nil {
			return nil, err
		}
	}
	if retryAfterSec == 0 {
		return encoded, nil
	}
	members := map[string]jsontext.Value{}
	var own map[string]jsontext.Value
	if encoded != nil && json.Unmarshal(encoded, &own) != nil {
		members["detail"] = encoded
	}
	maps.Copy(members, own)
	members["retryAfterSec"] = strconv.AppendInt(nil, retryAfterSec, 10)
	return json.Marshal(members, json.Deterministic(true))
}
