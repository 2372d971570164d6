package door

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/store"
)

var (
	errStoreDown = fault.New(fault.Unavailable, "The store is unreachable. Send the request again shortly.")
	errNotText   = fault.New(fault.InvalidArgument, "An argument holds a NUL character. Call again without it.")
	errInternal  = fault.New("internal_error", "The server failed on this call. Its log has the cause; tell the operator.")
)

// visible returns what a caller may know of err, and logs it if that is not all.
func (d *Doors) visible(ctx context.Context, err error) *fault.Error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if refused, ok := errors.AsType[*mcp.CallError](err); ok {
		return &fault.Error{Code: fault.Code(refused.Code), Message: refused.Message}
	}
	switch {
	case errors.Is(err, store.ErrNotText):
		return errNotText
	case ctx.Err() != nil:
		return errStoreDown // the client has gone, and reads no answer
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.DeadlineExceeded):
		d.options.Logger.WarnContext(ctx, "a door request found the store unavailable", "error", err)
		return errStoreDown
	default:
		d.options.Logger.ErrorContext(ctx, "a door request failed", "error", err)
		return errInternal
	}
}

// gateStatuses are the failures that end a request with an HTTP error, even
// during a call. A model can do nothing about them, and its client can.
var gateStatuses = map[fault.Code]int{
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.RateLimited:     http.StatusTooManyRequests,
	fault.Unavailable:     http.StatusServiceUnavailable,
}

func (d *Doors) httpError(ctx context.Context, v *visit, err error) error {
	cause := d.visible(ctx, err)
	status, known := gateStatuses[cause.Code]
	if !known {
		status = http.StatusInternalServerError
	}
	refusal := gateError(status, cause)
	if status == http.StatusUnauthorized {
		refusal.Header = d.challenge(v)
	} else if known {
		refusal.RetryAfter = time.Second
	}
	return refusal
}

func gateError(status int, cause error) *mcp.Error {
	return &mcp.Error{Status: status, Message: cause.Error(), Data: struct {
		Code fault.Code `json:"code"`
	}{fault.CodeOf(cause)}}
}
