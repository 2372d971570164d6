package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/audit"
)

// These types are the part of OpenAPI 3.1 that the description uses.
type (
	description struct {
		OpenAPI    string                          `json:"openapi"`
		Info       info                            `json:"info"`
		Servers    []server                        `json:"servers"`
		Security   []map[string][]string           `json:"security"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components components                      `json:"components"`
	}
	info struct {
		Title   string `json:"title"`
		Version string `json:"version"`
	}
	server struct {
		URL       string              `json:"url"`
		Variables map[string]variable `json:"variables"`
	}
	variable struct {
		Default string `json:"default"`
	}
	components struct {
		SecuritySchemes map[string]securityScheme `json:"securitySchemes"`
		Responses       map[string]message        `json:"responses"`
	}
	securityScheme struct {
		Type        string `json:"type"`
		Scheme      string `json:"scheme"`
		Description string `json:"description"`
	}
	operation struct {
		ID          string                `json:"operationId"`
		Summary     string                `json:"summary"`
		Security    []map[string][]string `json:"security,omitzero"`
		Parameters  []parameterObject     `json:"parameters,omitempty"`
		RequestBody *message              `json:"requestBody,omitempty"`
		Responses   map[string]message    `json:"responses"`
	}
	parameterObject struct {
		Name        string             `json:"name"`
		In          string             `json:"in"`
		Description string             `json:"description,omitempty"`
		Required    bool               `json:"required,omitempty"`
		Schema      *jsonschema.Schema `json:"schema"`
	}
	message struct {
		Ref         string               `json:"$ref,omitempty"`
		Description string               `json:"description,omitempty"`
		Content     map[string]mediaType `json:"content,omitempty"`
	}
	mediaType struct {
		Schema *jsonschema.Schema `json:"schema,omitempty"`
	}
)

func (a *API) addDescription() {
	described := sync.OnceValues(a.OpenAPI)
	a.addFile(Route{ID: "getOpenAPI", Path: "/openapi.json", Summary: "This description of the API."}, described)
	a.addFile(Route{ID: "getAccessFileSchema", Path: "/mcp-access.schema.json", Summary: "The access file's JSON Schema, for editors."},
		func() ([]byte, error) { return []byte(compiler.Schema), nil })
}

// addFile serves JSON that is the same for everyone.
func (a *API) addFile(route Route, content func() ([]byte, error)) {
	route.Method, route.Produces, route.Public = http.MethodGet, "application/json", true
	HandleRaw(a, route, func(x Exchange, _ None) error {
		encoded, err := content()
		if err == nil {
			x.Writer.Header().Set("Content-Type", route.Produces)
			_, err = x.Writer.Write(encoded)
		}
		return err
	})
}

// OpenAPI describes every route that has been added.
func (a *API) OpenAPI() ([]byte, error) {
	var schemas schemaMaker
	d := description{
		OpenAPI:  "3.1.0",
		Info:     info{Title: "Postern", Version: "1"},
		Servers:  []server{{URL: "/brain/{tenant}/api", Variables: map[string]variable{"tenant": {Default: "default"}}}},
		Security: []map[string][]string{{"account": {}}},
		Paths:    map[string]map[string]operation{},
		Components: components{
			SecuritySchemes: map[string]securityScheme{"account": {"http", "bearer", "An account token, or a JWT of the OIDC provider."}},
			Responses: map[string]message{
				"problem": {Description: "A refusal or a failure.", Content: schemas.content("application/problem+json", reflect.TypeFor[Problem]())},
			},
		},
	}
	for _, route := range a.routes {
		path := restParameter.ReplaceAllString(route.Path, "{$1}")
		if d.Paths[path] == nil {
			d.Paths[path] = map[string]operation{}
		}
		d.Paths[path][strings.ToLower(route.Method)] = route.describe(&schemas)
	}
	if schemas.err != nil {
		return nil, schemas.err
	}
	encoded, err := json.MarshalIndent(d, "", "  ")
	return append(encoded, '\n'), err
}

func (r declared) describe(schemas *schemaMaker) operation {
	op := operation{ID: r.ID, Summary: r.Summary}
	if r.Public {
		op.Security = []map[string][]string{}
	}
	for _, p := range r.input.parameters {
		op.Parameters = append(op.Parameters, parameterObject{p.name, p.in, p.Tag.Get("doc"), p.in == "path", schemas.of(p.Type)})
	}
	if r.input.body != nil {
		op.RequestBody = &message{Content: schemas.content("application/json", r.input.body.Type)}
	} else if r.Consumes != "" {
		op.RequestBody = &message{Content: map[string]mediaType{r.Consumes: {}}}
	}
	success := message{Description: http.StatusText(r.Status)}
	if r.Produces != "" {
		success.Content = map[string]mediaType{r.Produces: {}}
	} else if r.output != nil && r.Status != http.StatusNoContent {
		success.Content = schemas.content("application/json", r.output)
	}
	op.Responses = map[string]message{strconv.Itoa(r.Status): success, "default": {Ref: "#/components/responses/problem"}}
	return op
}

// schemaMaker derives schemas from Go types, and keeps the first failure.
type schemaMaker struct{ err error }

var schemaOptions = &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[time.Time]():        {Type: "string", Format: "date-time"},
	reflect.TypeFor[json.RawMessage]():  {Type: "object"},
	reflect.TypeFor[[]byte]():           {Type: "string", ContentEncoding: "base64"},
	reflect.TypeFor[audit.Checkpoint](): {Type: "string", Pattern: "^[0-9]+:[0-9a-f]{64}$"},
}}

func (m *schemaMaker) of(t reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(t, schemaOptions)
	if err != nil && m.err == nil {
		m.err = fmt.Errorf("describe %s: %w", t, err)
	}
	return schema
}

func (m *schemaMaker) content(media string, t reflect.Type) map[string]mediaType {
	return map[string]mediaType{media: {m.of(t)}}
}
