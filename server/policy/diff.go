package policy

import (
	"cmp"
	"slices"
)

// Limits of a diff. Files that reorder many token entries against many user
// entries differ for every pairing of the two, which nobody could read.
const (
	maxListedClasses = 30_000
	maxComparisons   = 4_000_000
)

// Diff is how the project door's answers differ under two access files.
type Diff struct {
	// Widens says that somebody gains something, ro to rw included.
	Widens bool `json:"widens"`
	// Changes lists those with a gain first.
	Changes []*Change `json:"changes"`
	// Truncated says that there are more changes than listed. Widens is still
	// exact, and if it is set, a gain is listed.
	Truncated bool `json:"truncated"`
}

// Change is what happens to the callers who go from one entry to another.
type Change struct {
	// OldEntry and NewEntry are empty where no entry matches.
	OldEntry string       `json:"oldEntry"`
	NewEntry string       `json:"newEntry"`
	Callers  []Class      `json:"callers"`
	Paths    []PathChange `json:"paths"`
}

// Widens reports whether the callers gain anything.
func (c *Change) Widens() bool {
	return slices.ContainsFunc(c.Paths, func(p PathChange) bool { return p.Gain })
}

// Diff compares two access files. A nil or defective one denies everyone.
// owners gives the user of each token id, where that is known: any other token
// is taken to be possibly anyone's. Grants and operator's rules play no part.
func (e *Engine) Diff(oldFile, newFile *File, owners map[string]string) (*Diff, error) {
	none := &File{data: noAccessFile}
	d := &differ{
		before:  newAtlas(e.survey(cmp.Or(oldFile, none))),
		after:   newAtlas(e.survey(cmp.Or(newFile, none))),
		changes: map[[2]int]*Change{},
		diff:    &Diff{Changes: []*Change{}},
	}
	d.compareAll(populationOf(d.before.file, d.after.file), owners)
	if err := cmp.Or(d.before.err, d.after.err, d.err); err != nil {
		return nil, err
	}
	slices.SortStableFunc(d.diff.Changes, func(a, b *Change) int {
		return cmp.Compare(rankOfGain(a), rankOfGain(b))
	})
	return d.diff, nil
}

func rankOfGain(c *Change) int {
	if c.Widens() {
		return 0
	}
	return 1
}

type differ struct {
	before, after    *atlas
	changes          map[[2]int]*Change // by the two positions
	diff             *Diff
	listed, compared int
	err              error
}

// placed is a class with its place in each file.
type placed struct {
	Class
	before, after placement
}

func (d *differ) compareAll(callers *population, owners map[string]string) {
	var users, tokens []placed
	paired := map[member]bool{}
	for class := range callers.classes(everyCaller) {
		if owner, known := owners[class.Token]; known {
			if class.Users != nil {
				continue
			}
			class.Users = []string{owner}
		}
		p := placed{class, d.before.place(class.member()), d.after.place(class.member())}
		if !d.compare(p) {
			return
		}
		switch hasUser, hasToken := class.Users != nil, class.Token != ""; {
		case hasUser && hasToken:
			paired[class.member()] = true
		case hasToken:
			tokens = append(tokens, p)
		case hasUser && !class.OAuth:
			users = append(users, p)
		}
	}

	// A user with a token is in a class of its own only if it goes with the
	// token in one file and with the user in the other.
	for t := range tokens {
		for u := range users {
			token, user := &tokens[t], &users[u]
			var before, after placement
			switch {
			case token.before.position < user.before.position && user.after.position < token.after.position:
				before, after = token.before, user.after
			case user.before.position < token.before.position && token.after.position < user.after.position:
				before, after = user.before, token.after
			default:
				continue
			}
			class := Class{Users: user.Users, Token: token.Token}
			if before.ceiling != after.ceiling && !paired[class.member()] && !d.compare(placed{class, before, after}) {
				return
			}
		}
	}
}

// compare lists the change to one class, and reports whether to go on.
func (d *differ) compare(p placed) bool {
	if p.before.ceiling == p.after.ceiling {
		return true
	}
	key := [2]int{p.before.position, p.after.position}
	change := d.changes[key]
	if change == nil {
		before, after := d.before.chart(p.before), d.after.chart(p.after)
		if d.compared += 1 + (len(before.regions)+len(after.regions))/20; d.compared > maxComparisons {
			d.err = errTooManyQuestions
			return false
		}
		if d.diff.Truncated && !gains(before, after) {
			return true
		}
		change = &Change{
			OldEntry: d.before.entryName(p.before.position),
			NewEntry: d.after.entryName(p.after.position),
			Paths:    pathChanges(before, after),
		}
		if len(change.Paths) == 0 {
			return true
		}
		d.changes[key] = change
		d.diff.Changes = append(d.diff.Changes, change)
		d.diff.Widens = d.diff.Widens || change.Widens()
	} else if d.diff.Truncated {
		return true
	}
	change.Callers = append(change.Callers, p.Class)
	d.listed++
	d.diff.Truncated = d.listed >= maxListedClasses
	return !d.diff.Truncated || !d.diff.Widens
}
