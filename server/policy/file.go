package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/postern-mcp/postern/compiler"
)

// File is an access file, ready for the rules. It must not be modified.
type File struct {
	Name string
	// Hash is the SHA-256 of its bytes, as in a document's contentHash.
	Hash string
	// Defects, if there are any, leave it without entries, so it denies everyone.
	Defects compiler.Defects
	Entries []compiler.Entry
	Tests   []compiler.Test

	data dataset
}

var noAccessFile = newDataset(ast.NewObject())

// Load compiles an access file for use. The name appears in its defects.
func (*Engine) Load(name string, source []byte) *File {
	sum := sha256.Sum256(source)
	file := &File{Name: name, Hash: hex.EncodeToString(sum[:]), data: noAccessFile}
	compiled, err := compiler.Compile(name, source)
	if err != nil {
		file.Defects, _ = errors.AsType[compiler.Defects](err)
		return file
	}
	file.Entries, file.Tests = compiled.Entries, compiled.Tests
	file.data = newDataset(ast.NewObject(field("access", accessTerm(compiled.Data()))))
	return file
}

// accessTerm is the JSON form of the data, built without the detour through
// JSON, which would double the time of the first call after a change.
func accessTerm(data compiler.Data) *ast.Term {
	entries := make([]*ast.Term, len(data.Entries))
	for i, entry := range data.Entries {
		item := ast.NewObject(
			field("name", text(entry.Name)),
			field("users", texts(entry.Users)),
			field("mode", text(entry.Mode)),
			field("paths", texts(entry.Paths)),
		)
		if entry.Token != "" {
			item.Insert(text("token"), text(entry.Token))
		}
		if entry.OAuth != nil {
			item.Insert(text("oauth"), ast.InternedTerm(*entry.OAuth))
		}
		entries[i] = ast.NewTerm(item)
	}
	return object(
		field("entries", ast.ArrayTerm(entries...)),
		field("by_token", indexTerm(data.ByToken)),
		field("by_user", indexTerm(data.ByUser)),
		field("open", positionsTerm(data.Open)),
	)
}

func indexTerm(index map[string][]int) *ast.Term {
	fields := make([][2]*ast.Term, 0, len(index))
	for key, positions := range index {
		fields = append(fields, field(key, positionsTerm(positions)))
	}
	return object(fields...)
}

func positionsTerm(positions []int) *ast.Term {
	terms := make([]*ast.Term, len(positions))
	for i, position := range positions {
		terms[i] = ast.InternedTerm(position)
	}
	return ast.ArrayTerm(terms...)
}
