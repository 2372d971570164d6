package mcp

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxInteger is the greatest whole number that every JSON client holds exactly.
const maxInteger = 1<<53 - 1

// decodeFields fills the struct dst. Where is "" or the path to it, ending in a dot.
func (s *shape) decodeFields(dst reflect.Value, given []Argument, where string) error {
	// sentAs holds, for each field, the name that its value came under.
	var few [16]string
	sentAs := slices.Grow(few[:0], len(s.fields))[:len(s.fields)]
	for _, argument := range given {
		if _, known := s.byName[argument.Name]; !known {
			return s.unknownName(argument.Name, where)
		}
	}
	for _, argument := range given {
		i := s.byName[argument.Name]
		f := &s.fields[i]
		if f.absent(argument) {
			continue
		}
		target := dst.FieldByIndex(f.index)
		value := target
		if sentAs[i] != "" {
			value = reflect.New(target.Type()).Elem()
		}
		if err := f.decode(value, argument.raw, where+argument.Name); err != nil {
			return err
		}
		if sentAs[i] != "" && !reflect.DeepEqual(value.Interface(), target.Interface()) {
			return invalidArgument("%[1]s%[2]s and %[1]s%[3]s are the same argument but differ. Send only %[4]s.",
				where, sentAs[i], argument.Name, f.name)
		}
		sentAs[i] = argument.Name
	}
	for i, f := range s.fields {
		if f.required && sentAs[i] == "" {
			return f.missing(where)
		}
	}
	return nil
}

func (s *shape) unknownName(name, where string) error {
	valid := "It takes none."
	if len(s.schema.PropertyOrder) > 0 {
		valid = "The valid names are " + strings.Join(s.schema.PropertyOrder, ", ") + "."
	}
	return invalidArgument("unknown argument %.80q. %s", where+name, valid)
}

func (f field) missing(where string) error {
	if f.kind == stringKind && !f.empty {
		return invalidArgument("%s%s is required and cannot be empty. Call again with it.", where, f.name)
	}
	return invalidArgument("%s%s is required. Call again with it.", where, f.name)
}

func (s *shape) absent(argument Argument) bool {
	if s.empty {
		return argument.raw.Kind() == jsontext.KindNull
	}
	return argument.Blank() || string(argument.raw) == `"null"` && (s.opaque || s.kind != stringKind)
}

// decode sets dst from raw, which is valid JSON.
func (s *shape) decode(dst reflect.Value, raw jsontext.Value, name string) error {
	for dst.Kind() == reflect.Pointer {
		dst.Set(reflect.New(dst.Type().Elem()))
		dst = dst.Elem()
	}
	if raw.Kind() == jsontext.KindString && s.schema.Type != "string" && s.schema.Type != "" {
		raw = bytes.TrimSpace(unquote(raw))
		if err := scan(raw, (*scanner).skip); err != nil && s.kind != booleanKind {
			return s.mistyped(name)
		}
	}
	switch s.kind {
	case stringKind:
		return s.decodeString(dst, raw, name)
	case booleanKind:
		isTrue := bytes.EqualFold(raw, []byte("true"))
		if !isTrue && !bytes.EqualFold(raw, []byte("false")) {
			return s.mistyped(name)
		}
		dst.SetBool(isTrue)
		return nil
	case integerKind, numberKind:
		return s.decodeNumber(dst, raw, name)
	case arrayKind:
		return s.decodeArray(dst, raw, name)
	case objectKind:
		return s.decodeObject(dst, raw, name)
	default:
		if err := json.Unmarshal(raw, dst.Addr().Interface()); err != nil {
			return invalidArgument("%s does not fit its schema: %.200s", name, err.Error())
		}
		return nil
	}
}

var expectations = map[kind]string{
	stringKind:  "a string",
	booleanKind: "true or false",
	integerKind: "a whole number",
	numberKind:  "a number",
	arrayKind:   "an array",
	objectKind:  "an object",
	otherKind:   "of the type in its schema",
}

func (s *shape) mistyped(name string) error {
	return invalidArgument("%s must be %s.", name, expectations[s.kind])
}

func (s *shape) decodeString(dst reflect.Value, raw jsontext.Value, name string) error {
	text, ok := Argument{raw: raw}.Text()
	if !ok {
		return s.mistyped(name)
	}
	if s.enum != nil && !slices.Contains(s.enum, text) {
		return invalidArgument("%s must be one of %s.", name, strings.Join(s.enum, ", "))
	}
	dst.SetString(text)
	return nil
}

func (s *shape) decodeNumber(dst reflect.Value, raw jsontext.Value, name string) error {
	if raw.Kind() != jsontext.KindNumber {
		return s.mistyped(name)
	}
	n, _ := strconv.ParseFloat(string(raw), 64) // out of range gives an infinity, refused or clamped below
	if s.kind == integerKind && n != math.Trunc(n) {
		return s.mistyped(name)
	}
	if n < s.least {
		return invalidArgument("%s must be at least %v.", name, s.least)
	}
	switch n = min(n, s.clamp); {
	case dst.CanFloat() && !math.IsInf(n, 0) && !dst.OverflowFloat(n):
		dst.SetFloat(n)
	case dst.CanInt() && math.Abs(n) <= maxInteger && !dst.OverflowInt(int64(n)):
		dst.SetInt(int64(n))
	case dst.CanUint() && 0 <= n && n <= maxInteger && !dst.OverflowUint(uint64(n)):
		dst.SetUint(uint64(n))
	default:
		return invalidArgument("%s is out of range.", name)
	}
	return nil
}

func (s *shape) decodeArray(dst reflect.Value, raw jsontext.Value, name string) error {
	var items []jsontext.Value
	if raw.Kind() != jsontext.KindBeginArray || scan(raw, func(s *scanner) (err error) {
		items, err = s.items()
		return err
	}) != nil {
		return s.mistyped(name)
	}
	dst.Set(reflect.MakeSlice(dst.Type(), len(items), len(items)))
	for i, item := range items {
		if err := s.item.decode(dst.Index(i), item, fmt.Sprintf("%s[%d]", name, i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) decodeObject(dst reflect.Value, raw jsontext.Value, name string) error {
	members, err := ParseArguments(raw)
	if err != nil {
		return s.mistyped(name)
	}
	return s.decodeFields(dst, members, name+".")
}
