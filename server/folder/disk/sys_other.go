//go:build !linux && !darwin

package disk

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

const renameSwap, renameNoReplace = 1, 2

func identity(info fs.FileInfo) (changed time.Time, inode uint64) { return info.ModTime(), 0 }

func keepOwner(*os.File, fs.FileInfo) {}

func renameWith(*os.Root, string, string, uint32) error { return errors.ErrUnsupported }

func syncFolder(*os.Root) {}
