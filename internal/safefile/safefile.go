// Package safefile writes files that are either whole or absent.
package safefile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write gives path the bytes that fill writes. They go to a temporary file that
// then takes the path's name, so a failure leaves the earlier file as it was,
// and a reader in another process sees one or the other. It does not wait for
// the disk, which suits what can be made again.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	d, err := newDraft(path, perm, fill)
	if err != nil {
		return err
	}
	defer d.discard()
	return d.publish()
}

// WriteBytes is Write for content that is already in memory.
func WriteBytes(path string, perm fs.FileMode, content []byte) error {
	return Write(path, perm, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Batch writes files that belong together, and that must outlast a power cut:
// none takes its name before all are on the disk. The zero value is an empty batch.
type Batch struct{ drafts []*draft }

// Add writes what path is to hold. A file that it replaces passes on its permissions.
func (b *Batch) Add(path string, fill func(io.Writer) error) error {
	earlier, missing := os.Lstat(path)
	if missing == nil && earlier.IsDir() {
		return blame(path, errors.New("a folder has that name"))
	}
	d, err := newDraft(path, 0o666, fill)
	if err != nil {
		return err
	}
	if missing == nil && earlier.Mode().IsRegular() {
		_ = d.file.Chmod(earlier.Mode().Perm()) // some file systems have no permissions
	}
	if err := d.file.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		d.discard()
		return blame(path, err)
	}
	b.drafts = append(b.drafts, d)
	return nil
}

// Commit gives each file its name.
func (b *Batch) Commit() error {
	for _, d := range b.drafts {
		if err := d.publish(); err != nil {
			return err
		}
	}
	return nil
}

// Discard drops what was not committed. Every batch must end with it.
func (b *Batch) Discard() {
	for _, d := range b.drafts {
		d.discard()
	}
	b.drafts = nil
}

// Probe returns an error if dir takes no new file, as when it is missing or read-only.
func Probe(dir string) error {
	d, err := newDraft(filepath.Join(dir, "probe"), 0o600, func(io.Writer) error { return nil })
	if err != nil {
		return blame(dir, err)
	}
	d.discard()
	return nil
}

// ProbeFile is Probe for a file that is to be updated. Renaming would replace a read-only one too.
func ProbeFile(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err == nil {
			_ = f.Close() // nothing was written
		}
		if errors.Is(err, fs.ErrPermission) || info.Mode().Perm()&0o222 == 0 {
			return blame(path, errors.New("the file is read-only"))
		}
	}
	return Probe(filepath.Dir(path))
}

// Same reports whether two paths lead to one file, through any links, or would once it is written.
func Same(a, b string) bool {
	same := func(a, b string) bool {
		x, errA := os.Stat(a)
		y, errB := os.Stat(b)
		return errA == nil && errB == nil && os.SameFile(x, y)
	}
	dirA, nameA := filepath.Split(a)
	dirB, nameB := filepath.Split(b)
	return same(a, b) || nameA == nameB && same(dirA+".", dirB+".")
}

// draft is a file that is yet to take its path. Where the system allows, it has
// no name at all until then, so that a killed process leaves nothing behind.
type draft struct {
	file      *os.File
	path      string
	temporary string
	named     bool // the file is at temporary
}

func temporaryIn(dir string) string { return filepath.Join(dir, ".tandem-"+rand.Text()) }

func newDraft(path string, perm fs.FileMode, fill func(io.Writer) error) (*draft, error) {
	d := &draft{path: path, temporary: temporaryIn(filepath.Dir(path))}
	var err error
	if d.file, err = createUnnamed(filepath.Dir(path), perm); err != nil {
		if d.file, err = os.OpenFile(d.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm); err != nil {
			return nil, blame(path, err)
		}
		d.named = true
	}
	w := bufio.NewWriter(d.file)
	if err = fill(w); err == nil {
		err = w.Flush()
	}
	if err != nil {
		d.discard()
		return nil, blame(path, err)
	}
	return d, nil
}

func (d *draft) publish() error {
	if !d.named {
		if err := giveName(d.file, d.temporary); err != nil {
			return blame(d.path, err)
		}
		d.named = true
	}
	err := d.file.Close()
	if err == nil {
		err = os.Rename(d.temporary, d.path)
	}
	if err != nil {
		return blame(d.path, err)
	}
	d.named = false
	return nil
}

// discard does nothing to a draft that was published. Its errors follow one that says more.
func (d *draft) discard() {
	_ = d.file.Close()
	if d.named {
		_ = os.Remove(d.temporary)
	}
}

// blame names the file that the caller asked for, not the temporary one.
func blame(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}
