package check

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

// array is a private copy of an argument, packed, with a margin on each side that
// catches what strays outside it.
type array struct {
	param  int
	name   string
	view   *data.View // as the user gave it
	values values
	fields int // in one of the kernel's structs or vectors
	// all is the positions that the copy has, margins included.
	all run

	start    []byte // what a part begins with
	poisoned [poisons][]byte
	work     []byte // what the kernel runs on
	buffer   devices.Buffer

	// changed is what the last run changed. The baseline is a run with no poison.
	changed, baselineChanged runs
	baseline                 []byte
}

// minMargin, in elements, keeps the alignment of the widest vector.
const minMargin, maxMargin, widestVector = 4096, 1 << 22, 128

func newArray(ctx context.Context, c *program.Call, param int) (*array, error) {
	v := c.Args[param].View
	if c.Declared != nil {
		v = c.Declared[param].View
	}
	p, elem := c.Kernel.Params[param], v.Datum.ElemBytes
	a := &array{param: param, name: p.Name, view: v, values: valuesOf(v.Datum.Elem), fields: max(1, p.RecordBytes/elem)}
	// Room for two more rows or planes, and for a launch that is far too long.
	unit := minMargin * min(a.fields, 1024)
	before := (min(2*region.Strides(v.Shape)[0], maxMargin)/unit + 1) * unit
	a.all = run{-before, v.Len() + before + min(c.Over.Size(), maxMargin)}
	size := (a.all.to - a.all.from) * elem
	a.start, a.work = make([]byte, size), make([]byte, size+widestVector)
	a.work = a.work[-int(uintptr(unsafe.Pointer(&a.work[0])))&(widestVector-1):][:size]
	if v.Len() == 0 {
		return a, nil
	}
	return a, v.CopyOut(ctx, a.own(a.start))
}

func (a *array) inside() run { return run{0, a.view.Len()} }

// part returns some positions of one of the array's memories.
func (a *array) part(memory []byte, r run) []byte {
	elem := a.view.Datum.ElemBytes
	return memory[(r.from-a.all.from)*elem : (r.to-a.all.from)*elem]
}

func (a *array) own(memory []byte) []byte { return a.part(memory, a.inside()) }

// begin sets the elements with which parts begin.
func (a *array) begin(elems []byte) {
	copy(a.own(a.start), elems)
	a.poisoned = [poisons][]byte{}
}

// eachInput calls f with each stretch of what a run begins with.
func (a *array) eachInput(hidden runs, how poison, f func(r run, input []byte)) {
	if len(hidden) > 0 && a.poisoned[how] == nil {
		a.poisoned[how] = slices.Clone(a.start)
		a.values.spoil(a.poisoned[how], a.own(a.start), how, a.fields)
	}
	at := a.all.from
	for _, r := range hidden {
		f(run{at, r.from}, a.part(a.start, run{at, r.from}))
		f(r, a.part(a.poisoned[how], r))
		at = r.to
	}
	f(run{at, a.all.to}, a.part(a.start, run{at, a.all.to}))
}

// index returns the indices of a position. Beyond the array, the first is out of range.
func (a *array) index(at int) []int {
	index := make([]int, max(1, a.view.Rank))
	for d := len(index) - 1; d > 0; d-- {
		n := max(1, a.view.Shape[d])
		index[d] = (at%n + n) % n
		at = (at - index[d]) / n
	}
	index[0] = at
	return index
}

// sandbox runs parts of a call on private arrays.
type sandbox struct {
	ctx    context.Context
	call   *program.Bound
	arrays []*array
	device devices.Device
	kernel devices.Kernel
	// err is the first failure of the device. After it, nothing runs and nothing differs.
	err  error
	runs int
}

func (s *sandbox) free() {
	for _, a := range s.arrays {
		if a.buffer != nil {
			s.err, a.buffer = errors.Join(s.err, a.buffer.Free()), nil
		}
	}
}

// run runs some items, with the hidden positions of each array poisoned. hidden may be nil.
// It returns false if a work-item faulted.
func (s *sandbox) run(items region.Box, hidden []runs, how poison) bool {
	if hidden == nil {
		hidden = make([]runs, len(s.arrays))
	}
	for i, a := range s.arrays {
		a.eachInput(hidden[i], how, func(r run, input []byte) { copy(a.part(a.work, r), input) })
	}
	ok := s.launch(items)
	for i, a := range s.arrays {
		a.changed = nil
		a.eachInput(hidden[i], how, func(r run, input []byte) {
			a.changed = a.changed.addDifferences(a.part(a.work, r), input, r.from, a.view.Datum.ElemBytes)
		})
	}
	return ok
}

// launch runs some items on the arrays as they are.
func (s *sandbox) launch(items region.Box) bool {
	if s.runs++; s.err == nil {
		s.err = s.ctx.Err()
	}
	s.transfer(true)
	if s.err != nil {
		return true
	}
	_, err := s.kernel.Run(s.call.Launch(items, func(use int) devices.Arg {
		a := s.arrays[use]
		shape := s.call.Args[a.param].View.Shape
		arg := devices.Arg{Memory: devices.Memory{Buffer: a.buffer}, Offset: -a.all.from, Shape: shape, Stride: region.Strides(shape)}
		if a.buffer == nil {
			arg.Host = a.work
		}
		return arg
	}))
	_, faulted := errors.AsType[*devices.Fault](err)
	if err != nil && !faulted {
		s.err = s.call.Explain(s.device.Info().ID, err)
	}
	s.transfer(false)
	return !faulted
}

func (s *sandbox) transfer(toDevice bool) {
	for _, a := range s.arrays {
		n := len(a.work)
		if s.device.Info().SharesHost || s.err != nil {
			return
		}
		if a.buffer == nil {
			if a.buffer, s.err = s.device.Alloc(n); s.err != nil {
				return
			}
		}
		c := devices.Copy{RowBytes: n, Rows: 1, Planes: 1}
		c.Dst = devices.Layout{Memory: devices.Memory{Host: a.work}, RowPitch: n, PlanePitch: n}
		if c.Src = (devices.Layout{Memory: devices.Memory{Buffer: a.buffer}, RowPitch: n, PlanePitch: n}); toDevice {
			c.Dst, c.Src = c.Src, c.Dst
		}
		s.err = s.device.Copy(c)
	}
}

// runBaseline runs some items with no poison, and keeps the outcome.
func (s *sandbox) runBaseline(items region.Box) bool {
	ok := s.run(items, nil, lowest)
	for _, a := range s.arrays {
		if a.baselineChanged = a.changed; a.changed != nil {
			a.baseline = append(a.baseline[:0], a.work...)
		}
	}
	return ok && s.err == nil
}

// departs reports whether the last run wrote anything else than the baseline.
func (s *sandbox) departs() bool {
	for _, a := range s.arrays {
		want := a.baseline
		if a.baselineChanged == nil {
			want = a.start
		}
		for _, r := range slices.Concat(a.changed, a.baselineChanged) {
			if s.err == nil && !bytes.Equal(a.part(a.work, r), a.part(want, r)) {
				return true
			}
		}
	}
	return false
}

// matters reports whether poison in the hidden positions changes what some items write.
func (s *sandbox) matters(items region.Box, hidden []runs, how poison) bool {
	return !s.run(items, hidden, how) || s.departs()
}
