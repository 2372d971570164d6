package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/api"
)

// The error codes of RFC 6749, 7591 and 8707.
const (
	invalidRequest          = "invalid_request"
	invalidClient           = "invalid_client"
	invalidGrant            = "invalid_grant"
	invalidTarget           = "invalid_target"
	invalidRedirectURI      = "invalid_redirect_uri"
	invalidClientMetadata   = "invalid_client_metadata"
	unsupportedGrantType    = "unsupported_grant_type"
	unsupportedResponseType = "unsupported_response_type"
	accessDenied            = "access_denied"
	temporarilyUnavailable  = "temporarily_unavailable"
	serverError             = "server_error"
)

// protocolError is a refusal in the form that OAuth clients read.
type protocolError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

// refuse keeps the description to the characters that RFC 6749 5.2 allows.
func refuse(code, format string, args ...any) *protocolError {
	return &protocolError{code, strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '"' || r == '\\' {
			return '\''
		}
		return r
	}, fmt.Sprintf(format, args...))}
}

func (e *protocolError) Error() string { return e.Code + ": " + e.Description }

// answerErrors is the middleware of the endpoints that programs call.
func answerErrors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Pragma", "no-cache")
		header.Set("X-Content-Type-Options", "nosniff")
		err := next(c)
		if err == nil || c.Response().Committed {
			return err
		}
		refusal, status := protocolErrorFor(c.Request(), err)
		if _, _, basic := c.Request().BasicAuth(); basic && refusal.Code == invalidClient {
			header.Set("WWW-Authenticate", `Basic realm="postern"`)
			status = http.StatusUnauthorized
		}
		if refusal.Code == temporarilyUnavailable {
			header.Set("Retry-After", "1")
		}
		return c.JSON(status, refusal)
	}
}

// protocolErrorFor never turns a passing failure into invalid_grant, on which a client drops its tokens.
func protocolErrorFor(r *http.Request, err error) (*protocolError, int) {
	if refusal, ok := errors.AsType[*protocolError](err); ok {
		return refusal, http.StatusBadRequest
	}
	if errors.Is(err, echo.ErrNotFound) {
		return refuse(invalidRequest, "There is no such tenant or resource."), http.StatusNotFound
	}
	problem, code := api.ProblemFor(r, err), invalidRequest
	switch problem.Status {
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		code = temporarilyUnavailable
	case http.StatusInternalServerError:
		code = serverError
	}
	return refuse(code, "%s", problem.Detail), problem.Status
}
