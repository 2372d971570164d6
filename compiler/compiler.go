// Package compiler turns an access file, mcp-access.yaml, into the data that
// the Rego rules read, or into the list of its defects. It does no I/O and
// decides nothing: what the entries allow is the policy's business.
package compiler

import "gopkg.in/yaml.v3"

// Limits of an access file.
const (
	MaxBytes   = 2 << 20
	MaxEntries = 10_000
)

// Levels of access. An entry's mode is ReadOnly or ReadWrite; a test can also
// expect NoAccess.
const (
	NoAccess  = "none"
	ReadOnly  = "ro"
	ReadWrite = "rw"
)

// Position is a place in a file. Both numbers start at 1.
type Position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

// File is an access file without defects. Its tests have not been run.
type File struct {
	Name    string
	Entries []Entry
	Tests   []Test
}

// Entry gives the callers that match all its filters a mode and some paths.
type Entry struct {
	Name string `json:"name"`
	// Token is a token's id, or empty for any credential.
	Token string `json:"token,omitempty"`
	// OAuth is nil when the kind of credential does not matter.
	OAuth *bool `json:"oauth,omitempty"`
	// Users are in lower case. None means everyone.
	Users []string `json:"users"`
	Mode  string   `json:"mode"`
	// Paths are canonical, and end in a slash if they cover only a folder.
	// None means the whole project.
	Paths []string `json:"paths"`

	At      Position   `json:"-"`
	TokenAt Position   `json:"-"`
	UsersAt []Position `json:"-"`
	PathsAt []Position `json:"-"`
}

// Test states exactly what access some callers have to some paths.
type Test struct {
	Caller       Caller
	Expectations []Expectation
	At           Position
}

// Caller selects the callers of a test. A zero field means every value.
type Caller struct {
	User  string
	Token string
	OAuth *bool
}

// Expectation is one path of a test, spelt like an entry's paths.
type Expectation struct {
	// Access is NoAccess, ReadOnly or ReadWrite.
	Access string
	Path   string
	At     Position
}

// Compile reads the access file src. Its error is always Defects, each of
// which carries name as its file.
func Compile(name string, src []byte) (*File, error) {
	file, _, err := compile(name, src)
	return file, err
}

// compile also returns the syntax tree, for edits.
func compile(name string, src []byte) (*File, *yaml.Node, error) {
	r := newReader(name)
	file := &File{Name: name}
	root := r.parse(src)
	if root != nil {
		r.file(root, file)
	}
	if len(r.defects) > 0 {
		return nil, nil, r.sortedDefects()
	}
	return file, root, nil
}
