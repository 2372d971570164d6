// Package fault holds the errors that callers may see: a stable code and a
// message that says what to do next. Any other error is internal, so it is
// logged and its text is never sent.
package fault

import (
	"errors"
	"fmt"
)

// Code names a kind of failure. Codes are part of the public interface.
type Code string

// Failures of an operation. Rego supplies the codes of policy denials.
const (
	InvalidArgument      Code = "invalid_argument"
	InvalidPath          Code = "invalid_path"
	InvalidPattern       Code = "invalid_pattern"
	InvalidAccessFile    Code = "invalid_access_file"
	NotFound             Code = "not_found"
	NotText              Code = "not_text"
	NoMatch              Code = "no_match"
	AmbiguousMatch       Code = "ambiguous_match"
	TooLarge             Code = "too_large"
	Conflict             Code = "conflict"
	AlreadyExists        Code = "already_exists"
	PathConflict         Code = "path_conflict"
	PreconditionRequired Code = "precondition_required"
	DocumentLocked       Code = "document_locked"
	PermissionDenied     Code = "permission_denied"
	Unauthenticated      Code = "unauthenticated"
	RateLimited          Code = "rate_limited"
	Unavailable          Code = "unavailable"
)

// Error is a failure whose text is safe to show to the caller.
type Error struct {
	Code    Code
	Message string
	// Cause carries detail for programs, such as an access file's defects.
	Cause error
}

// New formats a message for the caller under the given code.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// CodeOf returns the code that err carries, or "" if it is nil or internal.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
