package analyze_test

import (
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// Both kernels move each element down and to the left, around a torus.
const periodicKernels = `package torus

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func pull(i, j int, dst, src array.Grid[int32]) {
	n := src.Rows()
	dst.Set(i, j, src.At((i+n-1)%n, (j+1)%n)+min(src.At((i+1)%n, j), 0))
}

//tandem:kernel
func push(i, j int, dst, src array.Grid[int32]) {
	n, left := src.Rows(), j-1
	if left < 0 {
		left = n - 1
	}
	dst.Set((i+1)%n, left, src.At(i, j))
}
`

// aroundATorus returns an even number of rounds of one of periodicKernels, which end in u.
func aroundATorus(t *testing.T, name string, rounds int, u *array.Array[int32]) tandem.Step {
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "torus.go", Text: periodicKernels})
	Must(t, err)
	k, err := source.Kernel(name)
	Must(t, err)
	v := array.New[int32](u.Shape()...)
	return tandem.Repeat(rounds/2, k.Call(tandem.ArrayArg(v), tandem.ArrayArg(u)), k.Call(tandem.ArrayArg(u), tandem.ArrayArg(v)))
}

func TestOnlyHalosTravelOnASimulatedTorus(t *testing.T) {
	t.Parallel()
	const n, row = 1024, 4 * 1024
	machine := PlatformOf(t, "cpu: {workers: 2, rate: 1Gop/s}\nnetwork: {bandwidth: 1GB/s}\ngpus: [{memory: 1GB, rate: 1Gop/s, to_gpu: 1GB/s, to_host: 1GB/s}]")
	for _, c := range []struct {
		kernel string
		option tandem.Option
		rows   int64 // that a device or a rank gets each round
	}{
		{"pull", tandem.Nodes(1), 2},
		{"push", tandem.Nodes(1), 1},
		{"pull", tandem.DeviceMemory(n * row * 3 / 4), 2}, // less than the box around a halo that wraps
		{"pull", tandem.Nodes(4), 2},
		{"push", tandem.Nodes(4), 1},
	} {
		received := func(rounds int) int64 {
			r := Simulate(t, machine, aroundATorus(t, c.kernel, rounds, array.New[int32](n, n)).Split(0.25), c.option)
			if len(r.Ranks) > 1 {
				return r.Ranks[0].BytesReceived
			}
			return r.Devices[1].BytesIn
		}
		if got := (received(8) - received(4)) / 4; got != c.rows*row {
			t.Errorf("%+v: %d bytes a round, want %d", c, got, c.rows*row)
		}
	}
}

func TestATorusGivesOneResultHoweverItIsCut(t *testing.T) {
	const n, rounds = 96, 4
	want := Tabulate(n*n, func(at int) int32 { return int32((at/n+n-rounds)%n*n + (at+rounds)%n) })
	check := func(t *testing.T, rt *tandem.Runtime, shares ...float64) {
		for _, name := range []string{"pull", "push"} {
			u := array.New[int32](n, n)
			Must(t, rt.Adopt(t.Context(), u))
			Must(t, u.Write(t.Context(), UpTo(n*n)))
			step := aroundATorus(t, name, rounds, u)
			if shares != nil {
				step = step.Split(shares...)
			}
			if Must(t, rt.Run(t.Context(), step)); !slices.Equal(Read(t, u), want) {
				t.Errorf("%s gives another result", name)
			}
		}
	}
	t.Run("beside OpenCL", func(t *testing.T) {
		check(t, Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...), 0.4)
	})
	t.Run("through a small device", func(t *testing.T) {
		check(t, Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)), tandem.DeviceMemory(n*n*2))...), 1)
	})
	t.Run("under a host limit", func(t *testing.T) {
		check(t, Open(t, append(Compiled(t), tandem.HostMemory(n*n*6), tandem.Spill(t.TempDir()))...))
	})
	t.Run("on ranks", func(t *testing.T) {
		OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) { check(t, rt) }, Compiled(t)...)
	})
}
