package taskrt_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/testenv"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func openCapped(t *testing.T, bytes int64, options ...tandem.Option) *tandem.Runtime {
	return Open(t, append(options, tandem.HostMemory(bytes), tandem.Spill(t.TempDir()))...)
}

// ownArrays replaces a random program's borrowed arrays, which no limit counts.
func ownArrays(p *RandomProgram) {
	for i, shape := range [][]int{{Side, Side}, {Side, Side}, {Side * Side}, {4, 6, 6}} {
		w := &p.Wholes[i]
		if w.View = array.New[int32](shape...).Reshape(Side, Side); p.IntN(2) == 0 {
			Must(p.T, p.Rt.Adopt(p.T.Context(), w.View))
		}
		Must(p.T, w.View.Write(p.T.Context(), w.Plain))
	}
}

func TestRandomProgramsGiveTheSerialResultUnderAHostLimit(t *testing.T) {
	const oneArray = Side * Side * 4
	for name, open := range map[string]func(*testing.T) *tandem.Runtime{
		"two arrays fit": func(t *testing.T) *tandem.Runtime { return openCapped(t, 2*oneArray, tandem.CPUs(3), FakeGPUs(t, 1)) },
		"all fit":        func(t *testing.T) *tandem.Runtime { return openCapped(t, 1<<20, FakeGPUs(t, 1)) },
		"small devices": func(t *testing.T) *tandem.Runtime {
			return openCapped(t, 2*oneArray, tandem.DeviceMemory(3*oneArray), tandem.Use(Jittery(t, "test:0"), Jittery(t, "test:1")))
		},
		"c+opencl": func(t *testing.T) *tandem.Runtime {
			return openCapped(t, 3*oneArray, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rt, seeds := open(t), uint64(12)
			if name == "c+opencl" {
				seeds = 1
			}
			for seed := range seeds {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
					p := NewRandomProgram(t, rt, seed)
					p.Extra = append(p.Extra, RandomTasks, RandomTasks)
					ownArrays(p)
					p.Run(60)
				})
			}
			if spilled := rt.Stats().Host.BytesWritten > 0; !spilled && name != "all fit" {
				t.Error("nothing was spilled")
			}
		})
	}
}

func TestArraysLargerThanTheHostsLimitPassThroughIt(t *testing.T) {
	t.Parallel()
	const n, limit = 256, 64 << 10
	rt, ctx := openCapped(t, limit), t.Context()
	u, v := array.New[int32](n, n), array.NewPadded[int32](n, n)
	Must(t, rt.Adopt(ctx, u, v))
	Must(t, u.Write(ctx, UpTo(n*n)))
	// Rows of one are columns of the other, so that only cuts along both axes help.
	Must(t, rt.Run(ctx, tandem.Repeat(2, k.Transpose(v, u), k.Mix(u, v, 0))))
	want := UpTo(n * n)
	WantElements(t, u, want)
	sum, err := array.Reduce(ctx, u, 0, func(sum int, x int32) int { return sum + int(x) })
	if used := rt.Stats().Host; err != nil || sum != n*n*(n*n-1)/2 || used.Peak > limit || used.BytesRead < 4*n*n {
		t.Errorf("sum %d, %v, %+v", sum, err, used)
	}

	err = u.View(ctx, func([]int32) error { return nil })
	WantError(t, err, "262144 bytes", "int32[256 256]", "65536")
	WantError(t, rt.Run(ctx, k.Total(array.New[int32](1), u.Reshape(n*n))), "total", "limit is 65536")
	Must(t, rt.Close())
	Must(t, u.Set(ctx, 7, 0, 1))
	want[1] = 7
	WantElements(t, u, want)
}

func TestTasksThatWaitWithAllTheHostsMemoryDoNotHang(t *testing.T) {
	t.Parallel()
	rt := openCapped(t, 400, tandem.CPUs(1))
	held, other := array.New[int32](100), array.New[int32](100)
	Must(t, rt.Run(t.Context(), Do(func(ctx context.Context) error { return rt.Run(ctx, k.Count(other)) }, tandem.Write(held))))
	Must(t, held.Update(t.Context(), func([]int32) error { return rt.Run(t.Context(), k.AddInto(other, other)) }))
	WantElements(t, other, Tabulate(100, func(i int) int32 { return int32(4 * i) }))
	if !HasNote(rt.Notes(), "limit of 400 bytes was exceeded") {
		t.Errorf("the notes are %q", rt.Notes())
	}
}

func TestTheSpillFolderIsCheckedAndStaysEmpty(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new")
	rt, a := Open(t, tandem.HostMemory(4000), tandem.Spill(dir)), array.New[int32](10_000)
	Must(t, rt.Run(t.Context(), k.Count(a)))
	// What has no name now cannot be left by a kill. Windows deletes a file with its last handle.
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 && runtime.GOOS != "windows" || rt.Stats().Host.BytesWritten == 0 {
		t.Errorf("the folder has %v, %v; %+v", left, err, rt.Stats().Host)
	}
	file := filepath.Join(dir, "file")
	Must(t, os.WriteFile(file, nil, 0o600))
	for want, option := range map[string]tandem.Option{file: tandem.Spill(file), "capped at 0": tandem.HostMemory(0), "direct I/O": tandem.DirectIO()} {
		_, err := tandem.Open(option)
		if WantError(t, err, want); !errors.Is(err, tandem.ErrInvalid) {
			t.Errorf("%v is not ErrInvalid", err)
		}
	}
}

func TestAnArrayThreeTimesTheLargestBufferRunsInParts(t *testing.T) {
	t.Parallel()
	const n = 3000
	gpu := FakeGPU(t, devicetest.Config{MaxBufferBytes: 4 * n / 3})
	a := array.From(UpTo(n))
	if r := Measure(t, Open(t, tandem.Use(gpu)), k.AddInto(a, a).On("test:0")); r.Devices[1].Items != n || r.Devices[1].Tasks < 3 {
		t.Errorf("%+v", r.Devices)
	}
	WantElements(t, a, Tabulate(n, func(i int) int32 { return int32(4 * i) }))
}

func TestATaskOfTwoTilesAvoidsADeviceThatHoldsOneAndAHalf(t *testing.T) {
	t.Parallel()
	type pair struct{ dst, src InOut }
	add := tandem.NewCodelet("add", func(_ context.Context, a pair) error {
		for i, x := range a.src.Elements() {
			a.dst.Elements()[i] = 3*a.dst.Elements()[i] + x
		}
		return nil
	}).WithKernels("kernel", func(a pair) tandem.Step { return k.AddInto(a.dst.Array(), a.src.Array()) })
	rt, tiles := Open(t, FakeGPUs(t, 1), tandem.DeviceMemory(600)), array.From(UpTo(200)).Tiled(100)
	step := add.Call(pair{tandem.Write(tiles.Tile(0)), tandem.Write(tiles.Tile(1))})
	Must(t, rt.Run(t.Context(), step.Strategy(tandem.OnlyGPU)))
	WantElements(t, tiles.Tile(0), Tabulate(100, func(i int) int32 { return int32(4*i + 100) }))
	WantError(t, rt.Run(t.Context(), step.On("test:0")), "needs 800 bytes", "holds 600")
}
