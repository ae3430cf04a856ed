package endtoend_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/linalg"
)

// csr is a matrix of small whole numbers, whose products are exact.
type csr struct {
	cols        int
	rowptr, col []int32
	val         []float64
}

func newCSR(rows, cols int, length func(row int) int) csr {
	m, r := csr{cols: cols, rowptr: []int32{0}}, rand.New(rand.NewPCG(1, 2))
	for i := range rows {
		for _, j := range r.Perm(cols)[:length(i)] {
			m.col, m.val = append(m.col, int32(j)), append(m.val, float64(r.IntN(9)-4))
		}
		m.rowptr = append(m.rowptr, int32(len(m.col)))
	}
	return m
}

func (m csr) sparse(t *testing.T) *array.Sparse[float64] {
	a, err := array.NewSparse(t.Context(), len(m.rowptr)-1, m.cols, array.From(slices.Clone(m.rowptr)), array.From(slices.Clone(m.col)), array.From(slices.Clone(m.val)))
	Must(t, err)
	return a
}

// times returns the product with a dense matrix of the given width.
func (m csr) times(x []float64, width int) []float64 {
	return Tabulate((len(m.rowptr)-1)*width, func(at int) (sum float64) {
		for p := m.rowptr[at/width]; p < m.rowptr[at/width+1]; p++ {
			sum += m.val[p] * x[int(m.col[p])*width+at%width]
		}
		return sum
	})
}

func sawtooth(n int) []float64 { return Tabulate(n, func(i int) float64 { return float64(i % 7) }) }

func TestSparseProducts(t *testing.T) {
	const rows, cols = 23, 17
	m := newCSR(rows, cols, func(i int) int { return i * i % 11 })
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		plain := m.sparse(t)
		blocked, err := plain.Blocked(t.Context(), 3, 2)
		Must(t, err)
		for _, a := range []*array.Sparse[float64]{plain, blocked} {
			for _, share := range []float64{0.45, 1} {
				y, c := array.New[float64](rows), array.From(sawtooth(rows*3), rows, 3)
				Must(t, rt.Run(t.Context(), tandem.Seq(
					linalg.Spmv(y, a, array.From(sawtooth(cols)), 1, 0), linalg.Spmm(c, a, array.From(sawtooth(cols*3), cols, 3), 2, -1)).Split(share)))
				WantElements(t, y, m.times(sawtooth(cols), 1))
				product, old := m.times(sawtooth(cols*3), 3), sawtooth(rows*3)
				WantElements(t, c, Tabulate(rows*3, func(i int) float64 { return 2*product[i] - old[i] }))
			}
		}
	})
}

// skewed has nine tenths of its entries in the last tenth of its rows.
var skewed = newCSR(1000, 100, func(i int) int { return 1 + 80*(i/900) })

func TestADeviceGetsOnlyTheEntriesOfItsRows(t *testing.T) {
	gpu := FakeGPU(t, devicetest.Config{MemoryBytes: 20_000})
	rt, a, x, y := Open(t, tandem.Use(gpu)), skewed.sparse(t), array.From(sawtooth(100)), array.New[float64](1000)
	r := Measure(t, rt, linalg.Spmv(y, a, x, 1, 0).Split(0.5))
	if want := int64(500*(4+8) + 501*4 + 100*8); r.Devices[1].BytesIn != want {
		t.Errorf("the device got %d bytes, want %d", r.Devices[1].BytesIn, want)
	}
	// All of the matrix is six times its memory, and later changes of rowptr do not count.
	rowptr, _, _ := a.Arrays()
	r = Measure(t, rt, tandem.Seq(tandem.Fill(rowptr, 1<<20), tandem.Fill(y, 0), linalg.Spmv(y, a, x, 1, 0)).Split(1))
	if WantElements(t, y, skewed.times(sawtooth(100), 1)); r.Devices[0].Items != 0 {
		t.Errorf("the CPU had to run %d rows: %q", r.Devices[0].Items, rt.Notes())
	}
}

func TestSparseProductsBeyondOneMemory(t *testing.T) {
	multiply := func(t *testing.T, rt *tandem.Runtime) {
		a, err := skewed.sparse(t).Blocked(t.Context(), 2, 1)
		Must(t, err)
		y := array.New[float64](1000)
		Must(t, rt.Run(t.Context(), tandem.Repeat(2, linalg.Spmv(y, a, array.From(sawtooth(100)), 0.5, 1))))
		WantElements(t, y, skewed.times(sawtooth(100), 1))
	}
	OnRanks(t, 3, multiply)
	multiply(t, Open(t, tandem.HostMemory(64<<10), tandem.Spill(t.TempDir()), FakeGPUs(t, 1)))
}

func TestRowsAreCutToBalanceTheEntries(t *testing.T) {
	platform, err := tandem.ParsePlatform("twins.yaml", []byte(`
cpu: {workers: 1}
gpus: [{name: g, memory: 1GB, to_gpu: 1000GB/s, to_host: 1000GB/s, latency: 1ns}]
costs: {spmv: {cpu: 1ms/item, gpu: 1ms/item}}`))
	Must(t, err)
	a := newCSR(20_000, 20, func(i int) int { return 1 + 19*(i/18_000) }).sparse(t)
	r, err := platform.Simulate(t.Context(), linalg.Spmv(array.New[float64](20_000), a, array.New[float64](20), 1, 0).Strategy(tandem.SPSingle))
	Must(t, err)
	// Of 58,000 entries, and 2 more for each row, half lie before row 16,333.
	if rows := r.Devices[1].Items; rows < 16_000 || rows > 16_700 {
		t.Errorf("the accelerator got the first %d rows", rows)
	}
}

func TestOwnKernelsGoByRows(t *testing.T) {
	rt := Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...)
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: `package k
//tandem:kernel
func scale(i int, by []float64, rowptr []int32, val []float64) {
	for p := rowptr[i]; p < rowptr[i+1]; p++ { val[p] *= by[i] }
}`})
	Must(t, err)
	scale, err := source.Kernel("scale")
	Must(t, err)
	sum := tandem.OpenCL(tandem.KernelFile{Path: "sum.cl", Entry: "sum", FS: fstest.MapFS{"sum.cl": {Data: []byte(`
__kernel void sum(__global double *y, __global const int *rowptr, __global const double *val) {
	int i = get_global_id(0);
	y[i] = 0;
	for (int p = rowptr[i]; p < rowptr[i+1]; p++) y[i] += val[p];
}`)}}}).Access("y", "overwrite [id0]")
	a, y := skewed.sparse(t), array.New[float64](1000)
	rowptr, _, val := a.Arrays()
	r := Measure(t, rt, tandem.Seq(
		scale.Call(tandem.ArrayArg(array.From(sawtooth(1000))), tandem.ArrayArg(rowptr), tandem.ArrayArg(val)).ByRows(a),
		sum.Call(tandem.ArrayArg(y), tandem.ArrayArg(rowptr), tandem.ArrayArg(val)).ByRows(a)).Split(0.95))
	sums, by := skewed.times(slices.Repeat([]float64{1}, 100), 1), sawtooth(1000)
	WantElements(t, y, Tabulate(1000, func(i int) float64 { return sums[i] * by[i] }))
	if gpu := r.Devices[1]; gpu.Items != 2*950 || gpu.BytesIn > 8*6500+4*1001 {
		t.Errorf("%+v", gpu)
	}
}

func TestAGoKernelMayLeaveItsRow(t *testing.T) {
	rt := Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...)
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: `package k
//tandem:kernel
func opposite(i int, y []float64, rowptr []int32, val, _ []float64) { y[i] = val[rowptr[len(y)-1-i]] }

//tandem:kernel
func sweep(i int, y []float64, rowptr []int32, val, _ []float64) {
	if i > 0 { val[rowptr[i]] += val[rowptr[i-1]] }
	y[i] = val[rowptr[i]]
}

//tandem:kernel
func sweepTwin(i int, y []float64, rowptr []int32, val, twin []float64) {
	if i > 0 { val[rowptr[i]] += twin[rowptr[i-1]] }
	y[i] = val[rowptr[i]]
}`})
	Must(t, err)
	sum := 0.0
	sums := Tabulate(1000, func(i int) float64 { sum += skewed.val[skewed.rowptr[i]]; return sum })
	opposite := Tabulate(1000, func(i int) float64 { return skewed.val[skewed.rowptr[999-i]] })
	for name, want := range map[string][]float64{"opposite": opposite, "sweep": sums, "sweepTwin": sums} {
		k, err := source.Kernel(name)
		Must(t, err)
		a, y := skewed.sparse(t), array.New[float64](1000)
		rowptr, _, val := a.Arrays()
		Measure(t, rt, call(k, y, rowptr, val, val).ByRows(a).Split(0.5))
		WantElements(t, y, want)
	}
}

func TestMistakesWithSparseMatrices(t *testing.T) {
	ctx, rt := t.Context(), Open(t)
	ints := func(elems ...int32) *array.Array[int32] { return array.From(elems) }
	made := func(rows int, rowptr, col *array.Array[int32], shape ...int) error {
		a, err := array.NewSparse(ctx, rows, 3, rowptr, col, array.New[float64](shape...))
		if err == nil {
			_, err = a.Blocked(ctx, 2, 2)
		}
		return err
	}
	a, y := skewed.sparse(t), array.New[float64](1000)
	_, _, val := a.Arrays()
	for want, err := range map[string]error{
		"2 rows need 3":                made(2, ints(0, 1), ints(0), 1),
		"rowptr[2] is 1, after 2":      made(2, ints(0, 2, 1), ints(0, 1), 2),
		"it must count from 0":         made(1, ints(1, 3), ints(0, 1), 2),
		"val needs the shape [2]":      made(1, ints(0, 2), ints(0, 1), 3),
		"entry in column 3":            made(1, ints(0, 1), ints(3), 1),
		"two entries in column 1":      made(1, ints(0, 3), ints(1, 0, 1), 3),
		"it must be CSR":               made(1, ints(0, 1), ints(0), 1, 2, 2),
		"the shapes [1000] and [100]":  rt.Run(ctx, linalg.Spmv(y, a, y, 1, 0)),
		"was not made by":              rt.Run(ctx, linalg.Spmv(y, nil, y, 1, 0)),
		"neither its col nor its val":  rt.Run(ctx, tandem.Fill(y, 0).ByRows(a)),
		"but it runs over 9000":        rt.Run(ctx, tandem.Fill(val, 0).ByRows(a)),
		"ByRows applies to the call o": rt.Run(ctx, tandem.Seq().ByRows(a)),
	} {
		if WantError(t, err, want); !errors.Is(err, tandem.ErrInvalid) {
			t.Errorf("%v is not ErrInvalid", err)
		}
	}
	wide := newCSR(1, 9, func(int) int { return 9 })
	wide.cols = 8
	WantError(t, rt.Run(ctx, linalg.Spmv(array.New[float64](1), wide.sparse(t), array.New[float64](8), 1, 0)), "index 8 is out of range for x")
}
