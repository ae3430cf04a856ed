package tandem

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/taskrt"
)

var (
	errNoOperator = invalid.Errorf("a reduction needs an operator")
	errNotRunning = errors.New("the context is not that of a running task")
)

// Codelet is a piece of work that runs whole, as one task, with one or more
// implementations. The runtime times them, and uses the fastest for each device
// and each shape of the arguments; all must give the same result.
//
// A is the type of the arguments, usually a struct. Its fields of the types [In],
// [Out] and [InOut], and slices of those, are the arrays from which the order of
// tasks follows. Other fields are passed as they are.
//
// A Codelet is immutable, and goroutines and runtimes may share it. Make it once:
// each With method returns a new one.
type Codelet[A any] struct{ codelet }

// codelet is the part of a Codelet that is the same for every type of arguments.
type codelet struct {
	name, argType string
	layout        argLayout
	impls         []implementation
	builtin       bool
	packs         bool // an implementation gets its arrays packed
	err           error
	// These take a pointer to the arguments. terms may be nil.
	terms    func(unsafe.Pointer) [4]float64
	copyArgs func(unsafe.Pointer) unsafe.Pointer

	mu       sync.Mutex
	variants atomic.Pointer[[]*variant] // one for each runtime
	latest   atomic.Pointer[binding]
}

// implementation is one way to run a codelet. Its functions take a pointer to
// the arguments.
type implementation struct {
	name string
	// runsOn reports whether it can run on a device of a runtime.
	runsOn func(rt *Runtime, device int, args unsafe.Pointer) (bool, error)
	run    func(j *taskJob, a *taskrt.Activation, args unsafe.Pointer) error
	// inGo implementations take one CPU worker, and wide ones several.
	inGo, wide bool
}

// PanicError is the error of a task that panicked. Its field Name is the codelet's name, Value is
// what was passed to panic, and Stack is the goroutine's stack trace, as a []byte.
type PanicError = taskrt.PanicError

// NewCodelet returns a codelet whose first implementation, unless it is nil, is
// a Go function for a CPU worker. The name appears in errors, and names its models.
//
// f's context is the task's own. What f submits with it are the task's children:
// they are ordered among themselves, may use only what the task may and arrays
// that nothing else has used yet, and end before it does. While f waits for them,
// its worker runs other tasks.
func NewCodelet[A any](name string, f func(ctx context.Context, args A) error) *Codelet[A] {
	c := &Codelet[A]{codelet: codelet{name: defineKind(name), argType: reflect.TypeFor[A]().String()}}
	c.latest.Store(&binding{codelet: &c.codelet})
	c.copyArgs = func(args unsafe.Pointer) unsafe.Pointer { return unsafe.Pointer(new(*(*A)(args))) }
	l := &c.layout
	if err := l.add(reflect.TypeFor[A](), 0); err != nil {
		c.err = invalid.Errorf("codelet %s: %w", name, err)
	}
	n := len(l.direct)
	l.packed = len(l.lists) == 0 && (n == 0 || l.direct[n-1]-l.direct[0] == uintptr(n-1)*unsafe.Sizeof(data.Use{}))
	if f == nil {
		return c
	}
	return c.WithGo("go", f)
}

func (c *Codelet[A]) clone() *Codelet[A] {
	copied := &Codelet[A]{codelet{
		name: c.name, argType: c.argType, layout: c.layout, impls: slices.Clip(c.impls),
		builtin: c.builtin, packs: c.packs, err: c.err, terms: c.terms, copyArgs: c.copyArgs,
	}}
	copied.latest.Store(&binding{codelet: &copied.codelet})
	return copied
}

func (c *Codelet[A]) with(impl implementation) *Codelet[A] {
	c = c.clone()
	if slices.ContainsFunc(c.impls, func(other implementation) bool { return other.name == impl.name }) {
		c.err = invalid.Errorf("codelet %s has two implementations named %q", c.name, impl.name)
	}
	c.impls = append(c.impls, impl)
	return c
}

// WithGo adds a Go function for a CPU worker, as in NewCodelet. Like every
// implementation, it has a name that tells its timings from the others'.
func (c *Codelet[A]) WithGo(name string, f func(ctx context.Context, args A) error) *Codelet[A] {
	return c.with(implementation{name: name, runsOn: onlyCPU, inGo: true, run: func(j *taskJob, a *taskrt.Activation, args unsafe.Pointer) error {
		return j.wrapError(f(a.Context(), *(*A)(args)))
	}})
}

// WithKernels adds an implementation for every device, made of the calls of
// kernels in the step that build returns. They run one after another on the
// task's device, and may use only the task's arrays, which the operands' Array
// method gives, and views of them. build must only build the step.
func (c *Codelet[A]) WithKernels(name string, build func(args A) Step) *Codelet[A] {
	return c.with(implementation{
		name: name,
		runsOn: func(rt *Runtime, device int, args unsafe.Pointer) (bool, error) {
			return rt.runsKernels(build(*(*A)(args)).step, device)
		},
		run: func(j *taskJob, a *taskrt.Activation, args unsafe.Pointer) error {
			a.Unwritten = true
			return j.wrapError(j.variant.rt.runKernels(build(*(*A)(args)).step, a))
		},
	})
}

// WithDevice adds an implementation that drives a device itself, as by calling a
// library, for the devices that accepts is true of: the CPU is one. f finds the
// arrays with the operands' OnDevice method, and returns when the work has ended.
// If its error wraps [devices.ErrFailed], or is a driver's for a launch, the task goes to
// another device, provided that there is a copy of the elements that it was to change.
func (c *Codelet[A]) WithDevice(name string, accepts func(devices.Device) bool, f func(ctx context.Context, d devices.Device, args A) error) *Codelet[A] {
	return c.with(implementation{
		name:   name,
		runsOn: func(rt *Runtime, device int, _ unsafe.Pointer) (bool, error) { return accepts(rt.devices[device]), nil },
		run: func(j *taskJob, a *taskrt.Activation, args unsafe.Pointer) error {
			return j.wrapError(f(a.Context(), j.variant.rt.devices[a.Device()], *(*A)(args)))
		},
	})
}

// RunKernels is for an implementation that does more than call kernels, such as
// one added by WithDevice. It runs a step that WithKernels would take, at once, on
// the device of the task whose context ctx is.
func RunKernels(ctx context.Context, s Step) error {
	if a := taskrt.Running(ctx); a != nil {
		if j, ok := a.Job().(*taskJob); ok {
			return j.variant.rt.runKernels(s.step, a)
		}
	}
	return errNotRunning
}

// WithTerms says what the time of a task depends on: it is modelled as a constant
// plus a multiple of each of the terms, such as m*n*k. Without it, the time is
// taken to depend on the shapes of the arrays alone. A platform that lists no cost for
// the codelet takes the terms' sum as its count of operations.
func (c *Codelet[A]) WithTerms(terms func(args A) [4]float64) *Codelet[A] {
	c = c.clone()
	c.terms = func(args unsafe.Pointer) [4]float64 { return terms(*(*A)(args)) }
	return c
}

// Call returns the step that runs the codelet as one task.
func (c *Codelet[A]) Call(args A) Step {
	// The step is also the job that a runtime gets, if that is the runtime that the
	// codelet last ran on and the step has no settings. That saves an allocation.
	call := &struct {
		job  taskJob
		args A
	}{args: args}
	j := &call.job
	j.args, j.binding = unsafe.Pointer(&call.args), c.latest.Load()
	if !c.layout.packed {
		j.binding = &binding{codelet: &c.codelet, loose: c.layout.detach(j.args)}
	}
	if c.err != nil {
		return failing(c.err, program.Step{Node: j})
	}
	uses := j.Uses()
	for i := range uses {
		switch v := uses[i].View; {
		case v == nil:
			return failing(invalid.Errorf("codelet %s: an array among its arguments is not set", c.name), program.Step{Node: j})
		case v.Err != nil:
			return failing(fmt.Errorf("codelet %s: %w", c.name, v.Err), program.Step{Node: j})
		}
	}
	if c.packs && overlapsAWrite(uses) {
		return failing(invalid.Errorf("codelet %s: an array that it writes overlaps another argument, which its kernel in OpenCL C or CUDA "+
			"might get as a copy; use a codelet without that kernel for such calls", c.name), program.Step{Node: j})
	}
	return stepOf(j)
}
