package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/postern-mcp/postern/server/folder/statefile"
	"github.com/postern-mcp/postern/store"
)

// ErrBusy means that another process is syncing the same folder and project.
var ErrBusy = errors.New("another push, pull or share is running for this folder and project")

// side is where a write goes.
type side string

const (
	toDisk    side = "disk"
	toProject side = "project"
)

// agreement is what the two sides last had in common at one path.
type agreement struct {
	// hash is "" if neither had the path.
	hash string
	// version is no later than the project's version that had the hash. It tells
	// that one from an older one with the same content, which a backup may hold.
	version int64
	// stamp, unless zero, is a stamp of the file that is known to have that hash.
	stamp uint64
	// writing is set while next is being written to one side, so that after a
	// crash this process's own write is not taken for somebody's change.
	writing side
	next    string
}

// ledger remembers the agreements in a file of lines, where the last line about
// a path counts. Losing its end costs at worst a needless conflict copy.
type ledger struct {
	name string
	lock *flock.Flock
	// file is nil in a dry run.
	file *os.File

	mu      sync.Mutex
	entries map[string]agreement
	unsaved []byte
	lines   int
}

func openLedger(dataDir, projectID, dir string, readOnly bool) (_ *ledger, err error) {
	name := filepath.Join(dataDir, "folders", store.Hash([]byte(projectID + "\n" + dir))[:32])
	l := &ledger{name: name, entries: map[string]agreement{}}
	if !readOnly {
		if l.lock, err = statefile.Lock(name, ErrBusy); err != nil {
			return nil, err
		}
	}
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	torn := false
	for line := range strings.Lines(string(text)) {
		torn = !l.parse(line) || torn
	}
	switch {
	case err != nil || readOnly:
	case torn:
		err = l.rewrite()
	default:
		err = l.reopen()
	}
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

// A canonical path has no tab or line break.
func appendLine(to []byte, path string, a agreement) []byte {
	return fmt.Appendf(to, "%s\t%d\t%x\t%s\t%s\t%s\n", a.hash, a.version, a.stamp, a.writing, a.next, path)
}

func (l *ledger) parse(line string) bool {
	line, complete := strings.CutSuffix(line, "\n")
	fields := strings.Split(line, "\t")
	if !complete || len(fields) != 6 || strings.Contains(line, "\x00") {
		return false
	}
	version, _ := strconv.ParseInt(fields[1], 10, 64)
	stamp, _ := strconv.ParseUint(fields[2], 16, 64)
	l.apply(fields[5], agreement{fields[0], version, stamp, side(fields[3]), fields[4]})
	return true
}

func (l *ledger) apply(path string, a agreement) {
	l.lines++
	if a == (agreement{}) {
		delete(l.entries, path)
	} else {
		l.entries[path] = a
	}
}

func (l *ledger) get(path string) agreement {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries[path]
}

func (l *ledger) set(path string, a agreement) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries[path] != a {
		l.apply(path, a)
		l.unsaved = appendLine(l.unsaved, path, a)
	}
}

// announce notes a write that is about to be made. A save must follow first.
func (l *ledger) announce(path string, to side, next string) {
	a := l.get(path)
	a.writing, a.next = to, next
	l.set(path, a)
}

// withdraw notes that an announced write did not happen.
func (l *ledger) withdraw(path string) { l.announce(path, "", "") }

// save writes out what was set. If durable, that survives a loss of power too.
func (l *ledger) save(durable bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil || len(l.unsaved) == 0 {
		return nil
	}
	const slack = 1000
	if l.lines > 4*len(l.entries)+slack {
		return l.rewrite()
	}
	_, err := l.file.Write(l.unsaved)
	l.unsaved = l.unsaved[:0]
	if err == nil && durable {
		err = l.file.Sync()
	}
	return err
}

// rewrite replaces the file by one with a single line for each path.
func (l *ledger) rewrite() error {
	var text []byte
	for path, a := range l.entries {
		text = appendLine(text, path, a)
	}
	if l.file != nil {
		l.file.Close()
	}
	l.lines, l.unsaved = len(l.entries), nil
	if err := statefile.Replace(l.name, text); err != nil {
		return err
	}
	return l.reopen()
}

func (l *ledger) reopen() (err error) {
	l.file, err = os.OpenFile(l.name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

func (l *ledger) close() error {
	err := l.save(true)
	if l.file != nil {
		err = errors.Join(err, l.file.Close())
	}
	if l.lock != nil {
		err = errors.Join(err, l.lock.Close())
	}
	return err
}
