package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/postern-mcp/postern/store"
)

// swap is one edit in progress. No file is ever renamed over: the old one is
// moved aside, and is removed only once it proves to hold no unknown save.
type swap struct {
	Edit
	tree *Tree
	dir  *os.Root
	name string
	// part is being written. The two asides only ever hold finished files.
	part   string
	asides [2]string
}

func (t *Tree) newSwap(dir *os.Root, edit Edit) *swap {
	location := t.locate(edit.Path)
	stem := ".postern-" + store.Hash([]byte(edit.Path + edit.From + edit.To))[:16]
	return &swap{edit, t, dir, location[len(Parent(location)):], stem + ".part", [2]string{stem + ".1", stem + ".2"}}
}

func (s *swap) create(name string, content []byte, like fs.FileInfo) error {
	err := writeFile(s.dir, s.part, content, like)
	if err == nil {
		err = explainExisting(s.dir, name, s.place(s.part, name))
	}
	if err != nil {
		_ = s.dir.Remove(s.part)
	}
	return err
}

func (s *swap) replace(content []byte) error {
	old, err := s.dir.Lstat(s.name)
	if err != nil {
		return err
	}
	if scanned, ok := s.tree.File(s.Path); !ok || !unchanged(scanned.info, old) {
		return ErrChanged
	}
	if s.To == "" {
		err = s.place(s.name, s.asides[0])
	} else if err = writeFile(s.dir, s.part, content, old); err == nil {
		err = s.exchange(s.part, s.asides[0])
	}
	if err == nil && s.discard(s.asides[0]) {
		return nil
	}
	if err == nil {
		// A save got in first. It takes its name back.
		if err = ErrChanged; s.To != "" {
			_ = s.exchange(s.asides[0], s.asides[1])
		}
	}
	if cleanErr := s.clean(); cleanErr != nil {
		return cleanErr
	}
	return err
}

// exchange gives the file's name to from, and moves what had it to aside.
func (s *swap) exchange(from, aside string) error {
	if !s.tree.plainRenames {
		if err := s.place(from, aside); err != nil {
			return err
		}
		err := renameWith(s.dir, aside, s.name, renameSwap)
		if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		if err := s.place(aside, from); err != nil {
			return err
		}
	}
	if err := s.place(s.name, aside); err != nil {
		return err
	}
	err := s.place(from, s.name)
	if errors.Is(err, fs.ErrExist) {
		return ErrChanged
	}
	return err
}

// place renames a file unless the new name is taken.
func (s *swap) place(from, to string) error {
	if !s.tree.plainRenames {
		if err := renameWith(s.dir, from, to, renameNoReplace); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	// Linking and removing would lose a save to from that came in between.
	if from != s.name {
		if err := s.dir.Link(from, to); err == nil {
			return s.dir.Remove(from)
		}
	}
	if _, err := s.dir.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return s.dir.Rename(from, to)
}

// discard removes an aside if it holds one of the edit's own two versions.
func (s *swap) discard(aside string) bool {
	file, err := openToRead(s.dir, aside)
	if err != nil {
		return false
	}
	info, statErr := file.Stat()
	content, err := readAll(file)
	if hash := store.Hash(content); errors.Join(statErr, err) == nil && (hash == s.From || hash == s.To) && s.dir.Remove(aside) == nil {
		s.tree.hold(displaced{s.Edit, file, info, time.Now()})
		return true
	}
	file.Close()
	return false
}

// clean ends an edit that failed or was interrupted at any step.
func (s *swap) clean() error {
	_ = s.dir.Remove(s.part)
	for _, aside := range s.asides {
		if _, err := s.dir.Lstat(aside); err != nil {
			continue
		}
		content, _ := s.dir.ReadFile(aside)
		if store.Hash(content) != s.To && s.place(aside, s.name) == nil || s.discard(aside) {
			continue
		}
		_, err := s.beside(content, func(name string) error { return s.place(aside, name) })
		if err != nil {
			return err
		}
	}
	return nil
}

// Recover clears up after an edit that a crash may have interrupted.
func (t *Tree) Recover(edit Edit) error {
	err := t.inFolder(Parent(edit.Path), func(dir *os.Root) error { return t.newSwap(dir, edit).clean() })
	if errors.Is(err, ErrChanged) {
		return nil
	}
	return err
}

func readAll(file *os.File) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(file, 0, 1<<62))
}
