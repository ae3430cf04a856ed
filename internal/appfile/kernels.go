package appfile

import (
	"cmp"
	"io/fs"
	"strings"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/internal/translate"
)

// kernel is an entry under kernels.
type kernel struct {
	*tandem.Kernel
	sketch, foreign bool
	onlyOpenCL      bool // it has OpenCL C for accelerators, and no CUDA
}

// kernelLoader turns the entries under kernels into kernels.
type kernelLoader struct {
	app       *App
	generated []*tandem.Kernel          // if not nil, these stand for all Go sources
	sources   fs.FS                     // if not nil, it stands for the app's folder where foreign sources are read
	libraries map[string]*tandem.Source // by their files, so that each is translated once
}

func (a *App) declareKernels(section *node, options Options) error {
	entries, err := section.Mapping("{saxpy: {go: kernels.go}}")
	if err != nil {
		return err
	}
	loader := kernelLoader{a, options.Kernels, options.Sources, map[string]*tandem.Source{}}
	for _, e := range entries {
		name, err := nameOf(e.Key)
		if err != nil {
			return err
		}
		if a.kernels[name], err = loader.load(e); err != nil {
			return err
		}
	}
	return nil
}

// Relaxed reports whether the app's Go sources give it a relaxed kernel.
func (a *App) Relaxed() bool { return a.relaxed }

func (l kernelLoader) load(e entry) (kernel, error) {
	fields, err := e.Value.Fields("{go: kernels.go}", "go", "opencl", "cuda", "entry", "access", "defines", "include", "options")
	if err != nil {
		return kernel{}, err
	}
	declared, err := fields["access"].Mapping("{x: read, y: write}")
	if err != nil {
		return kernel{}, err
	}
	k := kernel{foreign: !fields["opencl"].Empty() || !fields["cuda"].Empty()}
	for _, key := range []string{"defines", "include", "options"} {
		if n := fields[key]; n != nil && !k.foreign {
			return k, n.Errorf("%s applies only to a kernel in OpenCL C or CUDA C", key)
		}
	}
	name := cmp.Or(fields["entry"], e.Key)
	switch {
	case k.foreign:
		k.onlyOpenCL = fields["cuda"].Empty()
		k.Kernel, err = l.foreignKernel(e.Key, fields)
	case !fields["go"].Empty():
		k.Kernel, err = l.goKernel(fields["go"], name)
	case len(declared) > 0:
		params := make([]tandem.Param, len(declared))
		for i := 0; i < len(declared) && err == nil; i++ {
			params[i].Name, err = nameOf(declared[i].Key)
		}
		k.Kernel, k.sketch = tandem.Sketch(e.Key.Text, params...), true
	default:
		err = e.Key.Errorf("kernel %s has no source; give it go:, opencl: or cuda: and a file, or access: alone for a sketch", e.Key.Text)
	}
	if err == nil && len(declared) > 0 {
		k.Kernel, err = l.declareAccess(k.Kernel, declared)
	}
	return k, err
}

func (l kernelLoader) declareAccess(k *tandem.Kernel, declared []entry) (*tandem.Kernel, error) {
	for name, v := range l.app.params {
		if v.IsFloat() {
			k = k.Let(name, tandem.ScalarArg(v.Float64()))
		} else {
			k = k.Let(name, numberArg(v))
		}
	}
	for _, e := range declared {
		clauses, err := texts(e.Value, "a mode and perhaps a region, such as read [id0]")
		if err != nil {
			return nil, err
		}
		if k = k.Access(e.Key.Text, clauses...); k.Err() != nil {
			return nil, e.Key.Wrap(k.Err())
		}
	}
	return k, nil
}

// texts returns a value, or those of a list.
func texts(n *node, what string) (list []string, err error) {
	for _, item := range n.List() {
		text, err := item.Scalar(what)
		if err != nil {
			return nil, err
		}
		list = append(list, text)
	}
	return list, nil
}

func (l kernelLoader) goKernel(files, entry *node) (*tandem.Kernel, error) {
	name, err := entry.Scalar("a function's name")
	if err != nil {
		return nil, err
	}
	if l.generated != nil {
		var names []string
		for _, k := range l.generated {
			if names = append(names, k.Name()); k.Name() == name {
				return k, nil
			}
		}
		return nil, entry.Wrap(suggest.Unknown("kernel", name, names))
	}
	library, err := l.library(files)
	if err != nil {
		return nil, err
	}
	l.app.relaxed = l.app.relaxed || translate.PackageOf(library).Relaxed(name)
	k, err := library.Kernel(name)
	return k, entry.Wrap(err)
}

func (l kernelLoader) library(files *node) (*tandem.Source, error) {
	var paths []string
	for _, n := range files.List() {
		path, err := l.app.path(n)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	key := strings.Join(paths, "\x00")
	if library, ok := l.libraries[key]; ok {
		return library, nil
	}
	sources := make([]tandem.SourceFile, len(paths))
	for i, path := range paths {
		text, err := l.app.readSource(path)
		if err != nil {
			return nil, files.Wrap(err)
		}
		sources[i] = tandem.SourceFile{Name: path, Text: yamlfile.Normalize(text)}
	}
	library, err := tandem.ParseKernels(sources...)
	if err != nil {
		return nil, files.Wrap(err)
	}
	if r := l.app.reference; r != nil {
		translate.PackageOf(library).Interpret(&r.Rounding)
	}
	l.libraries[key] = library
	return library, nil
}
