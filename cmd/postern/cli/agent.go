package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/policy"
)

// Paths is the --paths flag: canonical prefixes, from a comma-separated list.
// It is nil unless the flag is given, and an empty value is wrong usage, since
// an unset shell variable must not open the whole project.
type Paths []string

// UnmarshalText adds one flag's items.
func (p *Paths) UnmarshalText(text []byte) error {
	if strings.Trim(string(text), ", \t") == "" {
		return errors.New("it is empty; name at least one folder or document")
	}
	for _, written := range kong.SplitEscaped(string(text), ',') {
		prefix, err := compiler.Prefix(written)
		if err != nil {
			return fmt.Errorf("%s: %w", compiler.Quote(written), err)
		}
		*p = append(*p, prefix)
	}
	return nil
}

// String words the paths for a person.
func (p Paths) String() string {
	if len(p) == 0 {
		return "the whole project"
	}
	return strings.Join(p, ", ")
}

// Mode is the --mode flag. It is empty unless the flag is given.
type Mode policy.Mode

// UnmarshalText reads a mode in any letter case.
func (m *Mode) UnmarshalText(text []byte) error {
	*m = Mode(strings.ToLower(string(text)))
	if *m != compiler.ReadOnly && *m != compiler.ReadWrite {
		return errors.New("it must be ro or rw")
	}
	return nil
}
