package mcp

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
)

type kind int

const (
	stringKind kind = iota
	booleanKind
	integerKind
	numberKind
	arrayKind
	objectKind
	// otherKind is a map, an interface or a type that decodes itself.
	otherKind
)

// shape is a Go type as a tool's argument. The schema that is advertised and the
// checks that are made both come from it, so they cannot disagree.
type shape struct {
	kind   kind
	schema *jsonschema.Schema
	item   *shape
	fields []field
	// byName gives the position in fields for each name and alias.
	byName map[string]int
	rules
}

// rules are the options of an mcp tag.
type rules struct {
	aliases, enum                     []string
	least, clamp                      float64
	empty, opaque, hidden, unenforced bool
}

type field struct {
	name     string
	index    []int
	required bool
	*shape
}

// shapeOf describes t, which lies within the types in outer.
func shapeOf(t reflect.Type, outer []reflect.Type) (*shape, error) {
	if slices.Contains(outer, t) {
		return nil, fmt.Errorf("%s contains itself", t)
	}
	outer = append(outer, t)
	s := &shape{rules: rules{clamp: math.Inf(1)}}
	var err error
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return shapeOf(t.Elem(), outer)
	case decodesItself(t) || t.Kind() == reflect.Map || t.Kind() == reflect.Interface:
		s.kind = otherKind
		s.schema, err = jsonschema.ForType(t, nil)
	case t.Kind() == reflect.String:
		s.kind, s.schema = stringKind, &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Bool:
		s.kind, s.schema = booleanKind, &jsonschema.Schema{Type: "boolean"}
	case zero.CanInt() || zero.CanUint():
		s.kind, s.schema = integerKind, &jsonschema.Schema{Type: "integer", Minimum: &s.least}
	case zero.CanFloat():
		s.kind, s.schema = numberKind, &jsonschema.Schema{Type: "number", Minimum: &s.least}
	case t.Kind() == reflect.Slice:
		if s.item, err = shapeOf(t.Elem(), outer); err == nil {
			s.kind, s.schema = arrayKind, &jsonschema.Schema{Type: "array", Items: s.item.schema}
		}
	case t.Kind() == reflect.Struct:
		err = s.describeStruct(t, outer)
	default:
		err = fmt.Errorf("%s has no JSON form", t)
	}
	return s, err
}

func decodesItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[json.Unmarshaler]()) || t.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func (s *shape) describeStruct(t reflect.Type, outer []reflect.Type) error {
	s.kind, s.byName = objectKind, map[string]int{}
	// additionalProperties is left open, or a client that validates would refuse the aliases.
	s.schema = &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, member := range reflect.VisibleFields(t) {
		if member.Anonymous && (member.Type.Kind() != reflect.Struct || member.Tag.Get("json") != "") {
			return fmt.Errorf("embedded field %s must be a struct with no json tag", member.Name)
		}
		if member.Anonymous || !member.IsExported() || member.Tag.Get("json") == "-" {
			continue
		}
		if err := s.addField(member, outer); err != nil {
			return fmt.Errorf("field %s: %w", member.Name, err)
		}
	}
	return nil
}

func (s *shape) addField(member reflect.StructField, outer []reflect.Type) error {
	own, err := shapeOf(member.Type, outer)
	if err != nil {
		return err
	}
	if err := own.readTag(member.Tag.Get("mcp")); err != nil {
		return err
	}
	own.schema.Description = member.Tag.Get("jsonschema")
	options := strings.Split(member.Tag.Get("json"), ",")
	optional := slices.Contains(options[1:], "omitempty") || slices.Contains(options[1:], "omitzero")
	f := field{cmp.Or(options[0], member.Name), member.Index, !optional && !own.unenforced && !own.hidden, own}

	for _, name := range append([]string{f.name}, f.aliases...) {
		if _, taken := s.byName[name]; taken {
			return fmt.Errorf("the name %q is taken", name)
		}
		s.byName[name] = len(s.fields)
	}
	s.fields = append(s.fields, f)
	if f.hidden {
		return nil
	}
	s.schema.Properties[f.name] = f.schema
	s.schema.PropertyOrder = append(s.schema.PropertyOrder, f.name)
	if f.required || f.unenforced {
		s.schema.Required = append(s.schema.Required, f.name)
	}
	return nil
}

func (s *shape) readTag(tag string) (err error) {
	for option := range strings.FieldsFuncSeq(tag, func(r rune) bool { return r == ',' }) {
		leaf := s // a rule for values applies to the items of an array
		for leaf.item != nil {
			leaf = leaf.item
		}
		switch name, value, _ := strings.Cut(option, "="); name {
		case "alias":
			s.aliases = strings.Split(value, "|")
		case "enum":
			leaf.enum, leaf.opaque = strings.Split(value, "|"), true
			for _, allowed := range leaf.enum {
				leaf.schema.Enum = append(leaf.schema.Enum, allowed)
			}
		case "min":
			leaf.least, err = strconv.ParseFloat(value, 64)
		case "signed":
			leaf.least, leaf.schema.Minimum = math.Inf(-1), nil
		case "clamp":
			leaf.clamp, err = strconv.ParseFloat(value, 64)
		case "empty":
			s.empty = true
		case "opaque":
			s.opaque = true
		case "hidden":
			s.hidden = true
		case "unenforced":
			s.unenforced = true
		default:
			err = fmt.Errorf("unknown mcp option %q", option)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
