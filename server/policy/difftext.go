package policy

import (
	"fmt"
	"strings"
)

// DiffScope says what a diff does and does not speak of.
const DiffScope = "This speaks of the project door alone. Grants may narrow it further; the global door and the API ignore the file."

// String words the diff for a person.
func (d *Diff) String() string {
	var b strings.Builder
	for _, change := range d.Changes {
		fmt.Fprintf(&b, "%s\n  %s\n", change.Who(), change.Why())
		for _, p := range change.Paths {
			verb, now := "- loses", "denied"
			if p.Gain {
				verb, now = "+ gains", "allowed"
			}
			fmt.Fprintf(&b, "  %s %s -> %s on %s (%s %s is now %s)\n",
				verb, p.From, p.To, p.Where(), p.Witness.Tool, printable(p.Witness.Path), now)
		}
		b.WriteByte('\n')
	}
	if d.Truncated {
		fmt.Fprintf(&b, "The list stops at %d classes of caller.\n", maxListedClasses)
	}
	fmt.Fprintf(&b, "%s\n%s\n", d.Summary(), DiffScope)
	return b.String()
}

// Summary is the diff's verdict in a sentence.
func (d *Diff) Summary() string {
	switch {
	case d.Widens:
		return "The new file gives new access."
	case len(d.Changes) > 0:
		return "Nobody gains access."
	}
	return "Nobody gains or loses access."
}

// Who words the callers, joining those who change with and without OAuth.
func (c *Change) Who() string {
	var names []string
	for i := 0; i < len(c.Callers); i++ {
		class := c.Callers[i]
		if class.OAuth && i+1 < len(c.Callers) && c.Callers[i+1].member() == (member{user: class.member().user}) {
			names = append(names, class.who())
			i++
		} else {
			names = append(names, class.String())
		}
	}
	return strings.Join(names, "; ")
}

// Why words the entries that the callers match before and after.
func (c *Change) Why() string {
	switch {
	case c.OldEntry == c.NewEntry:
		return fmt.Sprintf("entry %q changed", c.NewEntry)
	case c.OldEntry == "":
		return fmt.Sprintf("matched no entry, now matches %q", c.NewEntry)
	case c.NewEntry == "":
		return fmt.Sprintf("matched %q, now matches no entry", c.OldEntry)
	}
	return fmt.Sprintf("matched %q, now matches %q", c.OldEntry, c.NewEntry)
}
