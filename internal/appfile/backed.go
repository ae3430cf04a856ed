package appfile

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/format/npy"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// This file is about arrays with backed: true, which a run reads from their file when it
// needs them, and writes back when it is done.

// backing is the file behind an array.
type backing struct {
	path    string
	missing bool
	lock    *safefile.Lock
}

// findBacking returns nil for an array that is not backed. An app file may have come from
// anyone, so it can have nothing written but .npy files in or below its own folder.
func (a *App) findBacking(name string, fields map[string]*node) (*backing, error) {
	n, file := fields["backed"], fields["file"]
	if n.Empty() {
		return nil, nil
	}
	if backed, err := n.Bool("backed"); err != nil || !backed {
		return nil, err
	} else if file == nil {
		return nil, n.Errorf("array %s is backed by no file; add file: %[1]s.npy", name)
	}
	path, err := a.path(file)
	if err != nil {
		return nil, err
	}
	_, err = os.Lstat(path)
	b := &backing{missing: errors.Is(err, fs.ErrNotExist)}
	if b.missing && (fields["type"].Empty() || fields["shape"].Empty()) {
		return nil, file.Errorf("there is no file %s; to have it made, give array %s a type and a shape", path, name)
	}
	if b.missing {
		b.path, err = realPath(filepath.Dir(path))
		b.path = filepath.Join(b.path, filepath.Base(path))
	} else {
		b.path, err = realPath(path)
	}
	folder, unknown := realPath(filepath.Dir(a.file))
	if err = errors.Join(err, unknown); err != nil {
		return nil, file.Wrap(err)
	}
	if inside, err := filepath.Rel(folder, b.path); err != nil || !filepath.IsLocal(inside) || filepath.Ext(inside) != ".npy" {
		return nil, file.Errorf("a backed array's file is written, so it must be a .npy file in or below the app file's folder, which %s is not", b.path)
	}
	for _, other := range a.arrays {
		if other.backing != nil && safefile.Same(other.backing.path, b.path) {
			return nil, file.Errorf("%s backs array %s already", path, other.name)
		}
	}
	b.lock = safefile.NewLock(b.path)
	return b, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// checkBacking refuses what would give the file another type or shape.
func (d *declaration) checkBacking() error {
	switch {
	case d.backing == nil || d.backing.missing:
		return nil
	case d.npy == nil:
		return d.Errorf("%s is not in the format .npy, and so cannot back array %s", d.backing.path, d.name)
	case !slices.Equal(d.shape, d.npy.Shape):
		return d.Errorf("a backed array has its file's shape, but %v, and %s has %v", d, d.backing.path, d.npy.Shape)
	}
	if err := d.buffer.checkType(d.npy); err != nil {
		return d.Errorf("a backed array has its file's type, but %w", err)
	}
	return nil
}

func (t typed[T]) checkType(f *npy.File) error { return npy.CheckType[T](f) }

// CheckBacked returns an error if the file of a backed array could not be written.
func (a *App) CheckBacked() error {
	for _, d := range a.arrays {
		if d.backing == nil {
			continue
		}
		if err := safefile.ProbeFile(d.backing.path); err != nil {
			return d.Errorf("array %s could not be written back: %w; allow that, or leave out backed", d.name, err)
		}
	}
	return nil
}

// HasBacked reports whether a file backs any array.
func (a *App) HasBacked() bool {
	return slices.ContainsFunc(a.arrays, func(d *declaration) bool { return d.backing != nil })
}

// Lock keeps other runs from the backed files, and fails if one has changed since the app was
// loaded. Among ranks, all call it and the first holds the locks.
func (a *App) Lock(ctx context.Context, node *cluster.Node) error {
	if !a.HasBacked() {
		return nil
	}
	_, err := cluster.OnFirst(ctx, node, "locking files", nil, func(context.Context) (bool, error) {
		for _, d := range a.arrays {
			if d.backing == nil {
				continue
			}
			if err := d.backing.lock.Acquire(); err != nil {
				a.Unlock()
				return false, d.Wrap(err)
			}
		}
		return true, nil
	})
	return err
}

// Unlock undoes Lock.
func (a *App) Unlock() {
	for _, d := range a.arrays {
		if d.backing != nil {
			d.backing.lock.Release()
		}
	}
}

// BackedBy returns the name of the array that a file backs, or "".
func (a *App) BackedBy(path string) string {
	for _, d := range a.arrays {
		if d.backing != nil && safefile.Same(path, d.backing.path) {
			return d.name
		}
	}
	return ""
}

// Release reads what WriteBack will need of a file that is about to be replaced. After a
// swap, a backed name may have an array whose unread parts are still there.
func (a *App) Release(ctx context.Context, path string) error {
	for name, d := range a.arrays {
		final := a.final(name)
		if d.backing == nil || final.npy == nil || !safefile.Same(path, final.path) {
			continue
		}
		// What may have been written is never read from its source again.
		if err := data.ViewOf(final.buffer.array()).Stream(ctx, data.Write, false, func([]byte, *data.Layout) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// WriteBack replaces the files of the backed arrays that are new or have changed, returns
// their paths, and unlocks all. Each gets the array that its name ends with.
func (a *App) WriteBack(ctx context.Context, node *cluster.Node) (paths []string, err error) {
	var batch safefile.Batch
	defer batch.Discard()
	var replaced []*backing
	for name, d := range a.arrays {
		if d.backing == nil {
			continue
		}
		final := a.final(name)
		if err := data.ViewOf(final.buffer.array()).Await(ctx); err != nil {
			return nil, err
		}
		changed, err := node.Any(ctx, final != d || d.backing.missing || data.ViewOf(d.buffer.array()).Datum.Changed())
		if err != nil {
			return nil, err
		} else if !changed {
			continue
		}
		if err := node.AddFile(ctx, &batch, d.backing.path, final.buffer.writeNPY); err != nil {
			return nil, err
		}
		replaced = append(replaced, d.backing)
	}
	if replaced != nil {
		if err := cmp.Or(a.Lock(ctx, node), ctx.Err()); err != nil {
			return nil, err
		}
		if err := node.Commit(ctx, &batch); err != nil {
			return nil, err
		}
	}
	for _, b := range replaced {
		b.lock.Refresh()
		paths = append(paths, b.path)
	}
	a.Unlock()
	return paths, nil
}
