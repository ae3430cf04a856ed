package safefile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock keeps other runs from a file that one run reads and later replaces. It locks an
// empty file beside it, since the file itself may not exist yet, and a replacement would
// not be locked. The system releases the lock of a process that is killed.
// A Lock is for one goroutine.
type Lock struct {
	path string
	seen fs.FileInfo // nil if there was no file
	held *flock.Flock
}

// NewLock notes the state of a file, which is about to be read. It does not lock it.
func NewLock(path string) *Lock {
	l := &Lock{path: path}
	l.Refresh()
	return l
}

// Refresh notes the state of the file, after the holder has replaced it.
func (l *Lock) Refresh() { l.seen, _ = os.Stat(l.path) }

// Acquire takes the lock, unless it has it. It fails at once if another run has it, or if the
// file is no longer as it was noted. Call it again before replacing the file: that check is
// all that guards against other programs, and on a file system that has no locks.
func (l *Lock) Acquire() error {
	if l.held == nil && ProbeFile(l.path) == nil && l.busy() { // a run that cannot write needs no lock
		return fmt.Errorf("%s is in use by another run, which may write it back; wait for that to end, or use a copy", l.path)
	}
	if now, _ := os.Stat(l.path); !Unchanged(l.seen, now) {
		l.Release()
		return fmt.Errorf("%s has changed since it was opened, and writing it back would undo that; run again", l.path)
	}
	return nil
}

// busy tries to take the lock, and reports whether another has it.
func (l *Lock) busy() bool {
	dir, name := filepath.Split(l.path)
	for {
		lock := flock.New(dir+"."+name+".lock", flock.SetPermissions(0o644))
		if locked, err := lock.TryLock(); !locked {
			return err == nil
		}
		// The last holder may have deleted the file between its opening and its locking here.
		own, err := lock.Stat()
		if named, _ := os.Stat(lock.Path()); err != nil || os.SameFile(own, named) {
			l.held = lock
			return false
		}
		_ = lock.Unlock() // it guards nothing
	}
}

// Release gives the lock up, if it has it. Its errors leave at worst an empty file.
func (l *Lock) Release() {
	if l.held == nil {
		return
	}
	open := os.Remove(l.held.Path()) != nil // Windows deletes no file that is open
	if _ = l.held.Unlock(); open {
		_ = os.Remove(l.held.Path())
	}
	l.held = nil
}

// Unchanged reports whether two looks at a path found the same file, not written between
// them. Either is nil if there was no file.
func Unchanged(before, after fs.FileInfo) bool {
	if before == nil || after == nil {
		return before == nil && after == nil
	}
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}
