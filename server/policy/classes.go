package policy

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/postern-mcp/postern/compiler"
)

// Class is a set of callers that some access files cannot tell apart.
type Class struct {
	// Users is empty for the users whom the files do not name.
	Users []string `json:"users,omitempty"`
	// Token is empty for OAuth grants and for tokens that the files do not name.
	Token string `json:"token,omitempty"`
	OAuth bool   `json:"oauth"`
}

func (c Class) String() string {
	switch {
	case c.OAuth:
		return c.who() + " with OAuth"
	case c.Token == "":
		return c.who() + " without OAuth"
	case len(c.Users) == 0:
		return "token " + printable(c.Token)
	}
	return c.who() + " with token " + printable(c.Token)
}

func (c Class) who() string {
	if len(c.Users) == 0 {
		return "any unnamed user"
	}
	return printable(abridge(c.Users, 5))
}

var everyCaller compiler.Caller

// member is one caller of a class. No file can name the empty user or token.
type member struct {
	user, token string
	oauth       bool
}

func (c Class) member() member {
	m := member{token: c.Token, oauth: c.OAuth}
	if len(c.Users) > 0 {
		m.user = c.Users[0]
	}
	return m
}

// population holds the names that some files use for callers.
type population struct {
	tokens []string
	// groups are the users, joined when exactly the same entries name them.
	groups [][]string
	// pairs are the users and tokens that one entry names together.
	pairs []Class
}

func populationOf(files ...*File) *population {
	usersOfToken := map[string][]string{}
	mentions := map[string][]byte{}
	serial := 0
	for _, file := range files {
		for _, entry := range file.Entries {
			serial++
			if entry.Token != "" {
				usersOfToken[entry.Token] = append(usersOfToken[entry.Token], entry.Users...)
			}
			for _, user := range entry.Users {
				mentions[user] = append(strconv.AppendInt(mentions[user], int64(serial), 36), ' ')
			}
		}
	}

	p := &population{tokens: slices.Sorted(maps.Keys(usersOfToken))}
	groupOf := map[string]int{}
	for _, user := range slices.Sorted(maps.Keys(mentions)) {
		i, known := groupOf[string(mentions[user])]
		if !known {
			i = len(p.groups)
			groupOf[string(mentions[user])] = i
			p.groups = append(p.groups, nil)
		}
		p.groups[i] = append(p.groups[i], user)
	}
	for _, token := range p.tokens {
		paired := map[int]bool{}
		for _, user := range usersOfToken[token] {
			if i := groupOf[string(mentions[user])]; !paired[i] {
				paired[i] = true
				p.pairs = append(p.pairs, Class{Users: p.groups[i], Token: token})
			}
		}
	}
	return p
}

// classes reaches every entry that a selected caller can match. It leaves out
// a named user with a named token unless one entry names both: such a caller
// gets the entry of that user alone, or that of the token alone.
func (p *population) classes(selected compiler.Caller) iter.Seq[Class] {
	return func(yield func(Class) bool) {
		base := Class{Token: selected.Token}
		groups, tokens, pairs := p.groups, p.tokens, p.pairs
		if selected.User != "" {
			base.Users, groups, pairs = []string{selected.User}, nil, nil
		}
		if selected.Token != "" {
			tokens, pairs = nil, nil
		}
		onlyOAuth := selected.OAuth != nil && *selected.OAuth
		withOAuth := onlyOAuth || selected.OAuth == nil && selected.Token == ""

		for _, users := range slices.Concat([][]string{base.Users}, groups) {
			if withOAuth && !yield(Class{Users: users, OAuth: true}) {
				return
			}
			if !onlyOAuth && !yield(Class{Users: users, Token: base.Token}) {
				return
			}
		}
		if onlyOAuth {
			return
		}
		for _, token := range tokens {
			if !yield(Class{Users: base.Users, Token: token}) {
				return
			}
		}
		for _, pair := range pairs {
			if !yield(pair) {
				return
			}
		}
	}
}
