package compiler

import _ "embed" // for Schema

// Schema is the access file's JSON Schema, for editors. Only Compile sees
// everything: a schema cannot tell that a name is repeated, for instance.
//
//go:embed mcp-access.schema.json
var Schema string
