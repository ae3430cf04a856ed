package tandemtest

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	k "github.com/tandemrt/tandem/internal/testkernels"
)

// EagerPlanner plans even the shortest tasks.
const EagerPlanner = "lookahead:effort=1000"

// Window is a view, and the same elements of a plain slice on which every step
// is also done serially, by code that shares nothing with Tandem.
type Window struct {
	View       *array.Array[int32]
	Plain      []int32
	rows, cols int
	stride     int
}

// At returns an element of the plain slice.
func (w Window) At(i, j int) *int32 { return &w.Plain[i*w.stride+j] }

// Each calls f for every index.
func (w Window) Each(f func(i, j int)) {
	for i := range w.rows {
		for j := range w.cols {
			f(i, j)
		}
	}
}

func (w Window) elements() (elems []int32) {
	w.Each(func(i, j int) { elems = append(elems, *w.At(i, j)) })
	return elems
}

// Side is the number of rows and columns in the arrays of a RandomProgram.
const Side = 12

// RandomProgram generates random steps on a few arrays, and checks them against a serial run.
type RandomProgram struct {
	*rand.Rand
	T      *testing.T
	Rt     *tandem.Runtime
	Wholes []Window
	// lent has the slices that some of Wholes borrow.
	lent    map[*Ints][]int32
	pending []*tandem.Task
	// extra steps are for machines that take more than kernels.
	Extra []func(*RandomProgram) (tandem.Step, func())
}

// NewRandomProgram returns the program of a seed.
func NewRandomProgram(t *testing.T, rt *tandem.Runtime, seed uint64) *RandomProgram {
	p := &RandomProgram{Rand: rand.New(rand.NewPCG(seed, 0)), T: t, Rt: rt, lent: map[*Ints][]int32{}}
	// The arrays have different ranks, and so are reshaped in different ways.
	for i, shape := range [][]int{{Side, Side}, {Side, Side}, {Side * Side}, {4, 6, 6}} {
		plain := Tabulate(Side*Side, func(int) int32 { return p.Int32N(100) })
		lent := slices.Clone(plain)
		a := array.From(lent, shape...)
		if (uint64(i)+seed)%2 == 0 {
			a, lent = array.Own(lent, shape...), nil
		}
		a = a.Reshape(Side, Side)
		p.Wholes, p.lent[a] = append(p.Wholes, Window{a, plain, Side, Side, Side}), lent
	}
	return p
}

// Window returns a random view of the given shape.
func (p *RandomProgram) Window(rows, cols int) Window {
	w := p.Wholes[p.IntN(len(p.Wholes))]
	i, j := p.IntN(Side-rows+1), p.IntN(Side-cols+1)
	if lent := p.lent[w.View]; lent != nil && p.Rt.Ranks() == 1 && p.IntN(4) == 0 {
		again := array.From(lent[i*Side:(i+rows)*Side], rows, Side)
		return Window{again.Slice(array.All, array.Span(j, j+cols)), w.Plain[i*Side+j:], rows, cols, Side}
	}
	return Window{w.View.Slice(array.Span(i, i+rows), array.Span(j, j+cols)), w.Plain[i*Side+j:], rows, cols, Side}
}

// line returns a row, a column or a stretch of the flat array.
func (p *RandomProgram) line(n int) Window {
	switch w := p.Window(n, 1); p.IntN(3) {
	case 0:
		w.View = w.View.Slice(array.All, array.Index(0))
		return w
	case 1:
		w = p.Window(1, n)
		return Window{w.View.Slice(array.Index(0)), w.Plain, n, 1, 1}
	default:
		w, at := p.Wholes[p.IntN(len(p.Wholes))], p.IntN(Side*Side-n+1)
		return Window{w.View.Reshape(Side * Side).Slice(array.Span(at, at+n)), w.Plain[at:], n, 1, 1}
	}
}

// Length favours whole sides, so that views often coincide.
func (p *RandomProgram) Length() int { return min(Side, 1+p.IntN(Side+4)) }

// Step returns a step and its serial equivalent.
func (p *RandomProgram) Step() (tandem.Step, func()) {
	rows, cols, factor := p.Length(), p.Length(), p.Int32N(5)
	d, s := p.Window(rows, cols), p.Window(rows, cols)
	switch choice := p.IntN(8 + len(p.Extra)); choice {
	case 0:
		return k.Mix(d.View, s.View, factor), func() {
			d.Each(func(i, j int) { *d.At(i, j) = *d.At(i, j)*factor + *s.At(i, j) + int32(i-j) })
		}
	case 1:
		return k.Blur(d.View, s.View), func() {
			d.Each(func(i, j int) {
				if 0 < i && i < rows-1 && 0 < j && j < cols-1 {
					*d.At(i, j) = *s.At(i-1, j) + 2**s.At(i+1, j) + 3**s.At(i, j-1) + 5**s.At(i, j+1)
				}
			})
		}
	case 2:
		s = p.Window(cols, rows)
		return k.Transpose(d.View, s.View), func() { d.Each(func(i, j int) { *d.At(i, j) = *s.At(j, i) }) }
	case 3:
		return tandem.Fill(d.View, factor), func() { d.Each(func(i, j int) { *d.At(i, j) = factor }) }
	case 4:
		return tandem.Copy(d.View, s.View), func() {
			old := s.elements()
			d.Each(func(i, j int) { *d.At(i, j) = old[i*cols+j] })
		}
	case 5:
		d, s = p.line(rows), p.line(rows)
		return k.Follow(d.View, s.View), func() {
			for i := 1; i < rows; i++ {
				*d.At(i, 0) = *s.At(i-1, 0) + 1
			}
		}
	case 6:
		return tandem.Sync(d.View), func() {}
	case 7:
		first, doFirst := p.Step()
		second, doSecond := p.Step()
		n := p.IntN(3)
		return tandem.Repeat(n, first, second), func() {
			for range n {
				doFirst()
				doSecond()
			}
		}
	default:
		return p.Extra[choice-8](p)
	}
}

func (p *RandomProgram) place(s tandem.Step) tandem.Step {
	all := p.Rt.Devices()
	if len(all) == 1 {
		return s
	}
	switch p.IntN(14) {
	case 4:
		return s.Strategy(tandem.OnlyGPU)
	case 5:
		if forced := s.Strategy([]tandem.Strategy{tandem.SPSingle, tandem.SPUnified, tandem.SPVaried}[p.IntN(3)]); p.fits(forced) {
			return forced
		}
	case 6:
		if turned := s.Along(1).Split(slices.Repeat([]float64{0.3}, len(all)-1)...); p.fits(turned) {
			return turned
		}
	case 2:
		return s.Strategy(tandem.DPPerf)
	case 3:
		return s.Strategy(tandem.DPDep)
	case 0:
		return s
	case 1:
		return s.Strategy(tandem.OnlyCPU)
	}
	left := 1.0
	return s.Priority(p.IntN(3)).Split(Tabulate(len(all)-1, func(int) float64 {
		share := min(left, 1.2*left*p.Float64())
		left -= share
		return share
	})...)
}

func (p *RandomProgram) fits(s tandem.Step) bool {
	_, err := p.Rt.Plan(p.T.Context(), s)
	if !errors.Is(err, tandem.ErrInvalid) {
		Must(p.T, err)
	}
	return err == nil
}

// HostAccess reads, writes or detaches a random view from the calling goroutine.
func (p *RandomProgram) HostAccess() {
	t, ctx, w := p.T, p.T.Context(), p.Window(p.Length(), p.Length())
	switch p.IntN(7) {
	case 0, 1, 2:
		WantElements(t, w.View, w.elements())
	case 3, 4:
		w.Each(func(i, j int) { *w.At(i, j) = p.Int32N(100) })
		Must(t, w.View.Write(ctx, w.elements()))
	case 5:
		*w.At(0, 0)++
		Must(t, w.View.Update(ctx, func(elems []int32) error { elems[0]++; return nil }))
	case 6:
		Must(t, w.View.Detach(ctx))
	}
}

// useSlices waits for all steps, in one of several ways, and then reads and writes the borrowed slices directly.
func (p *RandomProgram) useSlices() {
	t, ctx, way := p.T, p.T.Context(), p.IntN(3)
	p.Shuffle(len(p.pending), func(i, j int) { p.pending[i], p.pending[j] = p.pending[j], p.pending[i] })
	if way == 0 {
		Must(t, p.Rt.Wait(ctx))
	} else {
		for _, task := range p.pending {
			Must(t, task.Wait(ctx))
		}
	}
	p.pending = nil
	for n, w := range p.Wholes {
		if plain, lent := w.Plain, p.lent[w.View]; lent != nil {
			if !slices.Equal(lent, plain) {
				t.Fatalf("slice %d holds %v after the wait, want %v", n, lent, plain)
			}
			for range p.IntN(Side * Side) {
				at := p.IntN(len(lent))
				lent[at]++
				plain[at]++
			}
		}
	}
}

// Run submits that many steps and host accesses, checks the arrays, and frees them.
func (p *RandomProgram) Run(steps int) {
	for range steps {
		if p.IntN(5) == 0 {
			p.HostAccess()
			continue
		}
		if p.IntN(8) == 0 {
			p.useSlices()
		}
		step, serial := p.Step()
		p.pending = append(p.pending, p.Rt.Submit(p.T.Context(), p.place(step)))
		serial()
	}
	p.useSlices()
	for _, w := range p.Wholes {
		WantElements(p.T, w.View, w.Plain)
		w.View.Free()
	}
}

// Jittery returns a device whose calls end in an order that varies.
func Jittery(t *testing.T, id string) *devicetest.Device {
	return FakeGPU(t, devicetest.Config{ID: id, Peers: id > "test:0", Delay: func(devicetest.Op) time.Duration {
		if rand.IntN(50) == 0 {
			return 100 * time.Microsecond
		}
		return 0
	}})
}

// RaiseArgs are the arguments of Raise.
type RaiseArgs struct {
	Dst InOut
	By  int32
}

// Raise commutes with itself, and is a contribution to a sum.
var Raise = tandem.NewCodelet("raise", func(_ context.Context, a RaiseArgs) error {
	for i, g := 0, a.Dst.Grid(); i < g.Rows(); i++ {
		for j := range g.Row(i) {
			g.Row(i)[j] += a.By * int32(i+j+1)
		}
	}
	return nil
}).WithKernels("kernel", func(a RaiseArgs) tandem.Step { return k.Raise(a.Dst.Array(), a.By) })

// RandomTasks returns a few tasks that write, commute on or reduce into one view.
func RandomTasks(p *RandomProgram) (tandem.Step, func()) {
	w := p.Window(p.Length(), p.Length())
	passes := []func(*Ints) InOut{tandem.Write[int32], tandem.Commute[int32], func(a *Ints) InOut { return tandem.Reduce(a, Sum) }}
	var steps []tandem.Step
	var all int32
	for pass := passes[p.IntN(3)]; len(steps) == 0 || p.IntN(4) > 0; {
		if p.IntN(5) == 0 {
			pass = passes[p.IntN(3)]
		}
		by := p.Int32N(9)
		steps, all = append(steps, Raise.Call(RaiseArgs{pass(w.View), by}).Priority(p.IntN(3))), all+by
	}
	step := tandem.Seq(steps...)
	if p.IntN(4) == 0 {
		children := step
		step = Do(func(ctx context.Context) error { p.Rt.Submit(ctx, children); return nil }, passes[p.IntN(2)](w.View))
	}
	return step, func() { w.Each(func(i, j int) { *w.At(i, j) += all * int32(i+j+1) }) }
}
