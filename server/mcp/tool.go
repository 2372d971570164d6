package mcp

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Definition is what tools/list says of a tool.
type Definition struct {
	Name  string
	Title string
	// Description is cut by some clients at 2,048 characters.
	Description string
	Hints       Hints
	// MaxResultChars, if set, asks clients that set long results aside to pass
	// on this many characters.
	MaxResultChars int

	arguments *shape
	schema    jsontext.Value
}

// Hints tell a client what a tool may do. All four are always sent, because the
// protocol's defaults assume the worst.
type Hints struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

// InputSchema returns the JSON Schema of the tool's arguments.
func (d Definition) InputSchema() []byte { return slices.Clone(d.schema) }

// Canonical returns the name under which the tool declares an argument that was
// sent under the given name or alias, or "" if the tool has no such argument.
func (d Definition) Canonical(name string) string {
	if d.arguments == nil {
		return ""
	}
	if i, ok := d.arguments.byName[name]; ok {
		return d.arguments.fields[i].name
	}
	return ""
}

// Tool is a definition and the function behind it. Make one with [NewTool].
type Tool[C any] struct {
	Definition
	run func(ctx context.Context, c C, arguments []Argument) (Result, error)
}

// NewTool makes a tool whose arguments are the fields of the struct A. It panics
// if A cannot be described, which is a fault in the program.
//
// A field's json tag names the argument, which is required unless the tag has
// omitempty or omitzero. Its jsonschema tag is the description. The fields of an
// embedded struct count as A's own, and a pointer is nil when the argument is
// absent. Its mcp tag is a comma-separated list of:
//
//	alias=a|b   other names that are accepted and never advertised
//	enum=a|b    the only values of a string
//	min=N       the least value of a number; 0 if not given
//	signed      the number may be negative
//	clamp=N     a greater number is lowered to N
//	empty       "" is a value of this string, and not its absence
//	opaque      the string "null" is absence too, as for a cursor or a hash
//	hidden      accepted and never advertised
//	unenforced  advertised as required, but the tool reports its absence itself
//
// Models send what they should not, so a number, boolean, array or object that
// arrives inside a string is read by its declared type, and null and "" mean that
// an argument is absent. A string is never trimmed or made from another type. An
// unknown name is refused with a list of the valid ones.
func NewTool[C, A any](definition Definition, run func(ctx context.Context, c C, arguments A) (Result, error)) Tool[C] {
	arguments, err := shapeOf(reflect.TypeFor[A](), nil)
	if err == nil && (arguments.kind != objectKind || reflect.TypeFor[A]().Kind() != reflect.Struct) {
		err = fmt.Errorf("%s is not a struct", reflect.TypeFor[A]())
	}
	if err == nil {
		definition.schema, err = arguments.schema.MarshalJSON()
	}
	if err != nil {
		panic(fmt.Sprintf("mcp: the arguments of tool %s: %v", definition.Name, err))
	}
	definition.arguments = arguments
	return Tool[C]{definition, func(ctx context.Context, c C, given []Argument) (Result, error) {
		var decoded A
		if err := arguments.decodeFields(reflect.ValueOf(&decoded).Elem(), given, ""); err != nil {
			return Result{}, err
		}
		return run(ctx, c, decoded)
	}}
}

// Withheld returns the tool as one that is known only in order to be refused. It
// is never listed and never runs. A call to it reaches [Config.Authorize] and ends
// as a denial, where an unknown name would be a protocol error.
func (t Tool[C]) Withheld() Tool[C] {
	t.run = nil
	return t
}

// Result is what a tool returns: one block of text, made of the three fields in
// order so that a long body need not be copied to put a heading before it.
// It has no structured content, since clients differ on which of the two they
// show the model.
type Result struct {
	Text    string
	Body    string
	Escaped Escaped
}

// Text returns a result that holds the text.
func Text(text string) Result { return Result{Text: text} }

// JSON returns a result whose text is the value's JSON encoding.
func JSON(value any) (Result, error) {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	return Text(string(encoded)), err
}

// String returns the text that the client receives.
func (r Result) String() string {
	return Argument{raw: r.appendQuoted(nil)}.text()
}

func (r Result) appendQuoted(dst []byte) []byte {
	dst = appendQuoted(dst, r.Text)
	if r.Body != "" {
		// The body's opening quote lands on the last byte before it, which is put back.
		seam := len(dst) - 2
		last := dst[seam]
		dst = appendQuoted(dst[:seam], r.Body)
		dst[seam] = last
	}
	return append(append(dst[:len(dst)-1], r.Escaped.json...), '"')
}

// Escaped is text in the form it takes inside a JSON string. A tool that returns
// the same long text often can keep it, and so pay for escaping once.
type Escaped struct{ json string }

// Escape prepares text for [Result.Escaped].
func Escape(text string) Escaped {
	quoted := appendQuoted(make([]byte, 0, len(text)+len(text)/8+2), text)
	return Escaped{string(quoted[1 : len(quoted)-1])}
}

// Len returns the number of bytes that e holds.
func (e Escaped) Len() int { return len(e.json) }

func appendQuoted(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // invalid UTF-8 is written as U+FFFD
	return dst
}
