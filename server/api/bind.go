package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/fault"
)

const maxNesting = 64

// lenientText lets an answer quote input that was not UTF-8.
var lenientText = jsontext.AllowInvalidUTF8(true)

// binder fills a route's input struct from a request.
type binder struct {
	parameters []parameter
	queryNames []string
	// body is nil if the route takes no JSON.
	body *reflect.StructField
}

type parameter struct {
	reflect.StructField
	// in is "path", "query" or "header".
	in, name string
	// rest marks the path parameter that takes slashes.
	rest bool
}

func newBinder(input reflect.Type, path string) *binder {
	b := &binder{}
	for _, field := range reflect.VisibleFields(input) {
		if field.Name == "Body" {
			b.body = &field
		}
		for _, in := range []string{"path", "query", "header"} {
			if name := field.Tag.Get(in); name != "" {
				b.parameters = append(b.parameters, parameter{field, in, name, strings.Contains(path, "{"+name+"...}")})
			}
		}
		if name := field.Tag.Get("query"); name != "" {
			b.queryNames = append(b.queryNames, name)
		}
	}
	return b
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidArgument, format, args...)
}

func (b *binder) bind(c echo.Context, into reflect.Value) error {
	query, err := b.query(c.Request().URL)
	if err != nil {
		return err
	}
	for _, p := range b.parameters {
		values := query[p.name]
		switch p.in {
		case "path":
			// An empty project would turn a project's grant into one on the whole tenant.
			if values = []string{pathValue(c, p)}; values[0] == "" && !p.rest {
				return invalid("The URL has no %s.", p.name)
			}
		case "header":
			values = []string{strings.Join(c.Request().Header.Values(p.name), ",")}
		}
		if err := p.set(into.FieldByIndex(p.Index), values); err != nil {
			return err
		}
	}
	if b.body == nil {
		return nil
	}
	return decodeBody(c.Request().Body, into.FieldByIndex(b.body.Index).Addr().Interface())
}

// query refuses an unknown parameter, because a misspelt filter would select everything.
func (b *binder) query(u *url.URL) (url.Values, error) {
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, invalid("The query string is malformed: %.100v.", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(b.queryNames, name) {
			return nil, invalid("Unknown query parameter %.64q. This route takes: %s.", name, listOrNone(b.queryNames))
		}
	}
	return query, nil
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// pathValue decodes a parameter exactly once. Echo routes on the raw path if
// the URL kept one, and otherwise on the path that is already decoded.
func pathValue(c echo.Context, p parameter) string {
	value := c.Param(p.name)
	if p.rest {
		value = c.Param("*")
	}
	if c.Request().URL.RawPath != "" {
		value, _ = url.PathUnescape(value) // net/http has refused any bad escape
	}
	return value
}

func (p parameter) set(field reflect.Value, values []string) error {
	if list, ok := field.Addr().Interface().(*[]string); ok {
		*list = values
		return nil
	}
	if len(values) > 1 {
		return invalid("The parameter %s is given more than once.", p.name)
	}
	if len(values) == 0 || values[0] == "" {
		return nil
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	if !parseInto(field, values[0]) {
		return invalid("The parameter %s must be %s.", p.name, describe(field.Type()))
	}
	return nil
}

func parseInto(field reflect.Value, text string) bool {
	switch {
	case field.Kind() == reflect.String:
		field.SetString(text)
		return true
	case field.Kind() == reflect.Bool:
		value, err := strconv.ParseBool(text)
		field.SetBool(value)
		return err == nil
	case field.CanInt():
		value, err := strconv.ParseInt(text, 10, field.Type().Bits())
		field.SetInt(value)
		return err == nil && value >= 0
	case field.Type() == reflect.TypeFor[time.Time]():
		value, err := time.Parse(time.RFC3339, text)
		field.Set(reflect.ValueOf(value))
		return err == nil
	}
	panic(fmt.Sprintf("api: a parameter cannot be a %s", field.Type()))
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return describe(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return "a time such as 2027-01-31T09:00:00Z"
	case kind == reflect.String:
		return "a string"
	case t == reflect.TypeFor[[]byte]():
		return "a string in base64"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct || kind == reflect.Map:
		return "an object"
	}
	return "a whole number that is not negative"
}

// decodeBody reads an empty body as an empty object.
func decodeBody(body io.Reader, into any) error {
	encoded, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	encoded = bytes.TrimSpace(bytes.TrimPrefix(encoded, []byte("\ufeff")))
	if len(encoded) == 0 {
		return nil
	}
	if err := checkNesting(encoded); err != nil {
		return err
	}
	err = json.Unmarshal(encoded, into, json.RejectUnknownMembers(true))
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok && mismatch.GoType != nil {
		place := strings.TrimPrefix(string(mismatch.JSONPointer), "/")
		switch {
		case errors.Is(err, json.ErrUnknownName):
			return invalid("Unknown field %.64q. The fields are: %s.", place, listOrNone(fieldNames(mismatch.GoType)))
		case place == "":
			return invalid("The body must be %s.", describe(mismatch.GoType))
		}
		return invalid("The field %.64q must be %s.", place, describe(mismatch.GoType))
	}
	if err != nil {
		return invalid("The body is not valid JSON: %.200s.", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	return nil
}

// checkNesting leaves syntax errors to the decoder proper.
func checkNesting(encoded []byte) error {
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(encoded), jsontext.AllowDuplicateNames(true)); ; {
		if token, _ := decoder.ReadToken(); token.Kind() == 0 || decoder.StackDepth() == 0 {
			return nil
		}
		if decoder.StackDepth() > maxNesting {
			return invalid("The body is nested deeper than the limit of %d levels.", maxNesting)
		}
	}
}

func fieldNames(t reflect.Type) []string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}
