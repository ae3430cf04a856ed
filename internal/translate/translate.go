// Package translate turns kernels written in Go into programs for devices, and
// works out what a call of one touches and whether it may be split. It runs
// nothing.
//
// Package front reads the source into the form of package ir, package opt
// simplifies that, and package infer analyses a call, in the terms of package affine. Package cfamily prints C,
// OpenCL C and CUDA C, once package lanes or package group has shaped the code.
package translate

import (
	"reflect"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/translate/front"
	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/interp"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// File is a Go source file. Its name appears in errors.
type File = front.File

// Package is the kernels of some files. Goroutines may share it.
type Package struct {
	source   *front.Package
	rounding *interp.Rounding
}

// Load parses files of one Go package and finds the functions marked
// //tandem:kernel. Its errors, and those of Package.Kernel, start with a position.
func Load(files ...File) (*Package, error) {
	source, err := front.Load(files)
	if err != nil {
		return nil, err
	}
	return &Package{source: source}, nil
}

// Names returns the kernels in the order of the source.
func (p *Package) Names() []string { return p.source.Names() }

// Kernel is a translated kernel. Goroutines may share it.
type Kernel struct {
	Name    string
	Indices []string // their names
	Rank    int      // the number of indices
	Params  []Param  // without the indices
	// Hash digests the tokens of the kernel and of all that it reaches. Comments
	// and layout do not count, nor does Tandem's version.
	Hash string
	// OpenEnded is set if some loop's length depends on the content of an array,
	// or is not a plain count. Work is then only a guess.
	OpenEnded bool
	// Atomic is set if work-items may rightly update one element.
	Atomic bool
	// Types names the type arguments of a generic kernel, as in "float32, int".
	Types string

	code     *ir.Kernel
	analyzer *infer.Analyzer
	// broadcast marks the arrays of which all work-items read the same elements.
	broadcast []bool
	// bounds holds the scalars and lengths that decide each loop's length.
	bounds map[*ir.Count][]ir.Expr
	// exact is a relaxed kernel without its licence, or nil.
	exact *Kernel
	// rounding is set if the kernel is interpreted.
	rounding *interp.Rounding
	// eager, if not nil, is the kernel as opt.Eager rewrites it, for the calls that allow that.
	eager *Kernel

	mu       sync.Mutex
	programs map[string]*devices.Program // by the facts that they rest on
}

// Param is a parameter of a kernel.
type Param struct {
	Name string
	// Kind is that of the scalar, or of the elements. If those are records of one
	// kind of number, it is that of the numbers.
	Kind reflect.Kind
	Elem *ir.Layout
	// Constant is set for a scalar that is compiled in.
	Constant bool
	// Reduction, if not nil, is how the parts of a call may combine private copies.
	Reduction     *ir.Reduction
	Rank          int // 0 for a scalar, 1 for a slice, 2 for a Grid, 3 for a Cube
	Read, Written bool
}

// Kernels translates one kernel, anew on each call: once, or if it is generic for
// each choice of its types. A fault in one kernel does not affect the others.
func (p *Package) Kernels(name string) (instances []*Kernel, err error) {
	source, err := p.source.Kernel(name)
	if err != nil {
		return nil, err
	}
	for _, code := range source.Instances {
		k := &Kernel{Name: name, Rank: len(code.Indices), Hash: source.Hash, Types: code.Types, Atomic: ir.Contains[*ir.Update](code.Body)}
		k.prepare(code)
		k.OpenEnded = k.analyzer.OpenEnded()
		for _, index := range code.Indices {
			k.Indices = append(k.Indices, index.Name)
		}
		for _, p := range code.Params {
			t := p.T
			if columns := slices.Compact(p.Elem.Columns()); len(columns) == 1 {
				t = columns[0]
			}
			k.Params = append(k.Params, Param{p.Name, reflect.Kind(t), p.Elem, p.Constant, p.Reduction, p.Rank, p.Read, p.Written})
		}
		if body := opt.Eager(code.Body); body != nil {
			eager := *code
			eager.Body, k.eager = body, &Kernel{Name: name, Indices: k.Indices, Rank: k.Rank, Params: k.Params, Types: k.Types}
			k.eager.prepare(&eager)
		}
		if p.rounding != nil {
			k.rounding, k.eager, k.Hash = p.rounding, nil, k.Hash+"/interpreted" // its timings are its own
		} else if code.Relaxed {
			k.exact = k.unrelaxed()
		}
		instances = append(instances, k)
	}
	return instances, nil
}

func (k *Kernel) prepare(code *ir.Kernel) {
	k.code, k.analyzer, k.broadcast, k.bounds, k.programs = code, infer.New(code), findBroadcast(code), findBounds(code), map[string]*devices.Program{}
}

// Kernel is Kernels for a kernel that is not generic.
func (p *Package) Kernel(name string) (*Kernel, error) {
	instances, err := p.Kernels(name)
	if err != nil {
		return nil, err
	}
	return instances[0], nil
}
