package benchmarks

import (
	"os"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/data"
	prog "github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

// foreignCase is a kernel in OpenCL C whose parameters are float arrays, and then scalars.
type foreignCase struct {
	name, source string
	access       [][2]string
	scalars      []any // int32 or float32
	over, group  []int
}

const foreignSide = 2048

func foreignCases(b *testing.B) []foreignCase {
	hotspot, err := os.ReadFile("../apps/hotspot/hotspot.cl")
	must(b, err)
	const items = foreignSide * foreignSide
	const saxpy = `kernel void saxpy(global float *y, global const float *x, float a, int n) {
		int i = get_global_id(0);
		if (i < n) y[i] += a * x[i];
	}`
	vectors := [][2]string{{"y", "write [id0]"}, {"x", "read [id0]"}}
	return []foreignCase{
		{"saxpy", saxpy, vectors, []any{float32(2), int32(items)}, []int{items}, []int{256}},
		{"saxpy-no-group", saxpy, vectors, []any{float32(2), int32(items)}, []int{items}, nil},
		{"series", `kernel void series(global float *y, global const float *x) {
			float t = x[get_global_id(0)], sum = 0;
			for (int k = 0; k < 8; k++) sum = sum * t + k;
			y[get_global_id(0)] = sum;
		}`, vectors, nil, []int{items}, nil},
		{"hotspot", "#define TILE 16\n" + string(hotspot),
			[][2]string{{"next", "overwrite [id1, id0]"}, {"temp", "read [id1-1:id1+2, id0-1:id0+2]"}, {"power", "read [id1, id0]"}},
			[]any{int32(foreignSide), float32(0.2), float32(0.01)}, []int{foreignSide, foreignSide}, []int{16, 16}},
	}
}

func (c foreignCase) step() (step tandem.Step, entry string) {
	k := tandem.OpenCL(tandem.KernelFile{Text: c.source})
	var args []tandem.Arg
	for _, declared := range c.access {
		k, args = k.Access(declared[0], declared[1]), append(args, tandem.ArrayArg(array.New[float32](foreignSide, foreignSide)))
	}
	for _, s := range c.scalars {
		if n, ok := s.(int32); ok {
			args = append(args, tandem.ScalarArg(n))
		} else {
			args = append(args, tandem.ScalarArg(s.(float32)))
		}
	}
	if step = k.Call(args...).Over(c.over...); c.group != nil {
		step = step.Group(c.group...)
	}
	return step, k.Name()
}

// bare launches the source as it is, on buffers of its own.
func (c foreignCase) bare(b *testing.B, d *opencl.Device, entry string) contender {
	f := prog.NewVerbatim(clsource.OpenCL, c.source, entry)
	l, err := prog.OpenCLRange(c.over, c.group)
	must(b, err)
	const bytes = 4 * foreignSide * foreignSide
	for range c.access {
		buffer, err := d.Alloc(bytes)
		must(b, err)
		on := devices.Arg{Memory: devices.Memory{Buffer: buffer}, Shape: [3]int{bytes / 4, 1, 1}, Stride: [3]int{1, 1, 1}}
		must(b, d.Copy(devices.Copy{
			Dst: devices.Layout{Memory: on.Memory, RowPitch: bytes, PlanePitch: bytes},
			Src: devices.Layout{Memory: devices.Memory{Host: make([]byte, bytes)}, RowPitch: bytes, PlanePitch: bytes}, RowBytes: bytes, Rows: 1, Planes: 1,
		}))
		l.Args = append(l.Args, prog.VerbatimArg{Array: &devices.Array{Arg: on, ElemBytes: 4}})
	}
	for _, s := range c.scalars {
		if n, ok := s.(int32); ok {
			l.Args = append(l.Args, prog.VerbatimArg{Scalar: data.Bytes([]int32{n})})
		} else {
			l.Args = append(l.Args, prog.VerbatimArg{Scalar: data.Bytes([]float32{s.(float32)})})
		}
	}
	return timed(func() { must(b, f.Run(d, l)) })
}

// BenchmarkForeign holds OpenCL C, as Tandem rewrites and runs it, against a bare launch.
func BenchmarkForeign(b *testing.B) {
	for _, c := range foreignCases(b) {
		b.Run(c.name, func(b *testing.B) {
			d, err := opencl.Open(testenv.OpenCL(b), opencl.Config{CPUCores: 1})
			must(b, err)
			rt := open(b, tandem.Use(d), tandem.CPUs(1))
			step, entry := c.step()
			const calls = 10
			step, bare := step.On(d.Info().ID), c.bare(b, d, entry)
			all := inTurn(b, bare, running(b, rt, step), timed(func() {
				for range calls {
					bare()
				}
			}), running(b, rt, tandem.Repeat(calls, step)))
			all.report(b, "ms-bare", func(r []float64) float64 { return 1e3 * r[0] })
			all.report(b, "tandem/bare", func(r []float64) float64 { return r[1] / r[0] })
			all.report(b, "tandem/bare-in-a-loop", func(r []float64) float64 { return r[3] / r[2] })
		})
	}
}

// BenchmarkForeignSplit holds an even split of OpenCL C against the faster device alone.
func BenchmarkForeignSplit(b *testing.B) {
	for _, c := range foreignCases(b)[2:] {
		b.Run(c.name, func(b *testing.B) {
			rt := open(b, tandem.Devices(testenv.OpenCLCPU(b)), tandem.CPUs(1))
			var contenders []contender
			for _, share := range []float64{0, 1, 0.5} {
				step, _ := c.step()
				contenders = append(contenders, running(b, rt, step.Split(share)))
			}
			inTurn(b, contenders...).report(b, "speedup", func(r []float64) float64 { return min(r[0], r[1]) / r[2] })
		})
	}
}
