package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/store"
)

// Problem is an error as RFC 9457 has it. Its type is about:blank, so it is left out.
type Problem struct {
	Title   string           `json:"title"`
	Status  int              `json:"status"`
	Code    fault.Code       `json:"code" jsonschema:"A stable name for the kind of failure."`
	Detail  string           `json:"detail" jsonschema:"What happened and what to do next."`
	Defects compiler.Defects `json:"defects,omitempty" jsonschema:"Why an access file was refused."`
}

// statuses leaves out the codes of policy denials, which are all 403.
var statuses = map[fault.Code]int{
	fault.InvalidArgument:      http.StatusBadRequest,
	fault.InvalidPath:          http.StatusBadRequest,
	fault.InvalidPattern:       http.StatusBadRequest,
	fault.Unauthenticated:      http.StatusUnauthorized,
	fault.NotFound:             http.StatusNotFound,
	fault.AlreadyExists:        http.StatusConflict,
	fault.PathConflict:         http.StatusConflict,
	fault.Conflict:             http.StatusConflict,
	fault.TooLarge:             http.StatusRequestEntityTooLarge,
	fault.InvalidAccessFile:    http.StatusUnprocessableEntity,
	fault.NotText:              http.StatusUnprocessableEntity,
	fault.NoMatch:              http.StatusUnprocessableEntity,
	fault.AmbiguousMatch:       http.StatusUnprocessableEntity,
	fault.DocumentLocked:       http.StatusLocked,
	fault.PreconditionRequired: http.StatusPreconditionRequired,
	fault.RateLimited:          http.StatusTooManyRequests,
	fault.Unavailable:          http.StatusServiceUnavailable,
}

// statusError is an error that knows its status better than its code does.
type statusError interface {
	error
	HTTPStatus() int
}

// ProblemFor says what a caller may know of err, which it logs if that is not all.
func ProblemFor(r *http.Request, err error) Problem {
	var p Problem
	failure, known := errors.AsType[*fault.Error](err)
	switch {
	case known:
		p = Problem{Status: cmp.Or(statuses[failure.Code], http.StatusForbidden), Code: failure.Code, Detail: failure.Message}
		p.Defects, _ = errors.AsType[compiler.Defects](err)
		if own, ok := errors.AsType[statusError](err); ok {
			p.Status = own.HTTPStatus()
		} else if p.Code == fault.Conflict && r.Header.Get("If-Match")+r.Header.Get("If-None-Match") != "" {
			p.Status = http.StatusPreconditionFailed
		}
	case errors.Is(err, echo.ErrNotFound):
		p = Problem{Status: http.StatusNotFound, Code: fault.NotFound, Detail: "There is no such route. The route /openapi.json lists them."}
	case errors.Is(err, echo.ErrMethodNotAllowed):
		p = Problem{Status: http.StatusMethodNotAllowed, Code: fault.InvalidArgument, Detail: "The route does not take this method. See the Allow header."}
	case errors.Is(err, store.ErrNotText):
		p = Problem{Status: http.StatusBadRequest, Code: fault.InvalidArgument, Detail: "Text must be UTF-8 without NUL."}
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		logInternal(r, err)
		p = Problem{Status: http.StatusServiceUnavailable, Code: fault.Unavailable, Detail: "The store is unreachable. Try again shortly."}
	default:
		logInternal(r, err)
		p = Problem{Status: http.StatusInternalServerError, Code: "internal", Detail: "The server failed. Its log has the cause."}
	}
	p.Title = http.StatusText(p.Status)
	return p
}

func (a *API) writeProblem(w http.ResponseWriter, r *http.Request, err error) {
	p := ProblemFor(r, err)
	switch p.Status {
	case http.StatusUnauthorized:
		parameters := `realm="postern"`
		if a.Challenge != nil {
			parameters = a.Challenge(r)
		}
		w.Header().Set("WWW-Authenticate", "Bearer "+parameters)
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	_ = writeJSON(w, p.Status, "application/problem+json", p) // fails only if the client has gone
}

func logInternal(r *http.Request, err error) {
	if r.Context().Err() == nil {
		slog.ErrorContext(r.Context(), "an API request failed", "method", r.Method, "error", err)
	}
}
