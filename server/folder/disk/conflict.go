package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postern-mcp/postern/store"
)

const (
	// holdTime is how long a replaced file is watched for a late write, and
	// maxHeld bounds the descriptors spent on that.
	holdTime = 5 * time.Second
	maxHeld  = 128
)

// ConflictName names the copy that keeps another version of a file. The name
// depends only on the version, so repeating an interrupted run makes no second
// copy. The extension stays last, so the copy opens like the original.
func ConflictName(name, hash string, attempt int) string {
	const maxStem, maxExtension = 200, 20
	extension := path.Ext(name)
	if len(extension) > maxExtension {
		extension = ""
	}
	stem := strings.TrimSuffix(name, extension)
	stem = strings.ToValidUTF8(stem[:min(len(stem), maxStem)], "") + ".conflict-" + hash[:8]
	if attempt > 0 {
		stem += fmt.Sprint("-", attempt+1)
	}
	return stem + extension
}

// KeepCopy writes another version of a path beside it, as private as the
// original, and returns the copy's path. If a file is where the path needs a
// folder, the copy goes beside that file.
func (t *Tree) KeepCopy(original string, content []byte) (copyPath string, err error) {
	key := Parent(original)
	for t.folders[key] == nil {
		key = Parent(key)
	}
	err = t.inFolder(key, func(dir *os.Root) error {
		s := t.newSwap(dir, Edit{Path: key + strings.ReplaceAll(original[len(key):], "/", "-"), To: store.Hash(content)})
		var like fs.FileInfo
		if file, ok := t.File(original); ok {
			like = file.info
		}
		name, err := s.beside(content, func(name string) error {
			if existing, err := dir.ReadFile(name); err == nil && bytes.Equal(existing, content) {
				return nil
			}
			return s.create(name, content, like)
		})
		syncFolder(dir)
		copyPath = key + name
		return err
	})
	return copyPath, err
}

// beside offers names for a conflict copy until put finds one that is free.
func (s *swap) beside(content []byte, put func(name string) error) (name string, err error) {
	const attempts = 100
	for attempt := range attempts {
		name = ConflictName(path.Base(s.Path), store.Hash(content), attempt)
		err = put(name)
		if !errors.Is(err, fs.ErrExist) && !errors.Is(err, ErrChanged) && !errors.Is(err, ErrCollision) {
			break
		}
	}
	return name, err
}

// displaced is a file that has lost its name. An editor that opened it before
// then can still write to it, and that save exists nowhere else.
type displaced struct {
	Edit
	file  *os.File
	info  fs.FileInfo
	since time.Time
}

// LateSave is content that was written to a file after it had been replaced.
type LateSave struct {
	Path    string
	Content []byte
}

func (t *Tree) hold(d displaced) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.displaced = append(t.displaced, d); len(t.displaced) > maxHeld {
		t.release(t.displaced[0])
		t.displaced = t.displaced[1:]
	}
}

func (t *Tree) release(d displaced) {
	defer d.file.Close()
	content, err := readAll(d.file)
	if hash := store.Hash(content); err == nil && hash != d.From && hash != d.To {
		t.lateSaves = append(t.lateSaves, LateSave{d.Path, content})
	}
}

// written reports whether the file has been written to, and then left alone.
func (d displaced) written() bool {
	info, err := d.file.Stat()
	return err == nil && info.Size() > 0 && !unchanged(d.info, info) && time.Since(info.ModTime()) > 200*time.Millisecond
}

// TakeLateSaves lets go of the replaced files that have been held long enough,
// or of all, and returns what was written to them meanwhile.
func (t *Tree) TakeLateSaves(all bool) []LateSave {
	t.displaced = slices.DeleteFunc(t.displaced, func(d displaced) bool {
		done := all || time.Since(d.since) > holdTime || d.written()
		if done {
			t.release(d)
		}
		return done
	})
	saves := t.lateSaves
	t.lateSaves = nil
	return saves
}
