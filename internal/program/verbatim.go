package program

import (
	"errors"
	"math"
	"os"
	"reflect"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

// Verbatim is a codelet's kernel in OpenCL C, CUDA C or PTX. It reaches the driver as a
// devices.Foreign, like any other user's kernel. A task is never split, so the source is
// not rewritten, and may use anything that the device's compiler accepts.
type Verbatim struct {
	language    clsource.Language
	text, entry string
	// signature returns nil if the parameters cannot be read. The driver then checks only
	// the number and the sizes of the arguments.
	signature func() (params []clsource.Param, privateBytes int)
}

// NewVerbatim returns the kernel named entry in a source.
func NewVerbatim(language clsource.Language, text, entry string) *Verbatim {
	return &Verbatim{language, text, entry, sync.OnceValues(func() ([]clsource.Param, int) {
		return clsource.Signature(clsource.Source{Language: language, Path: "<text>", Text: text, Entry: entry, Read: os.ReadFile})
	})}
}

// VerbatimLaunch is one run of a Verbatim.
type VerbatimLaunch struct {
	Args []VerbatimArg

	rank        int
	size, group [region.MaxRank]int // group is zero if the driver chooses
	sharedBytes int
}

// VerbatimArg is an array, a scalar, or else local memory.
type VerbatimArg struct {
	Array      *devices.Array
	Scalar     []byte
	LocalBytes int
	// Kind is that of the scalar or of the elements. Only a number's is checked.
	Kind reflect.Kind
}

// OpenCLRange returns a launch with OpenCL's global and local sizes. local may be nil.
func OpenCLRange(global, local []int) (VerbatimLaunch, error) {
	l := VerbatimLaunch{rank: len(global), size: region.Pad(global)}
	if !areCounts(global, 0, math.MaxInt) {
		return l, invalid.Errorf("the global size must be one to three counts, but is %v", global)
	}
	if len(local) == 0 {
		return l, nil
	}
	if len(local) != l.rank || !areCounts(local, 1, math.MaxInt32) {
		return l, invalid.Errorf("the local size must have a positive count for each of %v, but is %v", global, local)
	}
	for d, n := range local {
		if global[d]%n != 0 {
			return l, invalid.Errorf("the local size %v does not divide the global size %v: round that up, and have the kernel skip the rest", local, global)
		}
	}
	l.group = region.Pad(local)
	return l, nil
}

// CUDAGrid returns a launch with CUDA's grid, block and dynamic shared memory.
func CUDAGrid(grid, block []int, sharedBytes int) (VerbatimLaunch, error) {
	l := VerbatimLaunch{rank: max(len(grid), len(block)), size: region.Pad(grid), group: region.Pad(block), sharedBytes: sharedBytes}
	if !areCounts(grid, 0, math.MaxInt32) || !areCounts(block, 1, math.MaxInt32) {
		return l, invalid.Errorf("the grid and the block must each be one to three counts, and the block's positive, but are %v and %v", grid, block)
	}
	if sharedBytes < 0 {
		return l, invalid.Errorf("a block cannot have %d bytes of dynamic shared memory", sharedBytes)
	}
	for d, n := range l.group {
		l.size[d] *= n
	}
	return l, nil
}

func areCounts(sizes []int, lo, hi int) bool {
	return 1 <= len(sizes) && len(sizes) <= region.MaxRank && lo <= slices.Min(sizes) && slices.Max(sizes) <= hi
}

// Compile builds the kernel for a device, whose driver keeps the result for Run.
func (v *Verbatim) Compile(d devices.Device) error {
	_, err := d.Build(v.program(VerbatimLaunch{rank: 1}))
	return err
}

// Run launches the kernel on a device for which Compile has succeeded, and waits for it.
func (v *Verbatim) Run(d devices.Device, l VerbatimLaunch) error {
	if err := v.check(l.Args); err != nil {
		return invalid.Errorf("kernel %s: %w", v.entry, err)
	}
	k, err := d.Build(v.program(l))
	if errors.Is(err, devices.ErrUnsupported) { // the work-group is beyond the device's limits
		return invalid.Errorf("%w", err)
	}
	whole := devices.Box{Hi: l.size}
	if err != nil || whole.Empty() {
		return err
	}
	launch := &devices.Launch{Range: whole, Foreign: &devices.ForeignLaunch{Whole: l.size}}
	for _, a := range l.Args {
		arg, more := a.forDriver()
		launch.Args, launch.Foreign.Args = append(launch.Args, arg), append(launch.Foreign.Args, more)
	}
	_, err = k.Run(launch)
	return err
}

func (v *Verbatim) program(l VerbatimLaunch) *devices.Program {
	p := &devices.Program{Name: v.entry, Rank: l.rank, LocalBytes: l.sharedBytes, Foreign: &devices.Foreign{
		Dialect: dialectOf(v.language), PTX: v.language == clsource.PTX, Entry: v.entry, Group: l.group, Verbatim: true,
		Text: func(int) (string, error) { return v.text, nil },
	}}
	var declared []clsource.Param
	declared, p.PrivateBytes = v.signature()
	for i, a := range l.Args {
		param := devices.Param{Name: "an array"}
		if a.Array != nil {
			param.Rank = 1
		}
		constant := i < len(declared) && declared[i].Space == clsource.Constant
		p.LocalBytes += min(a.LocalBytes, maxLocalBytes)
		p.Params, p.Foreign.Params = append(p.Params, param), append(p.Foreign.Params, devices.ForeignParam{Constant: constant, LocalBytes: a.LocalBytes})
	}
	return p
}

func (a VerbatimArg) forDriver() (devices.Arg, devices.ForeignArg) {
	if a.Array == nil || region.Whole(a.Array.Shape).Empty() {
		return devices.Arg{}, devices.ForeignArg{Value: a.Scalar}
	}
	return a.Array.Arg, devices.ForeignArg{ElemBytes: a.Array.ElemBytes, Regions: func() (needed, written []devices.Box) {
		whole := []devices.Box{{Hi: a.Array.Shape}}
		if a.Array.Read {
			needed = whole
		}
		if a.Array.Written {
			written = whole
		}
		return needed, written
	}}
}

var spaceNames = map[clsource.Space]string{clsource.Private: "a scalar", clsource.Global: "an array", clsource.Constant: "an array", clsource.Local: "local memory"}

func (a VerbatimArg) space() clsource.Space {
	switch {
	case a.Array != nil:
		return clsource.Global
	case a.Scalar != nil:
		return clsource.Private
	}
	return clsource.Local
}

// check catches the mistakes that a driver cannot see, such as a float for an int.
func (v *Verbatim) check(args []VerbatimArg) error {
	params, _ := v.signature()
	if params != nil && len(args) != len(params) {
		return invalid.Errorf("it takes %d arguments, but was given %d", len(params), len(args))
	}
	for i, a := range args {
		switch space := a.space(); {
		case space == clsource.Local && v.language != clsource.OpenCL:
			return invalid.Errorf("argument %d: CUDA takes no local memory as an argument: set SharedBytes", i)
		case space == clsource.Local && a.LocalBytes <= 0:
			return invalid.Errorf("argument %d asks for %d bytes of local memory", i, a.LocalBytes)
		case params == nil:
		case spaceNames[space] != spaceNames[params[i].Space]:
			return invalid.Errorf("argument %d is %s, but the kernel takes %s", i, spaceNames[space], spaceNames[params[i].Space])
		case !a.hasType(params[i].Type):
			return invalid.Errorf("argument %d is %s of type %v, but the kernel takes %s (%v)", i, spaceNames[space], a.Kind, params[i].Type.Name, params[i].Type.Fields[0].Kind)
		}
	}
	return nil
}

// hasType compares numbers without their signs. A struct or a vector may stand for anything.
func (a VerbatimArg) hasType(t clsource.Type) bool {
	return len(t.Fields) != 1 || clsource.Field{Kind: a.Kind}.Bytes() == 0 || signless(a.Kind) == signless(t.Fields[0].Kind)
}
