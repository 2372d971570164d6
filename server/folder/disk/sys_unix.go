//go:build linux || darwin

package disk

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// identity returns when a file last changed, by a time that programs cannot set
// back, and its inode.
func identity(info fs.FileInfo) (changed time.Time, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return changeTime(stat), stat.Ino
}

// keepOwner does what the user may: only root can give a file away.
func keepOwner(file *os.File, old fs.FileInfo) {
	stat := old.Sys().(*syscall.Stat_t)
	if file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
}

// renameWith renames within dir, in a way that os.Root does not offer.
func renameWith(dir *os.Root, from, to string, flag uint32) error {
	file, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer file.Close()
	err = renameAt(int(file.Fd()), from, to, flag)
	if errors.Is(err, syscall.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

// syncFolder makes renames durable where the file system can.
func syncFolder(dir *os.Root) {
	if file, err := dir.Open("."); err == nil {
		_ = file.Sync()
		file.Close()
	}
}
