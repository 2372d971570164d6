package console

import (
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/store"
)

const (
	treeWidth = 30
	treeDepth = 8
)

// treeNode is a row of the sidebar's tree, which is open along one path.
type treeNode struct {
	Path, URL string
	Current   bool
	// More stands for the rest of the folder at Path.
	More     bool
	Children []treeNode
}

// children returns a page of what a folder holds, and where the next page starts.
func (v *visit) children(folder, after string, most int) (paths []string, next string, _ error) {
	entries, more, err := take(v.docs.Entries(v.ctx, store.Page{Folder: folder, After: after, Limit: most + 1}), most)
	if err != nil {
		return nil, "", err
	}
	for _, entry := range entries {
		paths = append(paths, entry.Path)
	}
	if more {
		next = paths[most-1]
	}
	slices.SortStableFunc(paths, foldersFirst)
	return paths, next, nil
}

// foldersFirst orders a page for people, with the project's configuration after its other folders.
func foldersFirst(a, b string) int {
	rank := func(path string) int {
		switch {
		case !isFolder(path):
			return 2
		case docpath.IsReserved(path):
			return 1
		}
		return 0
	}
	return rank(a) - rank(b)
}

// openTree fills the sidebar's tree, down to a path that exists.
func (v *visit) openTree(current string) (err error) {
	v.Tree, err = v.branch("", current, treeDepth)
	return err
}

func (v *visit) branch(folder, current string, depth int) ([]treeNode, error) {
	paths, next, err := v.children(folder, "", treeWidth)
	if err != nil {
		return nil, err
	}
	onward := current
	if i := strings.IndexByte(current[len(folder):], '/'); i >= 0 {
		onward = current[:len(folder)+i+1]
	}
	if onward != folder && !slices.Contains(paths, onward) {
		paths = append(paths, onward)
	}
	nodes := make([]treeNode, 0, len(paths)+1)
	for _, path := range paths {
		node := treeNode{Path: path, URL: v.To("docs", path), Current: path == current}
		if path == onward && isFolder(path) && depth > 1 {
			if node.Children, err = v.branch(path, current, depth-1); err != nil {
				return nil, err
			}
		}
		nodes = append(nodes, node)
	}
	if next != "" {
		nodes = append(nodes, treeNode{Path: folder, URL: query(v.To("docs", folder), "after", next), More: true})
	}
	return nodes, nil
}
