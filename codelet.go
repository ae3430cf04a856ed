package tandem

import (
	"context"
	"errors"
	"reflect"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/run"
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
type Codelet[A any] struct{ codelet run.Codelet }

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
	c := new(Codelet[A])
	c.codelet.Init(name, reflect.TypeFor[A](), operandTypes)
	if f == nil {
		return c
	}
	return c.WithGo("go", f)
}

func (c *Codelet[A]) with(more ...run.Implementation) *Codelet[A] {
	changed := new(Codelet[A])
	changed.codelet.InitFrom(&c.codelet, more...)
	return changed
}

// WithGo adds a Go function for a CPU worker, as in NewCodelet. Like every
// implementation, it has a name that tells its timings from the others'.
func (c *Codelet[A]) WithGo(name string, f func(ctx context.Context, args A) error) *Codelet[A] {
	return c.with(run.Implementation{Name: name, Run: func(t *run.Task, a *taskrt.Activation, args unsafe.Pointer) error {
		return f(a.Context(), *(*A)(args))
	}})
}

// WithKernels adds an implementation for every device, made of the calls of
// kernels in the step that build returns. They run one after another on the
// task's device, and may use only the task's arrays, which the operands' Array
// method gives, and views of them. build must only build the step.
func (c *Codelet[A]) WithKernels(name string, build func(args A) Step) *Codelet[A] {
	return c.with(run.Implementation{
		Name: name,
		RunsOn: func(rt *run.Runtime, device int, args unsafe.Pointer) (bool, error) {
			return rt.RunsKernels(build(*(*A)(args)).step, device)
		},
		Run: func(t *run.Task, a *taskrt.Activation, args unsafe.Pointer) error {
			a.Unwritten = true
			return t.Runtime().RunKernels(build(*(*A)(args)).step, a)
		},
	})
}

// WithDevice adds an implementation that drives a device itself, as by calling a
// library, for the devices that accepts is true of: the CPU is one. f finds the
// arrays with the operands' OnDevice method, and returns when the work has ended.
// If its error wraps [devices.ErrFailed], or is a driver's for a launch, the task goes to
// another device, provided that there is a copy of the elements that it was to change.
func (c *Codelet[A]) WithDevice(name string, accepts func(devices.Device) bool, f func(ctx context.Context, d devices.Device, args A) error) *Codelet[A] {
	return c.with(run.Implementation{
		Name: name,
		RunsOn: func(rt *run.Runtime, device int, _ unsafe.Pointer) (bool, error) {
			return accepts(rt.Drivers()[device]), nil
		},
		Run: func(t *run.Task, a *taskrt.Activation, args unsafe.Pointer) error {
			return f(a.Context(), t.Runtime().Drivers()[a.Device()], *(*A)(args))
		},
	})
}

// RunKernels is for an implementation that does more than call kernels, such as
// one added by WithDevice. It runs a step that WithKernels would take, at once, on
// the device of the task whose context ctx is.
func RunKernels(ctx context.Context, s Step) error {
	if rt := run.Of(ctx); rt != nil {
		return rt.RunKernels(s.step, taskrt.Running(ctx))
	}
	return errNotRunning
}

// WithTerms says what the time of a task depends on: it is modelled as a constant
// plus a multiple of each of the terms, such as m*n*k. Without it, the time is
// taken to depend on the shapes of the arrays alone. A platform that lists no cost for
// the codelet takes the terms' sum as its count of operations.
func (c *Codelet[A]) WithTerms(terms func(args A) [4]float64) *Codelet[A] {
	c = c.with()
	c.codelet.Terms = func(args unsafe.Pointer) [4]float64 { return terms(*(*A)(args)) }
	return c
}

// Call returns the step that runs the codelet as one task.
func (c *Codelet[A]) Call(args A) Step {
	// The step is also the job that a runtime gets, if that is the runtime that the
	// codelet last ran on and the step has no settings. That saves an allocation.
	call := &struct {
		task run.Task
		args A
	}{args: args}
	return Step{c.codelet.Call(&call.task, unsafe.Pointer(&call.args))}
}

// Stealable returns a step after which, under mpirun, an idle rank may take the codelet's tasks
// that other tasks have submitted. In one process it does nothing. A recursion begins with
//
//	tandem.Seq(search.Stealable(), search.Call(root))
//
// A thief gets copies of the task's arrays and arguments, runs it and all its descendants, and
// sends back the arrays that it wrote. So the codelet must depend on and change nothing else, and
// its other arguments can hold no pointers, slices, strings or maps.
func (c *Codelet[A]) Stealable() Step { return Step{c.codelet.Stealable()} }
