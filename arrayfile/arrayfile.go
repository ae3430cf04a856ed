// Package arrayfile backs arrays with NumPy's .npy files. A part of a file is read when
// it is first needed, and the file is replaced whole by Commit. Under
// tandem.HostMemory, the array may be larger than the machine's memory.
package arrayfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/format/npy"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/mpi"
	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Number is the types that a .npy file can hold.
type Number = numeric.Number

// File is an array that is backed by a file. Commit keeps its changes, and Free, which may be
// deferred, drops them. There is no Close, because it could not tell a finished program from
// one that gave up halfway. Until Commit or Free the file is locked: opening or creating it
// again, in any process, is an error.
type File[T Number] struct {
	*array.Array[T]
	path    string
	created bool
	lock    *safefile.Lock
}

// Open locks a file and reads its header. The elements must have the type T. If something else
// changes the file before all of it is read, reading the rest fails.
func Open[T Number](path string) (*File[T], error) {
	f, err := locked[T](path)
	if err != nil {
		return nil, err
	}
	if f.Array, err = Load[T](f.path); err != nil {
		f.lock.Release()
		return nil, err
	}
	return f, nil
}

// Load is Open for an array that is never written back. It takes no lock, so any number of
// runs may share the file.
func Load[T Number](path string) (*array.Array[T], error) {
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	file, err := npy.Open(path)
	if err == nil {
		err = npy.CheckType[T](file)
	}
	if err != nil {
		return nil, invalid.Errorf("%w", err)
	}
	a := array.New[T](file.Shape...)
	if err := a.Err(); err != nil {
		return nil, invalid.Errorf("%s: %w", path, err)
	}
	source, err := npy.Source[T](file, file.Shape)
	if err != nil {
		return nil, err
	}
	data.ViewOf(a).SetSource(source)
	return a, nil
}

// Create returns an array of zeros. Whatever is at the path stays until Commit.
func Create[T Number](path string, shape ...int) (*File[T], error) {
	a := array.New[T](shape...)
	if err := a.Err(); err != nil {
		return nil, err
	}
	f, err := locked[T](path)
	if err != nil {
		return nil, err
	}
	if err := safefile.ProbeFile(f.path); err != nil {
		f.lock.Release()
		return nil, invalid.Errorf("%w", err)
	}
	f.Array, f.created = a, true
	return f, nil
}

// locked returns a File that has no array yet. Among ranks, the first holds the lock.
func locked[T Number](path string) (*File[T], error) {
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	f := &File[T]{path: path, lock: safefile.NewLock(path)}
	if mpi.First() {
		if err := f.lock.Acquire(); err != nil {
			return nil, invalid.Errorf("%w", err)
		}
	}
	return f, nil
}

// Free discards the array with its changes, and unlocks the file.
func (f File[T]) Free() {
	f.Array.Free()
	if f.lock != nil {
		f.lock.Release()
	}
}

// resolve makes a path independent of the working folder, and follows links, which
// replacing the file would otherwise cut.
func resolve(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		target, err = path, nil
	}
	if err == nil {
		target, err = filepath.Abs(target)
	}
	if err != nil {
		return "", invalid.Errorf("%w", err)
	}
	return target, nil
}

// Commit waits for the work on the array, writes the file if the array is new or was
// written, and frees the array. Call it once the run has succeeded, before or after the
// runtime's Close. If it fails or is killed, the file stays as it was; after a failure, so
// does the array. It fails if something else has changed the file.
// Among ranks, all call it before the runtime's Close, and the first writes.
func (f *File[T]) Commit(ctx context.Context) error {
	if err := f.Wait(ctx); err != nil {
		return err
	}
	node := cluster.Of(ctx, data.ViewOf(f.Array))
	if changed, err := node.Any(ctx, f.created || data.ViewOf(f.Array).Datum.Changed()); err != nil {
		return err
	} else if changed {
		if _, err := cluster.OnFirst(ctx, node, "trying a file", nil, func(context.Context) (bool, error) { return true, safefile.ProbeFile(f.path) }); err != nil {
			return invalid.Errorf("%w", err)
		}
		var batch safefile.Batch
		defer batch.Discard()
		if err := node.AddFile(ctx, &batch, f.path, func(ctx context.Context, w io.Writer) error { return npy.Write(ctx, w, f.Array) }); err != nil {
			return err
		}
		if _, err := cluster.OnFirst(ctx, node, "locking a file", nil, func(context.Context) (bool, error) { return true, f.lock.Acquire() }); err != nil {
			return invalid.Errorf("%w", err)
		}
		if err := node.Commit(ctx, &batch); err != nil {
			return err
		}
	}
	f.Free()
	return nil
}
