package tandem

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/kernelsource"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

// KernelFile says where a kernel in OpenCL C, CUDA C or PTX is, and how to compile it.
type KernelFile struct {
	// Path is the file. If Text is set, that stands for its content.
	Path, Text string
	// Entry is the kernel's name, which may be left out if the file has only one.
	Entry string
	// Name is what plans and errors call the kernel. It defaults to the entry's.
	Name string
	// Defines gives macros their text, as -D does.
	Defines map[string]string
	// Include lists the folders that #include searches after the kernel's own.
	Include []string
	// Options go to the compiler.
	Options []string
	// Dir is the folder to which Path, Include and any -I are relative.
	Dir string
	// FS, if not nil, holds the files instead of the file system, as an embed.FS does.
	FS fs.FS
}

// OpenCL reads a kernel in OpenCL C, which needs no change. Until [Kernel.Access] says
// what it touches, each call runs whole, on one device. Index d of a call's Over and
// Group is that of get_global_id(d).
//
// The CPU's share runs on an OpenCL driver for the CPU, or else see [Kernel.Or]. If the
// kernel cannot be read, [Kernel.Err] and its calls say why.
func OpenCL(f KernelFile) *Kernel { return f.load(clsource.OpenCL) }

// CUDA is OpenCL for a kernel in CUDA C or, if that is what the file holds, in PTX. A call's
// Over counts threads, and its Group is a block. Dynamic shared memory is a last parameter,
// which takes a [LocalArg].
func CUDA(f KernelFile) *Kernel { return f.load(clsource.CUDA) }

func (f KernelFile) load(language clsource.Language) *Kernel {
	k, err := f.read(language)
	if err != nil {
		err = invalid.Errorf("%w", err)
		return &Kernel{name: cmp.Or(f.Name, f.Entry, f.Path), load: func() (*program.Kernel, error) { return nil, err }}
	}
	k.Name = cmp.Or(f.Name, k.Name)
	kernelsource.Add(k.Name+" of "+filepath.Join(f.Dir, cmp.Or(f.Path, "a text")), k.Hash)
	return loaded(k)
}

func (f KernelFile) read(language clsource.Language) (*program.Kernel, error) {
	if f.Path == "" && f.Text == "" {
		return nil, invalid.Errorf("a KernelFile needs a Path or a Text")
	}
	s := clsource.Source{
		Language: language, Dir: f.Dir, Path: cmp.Or(f.Path, "<text>"), Text: f.Text, Entry: f.Entry,
		Defines: maps.Clone(f.Defines), Include: slices.Clone(f.Include), Options: slices.Clone(f.Options), Read: readSource,
	}
	if f.FS != nil {
		s.Read = func(path string) ([]byte, error) {
			if path = filepath.ToSlash(path); !fs.ValidPath(path) {
				return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
			}
			return fs.ReadFile(f.FS, path)
		}
	}
	source, err := clsource.Load(s)
	if err != nil {
		return nil, err
	}
	return program.ForeignKernel(source)
}

func readSource(path string) ([]byte, error) {
	text, err := yamlfile.ReadText(path)
	if _, cause := os.Stat(path); err != nil && errors.Is(cause, fs.ErrNotExist) {
		return nil, missingFile{err}
	}
	return text, err
}

// missingFile keeps the text of an error that suggests another file.
type missingFile struct{ error }

func (missingFile) Unwrap() error { return fs.ErrNotExist }

// Or returns a kernel in OpenCL C, CUDA C or PTX with another implementation, in Go or in one
// of those. The CPU prefers one in Go, and an accelerator one in its own language. Calls and
// Access go by the first kernel's parameters. Each of the other's has the name of one of
// them; or else they match in order, leaving out local memory.
func (k *Kernel) Or(other *Kernel) *Kernel {
	return k.derive(func(first *program.Kernel) (*program.Kernel, error) {
		second, err := other.load()
		if err != nil {
			return nil, err
		}
		if other.instances != nil { // a generic kernel takes the first's types
			for _, instance := range slices.Backward(other.instances()) {
				if typed, err := instance.load(); err == nil && first.HasTypesOf(typed) {
					second = typed
				}
			}
		}
		return first.Or(second)
	})
}

// LocalArg gives each work-group so many bytes, for a __local pointer or CUDA's dynamic
// shared memory.
func LocalArg(bytes int) Arg { return Arg{program.Arg{Local: true, Bits: uint64(bytes)}} }

// StructArg passes a struct or a vector by value to a kernel in OpenCL C or CUDA C. It takes a
// [ScalarArg] for each number in it, in order, and lays them out as the source does.
func StructArg(numbers ...Arg) Arg {
	fields := make([]program.Arg, len(numbers))
	for i, n := range numbers {
		fields[i] = n.arg
	}
	return Arg{program.StructArg(fields)}
}

// Sketch returns a kernel that can be planned and simulated, but not run. Each parameter
// is an array, of which only Name and Written count. A call of it is one task, unless
// Access gives it regions: then it has a range, and can be split.
func Sketch(name string, params ...Param) *Kernel {
	var inner []program.Param
	for _, p := range params {
		inner = append(inner, program.Param{Name: p.Name, Rank: max(1, p.Rank), Read: true, Written: p.Written})
	}
	return loaded(program.NewSketch(name, inner))
}

// Access returns the kernel with a declaration of what one work-item may do with an
// array. Each clause is a mode, and then perhaps a region:
//
//	blur.Access("dst", "write [id1, id0]").Access("src", "read [id1, id0-1:id0+2]")
//
// The modes are read, write, overwrite, reduce sum, reduce min, reduce max and none;
// docs/opencl.md describes them. A declaration is taken on trust, and [Runtime.Check]
// tests it. On a Go kernel it has no effect, since what that touches is inferred.
func (k *Kernel) Access(param string, clauses ...string) *Kernel {
	return k.derive(func(inner *program.Kernel) (*program.Kernel, error) { return inner.Declare(param, clauses...) })
}

// Let returns the kernel with a name for a number, which the regions of later calls of
// Access may use beside its scalar parameters.
func (k *Kernel) Let(name string, value Arg) *Kernel {
	return k.derive(func(inner *program.Kernel) (*program.Kernel, error) { return inner.Let(name, value.arg) })
}

// Err returns why the kernel cannot be called, or nil. Its calls report the same.
func (k *Kernel) Err() error {
	_, err := k.load()
	return err
}

func (k *Kernel) derive(change func(*program.Kernel) (*program.Kernel, error)) *Kernel {
	derived := &Kernel{name: k.name, load: sync.OnceValues(func() (*program.Kernel, error) {
		inner, err := k.load()
		if err != nil {
			return nil, err
		}
		return change(inner)
	})}
	if k.instances != nil {
		derived.instances = sync.OnceValue(func() (all []*Kernel) {
			for _, instance := range k.instances() {
				all = append(all, instance.derive(change))
			}
			return all
		})
	}
	return derived
}
