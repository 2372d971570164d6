package document

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/replica"
	"github.com/postern-mcp/postern/store"
)

// namespace keeps a name from being both a document and a folder. It counts the
// documents at each name, or under it if the name ends in a slash.
type namespace map[string]int64

// rivals returns the names that must be unused for a document to be created.
func rivals(path string) []string {
	names := []string{path + "/"}
	for folder := range store.FoldersAbove(path) {
		if folder != "" {
			names = append(names, strings.TrimSuffix(folder, "/"))
		}
	}
	return names
}

// readNamespace reads the counts that bear on creating the absent paths. The
// rivals of a document that exists start at 0, so they need no reading.
func readNamespace(ctx context.Context, change *replica.Change, project string, absent []string) (namespace, error) {
	wanted := map[string]bool{}
	for _, path := range absent {
		for _, name := range rivals(path) {
			wanted[name] = true
		}
	}
	if len(wanted) == 0 {
		return namespace{}, nil
	}
	return change.CountNames(ctx, change.Tenant, project, slices.Collect(maps.Keys(wanted)))
}

// take counts a step, unless it would create a document against a rival.
func (n namespace) take(step store.Step) error {
	if step.After != nil && step.Before == nil {
		path := step.After.Path
		for i, name := range rivals(path) {
			switch {
			case n[name] <= 0:
			case i == 0:
				return fault.New(fault.PathConflict, "%q is a folder, so it cannot be a document too. Choose another name.", path)
			default:
				return fault.New(fault.PathConflict, "%q is a document, so it cannot be a folder too. Choose another folder.", name)
			}
		}
	}
	n.count(step, 1)
	return nil
}

// count adds a step's effect, or takes it away again if sign is -1.
func (n namespace) count(step store.Step, sign int64) {
	if step.After == nil || step.Growth() == 0 {
		return
	}
	by := sign * step.Growth()
	n[step.After.Path] += by
	for folder := range store.FoldersAbove(step.After.Path) {
		n[folder] += by
	}
}
