package tandem

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/kernelsource"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/internal/translate"
)

// Kernel is a function that runs once for each work-item of a range. Most
// programs never name the type: they call the constructors that "tandem gen"
// writes. Goroutines and runtimes may share a Kernel.
type Kernel struct {
	name string
	load func() (*program.Kernel, error)
	// instances is nil, or lists a Go kernel for each choice of its type parameters.
	// load gives the first.
	instances func() []*Kernel
}

// SourceFile is Go source. Name is what errors call it.
type SourceFile struct{ Name, Text string }

// Source is the kernels of some Go files.
type Source struct {
	translation
	file    string   // the first
	kernels sync.Map // of string to *Kernel
}

type translation = translate.Handle

func parse(files []SourceFile) (*translate.Package, error) {
	converted := make([]translate.File, len(files))
	for i, f := range files {
		converted[i] = translate.File(f)
	}
	return translate.Load(converted...)
}

// ParseKernels reads kernels at run time, with no module and no Go installation.
// They have no Go loop, so they need a C compiler or an OpenCL driver.
func ParseKernels(files ...SourceFile) (*Source, error) {
	pkg, err := parse(files)
	if err != nil {
		return nil, invalid.Errorf("%w", err)
	}
	return &Source{translation: pkg.Handle(), file: slices.Concat(files, []SourceFile{{}})[0].Name}, nil
}

// Kernel translates the function with a name, which is marked //tandem:kernel.
func (s *Source) Kernel(name string) (*Kernel, error) {
	code, err := translate.PackageOf(s).Kernels(name)
	if err != nil {
		return nil, invalid.Errorf("%w", err)
	}
	kernelsource.Add(name+" of "+s.file, code[0].Hash)
	k, _ := s.kernels.LoadOrStore(name, goKernel(name, func() ([]*translate.Kernel, error) { return code, nil }, nil))
	return k.(*Kernel), nil
}

func loaded(k *program.Kernel) *Kernel {
	return &Kernel{name: run.DefineKind(k.Name), load: func() (*program.Kernel, error) { return k, nil }}
}

// goKernel returns a kernel that is translated when it is first needed. loops goes by type arguments.
func goKernel(name string, code func() ([]*translate.Kernel, error), loops map[string]func(*devices.Launch) error) *Kernel {
	all := sync.OnceValues(func() (instances []*Kernel, _ error) {
		list, err := code()
		for _, c := range list {
			instances = append(instances, loaded(program.GoKernel(name, c, loops[c.Types], false)))
		}
		return instances, err
	})
	return &Kernel{
		name: run.DefineKind(name),
		load: func() (*program.Kernel, error) {
			instances, err := all()
			if err != nil {
				return nil, err
			}
			return instances[0].load()
		},
		instances: func() []*Kernel {
			instances, _ := all() // load reports it
			return instances
		},
	}
}

// Definition is what "tandem gen" writes of a kernel.
type Definition struct {
	Name string
	// Hash is a digest of the source from which Loop was generated.
	Hash  string
	Files []SourceFile
	Loop  func(*devices.Launch) error
	// Loops takes Loop's place in a generic kernel. Its keys are type arguments.
	Loops map[string]func(*devices.Launch) error
}

// Generated is for the code that "tandem gen" writes. The source is translated
// when the kernel is first called.
func Generated(d Definition) *Kernel {
	kernelsource.Link(d.Name, d.Hash)
	if d.Loops == nil {
		d.Loops = map[string]func(*devices.Launch) error{"": d.Loop}
	}
	return goKernel(d.Name, func() (code []*translate.Kernel, _ error) {
		const remedy = `has changed since its code was generated: run "go generate" or "tandem gen"`
		pkg, err := parse(d.Files)
		if err == nil {
			code, err = pkg.Kernels(d.Name)
		}
		switch {
		case err != nil:
			return nil, invalid.Errorf("kernel %s %s (%w)", d.Name, remedy, err)
		case code[0].Hash != d.Hash:
			return nil, invalid.Errorf("kernel %s %s", d.Name, remedy)
		}
		return code, nil
	}, d.Loops)
}

// Param is a parameter of a kernel, other than an index.
type Param struct {
	Name string
	// Kind is that of a scalar, or of an array's elements, or of their fields if all have one.
	Kind reflect.Kind
	// Rank is 0 for a scalar, 1 for a slice, 2 for a Grid and 3 for a Cube.
	Rank    int
	Written bool
}

// Name returns the name of the kernel's function.
func (k *Kernel) Name() string { return k.name }

// Params lists what a call must give. It is empty for a kernel that cannot be
// translated, whose calls say why. Of a generic kernel it describes one instance: see For.
func (k *Kernel) Params() []Param {
	inner, err := k.load()
	if err != nil {
		return nil
	}
	params := make([]Param, len(inner.Params))
	for i, p := range inner.Params {
		params[i] = Param{p.Name, p.Kind, p.Rank, p.Written}
	}
	return params
}

// For returns the instance of a generic kernel whose parameters have the given kinds,
// where [reflect.Invalid] stands for any. It returns any other kernel as it is. Call
// needs no such step, as it goes by its arguments.
func (k *Kernel) For(kinds ...reflect.Kind) *Kernel { return k.candidates(kinds)[0] }

// candidates returns at least one kernel, which may only have an error to tell.
func (k *Kernel) candidates(kinds []reflect.Kind) (fitting []*Kernel) {
	if k.instances == nil || len(k.instances()) < 2 {
		return []*Kernel{k}
	}
	var offered []string
	for _, instance := range k.instances() {
		inner, err := instance.load()
		if err != nil || len(inner.Params) != len(kinds) || inner.Takes(kinds) {
			fitting = append(fitting, instance)
		} else if fitting == nil {
			offered = append(offered, inner.Kinds())
		}
	}
	if fitting != nil {
		return fitting
	}
	const maxOffered = 4
	if len(offered) > maxOffered {
		offered = append(offered[:maxOffered], "others")
	}
	err := invalid.Errorf("no choice of the types of %s suits its arguments, which are %s: it takes %s",
		k.name, strings.ReplaceAll(fmt.Sprint(kinds), reflect.Invalid.String(), "any"), strings.Join(offered, " or "))
	return []*Kernel{{name: k.name, load: func() (*program.Kernel, error) { return nil, err }}}
}

// Arg is an argument of a kernel.
type Arg struct{ arg program.Arg }

// ArrayArg passes an array. One of any rank whose elements are adjacent in
// memory may be given for a slice.
func ArrayArg(a array.Any) Arg { return Arg{program.Arg{View: viewOf(a)}} }

func viewOf(a array.Any) *data.View {
	if a == nil {
		a = (*array.Array[byte])(nil)
	}
	if err := a.Err(); err != nil {
		return &data.View{Err: err}
	}
	return data.ViewOf(a)
}

// Scalar is the types that a kernel takes by value.
type Scalar interface {
	~bool | ~float32 | ~float64 | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// ScalarArg passes a value, whose type must be the parameter's.
func ScalarArg[T Scalar](value T) Arg {
	v := reflect.ValueOf(&value).Elem()
	a := program.Arg{Kind: v.Kind()}
	switch {
	case v.CanInt():
		a.Bits = uint64(v.Int())
	case v.CanUint():
		a.Bits = v.Uint()
	case a.Kind == reflect.Float32:
		a.Bits = uint64(math.Float32bits(float32(v.Float())))
	case a.Kind == reflect.Float64:
		a.Bits = math.Float64bits(v.Float())
	case v.Bool():
		a.Bits = 1
	}
	return Arg{a}
}

// Call returns the step that runs the kernel. Its range is the shape of the
// first array, if that has as many dimensions as the kernel has indices; if
// not, give it with Over. If the first array is reduced, the range comes from the
// arrays that the indices run along, unless those disagree.
func (k *Kernel) Call(args ...Arg) Step {
	converted := make([]program.Arg, len(args))
	for i, a := range args {
		converted[i] = a.arg
	}
	candidates := []*Kernel{k}
	if k.instances != nil {
		kinds := make([]reflect.Kind, len(args))
		for i, a := range args {
			kinds[i] = a.arg.NumberKind()
		}
		candidates = k.candidates(kinds)
	}
	var failed Step
	for i, instance := range candidates {
		inner, err := instance.load()
		if err != nil {
			return Step{program.Fail(err, new(program.Kernel).Written(converted)...)} // any of them may be
		}
		call, err := program.NewCall(inner, converted)
		if err == nil {
			return stepOf(call)
		}
		if i == 0 {
			failed = Step{program.Fail(err, inner.Written(converted)...)}
		}
	}
	return failed
}
