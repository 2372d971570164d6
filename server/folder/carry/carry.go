// Package carry decides which paths travel between a folder and its project.
// It does no I/O, so the server applies a share's rules without its disk.
package carry

import (
	"maps"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler/docpath"
)

// Reason says why a path is left out. It is empty for one that is carried.
type Reason string

// The reasons, worded to follow a path or a count.
const (
	Hidden      Reason = "named with a leading dot"
	Ignored     Reason = "ignored by git"
	Reserved    Reason = "reserved for the project's configuration"
	Outside     Reason = "outside the shared paths"
	Link        Reason = "a link"
	Special     Reason = "a special file"
	DataFolder  Reason = "the server's data folder"
	InvalidName Reason = "not a valid document name"
	Unnameable  Reason = "a name that the folder's file system cannot hold"
	TooLarge    Reason = "larger than the limit of 8 MiB"
	Ambiguous   Reason = "spelled on disk in two ways that make the same document name"
	Unreadable  Reason = "unreadable"
)

// Accidental reports that the path was meant to be carried and cannot be. Such
// a file is named to the user, and its document is left as it is.
func (r Reason) Accidental() bool {
	return slices.Contains([]Reason{InvalidName, Unnameable, TooLarge, Ambiguous, Unreadable}, r)
}

// maxNameBytes is the longest file name on common file systems.
const maxNameBytes = 255

// Rules is all that decides what one folder carries.
type Rules struct {
	// Paths are canonical prefixes. None means the whole folder.
	Paths []string `json:"paths,omitempty"`
	// Ignores holds the ignore files that apply from each folder down, weakest
	// first. A key is "" or ends in a slash.
	Ignores map[string][]IgnoreFile `json:"ignores,omitempty"`
	// Blocked holds the paths that are left out for what is on disk there.
	Blocked map[string]Reason `json:"blocked,omitempty"`
	// IgnoreCase is git's core.ignoreCase.
	IgnoreCase bool `json:"ignoreCase,omitempty"`
	// Windows rules out the names that it reserves.
	Windows bool `json:"windows,omitempty"`
}

// Filter applies Rules. Any number of goroutines may use one that none changes.
type Filter struct {
	rules   Rules
	ignores map[string][]ignoreList
	version int
}

// NewFilter prepares rules for use.
func NewFilter(rules Rules) *Filter {
	f := &Filter{rules: rules, ignores: map[string][]ignoreList{}}
	f.rules.Ignores = map[string][]IgnoreFile{}
	f.rules.Blocked = map[string]Reason{}
	maps.Copy(f.rules.Blocked, rules.Blocked)
	for folder, files := range rules.Ignores {
		f.SetIgnores(folder, files)
	}
	return f
}

// Rules returns the rules, which are valid until the filter next changes.
func (f *Filter) Rules() Rules { return f.rules }

// Version grows whenever the rules change.
func (f *Filter) Version() int { return f.version }

// SetIgnores replaces a folder's ignore files and reports whether they differ.
func (f *Filter) SetIgnores(folder string, files []IgnoreFile) bool {
	if slices.Equal(f.rules.Ignores[folder], files) {
		return false
	}
	f.version++
	delete(f.rules.Ignores, folder)
	delete(f.ignores, folder)
	for _, file := range files {
		f.rules.Ignores[folder] = append(f.rules.Ignores[folder], file)
		f.ignores[folder] = append(f.ignores[folder], parseIgnoreFile(file, f.rules.IgnoreCase))
	}
	return true
}

// Block leaves out a path and all under it. An empty reason lets it in again.
func (f *Filter) Block(path string, why Reason) {
	if f.rules.Blocked[path] == why {
		return
	}
	f.version++
	if why == "" {
		delete(f.rules.Blocked, path)
	} else {
		f.rules.Blocked[path] = why
	}
}

// Document returns why a canonical path is left out, and the part of the path,
// perhaps all of it, that the reason is about.
func (f *Filter) Document(path string) (why Reason, at string) {
	for end := 1; end <= len(path); end++ {
		isFolder := end < len(path)
		if isFolder && path[end] != '/' {
			continue
		}
		at = path[:end]
		if why = f.Entry(at, isFolder); why != "" {
			return why, at
		}
		if why = f.rules.Blocked[at]; why != "" {
			return why, at
		}
	}
	return "", ""
}

// Entry judges by its name alone a file or folder whose parent is carried.
func (f *Filter) Entry(path string, isFolder bool) Reason {
	name := path[strings.LastIndexByte(path, '/')+1:]
	switch {
	case strings.HasPrefix(name, "."):
		return Hidden
	case docpath.IsReserved(path):
		return Reserved
	case !f.withinPaths(path, isFolder):
		return Outside
	case f.ignored(path, isFolder):
		return Ignored
	case len(name) > maxNameBytes, f.rules.Windows && reservedOnWindows(name):
		return Unnameable
	}
	return ""
}

// withinPaths also admits the folders that lead to a prefix.
func (f *Filter) withinPaths(path string, isFolder bool) bool {
	return len(f.rules.Paths) == 0 || slices.ContainsFunc(f.rules.Paths, func(prefix string) bool {
		return prefix == path || under(path, strings.TrimSuffix(prefix, "/")) || isFolder && under(prefix, path)
	})
}

func under(path, folder string) bool {
	return len(path) > len(folder) && path[len(folder)] == '/' && path[:len(folder)] == folder
}

// ignored asks the nearest ignore file that has an opinion, as git does.
func (f *Filter) ignored(path string, isFolder bool) bool {
	for end := len(path); end >= 0; {
		end = strings.LastIndexByte(path[:end], '/')
		for _, list := range slices.Backward(f.ignores[path[:end+1]]) {
			if ignored, matched := list.match(path[end+1:], isFolder); matched {
				return ignored
			}
		}
	}
	return false
}

func reservedOnWindows(name string) bool {
	if strings.ContainsAny(name, `<>:"|?*`) || strings.HasSuffix(name, ".") {
		return true
	}
	stem, _, _ := strings.Cut(strings.ToUpper(name), ".")
	if len(stem) == 4 && '0' <= stem[3] && stem[3] <= '9' {
		return stem[:3] == "COM" || stem[:3] == "LPT"
	}
	return slices.Contains([]string{"CON", "PRN", "AUX", "NUL"}, stem)
}
