package compiler

import (
	"errors"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/compiler/names"
)

const (
	maxNameBytes = 256
	secretCause  = "a token's secret is written here; the token key takes the token's id, and this token should be revoked"
)

var (
	fileShape   = &shape{"the file", []string{"default", "access", "tests"}}
	entryShape  = &shape{"an entry of access", []string{"name", "token", "oauth", "users", "mode", "paths"}}
	testShape   = &shape{"an item of tests", []string{"caller", NoAccess, ReadOnly, ReadWrite}}
	callerShape = &shape{"caller", []string{"user", "token", "oauth"}}

	errPattern   = errors.New(`paths are prefixes, not patterns, so "*" has no meaning; "spec/" covers everything under spec`)
	errWholePath = errors.New("it names no folder or document; an entry without paths opens the whole project")
)

func (r *reader) file(root *yaml.Node, file *File) {
	keys := r.mapping(root, fileShape)
	if keys == nil {
		return
	}
	rule := r.required(keys, root, "default", `add "default: deny"`)
	if value := r.text(rule, "default"); value != "" && !strings.EqualFold(value, "deny") {
		r.report(at(rule), `default must be "deny", not %s`, Quote(value))
	}
	file.Entries = r.entries(r.required(keys, root, "access", `"access: []" denies everyone`))
	for _, node := range r.list(keys["tests"], "tests") {
		file.Tests = append(file.Tests, r.test(node))
	}
}

func (r *reader) required(keys fields, parent *yaml.Node, key, advice string) *yaml.Node {
	value, given := keys[key]
	if !given {
		r.report(at(parent), "%s is missing; %s", key, advice)
	}
	return value
}

func (r *reader) list(node *yaml.Node, key string) []*yaml.Node {
	switch {
	case node == nil:
		return nil
	case !isList(node):
		r.report(at(node), `%s must be a list, with "- " before each item, not %s`, key, describe(node))
		return nil
	case len(node.Content) > MaxEntries:
		r.report(at(node.Content[MaxEntries]), "%s has more than the limit of 10,000 entries", key)
		return nil
	}
	return r.oneOrMany(node)
}

func (r *reader) entries(list *yaml.Node) []Entry {
	nodes := r.list(list, "access")
	entries := make([]Entry, len(nodes))
	namedOn := make(map[string]int, len(nodes))
	for i, node := range nodes {
		entry := r.entry(node)
		entry.At = at(list.Content[i])
		if line, repeated := namedOn[entry.Name]; repeated {
			r.report(entry.At, "the name %s is repeated; the entry on line %d has it too", Quote(entry.Name), line)
		} else if entry.Name != "" {
			namedOn[entry.Name] = entry.At.Line
		}
		entries[i] = entry
	}
	return entries
}

func (r *reader) entry(node *yaml.Node) Entry {
	keys := r.mapping(node, entryShape)
	if keys == nil {
		return Entry{}
	}
	entry := Entry{
		Name: r.entryName(r.required(keys, node, "name", "each entry needs one of its own")),
		Mode: r.mode(r.required(keys, node, "mode", `add "mode: ro" or "mode: rw"`)),
	}
	if entry.Token, entry.OAuth = r.credential(keys); entry.Token != "" {
		entry.TokenAt = at(keys["token"])
	}
	for _, item := range r.oneOrMany(keys["users"]) {
		entry.Users = append(entry.Users, r.user(item, "users"))
		entry.UsersAt = append(entry.UsersAt, at(item))
	}
	for _, item := range r.oneOrMany(keys["paths"]) {
		entry.Paths = append(entry.Paths, r.path(item, "paths"))
		entry.PathsAt = append(entry.PathsAt, at(item))
	}
	return entry
}

func (r *reader) test(node *yaml.Node) Test {
	test := Test{At: at(node)}
	keys := r.mapping(node, testShape)
	if keys == nil {
		return test
	}
	if caller := keys["caller"]; caller != nil {
		filters := r.mapping(caller, callerShape)
		test.Caller.User = r.user(filters["user"], "user")
		test.Caller.Token, test.Caller.OAuth = r.credential(filters)
	}
	for _, access := range []string{NoAccess, ReadOnly, ReadWrite} {
		for _, item := range r.oneOrMany(keys[access]) {
			test.Expectations = append(test.Expectations, Expectation{Access: access, Path: r.path(item, access), At: at(item)})
		}
	}
	if len(test.Expectations) == 0 {
		r.report(test.At, "an item of tests expects nothing; list paths under none, ro or rw")
	}
	return test
}

func (r *reader) entryName(node *yaml.Node) string {
	name := r.text(node, "name")
	switch {
	case len(name) > maxNameBytes:
		r.report(at(node), "name is longer than the limit of %d bytes", maxNameBytes)
	case strings.ContainsFunc(name, unicode.IsControl):
		r.report(at(node), "name cannot have a control character or a line break")
	}
	return name
}

func (r *reader) mode(node *yaml.Node) string {
	written := r.text(node, "mode")
	mode := strings.ToLower(written)
	if mode != "" && mode != ReadOnly && mode != ReadWrite {
		r.report(at(node), `mode must be "ro" or "rw", not %s`, Quote(written))
	}
	return mode
}

// credential reads the token and oauth filters, of an entry or of a test's caller.
func (r *reader) credential(keys fields) (token string, oauth *bool) {
	node := keys["token"]
	token, oauth = r.text(node, "token"), r.oauth(keys["oauth"])
	switch {
	case secretLike.MatchString(token):
		if node.Line != r.secretLine {
			r.report(at(node), secretCause)
		}
	case strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' || c == ',' || c == '*' }):
		r.report(at(node), "token must be the id of one token")
	}
	if token != "" && oauth != nil && *oauth {
		r.report(at(keys["oauth"]), `token with "oauth: true" matches nobody, as token never matches an OAuth grant; remove one of them`)
	}
	return token, oauth
}

func (r *reader) oauth(node *yaml.Node) *bool {
	if node == nil {
		return nil
	}
	if tag := node.ShortTag(); (tag == "!!bool" || tag == "!!str") && len(node.Value) <= len("false") {
		switch strings.ToLower(node.Value) {
		case "true", "yes", "y", "on":
			return new(true)
		case "false", "no", "n", "off":
			return new(false)
		}
	}
	r.report(at(node), "oauth must be true or false")
	return nil
}

// user refuses a name that nobody can have: its entry would never match, and a
// later, wider entry would decide for the person who was meant.
func (r *reader) user(node *yaml.Node, key string) string {
	written := r.text(node, key)
	if written == "" {
		return ""
	}
	user, err := names.User(written)
	if err != nil {
		r.report(at(node), "%s has %s, but %v", key, Quote(written), err)
	}
	return user
}

func (r *reader) path(node *yaml.Node, key string) string {
	written := r.text(node, key)
	if written == "" {
		return ""
	}
	path, err := Prefix(written)
	if err != nil {
		r.report(at(node), "%s has %s, but %v", key, Quote(written), err)
	}
	return path
}

// Prefix returns the canonical form of one item of an entry's paths.
func Prefix(written string) (string, error) {
	path, err := docpath.Parse(written)
	switch {
	case err != nil:
		return "", err
	case path.Name == "":
		return "", errWholePath
	case strings.Contains(path.Name, "*"):
		return "", errPattern
	}
	return path.String(), nil
}
