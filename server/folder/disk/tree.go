// Package disk is the folder's side of a sync: what it holds, how it is read
// and written without losing a save, and when it changes. Links are never
// followed, and all access to its files goes through an os.Root.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/postern-mcp/postern/server/folder/carry"
)

// MaxFileSize is the size limit of a document.
const MaxFileSize = 8 << 20

var (
	// ErrChanged means that a file is no longer what the last scan found.
	ErrChanged = errors.New("it kept changing on disk")
	// ErrNoFolder means that the folder does not exist.
	ErrNoFolder = errors.New("there is no folder")
	// ErrVanished means that the folder itself was removed, moved or replaced.
	ErrVanished = errors.New("the folder has vanished")
)

// File is a carried file as a scan found it.
type File struct {
	info fs.FileInfo
	// Stamp changes when the file does. It is zero if it cannot be relied on.
	Stamp uint64
}

// Size is the file's length in bytes.
func (f File) Size() int64 { return f.info.Size() }

// folder is a carried folder. Its maps are keyed by canonical path.
type folder struct {
	// location is the path as the disk spells it, with a trailing slash.
	location string
	files    map[string]File
	folders  map[string]bool
	leftOut  map[string]carry.Reason
}

// Tree is a folder as it was last scanned. Folders in it are named by their
// canonical path with a trailing slash, and its top by "".
//
// Reads and writes of files may run together. Nothing else may.
type Tree struct {
	path     string
	root     *os.Root
	rootInfo fs.FileInfo
	dataInfo fs.FileInfo
	git      *gitContext
	filter   *carry.Filter
	// plainRenames does without the atomic exchange that only some systems have.
	plainRenames bool

	folders map[string]*folder
	count   int
	changed map[string]bool
	// ignoreChanges counts the changes to the ignore files of known folders.
	ignoreChanges int
	ignored       bool

	mu        sync.Mutex
	displaced []displaced
	lateSaves []LateSave
}

// RealPath returns the absolute path, free of links, that identifies a folder.
// Its last parts need not exist yet.
func RealPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		resolved, err = RealPath(filepath.Dir(dir))
		return filepath.Join(resolved, filepath.Base(dir)), err
	}
	return resolved, err
}

// CheckFolder says why the folder at a real path cannot be carried, if it cannot.
func CheckFolder(path, dataDir string) error {
	dataPath, err := RealPath(dataDir)
	if err != nil {
		return err
	}
	if rel, err := filepath.Rel(dataPath, path); err == nil && filepath.IsLocal(rel) {
		return fmt.Errorf("%s is part of the data folder, which is never carried; choose another --data", path)
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w %s", ErrNoFolder, path)
	}
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", path)
	}
	return err
}

// Open returns the unscanned tree of a folder that has passed CheckFolder. It
// carries only the given prefixes, if any, and never the data folder.
func Open(path, dataPath string, prefixes []string) (*Tree, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	git := findGit(path)
	dataInfo, _ := os.Stat(dataPath) // One that does not exist is not in the way.
	return &Tree{
		path: path, root: root, rootInfo: info, dataInfo: dataInfo, git: git,
		filter:  carry.NewFilter(carry.Rules{Paths: prefixes, IgnoreCase: git.ignoreCase, Windows: runtime.GOOS == "windows"}),
		folders: map[string]*folder{},
		changed: map[string]bool{},

		plainRenames: runtime.GOOS != "linux" && runtime.GOOS != "darwin",
	}, nil
}

// Close releases the folder.
func (t *Tree) Close() error {
	for _, d := range t.displaced {
		d.file.Close()
	}
	return t.root.Close()
}

// Check returns ErrVanished if the path no longer leads to the opened folder.
func (t *Tree) Check() error {
	if info, err := os.Stat(t.path); err != nil || !os.SameFile(info, t.rootInfo) {
		return ErrVanished
	}
	return nil
}

// Filter holds the rules that the scans have found.
func (t *Tree) Filter() *carry.Filter { return t.filter }

// IgnoreChanges grows each time a scan finds that ignore rules have changed.
func (t *Tree) IgnoreChanges() int { return t.ignoreChanges }

// Ignored reports that a checkout around the folder ignores all of it.
func (t *Tree) Ignored() bool { return t.ignored }

// Count is the number of carried files.
func (t *Tree) Count() int { return t.count }

// File returns the carried file with a canonical path.
func (t *Tree) File(path string) (File, bool) {
	if parent := t.folders[Parent(path)]; parent != nil {
		file, ok := parent.files[path]
		return file, ok
	}
	return File{}, false
}

// Exists reports whether anything, carried or not, is at a path.
func (t *Tree) Exists(path string) bool {
	_, err := t.root.Lstat(t.locate(path))
	return err == nil
}

// TakeChanged returns the files that may have come, gone or changed in the
// scans since it was last called.
func (t *Tree) TakeChanged() iter.Seq[string] {
	changed := t.changed
	t.changed = map[string]bool{}
	return maps.Keys(changed)
}

// LeftOut yields what is on disk and not carried. A folder counts as one.
func (t *Tree) LeftOut() iter.Seq2[string, carry.Reason] {
	return func(yield func(string, carry.Reason) bool) {
		for _, f := range t.folders {
			for path, why := range f.leftOut {
				if !yield(path, why) {
					return
				}
			}
		}
	}
}

// Parent returns the folder that holds a file or folder.
func Parent(path string) string {
	return path[:strings.LastIndexByte(strings.TrimSuffix(path, "/"), '/')+1]
}

// locate spells a canonical path as the disk does, as far as that is known.
func (t *Tree) locate(path string) string {
	if f := t.folders[path]; f != nil {
		return f.location
	}
	if path == "" {
		return ""
	}
	parent := Parent(path)
	if file, ok := t.File(path); ok {
		return t.locate(parent) + file.info.Name()
	}
	return t.locate(parent) + path[len(parent):]
}

// openFolder opens a folder by its location. A Root follows links that stay
// inside it, so each step checks that it took none.
func (t *Tree) openFolder(location string) (*os.Root, error) {
	dir, err := t.root.OpenRoot(".")
	for name := range strings.FieldsFuncSeq(location, func(r rune) bool { return r == '/' }) {
		if err != nil {
			break
		}
		parent := dir
		dir, err = openChild(parent, name)
		parent.Close()
	}
	return dir, err
}

func openChild(parent *os.Root, name string) (*os.Root, error) {
	named, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !named.IsDir() {
		return nil, ErrChanged
	}
	child, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := child.Stat("."); err != nil || !os.SameFile(named, opened) {
		child.Close()
		return nil, ErrChanged
	}
	return child, nil
}

func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrChanged)
}
