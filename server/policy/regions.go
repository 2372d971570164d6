package policy

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/compiler/docpath"
)

// region is a set of documents that some prefixes cannot tell apart.
type region struct {
	// path is one document, or a folder less the regions inside it. A folder
	// ends in a slash, and "" is the project's root.
	path string
	// example is a document in the region.
	example string
}

// anyReserved stands for the reserved name in all its letter cases. It lies
// between the root and every reserved path. No prefix can hold a star.
const anyReserved = docpath.ReservedFolder + "*"

// regionsOf divides the project at the prefixes and at the reserved name. A
// region comes before those inside it.
func regionsOf(prefixes ...[]string) []region {
	bounds := map[string]bool{}
	for _, prefix := range slices.Concat(prefixes...) {
		bounds[prefix] = true
		bounds[folderOf(prefix)] = true
	}
	delete(bounds, "")
	regions := make([]region, 0, len(bounds)+2)
	add := func(path, example string) {
		if example != "" {
			regions = append(regions, region{path, example})
		}
	}
	add("", unusedName("", bounds))
	add(anyReserved, unusedReservedName(bounds))
	for _, path := range slices.Sorted(maps.Keys(bounds)) {
		if isFolder(path) {
			add(path, unusedName(path, bounds))
		} else {
			add(path, path)
		}
	}
	return regions
}

// unusedName is empty only for a folder whose path leaves no room for a document.
func unusedName(folder string, taken map[string]bool) string {
	name := folder + "example.md"
	for i := int64(0); taken[name] || len(name) > docpath.MaxBytes; i++ {
		if name = folder + strconv.FormatInt(i, 36); len(name) > docpath.MaxBytes {
			return ""
		}
	}
	return name
}

// unusedReservedName is empty only if every spelling is taken.
func unusedReservedName(taken map[string]bool) string {
	if folder := docpath.ReservedFolder + "/"; !taken[folder] {
		return unusedName(folder, taken)
	}
	for capitals := range 1 << len(docpath.ReservedFolder) {
		name := []byte(docpath.ReservedFolder)
		for i := range name {
			if capitals>>i&1 == 1 {
				name[i] = strings.ToUpper(docpath.ReservedFolder)[i]
			}
		}
		if !taken[string(name)] {
			return string(name)
		}
	}
	return ""
}

// regionsWithin divides what one prefix names at some others.
func regionsWithin(prefix string, others []string) []region {
	return slices.DeleteFunc(regionsOf(others, []string{prefix}), func(r region) bool {
		return r.path != prefix && !strings.HasPrefix(r.path, folderOf(prefix))
	})
}

// Examples names one document for each part of a folder that the standing's
// prefixes could treat differently. The folder ends in a slash, or is "".
func (s *Standing) Examples(folder string) []string {
	var examples []string
	for _, r := range regionsWithin(folder, s.Prefixes) {
		examples = append(examples, r.example)
	}
	return examples
}

// nearest finds the value for a region, or for the closest one around it.
func nearest[V any](byRegion map[string]V, path string) V {
	for {
		if value, ok := byRegion[path]; ok || path == "" {
			return value
		}
		path = parentOf(path)
	}
}

func parentOf(path string) string {
	parent := path[:strings.LastIndexByte(strings.TrimSuffix(path, "/"), '/')+1]
	if parent == "" && docpath.IsReserved(path) {
		return anyReserved
	}
	return parent
}

func isFolder(path string) bool { return path == "" || strings.HasSuffix(path, "/") }

func folderOf(prefix string) string {
	if isFolder(prefix) {
		return prefix
	}
	return prefix + "/"
}
