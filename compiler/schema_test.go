package compiler

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func parseSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(Schema), &schema); err != nil {
		t.Fatal(err)
	}
	return &schema
}

func TestSchemaHasTheCompilersKeys(t *testing.T) {
	root := parseSchema(t)
	test := root.Properties["tests"].Items
	for of, schema := range map[*shape]*jsonschema.Schema{
		fileShape: root, entryShape: root.Properties["access"].Items, testShape: test, callerShape: test.Properties["caller"],
	} {
		if keys := slices.Collect(maps.Keys(schema.Properties)); !sameItems(keys, of.keys) {
			t.Errorf("%s: the schema has %v, the compiler %v", of.what, keys, of.keys)
		}
	}
}

// Every key is tried with every kind of value. JSON is YAML, so both read the same text.
func TestSchemaAgreesWithTheCompiler(t *testing.T) {
	schema, err := parseSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	scalars := []string{
		`null`, `true`, `false`, `7`, `""`, `" "`, `"Deny"`, `"ro"`, `"RW"`, `"yes"`, `"Off"`, `"Ana@x.org"`, `"a b"`, `"a,b"`, `"spec/"`,
		`"/"`, `"./"`, `"."`, `"..."`, `"/a"`, `"a/../b"`, `"a/*"`, `"a\\b"`, `"a/ b"`, `"vk_default_abc"`, `{}`, `{"x": 1}`,
	}
	values := append([]string{`[]`}, scalars...)
	for _, scalar := range scalars {
		values = append(values, "["+scalar+"]")
	}
	entry := func(fields string) string { return `{"default": "deny", "access": [{` + fields + `}]}` }
	test := func(fields string) string { return `{"default": "deny", "access": [], "tests": [{` + fields + `}]}` }
	const valid = `"name": "a", "mode": "ro", `
	for _, format := range []string{
		`%s`, `{"default": %s, "access": []}`, `{"default": "deny", "access": %s}`, `{"default": "deny", "access": [], "tests": %s}`,
		entry(`"name": %s, "mode": "ro"`), entry(`"name": "a", "mode": %s`), entry(valid + `"token": %s`), entry(valid + `"oauth": %s`),
		entry(valid + `"token": "t1", "oauth": %s`), entry(valid + `"users": %s`), entry(valid + `"paths": %s`), entry(valid + `"other": %s`),
		test(`"ro": "a", "none": %s`), test(`"none": "a", "caller": %s`), test(`"rw": "a", "caller": {"user": %s}`),
		test(`"rw": "a", "caller": {"token": "t1", "oauth": %s}`),
	} {
		for _, value := range values {
			text := fmt.Appendf(nil, format, value)
			var instance any
			if err := json.Unmarshal(text, &instance); err != nil {
				t.Fatal(err)
			}
			_, compileErr := Compile("f", text)
			if schemaErr := schema.Validate(instance); (schemaErr == nil) != (compileErr == nil) {
				t.Errorf("%s\n compiler: %v\n schema: %v", text, compileErr, schemaErr)
			}
		}
	}
}
