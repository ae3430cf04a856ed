package tandem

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

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// variant is a codelet on the devices of one runtime.
type variant struct {
	rt      *Runtime
	able    analyze.DeviceSet
	methods [][]method // by device
	// nests is set once a task has submitted others, whose time is not its own.
	nests atomic.Bool
	plain binding // of jobs with no settings
}

// method is an implementation on a device.
type method struct {
	*implementation
	timings *profile.Timings
}

func onlyCPU(_ *Runtime, device int, _ unsafe.Pointer) (bool, error) { return device == sched.CPU, nil }

// on returns the codelet's variant for a runtime. The arguments are those of the
// first call, and serve only to find the kernels that it uses.
func (c *codelet) on(rt *Runtime, args unsafe.Pointer) (*variant, error) {
	known := func() (all []*variant, found *variant) {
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
	if _, v := known(); v != nil {
		return v, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	all, v := known()
	if v != nil {
		return v, nil
	}
	v = &variant{rt: rt, methods: make([][]method, len(rt.devices))}
	for d, info := range rt.machine.Devices {
		for i := 0; i < len(c.impls) && rt.unusable(d) == nil; i++ {
			impl := &c.impls[i]
			runs, err := impl.runsOn(rt, d, args)
			if err != nil {
				return nil, fmt.Errorf("codelet %s: %w", c.name, err)
			}
			if runs {
				v.able |= 1 << d
				v.methods[d] = append(v.methods[d], method{impl, rt.models.store.Timings(c.name, c.argType, identity(info)+", "+impl.name)})
			}
		}
	}
	if v.able != analyze.CPUOnly {
		if err := rt.knowLinks(context.Background()); err != nil { // a policy weighs the copies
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

// taskJob is the call of a codelet: a node of a program, and once its binding has
// a variant, a job of that variant's runtime. It is immutable.
type taskJob struct {
	program.TaskNode
	*binding
	args unsafe.Pointer
}

// binding is all of a job but its arguments. Most jobs of a codelet share one.
type binding struct {
	codelet *codelet
	// loose lists the uses if they are not one run in the arguments.
	loose []data.Use

	variant  *variant
	allowed  analyze.DeviceSet
	failed   analyze.DeviceSet // those that have failed the task
	pinned   bool
	workers  int
	accounts []account // by device, or nil
}

// jobFor lets a task run on the device with an id, if one is given, and else
// where its layout says.
func (rt *Runtime) jobFor(call *taskJob, id string, layout *analyze.Layout, workers int, accounts []account) (*taskJob, error) {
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
		return &taskJob{args: call.args, binding: &binding{c, call.loose, v, allowed, 0, id != "", workers, accounts}}, nil
	case call.binding == &v.plain:
		return call, nil
	default:
		c.latest.Store(&v.plain)
		return &taskJob{args: call.args, binding: &v.plain}, nil
	}
}

func (j *taskJob) Name() string           { return j.codelet.name }
func (j *taskJob) Builtin() bool          { return j.codelet.builtin }
func (j *taskJob) CanRun(device int) bool { return j.allowed.Has(device) }

// Elsewhere implements taskrt.Movable.
func (j *taskJob) Elsewhere(device int, cause error) taskrt.Job {
	moved, rt := *j.binding, j.variant.rt
	moved.failed |= 1 << device
	if moved.allowed = rt.working(j.variant.able &^ moved.failed); j.pinned || moved.allowed == 0 {
		return nil
	}
	rt.noteMove(j.Name(), device, cause)
	return &taskJob{args: j.args, binding: &moved}
}

func (j *taskJob) Ops() (ops float64) {
	for _, term := range j.footprint().Terms {
		ops += term
	}
	return ops
}

func (j *taskJob) Portable() bool {
	return slices.ContainsFunc(j.codelet.impls, func(i implementation) bool { return !i.inGo && !i.wide })
}

func (j *taskJob) Uses() []data.Use {
	if l := &j.codelet.layout; l.packed && len(l.direct) > 0 {
		return unsafe.Slice((*data.Use)(unsafe.Add(j.args, l.direct[0])), len(l.direct))
	}
	return j.loose
}

func (j *taskJob) width() int { return cmp.Or(j.workers, math.MaxInt32) }

func (j *taskJob) footprint() profile.Footprint {
	f := profile.Footprint{Shapes: uint64(j.workers)}
	if terms := j.codelet.terms; terms != nil {
		f.Terms = terms(j.args)
	}
	uses := j.Uses()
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
func (j *taskJob) fastest(device int, f profile.Footprint) (best method, took time.Duration, known bool) {
	for i, m := range j.variant.methods[device] {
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

func (j *taskJob) Cost(device int) (sched.Cost, bool) {
	_, took, known := j.fastest(device, j.footprint())
	return j.variant.rt.sensors.cost(device, took), known
}

// timed returns the shortest mean time of any method, however few its samples.
func (j *taskJob) timed(device int) (shortest time.Duration, ok bool) {
	f := j.footprint()
	for _, m := range j.variant.methods[device] {
		if took, seen := m.timings.Mean(f); seen && (!ok || took < shortest) {
			shortest, ok = took, true
		}
	}
	return shortest, ok
}

// choose returns the fastest method. Occasionally it returns another, in case that one's
// timings are out of date; the slower that one seems, the less often.
func (j *taskJob) choose(device int, f profile.Footprint) method {
	methods := j.variant.methods[device]
	if len(methods) == 1 {
		return methods[0]
	}
	const maxLoss = 0.01
	best, shortest, known := j.fastest(device, f)
	other := methods[rand.IntN(len(methods))]
	if took, _ := other.timings.Predict(f); known && rand.Float64()*float64(took) < maxLoss*float64(shortest) {
		return other
	}
	return best
}

func (j *taskJob) Run(a *taskrt.Activation) error {
	device, f := a.Device(), j.footprint()
	m, args := j.choose(device, f), j.argsFor(a)
	accounted := j.accounts != nil
	if !accounted && !m.timings.Due(f) {
		return m.run(j, a, args)
	}
	start := time.Now()
	err := m.run(j, a, args)
	took := time.Since(start) - a.Waited()
	if a.HasChildren() && !j.variant.nests.Load() {
		j.variant.nests.Store(true)
	}
	if err == nil {
		m.timings.Observe(f, j.variant.rt.sensors.undisturbed(device, took))
	}
	if accounted {
		j.accounts[device].add(0, took)
	}
	return err
}

// argsFor returns the arguments, with the private arrays and the blocks that the task was lent.
func (j *taskJob) argsFor(a *taskrt.Activation) unsafe.Pointer {
	if !a.HasPrivate() {
		return j.args
	}
	c, i := j.codelet, 0
	args := c.copyArgs(j.args)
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
func (j *taskJob) wrapError(err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*taskError](err); ok && inner.name == j.Name() {
		return err
	}
	return &taskError{j.Name(), err}
}

type taskError struct {
	name string
	err  error
}

func (e *taskError) Error() string { return e.name + ": " + e.err.Error() }
func (e *taskError) Unwrap() error { return e.err }
