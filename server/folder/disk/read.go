package disk

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"
)

// Reader reads files for one goroutine, keeping the last folder open.
type Reader struct {
	tree *Tree
	key  string
	dir  *os.Root
}

// Reader returns a reader that the caller must close.
func (t *Tree) Reader() *Reader { return &Reader{tree: t} }

// Close releases the open folder.
func (r *Reader) Close() {
	if r.dir != nil {
		r.dir.Close()
		r.dir = nil
	}
}

// Append adds a file's content to buffer. The content is the one that the
// file's stamp stands for, or else the error is ErrChanged.
func (r *Reader) Append(buffer []byte, path string) (_ []byte, err error) {
	file, ok := r.tree.File(path)
	if !ok {
		return buffer, ErrChanged
	}
	if key := Parent(path); r.dir == nil || key != r.key {
		r.Close()
		r.key = key
		r.dir, err = r.tree.openFolder(r.tree.locate(key))
	}
	if err == nil {
		buffer, err = appendFile(buffer, r.dir, file.info)
	}
	if isGone(err) {
		err = ErrChanged
	}
	return buffer, err
}

func appendFile(buffer []byte, dir *os.Root, scanned fs.FileInfo) ([]byte, error) {
	file, err := openToRead(dir, scanned.Name())
	if err != nil {
		return buffer, err
	}
	defer file.Close()
	size := int(scanned.Size())
	buffer = slices.Grow(buffer, size)
	_, err = file.ReadAt(buffer[len(buffer):len(buffer)+size], 0)
	// This also catches a link that has taken the file's place.
	after, statErr := file.Stat()
	if errors.Is(err, io.EOF) || statErr == nil && !unchanged(scanned, after) {
		return buffer, ErrChanged
	}
	if err = errors.Join(err, statErr); err != nil {
		return buffer, err
	}
	return buffer[:len(buffer)+size], nil
}

// openToRead does not wait for a writer should the name have become a pipe.
func openToRead(dir *os.Root, name string) (*os.File, error) {
	return dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func unchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

// stampOf condenses what a write to a file would change. File times advance in
// ticks, so a file written during the present tick could change again unseen,
// and has no stamp yet.
func stampOf(info fs.FileInfo, now time.Time) uint64 {
	changed, inode := identity(info)
	tick := 50 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if now.Sub(changed) < tick {
		return 0
	}
	var fields []byte
	for _, field := range []int64{info.Size(), info.ModTime().UnixNano(), changed.UnixNano(), int64(inode)} {
		fields = binary.LittleEndian.AppendUint64(fields, uint64(field))
	}
	sum := fnv.New64a()
	sum.Write(fields)
	return sum.Sum64() | 1
}
