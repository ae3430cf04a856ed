package corpus

import (
	"errors"
	"slices"
	"testing"

	"github.com/tandemrt/tandem/devices"
)

// whole returns floats whose sums are exact in any order.
func whole(lo, hi float64, shape ...int) tensor {
	var elems []float32
	for _, v := range uniform[int32](lo, hi, shape...).elems.Interface().([]int32) {
		elems = append(elems, float32(v))
	}
	return shaped(elems, shape...)
}

func languageSamples() []sample {
	const n = 107 // the larger part has a set of 32 lanes, and some items over
	ps := make([]particle, n)
	for i := range ps {
		ps[i] = particle{i%4 != 0, vec[float32]{float32(i % 7), 1, float32(i % 5)}, vec[float64]{y: 3}, [3]int16{1: 4}}
	}
	ints := func(lo, hi float64, shape ...int) tensor { return uniform[int32](lo, hi, shape...) }
	x, y := pairs[uint64, uint64](edgeIntegers)
	starts := make([]int32, n+1)
	for i := range starts {
		starts[i] = int32(i * i / 50)
	}
	exact := func(name string, original any, loop func(*devices.Launch) error, over []int, args ...any) sample {
		return sample{name: name, original: original, loop: loop, over: over, args: args}
	}
	all := []int{n}
	return []sample{
		exact("particles", particles, particlesLoop, all, shaped(ps), shaped(make([]vec[float32], n)), vec[float32]{1, 2, 3}),
		exact("fixedArrays", fixedArrays, fixedArraysLoop, all, shaped(make([][4]int32, n)), ints(0, 99, n)),
		exact("lattice", lattice, latticeLoop, all, output[float32](n), whole(0, 9, n+26)),
		exact("lookups", lookups, lookupsLoop, all, output[float64](6, n), ints(0, 999, n)),
		exact("groupTable", groupTable, groupTableLoop, []int{32}, ints(0, 99, 32)),
		exact("largeValues", largeValues, largeValuesLoop, []int{40}, shaped(make([]ledger, 40)), ints(0, 999, 40), output[int32](40)),
		exact("slicing", slicing, slicingLoop, all, output[float32](n, 3), whole(0, 9, 4*n), shaped(starts), 4),
		exact("generic float32", generic[float32], genericLoopFloat32, all, whole(0, 9, n), whole(0, 19, n), float32(-2)),
		exact("generic float64", generic[float64], genericLoopFloat64, all, output[float64](n), uniform[float64](0, 99, n), -50.0),
		exact("generic int", generic[int], genericLoopInt, all, uniform[int](0, 9, n), uniform[int](0, 19, n), -2),
		exact("specialised", specialised, specialisedLoop, all, output[float32](n), whole(0, 9, n), 2, float32(3), false),
		exact("specialised to an infinity", specialised, specialisedLoop, all, output[float32](n), whole(1, 9, n), 30, float32(1), true),
		exact("annotated", annotated, annotatedLoop, all, output[float32](4*n), whole(0, 99, n), ints(0, 4, n)),
		exact("wideBits", wideBits, wideBitsLoop, x.shape, shaped(make([]uint64, 10*x.shape[0]), 10, x.shape[0]), x, y),
		exact("uniforms", uniforms, uniformsLoop, all, output[float64](4, n), uint64(1<<40+3)),
		{"normals", normals, normalsLoop, all, []any{output[float32](n), output[float64](n)}, 1e-6, true},
		exact("positions", positions, positionsLoop, all, output[int](n)),
		exact("divergent", divergent, divergentLoop, all, ints(1, 9, n), ints(0, 999, n), 6),
		{"lookup", lookup, lookupLoop, all, []any{whole(0, 3, n), whole(1, 99, 9), ints(0, 9, n)}, 1e-6, false},

		exact("statistics", statistics, statisticsLoop, []int{700}, whole(-20, 20, 700), whole(1, 9, 1), whole(1, 9, 1), ints(1, 2, 2), uniform[int](1, 9, 1)),
		exact("marginals", marginals, marginalsLoop, []int{9, 70}, ints(0, 5, 9, 70), shaped(make([]float64, 9)), output[uint32](2, 5)),
		exact("nearest", nearest, nearestLoop, []int{700}, whole(3, 99, 700), shaped([]candidate{{50, -5}}), output[uint32](3)),
		exact("atomics", atomics, atomicsLoop, all, ints(0, 50, n), shaped(make([]int32, 9)), shaped([]uint64{0, 1<<64 - 1, 0, 0}),
			whole(0, 9, 2), shaped([]float64{0, 0}), ints(0, 1, 1)),
		exact("tiled", tiled, tiledLoop, []int{19, 21}, output[float32](19, 21), whole(-5, 5, 19, 13), whole(-4, 4, 13, 21)),
		exact("dot", dot, dotLoop, all, ints(-9, 9, n), ints(-8, 8, n), ints(1, 9, 1)),
		exact("census", census, censusLoop, []int{6, 6, 10}, ints(0, 9, 6, 6, 10), ints(1, 9, 18), shaped([]uint32{0, 0}), 2),
		exact("prefix", prefix, prefixLoop, []int{64}, ints(0, 9, 64)),
		exact("groupFault", groupFault, groupFaultLoop, []int{32}, ints(0, 99, 32), ints(0, 8, 32)),
	}
}

// Those that fell back to running in order would match their source all the same.
func TestTheLanguageRunsInParallel(t *testing.T) {
	for _, s := range languageSamples() {
		call := s.bind(t, nil, 1)
		if why := call.Dependence(); why != "" {
			t.Errorf("%s: %s", s.name, why)
		}
		if group := s.group(); group != nil && slices.Equal(call.Program().Group[:len(group)], group) == (s.name == "prefix") {
			t.Errorf("%s has groups of %v threads", s.name, call.Program().Group)
		}
	}
}

func TestFaultsOfTheLanguage(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, on target) {
		for _, test := range []struct {
			name    string
			arg, at int
			value   int32
			want    devices.Fault
		}{
			{"slicing", 2, 107, 429, devices.Fault{Cause: devices.SliceOutOfRange, Dim: 428, Index: 429}},
			{"slicing", 2, 0, -1, devices.Fault{Cause: devices.SliceOutOfRange, Index: -1}},
			{"annotated", 2, 50, -1, devices.Fault{Cause: devices.OutsideRegion, Index: 199}},
			{"lookup", 2, 50, 9, devices.Fault{Cause: devices.IndexOutOfRange, Param: 1, Index: 9}},
			{"marginals", 0, 100, 5, devices.Fault{Cause: devices.IndexOutOfRange, Param: 2, Dim: 1, Index: 5}},
			{"groupFault", 1, 19, 8, devices.Fault{Cause: devices.LocalIndexOutOfRange, Dim: 8, Index: 8}},
		} {
			s := sampleNamed(test.name)
			s.args[test.arg].(tensor).elems.Index(test.at).SetInt(int64(test.value))
			_, err := on.run(t, s, 1)
			if fault, ok := errors.AsType[*devices.Fault](err); !ok || *fault != test.want {
				t.Errorf("%s: got %#v, want %#v", test.name, err, test.want)
			}
		}
	})
}
