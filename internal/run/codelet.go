package run

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// Codelet is the part of a tandem.Codelet that is the same for every type of arguments. It does
// not change once it has been called.
type Codelet struct {
	// Terms, if not nil, takes a pointer to the arguments.
	Terms   func(unsafe.Pointer) [4]float64
	Builtin bool

	name, argType string
	args          reflect.Type
	layout        argLayout
	impls         []Implementation
	err           error

	mu       sync.Mutex
	variants atomic.Pointer[[]*variant] // one for each runtime
	latest   atomic.Pointer[binding]
}

// Implementation is one way to run a codelet. Its functions take a pointer to the arguments.
type Implementation struct {
	Name string
	// RunsOn reports whether it can run on a device of a runtime. nil stands for the CPU alone.
	RunsOn func(rt *Runtime, device int, args unsafe.Pointer) (bool, error)
	Run    func(t *Task, a *taskrt.Activation, args unsafe.Pointer) error
	// Packs is set if it may get copies of its arrays, packed.
	Packs bool
}

func (i *Implementation) runsOn(rt *Runtime, device int, args unsafe.Pointer) (bool, error) {
	if i.RunsOn == nil {
		return device == sched.CPU, nil
	}
	return i.RunsOn(rt, device, args)
}

// Init gives a new codelet its name and the type of its arguments.
func (c *Codelet) Init(name string, args reflect.Type, operands Operands) {
	c.name, c.args, c.argType = DefineKind(name), args, args.String()
	c.latest.Store(&binding{codelet: c})
	var err error
	if c.layout, err = newArgLayout(args, operands); err != nil {
		c.err = invalid.Errorf("codelet %s: %w", name, err)
	}
}

// InitFrom makes a new codelet like another, with some more implementations.
func (c *Codelet) InitFrom(other *Codelet, more ...Implementation) {
	c.Terms, c.Builtin, c.name, c.argType, c.args = other.Terms, other.Builtin, other.name, other.argType, other.args
	c.layout, c.impls, c.err = other.layout, slices.Concat(other.impls, more), other.err
	c.latest.Store(&binding{codelet: c})
	for _, impl := range more {
		if slices.ContainsFunc(other.impls, func(old Implementation) bool { return old.Name == impl.Name }) {
			c.err = invalid.Errorf("codelet %s has two implementations named %q", c.name, impl.Name)
		}
	}
}

// Name returns the codelet's.
func (c *Codelet) Name() string { return c.name }

func (c *Codelet) copyArgs(args unsafe.Pointer) unsafe.Pointer {
	copied := reflect.New(c.args)
	copied.Elem().Set(reflect.NewAt(c.args, args).Elem())
	return copied.UnsafePointer()
}

// Call makes t the call of the codelet with some arguments, and returns it as a step.
func (c *Codelet) Call(t *Task, args unsafe.Pointer) program.Step {
	t.args, t.binding = args, c.latest.Load()
	if !c.layout.packed {
		t.binding = &binding{codelet: c, loose: c.layout.detach(args)}
	}
	step := program.Step{Node: t}
	if err := c.check(t.Uses()); err != nil {
		return program.Fail(err, program.Written(step)...)
	}
	data.MarkWritten(t.Uses())
	return step
}

func (c *Codelet) check(uses []data.Use) error {
	if c.err != nil {
		return c.err
	}
	for i := range uses {
		switch v := uses[i].View; {
		case v == nil:
			return invalid.Errorf("codelet %s: an array among its arguments is not set", c.name)
		case v.Err != nil:
			return fmt.Errorf("codelet %s: %w", c.name, v.Err)
		}
	}
	for i := range c.impls {
		if c.impls[i].Packs && overlapsAWrite(uses) {
			return invalid.Errorf("codelet %s: an array that it writes overlaps another argument, which its kernel in OpenCL C or CUDA "+
				"might get as a copy; use a codelet without that kernel for such calls", c.name)
		}
	}
	return nil
}

func overlapsAWrite(uses []data.Use) bool {
	for i, a := range uses {
		for _, b := range uses[:i] {
			private := a.Mode == data.Reduce || b.Mode == data.Reduce
			if !private && (a.Mode.Writes() || b.Mode.Writes()) && a.View.Datum == b.View.Datum && a.View.Box.Overlaps(b.View.Box) {
				return true
			}
		}
	}
	return false
}
