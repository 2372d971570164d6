package disk

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const renameSwap, renameNoReplace = unix.RENAME_SWAP, unix.RENAME_EXCL

func renameAt(dir int, from, to string, flag uint32) error {
	return unix.RenameatxNp(dir, from, dir, to, flag)
}

func changeTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Ctimespec.Unix()) }
