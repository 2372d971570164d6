package compiler

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Empty is an access file that denies everyone.
const Empty = "# The first entry that matches a caller decides.\ndefault: deny\naccess: []\n"

var (
	// ErrNoEntry means that the file has no entry of the name given.
	ErrNoEntry = errors.New("the access file has no such entry")
	// ErrEntangled means that an edit would have changed more than its entry.
	ErrEntangled = errors.New("the entry cannot be changed on its own, because of the file's anchors or layout; edit the file by hand")
)

// AddEntry puts entry at the top of the file src. Like ChangeEntry and
// RemoveEntry it keeps the comments, layout, line endings and encoding, and
// fails with Defects if src is defective or the result would be.
func AddEntry(name string, src []byte, entry Entry) ([]byte, error) {
	e, err := newEditor(name, src)
	if err != nil {
		return nil, err
	}
	e.prepend(e.access, spellFields(entry))
	edited := e.apply()
	got, err := Compile(name, edited)
	if err != nil {
		return nil, err
	}
	return e.confirm(edited, got, slices.Insert(e.file.Entries, 0, entry))
}

// ChangeEntry gives the entry called entryName a mode and canonical paths.
func ChangeEntry(name string, src []byte, entryName, mode string, paths []string) ([]byte, error) {
	e, index, err := editorAt(name, src, entryName)
	if err != nil {
		return nil, err
	}
	node, entry := e.access.value.Content[index], &e.file.Entries[index]
	if node.Kind != yaml.MappingNode {
		return nil, ErrEntangled
	}
	if entry.Mode != mode {
		e.set(node, "mode", spellText(mode))
	}
	if !sameItems(entry.Paths, paths) {
		if list := lookUp(node, "paths"); list.value != nil && isList(list.value) && !isFlow(list.value) {
			e.setItems(list, entry.Paths, paths)
		} else {
			e.set(node, "paths", spellList(paths))
		}
	}
	entry.Mode, entry.Paths = mode, paths
	return e.finish(e.file.Entries)
}

// RemoveEntry takes the entry called entryName out. Comments above it stay.
func RemoveEntry(name string, src []byte, entryName string) ([]byte, error) {
	e, index, err := editorAt(name, src, entryName)
	if err != nil {
		return nil, err
	}
	e.remove(e.access, index)
	return e.finish(slices.Delete(e.file.Entries, index, index+1))
}

func newEditor(name string, src []byte) (*editor, error) {
	file, root, err := compile(name, src)
	if err != nil {
		return nil, err
	}
	access := lookUp(root, "access")
	if access.value == nil || access.value.Kind != yaml.SequenceNode {
		return nil, ErrEntangled
	}
	return &editor{source: newSource(src), encoding: encodingOf(src), file: file, access: access}, nil
}

func editorAt(name string, src []byte, entryName string) (*editor, int, error) {
	e, err := newEditor(name, src)
	if err != nil {
		return nil, 0, err
	}
	index := slices.IndexFunc(e.file.Entries, func(entry Entry) bool { return entry.Name == entryName })
	if index < 0 {
		return nil, 0, ErrNoEntry
	}
	return e, index, nil
}

func (e *editor) finish(want []Entry) ([]byte, error) {
	edited := e.apply()
	got, err := Compile(e.file.Name, edited)
	if err != nil {
		return nil, ErrEntangled
	}
	return e.confirm(edited, got, want)
}

// confirm makes editing the text safe: whatever the layout, the result means
// what was asked for or is not returned.
func (e *editor) confirm(edited []byte, got *File, want []Entry) ([]byte, error) {
	if !slices.EqualFunc(got.Entries, want, sameEntry) || !slices.EqualFunc(got.Tests, e.file.Tests, sameTest) {
		return nil, ErrEntangled
	}
	return edited, nil
}

func sameEntry(a, b Entry) bool {
	return a.Name == b.Name && a.Token == b.Token && sameOAuth(a.OAuth, b.OAuth) && a.Mode == b.Mode &&
		sameItems(a.Users, b.Users) && sameItems(a.Paths, b.Paths)
}

func sameTest(a, b Test) bool {
	return a.Caller.User == b.Caller.User && a.Caller.Token == b.Caller.Token && sameOAuth(a.Caller.OAuth, b.Caller.OAuth) &&
		slices.EqualFunc(a.Expectations, b.Expectations, func(a, b Expectation) bool { return a.Access == b.Access && a.Path == b.Path })
}

func sameOAuth(a, b *bool) bool { return a == b || a != nil && b != nil && *a == *b }

func sameItems(a, b []string) bool {
	set := func(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
	return slices.Equal(set(a), set(b))
}

// spellFields writes each of an entry's fields as "key: value".
func spellFields(entry Entry) []string {
	var spelt []string
	add := func(key, value string) { spelt = append(spelt, key+": "+value) }
	add("name", spellText(entry.Name))
	if entry.Token != "" {
		add("token", spellText(entry.Token))
	}
	if entry.OAuth != nil {
		add("oauth", fmt.Sprint(*entry.OAuth))
	}
	if len(entry.Users) > 0 {
		add("users", spellList(entry.Users))
	}
	add("mode", spellText(entry.Mode))
	if len(entry.Paths) > 0 {
		add("paths", spellList(entry.Paths))
	}
	return spelt
}

func spellList(items []string) string {
	spelt := make([]string, len(items))
	for i, item := range items {
		spelt[i] = spellText(item)
	}
	return "[" + strings.Join(spelt, ", ") + "]"
}

// plainText has none of the characters that mean something in YAML.
var plainText = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./@+-]*$`)

// spellText quotes text unless it reads back as itself, which 007 and true do not.
func spellText(text string) string {
	var read any
	if plainText.MatchString(text) && yaml.Unmarshal([]byte(text), &read) == nil && read == text {
		return text
	}
	return fmt.Sprintf("%q", text) // Go's escapes are a subset of YAML's.
}
