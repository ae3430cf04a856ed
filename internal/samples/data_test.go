package samples

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/arrayfile"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/linalg"
)

func TestOwnSlices(t *testing.T) {
	ctx, rt := open(t)
	xs, ys := []float32{1, 2}, []float32{10, 20}

	err := rt.Run(ctx, Saxpy(array.From(ys), array.From(xs), 2))
	xs[0] = 5

	must(t, err)
	must(t, rt.Run(ctx, Saxpy(array.From(ys), array.From(xs), 1)))
	if !slices.Equal(ys, []float32{17, 26}) {
		t.Errorf("got %v", ys)
	}
}

func TestSparseMatrices(t *testing.T) {
	ctx, rt := open(t)
	const rows, cols = 2, 4
	rowptr, col, val := array.From([]int32{0, 2, 3}), array.From([]int32{0, 3, 1}), array.From([]float32{1, 2, 3})
	x, y, d := array.From([]float32{1, 10, 100, 1000}), array.New[float32](rows), array.From([]float32{2, -1})

	a, err := array.NewSparse(ctx, rows, cols, rowptr, col, val)
	must(t, err)
	b, err := a.Blocked(ctx, 3, 3)
	must(t, err)

	err = rt.Run(ctx, linalg.Spmv(y, a, x, 1, 0))
	must(t, err)
	err = rt.Run(ctx, ScaleRows(d, rowptr, val).ByRows(a))
	must(t, err)

	wantElements(t, y, 2001, 30)
	wantElements(t, val, 2, 4, -3)
	must(t, rt.Run(ctx, linalg.Spmv(y, b, x, 2, 0)))
	wantElements(t, y, 4002, 60) // the copy was not scaled
}

type particle struct {
	Pos  [3]float32
	Mass float32
}

// The halves are the upper ones of each float32, as in bfloat16.
func toHalf(dst []uint16, src []float32) {
	for i, x := range src {
		dst[i] = uint16(math.Float32bits(x) >> 16)
	}
}

func fromHalf(dst []float32, src []uint16) {
	for i, x := range src {
		dst[i] = math.Float32frombits(uint32(x) << 16)
	}
}

func TestLayouts(t *testing.T) {
	gpu := devicetest.New(devicetest.Config{})
	ctx, rt := open(t, tandem.Use(gpu))
	const n = 100
	particles := []particle{{[3]float32{1, 2, 3}, 1}, {[3]float32{4, 5, 6}, 2}}

	p := array.Layout[particle]{}.InColumns().From(particles)
	h := array.Converted(toHalf, fromHalf).New(n)

	must(t, h.Set(ctx, 1, 0))
	must(t, rt.Run(ctx, tandem.Prefetch("test:0", h)))
	if got := gpu.Stats().BytesIn; got != 2*n {
		t.Errorf("%d halves took %d bytes", n, got)
	}
	var masses devices.Arg
	look := tandem.NewCodelet[tandem.In[particle]]("look", nil).WithDevice("any", func(d devices.Device) bool { return d == gpu },
		func(ctx context.Context, _ devices.Device, p tandem.In[particle]) (err error) {
			masses, err = p.Column("Mass").OnDevice(ctx)
			return err
		})
	must(t, rt.Run(ctx, look.Call(tandem.Read(p))))
	if masses.Stride[0] != 1 {
		t.Errorf("the device's masses are not adjacent: %+v", masses)
	}
}

func TestALimitOfTheHostsMemory(t *testing.T) {
	ctx := isolate(t)
	const n = 1 << 15 // 8 GiB in all
	first := slices.Repeat([]float64{7}, 1024*1024)

	rt, err := tandem.Open(tandem.HostMemory(2<<30), tandem.Spill("scratch"))
	must(t, err)
	closeAtEnd(t, rt)
	a := array.New[float64](n, n).Tiled(1024, 1024)
	err = rt.Adopt(ctx, a)
	must(t, err)
	err = a.Tile(0, 0).Write(ctx, first)
	must(t, err)

	wantElements(t, at(a, 1023, 1023), 7)
	if host := rt.Stats().Host; host.Peak == 0 || host.Peak > host.Limit {
		t.Errorf("the host's memory: %+v", host)
	}
	a.Free()
}

func TestAnArrayBackedByAFile(t *testing.T) {
	isolate(t)
	ctx, rt := open(t)
	const n = 4
	made, err := arrayfile.Create[float32]("weights.npy", n)
	must(t, err)
	must(t, made.Write(ctx, []float32{1, 2, 3, 4}))
	must(t, made.Commit(ctx))

	w, err := arrayfile.Open[float32]("weights.npy")
	must(t, err)
	defer w.Free()
	if err = rt.Run(ctx, Scale(w.Array, 2)); err == nil {
		err = w.Commit(ctx)
	}
	must(t, err)

	written, err := arrayfile.Open[float32]("weights.npy")
	must(t, err)
	defer written.Free()
	wantElements(t, written.Array, 2, 4, 6, 8)
}
