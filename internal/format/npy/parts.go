package npy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/safefile"
)

// This file reads arrays a part at a time, for those that need not fit in memory.

// File is a .npy file as it was when its header was read. It holds nothing open.
type File struct {
	Info
	path   string
	header header
	stat   fs.FileInfo
}

// Open reads the header of a file, and checks it against the file's size.
func Open(path string) (*File, error) {
	f := &File{path: path}
	return f, withFile(path, func(file *os.File, size int64) (err error) {
		if f.stat, err = file.Stat(); err != nil {
			return err
		}
		open := func(use func(io.Reader, int64) error) error { return use(file, size) }
		return withHeader(open, func(h header, count int, _ io.Reader) error {
			f.Info, f.header = h.info(count), h
			return nil
		})
	})
}

// CheckType returns an error unless writing the elements as T would keep the file's type.
func CheckType[T numeric.Number](f *File) error {
	if own := descr[T]()[1:]; f.header.code != own {
		return fmt.Errorf("%s holds %s, and not %s", f.path, typeName(f.header.code), typeName(own))
	}
	return nil
}

func typeName(code string) string {
	switch code {
	case "f2":
		return "float16"
	case "b1":
		return "bool"
	}
	return formats[code].goType
}

// ErrUnordered reports elements that can only be read all at once.
var ErrUnordered = errors.New("its elements are in Fortran's order")

var errReplaced = errors.New("the file has changed since it was opened")

// Source returns what reads boxes of the file, as an array of a shape with as many elements.
// It fails with ErrUnordered if that shape is not the file's own, and the order is Fortran's.
func Source[T numeric.Number](f *File, shape []int) (data.Source, error) {
	if f.header.fortran && !slices.Equal(shape, f.Shape) {
		return nil, fmt.Errorf("%s: %w", f.path, ErrUnordered)
	}
	whole, rank := region.Whole(region.Pad(shape)), len(shape)
	return func(box region.Box, packed []byte) error {
		part, lengths := f.header, box.Shape()
		part.shape = lengths[:rank]
		stored := data.Within(whole, box)
		if part.fortran {
			stored = data.Within(reversed(whole), reversed(box))
		}
		return withFile(f.path, func(file *os.File, _ int64) error {
			err := loadAny(&runs{file: file, header: f.header, layout: stored}, part, data.Elements[T](packed))
			// Looking afterwards also catches a change during the read.
			if now, failed := file.Stat(); failed != nil || !safefile.Unchanged(f.stat, now) {
				return errReplaced
			}
			if e, ok := errors.AsType[*elementError](err); ok {
				inWhole := data.Within(whole, box)
				e.position = inWhole.Nth(e.position)
				return invalid.Errorf("%w", e)
			} else if err != nil {
				return fmt.Errorf("in %s: %w", box.Format(rank), err)
			}
			return nil
		})
	}, nil
}

func reversed(b region.Box) region.Box {
	slices.Reverse(b.Lo[:])
	slices.Reverse(b.Hi[:])
	return b
}

// runs reads the elements of a layout in a file, one after another.
type runs struct {
	file   io.ReaderAt
	header header
	layout data.Layout
	done   int // bytes
}

func (r *runs) Read(p []byte) (int, error) {
	l, size := &r.layout, formats[r.header.code].bytes
	if r.done == l.Len()*size {
		return 0, io.EOF
	}
	run := l.Run() * size
	into := r.done % run
	n, err := r.file.ReadAt(p[:min(len(p), run-into)], r.header.bytes+int64(l.Nth((r.done-into)/size)*size+into))
	r.done += n
	return n, err
}

// StreamMember is ReadMember for elements that use takes in turn, by calling next until it
// has had all. It fails with ErrUnordered if they are not stored in row-major order.
func StreamMember[T numeric.Number](m Member, use func(next func(dst []T) error) error) error {
	return withHeader(m.open, func(h header, _ int, r io.Reader) error {
		if h.fortran {
			return ErrUnordered
		}
		done := 0
		if err := use(func(dst []T) error {
			err := loadAny(r, h, dst)
			if e, ok := errors.AsType[*elementError](err); ok {
				e.position += done
			}
			done += len(dst)
			return err
		}); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, r) // the checksum is verified at the end
		return err
	})
}
