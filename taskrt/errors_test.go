package taskrt_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func TestAnIndexOutOfRangeNamesTheKernelAndTheArray(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		for share, device := range map[float64]string{0: "cpu", 1: rt.Devices()[1].ID} {
			ctx, index := t.Context(), UpTo(100)
			index[40] = -3
			err := rt.Run(ctx, k.Gather(array.New[int32](100), array.New[int32](100), array.From(index)).Split(share))
			WantError(t, err, "kernel gather on "+device, "index -3", "table")

			fenced := array.From(slices.Repeat([]int32{-7}, 200))
			err = rt.Run(ctx, k.Shifted(fenced.Slice(array.Span(0, 100)), array.New[int32](100), 1).Split(share))
			WantError(t, err, "kernel shifted on "+device, "index 100", "out, whose length is 100")
			WantElements(t, fenced.Slice(array.Span(100, 200)), slices.Repeat([]int32{-7}, 100))

			err = rt.Run(ctx, k.Mix(array.New[int32](4, 5), array.New[int32](4, 4), 1).Split(share))
			WantError(t, err, "index 4", "dimension 1 of src")
			WantError(t, rt.Run(ctx, k.Quotient(array.New[int32](9), array.New[int32](9)).Split(share)), "kernel quotient", "division by zero")
		}
	})
}

func TestAFailureSpoilsWhatItWasToWriteAndNoMore(t *testing.T) {
	ctx, rt := t.Context(), Open(t, FakeGPUs(t, 1))
	divisor := slices.Repeat([]int32{10}, 10)
	divisor[0] = 0
	in, out, next, apart := array.From(divisor), array.New[int32](10), array.New[int32](10), array.New[int32](10)
	const cause = "kernel quotient on test:0"
	WantError(t, rt.Run(ctx, tandem.Seq(k.Quotient(out, in), k.AddInto(next, out), k.Count(apart)).Split(0.5)), cause)

	WantElements(t, apart, UpTo(10))
	WantElements(t, in, divisor)
	WantElements(t, next.Slice(array.Span(5, 10)), slices.Repeat([]int32{100}, 5))
	_, err := next.Read(ctx)
	WantError(t, err, cause)
	Must(t, rt.Run(ctx, k.Count(next)))
	WantElements(t, next, UpTo(10))

	// It stays so in plain memory and under another runtime, until it is overwritten.
	Must(t, rt.Close())
	_, err = out.Read(ctx)
	WantError(t, err, cause)
	Must(t, out.Slice(array.Span(0, 4)).Write(ctx, UpTo(4)))
	WantError(t, Open(t).Run(ctx, k.AddInto(apart, out)), cause)
	Must(t, out.Set(ctx, 4, 4))
	WantElements(t, out, append(UpTo(5), 100, 100, 100, 100, 100))
}

func TestOldElementsAreNotTakenForTheResultsOfARefusedStep(t *testing.T) {
	broken := FakeGPU(t, devicetest.Config{Fail: func(op devicetest.Op, _ int) error {
		if op == devicetest.Build {
			return errors.New("the compiler's log")
		}
		return nil
	}})
	ctx, rt, freed := t.Context(), Open(t, tandem.Use(broken)), array.New[int32](4)
	freed.Free()
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	for want, step := range map[string]func(y *array.Array[int32]) tandem.Step{
		"compiler's log": func(y *array.Array[int32]) tandem.Step { return k.Count(y).On("test:0") },
		"range 0:9":      func(y *array.Array[int32]) tandem.Step { return k.AddInto(y, y.Slice(array.Span(0, 9))) },
		"freed":          func(y *array.Array[int32]) tandem.Step { return k.AddInto(y, freed) },
		"is nil":         func(y *array.Array[int32]) tandem.Step { return tandem.Repeat(2, k.Count(nil), k.Count(y)) },
		"is not set":     func(y *array.Array[int32]) tandem.Step { return Add.Call(AddArgs{Sum: tandem.Write(y)}) },
		"context cancel": k.Count,
		"from the host": func(y *array.Array[int32]) tandem.Step {
			return tandem.Seq(tandem.Host(func(context.Context) error { return errors.New("from the host") }), k.Count(y))
		},
	} {
		y, next, submitting := array.From([]int32{7, 7, 7, 7}), array.New[int32](4), ctx
		if want == "context cancel" {
			submitting = cancelled
		}
		task := rt.Submit(submitting, step(y))
		rt.Submit(ctx, k.AddInto(next, y))
		_, err := next.Read(ctx)
		WantError(t, err, want)
		// Nothing ran, so once the error is known, the elements are to be had again.
		WantElements(t, y, []int32{7, 7, 7, 7})
		WantError(t, task.Wait(ctx), want)
	}
}

func TestAStepsErrorStandsForThoseOfAllItsParts(t *testing.T) {
	rt, zeros := Open(t, FakeGPUs(t, 1)), array.New[int32](10)
	WantError(t, rt.Run(t.Context(), k.Quotient(array.New[int32](10), zeros).Split(0.5)), "division by zero")
	Must(t, rt.Wait(t.Context()))
}

func TestCloseReturnsWhatNobodyWasTold(t *testing.T) {
	ctx, rt, elems := t.Context(), Open(t, FakeGPUs(t, 1)), make([]int32, 10)
	kept := array.From(elems)
	rt.Submit(ctx, k.Quotient(array.New[int32](1), array.New[int32](1)))
	rt.Submit(ctx, k.Count(kept).Split(1))
	WantError(t, rt.Close(), "division by zero")
	if !slices.Equal(elems, UpTo(10)) {
		t.Errorf("the borrowed slice holds %v", elems)
	}
	if err := rt.Run(ctx, k.Count(kept)); !errors.Is(err, tandem.ErrClosed) {
		t.Errorf("Run after Close returned %v", err)
	}
	WantElements(t, kept, UpTo(10))
}

func TestEachDeviceCallMayFail(t *testing.T) {
	injected := errors.New("injected: the compiler's log")
	want := runStencil(t, Open(t, tandem.Serial()), nil)
	for _, shares := range [][]float64{{0.5}, nil} {
		for failAt := 0; ; failAt += 5 / Cases(5) {
			gpu := FakeGPU(t, devicetest.Config{Fail: func(_ devicetest.Op, n int) error {
				if n == failAt {
					return injected
				}
				return nil
			}})
			rt := Open(t, tandem.Use(gpu))
			got := runStencil(t, rt, shares)
			got.err = errors.Join(got.err, rt.Close())
			if gpu.Stats().Calls <= failAt {
				if got.err != nil || !slices.Equal(got.elems, want.elems) || failAt < 10 {
					t.Fatalf("with no fault after %d calls: %v", failAt, got.err)
				}
				break
			}
			if got.err == nil && slices.Equal(got.elems, want.elems) && HasNote(rt.Notes(), injected.Error()) {
				continue
			}
			if !errors.Is(got.err, injected) {
				t.Fatalf("split %v, call %d failed: got %v", shares, failAt, got.err)
			}
			WantError(t, got.err, "test:0")
		}
	}
}

type outcome struct {
	elems []int32
	err   error
}

func runStencil(t *testing.T, rt *tandem.Runtime, shares []float64) (o outcome) {
	const n = 96
	u, v := array.From(UpTo(n*n), n, n), array.New[int32](n, n)
	if o.err = rt.Run(t.Context(), tandem.Seq(tandem.Repeat(2, k.Blur(v, u), k.Blur(u, v)), tandem.Sync(u, v)).Split(shares...)); o.err == nil {
		o.elems, o.err = u.Read(t.Context())
	}
	return o
}

// lacking is a device that cannot compute in double precision.
type lacking struct{ devices.Device }

func (d lacking) Build(p *devices.Program) (devices.Kernel, error) {
	if p.Float64 {
		return nil, errors.Join(devices.ErrUnsupported, errors.New("no float64"))
	}
	return d.Device.Build(p)
}

func TestAnUnsupportedKernelMovesAndSaysSo(t *testing.T) {
	rt, x := Open(t, tandem.Use(lacking{FakeGPU(t, devicetest.Config{})})), array.From([]float64{2, 4})
	if r := Measure(t, rt, k.Halve(x).Split(1)); r.Devices[0].Items != 2 || !HasNote(rt.Notes(), "no float64") {
		t.Errorf("%+v, notes %q", r.Devices, rt.Notes())
	}
	WantElements(t, x, []float64{1, 2})
	WantError(t, rt.Run(t.Context(), k.Halve(x).On("test:0")), "halve on test:0", "no float64")
}

func TestAFullDeviceEvictsOrRefusesWithTheSizes(t *testing.T) {
	// The first limit is the runtime's own; it learns of the second only by failing.
	for name, capped := range map[string]bool{"budget": true, "driver": false} {
		t.Run(name, func(t *testing.T) {
			gpu := FakeGPU(t, devicetest.Config{MemoryBytes: 1000})
			rt := Open(t, tandem.Use(boasting{gpu}))
			if capped {
				gpu = FakeGPU(t, devicetest.Config{})
				rt = Open(t, tandem.Use(gpu), tandem.DeviceMemory(1000))
			}
			tiles := array.New[int32](1000).Tiled(100)
			Must(t, rt.Run(t.Context(), tandem.Repeat(3, tandem.For(0, 10, func(i int) tandem.Step {
				return tandem.Seq(k.Count(tiles.Tile(i)), k.AddInto(tiles.Tile(i), tiles.Tile(i)))
			})).Split(1)))
			WantElements(t, tiles, Tabulate(1000, func(i int) int32 { return int32(i % 100 * 4) }))
			err := rt.Run(t.Context(), k.Total(array.New[int32](1), array.New[int32](299)).On("test:0"))
			if WantError(t, err, "test:0", " bytes", "1000"); !errors.Is(err, devices.ErrOutOfMemory) || gpu.Stats().PeakBytes > 1000 {
				t.Errorf("%v, %+v", err, gpu.Stats())
			}
		})
	}
}

func TestWorkThatADeviceCannotStartGoesToTheCPU(t *testing.T) {
	for _, failing := range []devicetest.Op{devicetest.Build, devicetest.Alloc, devicetest.CopyIn} {
		var broken atomic.Bool
		rt := Open(t, tandem.Use(FakeGPU(t, devicetest.Config{Fail: func(op devicetest.Op, _ int) error {
			if op == failing && broken.Load() {
				return errors.New("the driver's log")
			}
			return nil
		}})))
		_, err := rt.ProfileLinks(t.Context())
		Must(t, err)
		broken.Store(true)
		a := array.From(UpTo(100_000))
		Must(t, rt.Run(t.Context(), tandem.Seq(k.AddInto(a, a), Raise.Call(RaiseArgs{Dst: tandem.Write(a.Reshape(100, 1000)), By: 0})).Strategy(tandem.OnlyGPU)))
		if WantPowerOfFour(t, a, 1); !HasNote(rt.Notes(), "the driver's log") {
			t.Errorf("%v: the notes are %q", failing, rt.Notes())
		}
		WantError(t, rt.Run(t.Context(), k.AddInto(a, a).On("test:0")), "test:0", "the driver's log")
	}
}

// boasting is a device that claims more memory than it can give.
type boasting struct{ devices.Device }

func (d boasting) Info() devices.Info {
	info := d.Device.Info()
	info.MemoryBytes, info.MaxBufferBytes = 1<<30, 1<<30
	return info
}

func TestALongLoopStopsAtAFailureAndAShortOneGoesOn(t *testing.T) {
	ctx, rt, zeros := t.Context(), Open(t), array.New[int32](1)
	failing := k.Quotient(array.New[int32](1), zeros)
	WantError(t, rt.Run(ctx, tandem.Repeat(1<<60, failing)), "division by zero")
	never := func(context.Context, int) (bool, error) { return false, nil }
	WantError(t, rt.Run(ctx, tandem.Until(1<<60, func(int) tandem.Step { return failing }, never)), "division by zero")

	out, divisors := array.New[int32](20_000).Tiled(1), array.From(UpTo(20_000)).Tiled(1)
	WantError(t, rt.Run(ctx, tandem.For(0, 20_000, func(i int) tandem.Step { return k.Quotient(out.Tile(i), divisors.Tile(i)) })), "division by zero")
	WantElements(t, out.Slice(array.Span(1, 20_000)), Tabulate(19_999, func(i int) int32 { return 1000 / int32(i+1) }))
}

func TestCancellingStopsALongLoop(t *testing.T) {
	rt, x := Open(t), array.New[float32](10)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(10*time.Millisecond, cancel)
	if err := rt.Run(ctx, tandem.Repeat(1<<60, k.Saxpy(x, x, 1))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInStepsAreErrors(t *testing.T) {
	ctx, rt, other := t.Context(), Open(t, FakeGPUs(t, 1)), Open(t)
	ints, floats, grid := array.New[int32](4), array.New[float32](4), array.New[int32](2, 2)
	theirs, freed := array.New[int32](4), array.New[int32](4)
	Must(t, other.Run(ctx, k.Count(theirs)))
	freed.Free()
	for want, step := range map[string]tandem.Step{
		"range 2:9 is outside":         tandem.Seq(k.Count(ints), k.Count(ints.Slice(array.Span(2, 9)))),
		"is nil":                       k.Count(nil),
		"nil function":                 tandem.For(0, 3, nil),
		"more than the machine":        tandem.Fill(array.New[int32](1<<43), 1).On("cpu"),
		"want 2 dimensions":            k.Mix(ints, ints, 1),
		"say what it runs over":        tandem.Repeat(2, k.Count(grid)),
		"cannot run over [2 2]":        k.Count(ints).Over(2, 2),
		"Over applies to the call":     tandem.Seq().Over(1),
		"repeated -1 times":            tandem.Repeat(-1),
		`did you mean "test:0"`:        k.Count(ints).On("tets:0"),
		`did you mean "only-gpu"`:      k.Count(ints).Strategy("only-gpus"),
		"one share for each":           k.Count(ints).Split(0.1, 0.1),
		"add up to 1":                  k.Count(ints).Split(1.5),
		"sp-single is for one kernel":  tandem.Seq(k.Count(ints), k.Saxpy(floats, floats, 1)).Strategy(tandem.SPSingle),
		"apply to a whole program":     tandem.Seq(k.Count(ints).Split(1)),
		"another runtime":              k.Count(theirs),
		"freed":                        k.Count(freed),
		"cannot copy shape":            tandem.Copy(ints, grid),
		"can be planned but not run":   tandem.Sketch("s", tandem.Param{Name: "a"}).Call(tandem.ArrayArg(ints)),
		"s takes 0 arguments":          tandem.Sketch("s").Call(tandem.ArrayArg(ints)),
		"since its code was generated": stale.Call(tandem.ArrayArg(ints)),
	} {
		err := rt.Run(ctx, step)
		if WantError(t, err, want); !errors.Is(err, tandem.ErrInvalid) {
			t.Errorf("%v is not ErrInvalid", err)
		}
	}
	WantElements(t, ints, make([]int32, 4))
	WantError(t, other.Run(ctx, k.Count(theirs).Strategy(tandem.OnlyGPU)), "needs an accelerator")
}

var stale = tandem.Generated(tandem.Definition{Name: "one", Hash: "of an earlier text", Files: []tandem.SourceFile{
	{Name: "k.go", Text: "package k\n//tandem:kernel\nfunc one(i int, a []int32) { a[i] = 1 }\n"},
}})

func TestDroppedArraysLeaveTheDevice(t *testing.T) {
	gpu := FakeGPU(t, devicetest.Config{})
	rt, elems := Open(t, tandem.Use(gpu)), make([]int32, 10)
	freed := array.New[int32](10)
	Must(t, rt.Run(t.Context(), tandem.Seq(k.Count(freed), k.Count(array.New[int32](10)), k.Count(array.From(elems))).Split(1)))
	freed.Free()
	for deadline := time.Now().Add(30 * time.Second); gpu.Stats().LiveBuffers > 0; time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Now().After(deadline) {
			t.Fatalf("%+v", gpu.Stats())
		}
	}
	Must(t, rt.Close())
	if s := gpu.Stats(); s.BytesOut != 10*4 || !slices.Equal(elems, UpTo(10)) {
		t.Errorf("only the borrowed array should come back: %+v, %v", s, elems)
	}
	runtime.KeepAlive(freed)
}

func liveHeap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestManyLaunchesLeaveMemoryFlat(t *testing.T) {
	SkipIfShort(t)
	const launches = 100_000
	gpu := FakeGPU(t, devicetest.Config{})
	rt, a, b := Open(t, tandem.Use(gpu)), array.New[int32](launches+2), array.New[int32](100)
	// Each round has a view and an integer of its own, which no cache may keep for good.
	sweep := func(from, to int) {
		Must(t, rt.Run(t.Context(), tandem.For(from, to, func(i int) tandem.Step {
			if i%2 == 0 {
				return k.SetEven(a.Slice(array.Span(i, i+2)), int32(i)).On("cpu")
			}
			return k.SetEven(b.Slice(array.Span(i%50, i%50+2)), int32(i))
		}).Split(0.5)))
	}
	sweep(0, launches/10)
	before, buffers := liveHeap(), gpu.Stats().LiveBuffers
	sweep(launches/10, launches)
	if after := liveHeap(); after > before+4<<20 {
		t.Errorf("the heap grew from %d to %d bytes", before, after)
	}
	if after := gpu.Stats().LiveBuffers; after > buffers+4 {
		t.Errorf("buffers grew from %d to %d", buffers, after)
	}
}
