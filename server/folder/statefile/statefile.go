// Package statefile locks and writes the private files in which the data folder
// remembers folders.
package statefile

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock reserves a file for this process until the lock is closed or the process
// ends. If another process has it, the error is busy.
func Lock(name string, busy error) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(name + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = busy
	}
	return lock, err
}

// Replace writes a locked file, all or nothing.
func Replace(name string, content []byte) error {
	file, err := os.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
