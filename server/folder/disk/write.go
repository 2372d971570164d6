package disk

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/postern-mcp/postern/server/folder/carry"
)

var (
	// ErrCollision means that the file system takes a name for another one.
	ErrCollision = errors.New("this file system cannot tell its name from another in the folder; rename one of them")
	// ErrObstacle means that a file is where a folder is needed, or the reverse.
	ErrObstacle = errors.New("on disk, a file is where it needs a folder, or a folder where it needs a file")
)

// Edit replaces one version of a file by another. Each is given by its hash,
// or by "" for no file.
type Edit struct{ Path, From, To string }

// MakeRoom creates the folders that a new file needs.
func (t *Tree) MakeRoom(path string) error {
	if t.isLeftOut(path) || t.folders[path+"/"] != nil && !t.removeIfEmpty(path+"/") {
		return ErrObstacle
	}
	return t.makeFolder(Parent(path))
}

func (t *Tree) isLeftOut(path string) bool {
	parent := t.folders[Parent(path)]
	return parent != nil && parent.leftOut[path] != ""
}

func (t *Tree) makeFolder(key string) error {
	if key == "" || t.folders[key] != nil {
		return nil
	}
	parentKey, path := Parent(key), strings.TrimSuffix(key, "/")
	if _, ok := t.File(path); ok || t.isLeftOut(path) {
		return ErrObstacle
	}
	if err := t.makeFolder(parentKey); err != nil {
		return err
	}
	parent, name := t.folders[parentKey], path[len(parentKey):]
	err := t.inFolder(parentKey, func(dir *os.Root) error {
		return explainExisting(dir, name, dir.Mkdir(name, 0o777))
	})
	if err != nil {
		return err
	}
	parent.folders[key] = true
	t.folders[key] = &folder{parent.location + name + "/", nil, map[string]bool{}, map[string]carry.Reason{}}
	return nil
}

// explainExisting tells a name that has appeared since the scan from one that
// only seems to exist, as "Spec" does beside "spec" on some file systems.
func explainExisting(dir *os.Root, name string, err error) error {
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	entries, err := list(dir)
	if err != nil {
		return err
	}
	_, err = dir.Lstat(name)
	if err != nil || slices.ContainsFunc(entries, func(entry fs.FileInfo) bool { return entry.Name() == name }) {
		return ErrChanged
	}
	return ErrCollision
}

// Prune removes the folders that a deleted file has left empty, as git does.
func (t *Tree) Prune(path string) {
	key := Parent(path)
	for key != "" && t.removeIfEmpty(key) {
		key = Parent(key)
	}
}

func (t *Tree) removeIfEmpty(key string) bool {
	location := t.locate(key)
	// The trailing slash keeps Remove from taking a file of that name.
	if t.inFolder(Parent(key), func(dir *os.Root) error { return dir.Remove(location[len(Parent(location)):]) }) != nil {
		return false
	}
	t.forget(key)
	if parent := t.folders[Parent(key)]; parent != nil {
		delete(parent.folders, key)
	}
	return true
}

// Flush makes the writes to a folder survive a loss of power.
func (t *Tree) Flush(key string) {
	_ = t.inFolder(key, func(dir *os.Root) error { syncFolder(dir); return nil })
}

func (t *Tree) inFolder(key string, do func(dir *os.Root) error) error {
	dir, err := t.openFolder(t.locate(key))
	if err == nil {
		err = do(dir)
		dir.Close()
	}
	if isGone(err) {
		return ErrChanged
	}
	return err
}

// Apply carries out an edit, given the content of its new version. If the file
// is not the version that the edit expects, even through a save at that very
// moment, the file stays and the error is ErrChanged. After a crash, the caller
// must pass the edit to Recover.
func (t *Tree) Apply(edit Edit, content []byte) error {
	return t.inFolder(Parent(edit.Path), func(dir *os.Root) error {
		w := t.newSwap(dir, edit)
		if edit.From == "" {
			return w.create(w.name, content, nil)
		}
		return w.replace(content)
	})
}

// writeFile writes a finished, durable file with the mode and owner of old.
func writeFile(dir *os.Root, name string, content []byte, old fs.FileInfo) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) && dir.Remove(name) == nil {
		file, err = dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if old != nil {
		keepOwner(file, old)
		err = errors.Join(err, file.Chmod(old.Mode().Perm()))
	}
	return errors.Join(err, file.Sync(), file.Close())
}
