// Package docpath defines the one canonical spelling of a document's path.
// The compiler, the policy's input and the store all use it, so that a rule
// and the operation it guards always speak of the same document.
package docpath

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// MaxBytes is the length limit of a canonical path.
	MaxBytes = 1024
	// ReservedFolder holds a project's configuration.
	ReservedFolder = "_vance"
	// AccessFile is the document that governs the project door.
	AccessFile = ReservedFolder + "/config/mcp-access.yaml"
)

// The reasons for which a path is invalid. None quotes the path, so each is
// safe to show anywhere.
var (
	ErrParent    = errors.New(`a path cannot have a ".." segment`)
	ErrSpace     = errors.New("a path segment cannot begin or end with white space")
	ErrBackslash = errors.New(`a path cannot have a backslash; separate folders with "/"`)
	ErrControl   = errors.New("a path cannot have a control character")
	ErrEncoding  = errors.New("a path must be valid UTF-8")
	ErrTooLong   = errors.New("a path cannot be longer than 1,024 bytes")
	ErrEmpty     = errors.New("a document's path cannot be empty")
	ErrFolder    = errors.New(`a document's path cannot end with "/", which names a folder`)
)

// Path is a canonical path.
type Path struct {
	// Name has no leading or trailing slash. It is empty for the project's root.
	Name string
	// Slash reports that the path was written as a folder, as in "spec/".
	// It is false for the root.
	Slash bool
}

// String spells the path with its trailing slash, if it was given one.
func (p Path) String() string {
	if p.Slash {
		return p.Name + "/"
	}
	return p.Name
}

// Parse makes raw canonical. It does not allocate for a clean ASCII path.
func Parse(raw string) (Path, error) {
	raw = strings.TrimSpace(raw)
	name, slash := strings.CutSuffix(raw, "/")
	if isCleanASCII(name) {
		return Path{Name: name, Slash: slash}, nil
	}
	name, err := rebuild(raw)
	if err != nil || name == "" {
		return Path{}, err
	}
	return Path{Name: name, Slash: slash || strings.HasSuffix(raw, "/.")}, nil
}

// Document returns the canonical path of the document that raw names.
func Document(raw string) (string, error) {
	path, err := Parse(raw)
	switch {
	case err != nil:
		return "", err
	case path.Name == "":
		return "", ErrEmpty
	case path.Slash:
		return "", ErrFolder
	}
	return path.Name, nil
}

// Prefix is Parse for an argument that names a folder, where "*" is another
// way to write the whole project.
func Prefix(raw string) (Path, error) {
	path, err := Parse(raw)
	if path == (Path{Name: "*"}) {
		return Path{}, nil
	}
	return path, err
}

// Folder returns the folder that raw names as the text that all its documents
// start with: "spec/" for "spec" or "spec/", and "" for the whole project.
func Folder(raw string) (string, error) {
	path, err := Prefix(raw)
	switch {
	case err != nil || path.Name == "":
		return "", err
	case len(raw) == len(path.Name)+1 && raw[:len(path.Name)] == path.Name && raw[len(path.Name)] == '/':
		return raw, nil
	}
	return path.Name + "/", nil
}

// IsReserved reports whether a canonical path is ReservedFolder or lies under
// it, in any letter case.
func IsReserved(canonical string) bool {
	first, _, _ := strings.Cut(canonical, "/")
	return strings.EqualFold(first, ReservedFolder)
}

// isCleanASCII reports whether name is ASCII and already canonical.
func isCleanASCII(name string) bool {
	if len(name) > MaxBytes {
		return false
	}
	start := 0
	for i := 0; i <= len(name); i++ {
		if i < len(name) && name[i] != '/' {
			if c := name[i]; c < ' ' || c > '~' || c == '\\' {
				return false
			}
			continue
		}
		segment := name[start:i]
		if segment == "" || segment == "." || segment == ".." || segment[0] == ' ' || name[i-1] == ' ' {
			return false
		}
		start = i + 1
	}
	return true
}

// maxShrink bounds how many times shorter NFC can make a text, so that a huge
// segment is refused before it is normalised.
const maxShrink = 4

func rebuild(raw string) (string, error) {
	var name []byte
	for segment := range strings.SplitSeq(raw, "/") {
		if segment == "" || segment == "." {
			continue
		}
		if err := checkSegment(segment); err != nil {
			return "", err
		}
		if len(name) > 0 {
			name = append(name, '/')
		}
		name = append(name, norm.NFC.String(segment)...)
		if len(name) > MaxBytes {
			return "", ErrTooLong
		}
	}
	return string(name), nil
}

func checkSegment(segment string) error {
	switch {
	case len(segment) > maxShrink*MaxBytes:
		return ErrTooLong
	case segment == "..":
		return ErrParent
	case !utf8.ValidString(segment):
		return ErrEncoding
	case strings.ContainsFunc(segment, unicode.IsControl):
		return ErrControl
	case strings.Contains(segment, `\`):
		return ErrBackslash
	case strings.TrimSpace(segment) != segment:
		return ErrSpace
	}
	return nil
}
