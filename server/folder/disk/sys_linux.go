package disk

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const renameSwap, renameNoReplace = unix.RENAME_EXCHANGE, unix.RENAME_NOREPLACE

func renameAt(dir int, from, to string, flag uint32) error {
	return unix.Renameat2(dir, from, dir, to, uint(flag))
}

func changeTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Ctim.Unix()) }
