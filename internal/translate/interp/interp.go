// Package interp runs kernels without a compiler, as the reference of "tandem run --verify".
//
// It takes a kernel as package front lowered it, with no optimisation but that of constant tables,
// makes every check, and uses nothing that inference found. It can also make random errors wherever a
// device may round differently, which shows how far each result may rightly move (Monte Carlo arithmetic).
package interp

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// Rounding is the way in which the kernels of one run round. Goroutines may share it.
type Rounding struct {
	// Seed is 0 for exact results. The errors of an even seed mirror those of the one before.
	Seed uint64
	// InexactDivision is set if a device's float32 quotients and roots may be a few ulp off.
	InexactDivision bool
	// Matters is set, whatever the seed, once the run has a kernel whose bits are not promised.
	Matters atomic.Bool
}

// Call is what the interpreter must know of a call beside its launches.
type Call struct {
	// Aliased marks the parameters that overlap another, of which one is written.
	Aliased []bool
	// Unordered is set if devices may run the work-items in any order. Only perturbed runs heed it.
	Unordered bool
}

// minParallelItems repays the start of a goroutine.
const minParallelItems = 64

// Loop returns a function that serves as devices.Program.Loop.
func Loop(k *ir.Kernel, call Call, rounding *Rounding) func(*devices.Launch) error {
	k = new(*k)
	k.Source = opt.Tabulate(&k.Names, k.Source) // or each work-item would fill the tables again
	machines := sync.Pool{New: func() any { return compile(k, call, rounding) }}
	run := func(l *devices.Launch, items region.Box) error {
		m := machines.Get().(*machine)
		defer machines.Put(m)
		return m.run(l, items)
	}
	parallel := !slices.Contains(call.Aliased, true) && keepsToItsRow(k)
	return func(l *devices.Launch) error {
		items := k.GroupsOf(region.Box(l.Range))
		if !parallel || items.Size() < minParallelItems {
			return run(l, items)
		}
		first, rows := items.Lo[0], items.Shape()[0]
		errs := make([]error, min(rows, runtime.GOMAXPROCS(0)))
		var wg sync.WaitGroup
		for i := range errs {
			wg.Go(func() { errs[i] = run(l, items.With(0, first+rows*i/len(errs), first+rows*(i+1)/len(errs))) })
		}
		wg.Wait()
		return cmp.Or(errs...)
	}
}

// keepsToItsRow reports whether every access to a written array has the kernel's first index as its
// first. Work-items that differ in that index then cannot meet, which takes no inference to see.
func keepsToItsRow(k *ir.Kernel) bool {
	return len(k.Indices) > 0 && !ir.Touches(k.Source, func(e *ir.Element, writes bool) bool {
		return !e.Array.Local() && (writes || e.Array.Written) && !isCopyOf(k, e.Index[0], k.Indices[0])
	})
}

// isCopyOf reports whether e is an index of the kernel, or a variable that is only ever given that.
func isCopyOf(k *ir.Kernel, e ir.Expr, index *ir.Var) bool {
	v, ok := e.(*ir.Var)
	if !ok || v == index {
		return ok
	}
	var sources []ir.Stmt
	ir.Walk(k.Source, func(s ir.Stmt) {
		if ir.Target(s) == v {
			sources = append(sources, s)
		}
	})
	if len(sources) != 1 {
		return false
	}
	assign, ok := sources[0].(*ir.Assign)
	return ok && assign.Value != e && isCopyOf(k, assign.Value, index)
}

// run runs some work-items, or groups, in row-major order.
func (m *machine) run(l *devices.Launch, items region.Box) error {
	for i, p := range m.kernel.Params {
		arg := &l.Args[i]
		if p.Rank == 0 {
			*m.variable(p.Var) = arg.Bits
			continue
		}
		a := m.array(p)
		a.memory, a.start = arg.Host, uint64(arg.Offset*p.Elem.Size)
		for d := range p.Rank {
			a.length[d], a.stride[d] = uint64(arg.Shape[d]), uint64(arg.Stride[d]*p.Elem.Size)
		}
		defer func() { a.memory = nil }()
	}
	defer m.finishSums()
	m.fault = nil
	count, shape := items.Size(), items.Shape()
	item := items.Lo
	for n := 0; n < count && m.fault == nil; n++ {
		if m.reorders {
			at := m.noise.permute(n, count)
			item = [3]int{items.Lo[0] + at/shape[2]/shape[1], items.Lo[1] + at/shape[2]%shape[1], items.Lo[2] + at%shape[2]}
		}
		m.item = [3]uint64{uint64(item[0]), uint64(item[1]), uint64(item[2])}
		if m.noise.seed != 0 {
			m.noise.start(m.item)
		}
		if l.Stopped() {
			return &devices.Fault{Cause: devices.Stopped}
		}
		execute(m.code)
		for d := len(m.kernel.Indices) - 1; d >= 0; d-- {
			if item[d]++; item[d] < items.Hi[d] {
				break
			}
			item[d] = items.Lo[d]
		}
	}
	return m.fault
}
