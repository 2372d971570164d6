package disk

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/folder/carry"
)

// Scan reads the whole folder.
func (t *Tree) Scan() error { return t.rescan("", true) }

// Rescan reads the given folders again, and any that are new in them.
func (t *Tree) Rescan(folders []string) error {
	slices.Sort(folders)
	for _, key := range slices.Compact(folders) {
		for key != "" && t.folders[key] == nil {
			key = Parent(key)
		}
		if err := t.rescan(key, false); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) rescan(key string, deep bool) error {
	location := t.locate(key)
	dir, err := t.openFolder(location)
	if err == nil {
		err = t.scan(dir, key, location, deep)
		dir.Close()
	}
	switch {
	case err == nil:
		return nil
	case key != "":
		// The parent's scan tells a folder that has gone from one that is unreadable.
		t.forget(key)
		return t.rescan(Parent(key), false)
	case t.Check() != nil:
		return ErrVanished
	}
	return fmt.Errorf("reading %s: %w", t.path, err)
}

func (t *Tree) scan(dir *os.Root, key, location string, deep bool) error {
	now := time.Now()
	entries, err := list(dir)
	if err != nil {
		return err
	}
	ignores, err := t.ignoreFiles(dir, location, entries)
	if err != nil {
		return err
	}
	old := t.folders[key]
	if t.filter.SetIgnores(key, ignores) && old != nil {
		t.ignoreChanges++
		deep = true
	}
	if old == nil {
		old = &folder{}
	}
	found := &folder{location, make(map[string]File, len(entries)), map[string]bool{}, map[string]carry.Reason{}}
	t.folders[key] = found

	spellings := make(map[string]int, len(entries))
	for _, entry := range entries {
		spellings[norm.NFC.String(entry.Name())]++
	}
	for _, entry := range entries {
		name := norm.NFC.String(entry.Name())
		path := key + name
		if why := t.judgeName(path, entry); why != "" {
			found.leftOut[path] = why
			t.filter.Block(path, "")
			continue
		}
		why := t.judgeEntry(entry, spellings[name])
		switch {
		case why != "":
		case entry.IsDir():
			why = t.scanChild(dir, found, path+"/", entry.Name(), deep)
		default:
			found.files[path] = File{entry, stampOf(entry, now)}
		}
		if t.filter.Block(path, why); why != "" {
			found.leftOut[path] = why
		}
	}
	t.compare(old, found)
	return nil
}

func (t *Tree) scanChild(parent *os.Root, into *folder, key, name string, deep bool) carry.Reason {
	location := into.location + name + "/"
	if known := t.folders[key]; deep || known == nil || known.location != location {
		dir, err := openChild(parent, name)
		if err == nil {
			err = t.scan(dir, key, location, true)
			dir.Close()
		}
		if isGone(err) {
			return ""
		}
		if err != nil {
			return carry.Unreadable
		}
	}
	into.folders[key] = true
	return ""
}

func (t *Tree) judgeName(path string, entry fs.FileInfo) carry.Reason {
	if why := t.filter.Entry(path, entry.IsDir()); why != "" {
		return why
	}
	if canonical, err := docpath.Document(path); err != nil || canonical != path {
		return carry.InvalidName
	}
	return ""
}

func (t *Tree) judgeEntry(entry fs.FileInfo, spellings int) carry.Reason {
	switch {
	case spellings > 1:
		return carry.Ambiguous
	case entry.Mode()&fs.ModeSymlink != 0:
		return carry.Link
	case entry.IsDir():
		if os.SameFile(entry, t.dataInfo) {
			return carry.DataFolder
		}
	case !entry.Mode().IsRegular():
		return carry.Special
	case entry.Size() > MaxFileSize:
		return carry.TooLarge
	}
	return ""
}

// compare notes what differs between two scans of a folder.
func (t *Tree) compare(old, found *folder) {
	t.count += len(found.files) - len(old.files)
	for path, file := range found.files {
		if file.Stamp == 0 || file.Stamp != old.files[path].Stamp {
			t.changed[path] = true
		}
	}
	for path := range old.files {
		if _, ok := found.files[path]; !ok {
			t.changed[path] = true
		}
	}
	for path := range old.leftOut {
		if found.leftOut[path] == "" {
			t.filter.Block(path, "")
		}
	}
	for key := range old.folders {
		if !found.folders[key] {
			t.forget(key)
		}
	}
}

func (t *Tree) forget(key string) {
	if old := t.folders[key]; old != nil {
		t.compare(old, &folder{})
		t.filter.SetIgnores(key, nil)
		delete(t.folders, key)
	}
}

func list(dir *os.Root) ([]fs.FileInfo, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdir(-1)
}
