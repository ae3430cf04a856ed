package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// variant is a codelet on the devices of one runtime.
type variant struct {
	rt      *Runtime
	able    partition.DeviceSet
	methods [][]method // by device
	// nests is set once a task has submitted others, whose time is not its own.
	nests atomic.Bool
	plain binding // of jobs with no settings
}

// method is an implementation on a device.
type method struct {
	*Implementation
	timings *profile.Timings
}

// known returns the codelet's variants, and the one for a runtime or nil.
func (c *Codelet) known(rt *Runtime) (all []*variant, found *variant) {
	if list := c.variants.Load(); list != nil {
		all = *list
	}
	for _, v := range all {
		if v.rt == rt {
			return all, v
		}
	}
	return all, nil
}

// on returns the codelet's variant for a runtime. The arguments are those of the
// first call, and serve only to find the kernels that it uses.
func (c *Codelet) on(rt *Runtime, args unsafe.Pointer) (*variant, error) {
	if _, v := c.known(rt); v != nil {
		return v, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	all, v := c.known(rt)
	if v != nil {
		return v, nil
	}
	v = &variant{rt: rt, methods: make([][]method, len(rt.devices))}
	for d := range rt.devices {
		for i := 0; i < len(c.impls) && rt.unusable(d) == nil; i++ {
			impl := &c.impls[i]
			runs, err := impl.runsOn(rt, d, args)
			if err != nil {
				return nil, fmt.Errorf("codelet %s: %w", c.name, err)
			}
			if runs {
				v.able |= 1 << d
				v.methods[d] = append(v.methods[d], method{impl, rt.profiler.Timings(c.name, c.argType, impl.Name, d)})
			}
		}
	}
	if v.able != partition.CPUOnly {
		if err := rt.ensureLinks(context.Background()); err != nil { // a policy weighs the copies
			return nil, err
		}
	}
	if v.able == 0 {
		return nil, invalid.Errorf("codelet %s has no implementation for any device in use", c.name)
	}
	v.plain = binding{codelet: c, variant: v, allowed: v.able}
	c.variants.Store(new(append(slices.DeleteFunc(slices.Clone(all), func(old *variant) bool { return old.rt.closed.Load() }), v)))
	return v, nil
}

// Task is the call of a codelet: a node of a program, and once its binding has
// a variant, a job of that variant's runtime. It is immutable.
type Task struct {
	program.TaskNode
	*binding
	args unsafe.Pointer
}

// binding is all of a job but its arguments. Most jobs of a codelet share one.
type binding struct {
	codelet *Codelet
	// loose lists the uses if they are not one run in the arguments.
	loose []data.Use

	variant  *variant
	allowed  partition.DeviceSet
	failed   partition.DeviceSet // those that have failed the task
	pinned   bool
	workers  int
	accounts []account // by device, or nil
}

// jobFor lets a task run on the device with an id, if one is given, and else
// where its layout says.
func (rt *Runtime) jobFor(call *Task, id string, layout *partition.Layout, workers int, accounts []account) (*Task, error) {
	c := call.codelet
	v, err := c.on(rt, call.args)
	if err != nil {
		return nil, err
	}
	allowed := layout.Allowed(cmp.Or(rt.working(v.able), v.able))
	if id != "" {
		d, err := rt.machine.Find(id)
		if err != nil {
			return nil, err
		}
		if allowed = v.able & (1 << d); allowed == 0 {
			return nil, invalid.Errorf("codelet %s has no implementation for %s", c.name, id)
		}
	}
	switch {
	case allowed != v.able || id != "" || workers > 0 || accounts != nil || !c.layout.packed:
		return &Task{args: call.args, binding: &binding{c, call.loose, v, allowed, 0, id != "", workers, accounts}}, nil
	case call.binding == &v.plain:
		return call, nil
	default:
		c.latest.Store(&v.plain)
		return &Task{args: call.args, binding: &v.plain}, nil
	}
}

// Name implements program.Task.
func (t *Task) Name() string { return t.codelet.name }

// Builtin implements program.Task.
func (t *Task) Builtin() bool { return t.codelet.Builtin }

// CanRun implements taskrt.Job.
func (t *Task) CanRun(device int) bool { return t.allowed.Has(device) }

// Elsewhere implements taskrt.Movable.
func (t *Task) Elsewhere(device int, cause error) taskrt.Job {
	moved, rt := *t.binding, t.variant.rt
	moved.failed |= 1 << device
	if moved.allowed = rt.working(t.variant.able &^ moved.failed); t.pinned || moved.allowed == 0 {
		return nil
	}
	rt.noteMove(t.Name(), device, cause)
	return &Task{args: t.args, binding: &moved}
}

// Ops implements program.Task.
func (t *Task) Ops() (ops float64) {
	for _, term := range t.footprint().Terms {
		ops += term
	}
	return ops
}

// Portable implements program.Task.
func (t *Task) Portable() bool {
	return slices.ContainsFunc(t.codelet.impls, func(i Implementation) bool { return i.RunsOn != nil })
}

// Uses implements taskrt.Job.
func (t *Task) Uses() []data.Use {
	if l := &t.codelet.layout; l.packed && len(l.direct) > 0 {
		return unsafe.Slice((*data.Use)(unsafe.Add(t.args, l.direct[0])), len(l.direct))
	}
	return t.loose
}

// Runtime returns the one whose job the task is.
func (t *Task) Runtime() *Runtime { return t.variant.rt }

// Width returns the most CPU workers that the task may take.
func (t *Task) Width() int { return cmp.Or(t.workers, math.MaxInt32) }

func (t *Task) footprint() profile.Footprint {
	f := profile.Footprint{Shapes: uint64(t.workers)}
	if terms := t.codelet.Terms; terms != nil {
		f.Terms = terms(t.args)
	}
	uses := t.Uses()
	for i := range uses {
		v := uses[i].View
		f.Bytes += int64(v.Len() * v.Datum.ElemBytes)
		if o := v.Datum.Object; o != nil {
			f.Shapes ^= o.Footprint.Load()
		}
		// The multiplier is odd and otherwise arbitrary.
		f.Shapes = (f.Shapes + uint64(v.Shape[0]) + uint64(v.Shape[1])<<21 + uint64(v.Shape[2])<<42) * 0x9E3779B97F4A7C15
		f.Shapes ^= f.Shapes >> 29
	}
	return f
}

// fastest returns the method to use: the best, or one that must still be timed.
func (t *Task) fastest(device int, f profile.Footprint) (best method, took time.Duration, known bool) {
	for i, m := range t.variant.methods[device] {
		predicted, known := m.timings.Predict(f)
		if !known {
			return m, 0, false
		}
		if i == 0 || predicted < took {
			best, took = m, predicted
		}
	}
	return best, took, true
}

// Cost implements taskrt.Job.
func (t *Task) Cost(device int) (sched.Cost, bool) {
	_, took, known := t.fastest(device, t.footprint())
	return t.variant.rt.profiler.Cost(device, took), known
}

// timed returns the shortest mean time of any method, however few its samples.
func (t *Task) timed(device int) (shortest time.Duration, ok bool) {
	f := t.footprint()
	for _, m := range t.variant.methods[device] {
		if took, seen := m.timings.Mean(f); seen && (!ok || took < shortest) {
			shortest, ok = took, true
		}
	}
	return shortest, ok
}

// choose returns the fastest method. Occasionally it returns another, in case that one's
// timings are out of date; the slower that one seems, the less often.
func (t *Task) choose(device int, f profile.Footprint) method {
	methods := t.variant.methods[device]
	if len(methods) == 1 {
		return methods[0]
	}
	const maxLoss = 0.01
	best, shortest, known := t.fastest(device, f)
	other := methods[rand.IntN(len(methods))]
	if took, _ := other.timings.Predict(f); known && rand.Float64()*float64(took) < maxLoss*float64(shortest) {
		return other
	}
	return best
}

// Run implements taskrt.Job.
func (t *Task) Run(a *taskrt.Activation) error {
	device, f := a.Device(), t.footprint()
	m, args := t.choose(device, f), t.argsFor(a)
	accounted := t.accounts != nil
	if !accounted && !m.timings.Due(f) {
		return t.wrapError(m.Run(t, a, args))
	}
	start := time.Now()
	err := t.wrapError(m.Run(t, a, args))
	took := time.Since(start) - a.Waited()
	if a.HasChildren() && !t.variant.nests.Load() {
		t.variant.nests.Store(true)
	}
	if err == nil {
		m.timings.Observe(f, t.variant.rt.profiler.Undisturbed(device, took))
	}
	if accounted {
		t.accounts[device].add(0, took)
	}
	return err
}

// argsFor returns the arguments, with the private arrays and the blocks that the task was lent.
func (t *Task) argsFor(a *taskrt.Activation) unsafe.Pointer {
	if !a.HasPrivate() {
		return t.args
	}
	c, i := t.codelet, 0
	args := c.copyArgs(t.args)
	c.layout.detach(args)
	c.layout.each(args, func(u *data.Use) {
		if u.Mode.Private() {
			*u = data.Use{View: a.View(i), Mode: data.Write}
		} else {
			u.View = a.View(i)
		}
		i++
	})
	return args
}

// wrapError prefixes an implementation's error with the codelet's name, unless it comes from a
// child task of the same codelet, as in a deep recursion.
func (t *Task) wrapError(err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*taskError](err); ok && inner.name == t.Name() {
		return err
	}
	return &taskError{t.Name(), err}
}

type taskError struct {
	name string
	err  error
}

func (e *taskError) Error() string { return e.name + ": " + e.err.Error() }
func (e *taskError) Unwrap() error { return e.err }
