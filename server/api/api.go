// Package api serves the JSON API under /brain/{tenant}/api. It has no rules of
// its own: a route decodes its input, calls an operation and encodes the result.
//
// A route is declared with Handle or HandleRaw. Its input is a struct whose
// fields are tagged `path:"name"`, `query:"name"` or `header:"Name"`, with an
// optional `doc:"…"`, and whose field Body takes the JSON body. The OpenAPI
// document is derived from the same types.
package api

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
)

const root = "/brain/:tenant/api"

// API is the handler of all the routes.
type API struct {
	// Challenge, if set, returns the parameters of a 401's WWW-Authenticate header.
	Challenge func(*http.Request) string

	router *echo.Echo
	gate   gate
	routes []declared
}

// New returns an API whose only route is its own description.
func New(authority *auth.Service, log *audit.Log) *API {
	a := &API{router: echo.New(), gate: gate{authority, log}}
	a.router.HTTPErrorHandler = func(err error, c echo.Context) { a.writeProblem(c.Response(), c.Request(), err) }
	a.addDescription()
	return a
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Answers hold secrets and other people's bytes: no cache keeps one, and no browser runs one.
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	a.router.ServeHTTP(w, r)
}

// Route describes one operation.
type Route struct {
	// ID names the operation in generated clients, such as "issueToken".
	ID     string
	Method string
	// Path is below the API's root, with parameters as in "/users/{user}". A
	// last parameter written "{path...}" takes slashes too.
	Path    string
	Summary string
	// Status is that of success. It defaults to 200, or 204 for None.
	Status int
	// Consumes and Produces are the media types of a raw route's bodies.
	Consumes, Produces string
	// Public routes need no credential, and get no caller.
	Public bool
}

type declared struct {
	Route
	input *binder
	// output is nil for a raw route.
	output reflect.Type
}

// None is the input or the output of a route that has none.
type None struct{}

// Handle adds a route whose answer is JSON.
func Handle[In, Out any](a *API, route Route, do func(context.Context, *auth.Caller, In) (Out, error)) {
	output := reflect.TypeFor[Out]()
	if output == reflect.TypeFor[None]() {
		route.Status = http.StatusNoContent
	}
	route.Status = cmp.Or(route.Status, http.StatusOK)
	add(a, route, output, func(x Exchange, in In) error {
		out, err := do(x.Context(), x.Caller, in)
		if err != nil {
			return err
		}
		return x.JSON(route.Status, out)
	})
}

// HandleRaw adds a route that reads or writes a body itself. An error returned
// before anything is written becomes a problem; a later one cuts the answer off.
func HandleRaw[In any](a *API, route Route, do func(Exchange, In) error) {
	route.Status = cmp.Or(route.Status, http.StatusOK)
	add(a, route, nil, do)
}

// Exchange is an authenticated request and its answer.
type Exchange struct {
	*http.Request
	Caller *auth.Caller
	Writer http.ResponseWriter
}

// JSON answers with value.
func (x Exchange) JSON(status int, value any) error {
	if status == http.StatusNoContent {
		x.Writer.WriteHeader(status)
		return nil
	}
	return writeJSON(x.Writer, status, "application/json", value)
}

func writeJSON(w http.ResponseWriter, status int, mediaType string, value any) error {
	encoded, err := json.Marshal(value, lenientText, json.Deterministic(true))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	_, err = w.Write(append(encoded, '\n'))
	return err
}

var (
	restParameter = regexp.MustCompile(`\{(\w+)\.\.\.\}`)
	pathParameter = regexp.MustCompile(`\{(\w+)\}`)
)

func add[In any](a *API, route Route, output reflect.Type, do func(Exchange, In) error) {
	input := newBinder(reflect.TypeFor[In](), route.Path)
	a.routes = append(a.routes, declared{route, input, output})
	handler := func(c echo.Context) (err error) {
		x := Exchange{Request: c.Request(), Writer: c.Response()}
		if !route.Public {
			if x.Caller, err = a.gate.admit(x.Request, c.Param("tenant")); err != nil {
				return err
			}
		}
		var in In
		if err := input.bind(c, reflect.ValueOf(&in).Elem()); err != nil {
			return err
		}
		if err = do(x, in); err != nil && c.Response().Committed {
			logInternal(x.Request, err)
			panic(http.ErrAbortHandler) // or a client would take the part for the whole
		}
		return err
	}
	pattern := root + pathParameter.ReplaceAllString(restParameter.ReplaceAllString(route.Path, "*"), ":$1")
	a.router.Add(route.Method, pattern, handler)
	if route.Method == http.MethodGet {
		a.router.Add(http.MethodHead, pattern, handler)
	}
}
