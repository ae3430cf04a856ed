package benchmarks

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"unsafe"

	"github.com/tandemrt/tandem/internal/format/npy"
	"github.com/tandemrt/tandem/internal/numeric"
)

// BenchmarkPrograms has the levels CLASS/PROGRAM/COMPILER-CORES/FIGURE.
func BenchmarkPrograms(b *testing.B) {
	binary, home := buildCommand(b)
	for _, p := range suite(b) {
		b.Run(p.class+"/"+p.name, func(b *testing.B) {
			builds := &programBuilds{program: p, binary: binary, home: home, scratch: b.TempDir()}
			for _, compiler := range []string{"gcc", "clang"} {
				for cores := 1; cores <= 2; cores++ {
					b.Run(fmt.Sprint(compiler, "-", cores), func(b *testing.B) { comparePrograms(b, builds, compiler, cores) })
				}
			}
		})
	}
}

// comparison is a figure of BenchmarkPrograms: the time of one entrant over that of another.
type comparison struct{ name, ours, theirs string }

func comparePrograms(b *testing.B, p *programBuilds, compiler string, cores int) {
	needOpenMP(b, compiler)
	on := pin(b, cores)
	entrants := map[string]entrant{"C": p.inC(b, on, compiler), "tandem": p.inTandem(b, on, compiler, false)}
	comparisons := []comparison{{"C", "tandem", "C"}}
	if p.class == "reordered" {
		entrants["relaxed"] = p.inTandem(b, on, compiler, true)
		comparisons = append(comparisons, comparison{"relaxed", "relaxed", "C"})
	}
	for _, library := range []string{"numba", "jax"} {
		// They do not use the C compiler, so one compiler's turn is enough.
		if compiler == "gcc" && p.hasPython(b, library) {
			comparisons = append(comparisons, comparison{library, "tandem", library})
			if python := os.Getenv("TANDEM_PYTHON"); python != "" {
				entrants[library] = p.inPython(b, on, python, library)
			}
		}
	}

	// Each figure is a benchmark of its own, so that it can skip. The first runs the rounds of all.
	var ms map[string]float64
	for _, c := range comparisons {
		passed := b.Run(c.name, func(b *testing.B) {
			if entrants[c.theirs] == nil {
				b.Skip("TANDEM_PYTHON does not name a Python that has Numba and JAX")
			}
			if ms == nil {
				ms = minTimes(b, entrants)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ms[c.ours], "tandem-ms")
			b.ReportMetric(ms[c.theirs], "peer-ms")
			b.ReportMetric(ms[c.ours]/ms[c.theirs], "ratio")
		})
		if !passed {
			return
		}
	}
}

// minTimes returns each entrant's shortest time. The outputs of the untimed first runs must agree.
func minTimes(b *testing.B, entrants map[string]entrant) map[string]float64 {
	names, outputs := slices.Sorted(maps.Keys(entrants)), b.TempDir()
	var contenders []contender
	for _, name := range names {
		out := filepath.Join(outputs, name)
		contenders = append(contenders, func() float64 {
			defer func() { out = "" }()
			return entrants[name](b, out)
		})
	}
	all, ms := inTurn(b, contenders...), map[string]float64{}
	for i, name := range names {
		ms[name] = slices.MinFunc(all, func(x, y []float64) int { return cmp.Compare(x[i], y[i]) })[i]
	}

	checkOutputs(b, outputs, names)
	return ms
}

// checkOutputs compares each entrant's output in a folder with that of the C.
func checkOutputs(b *testing.B, dir string, names []string) {
	ours, err := npy.Open(onlyFileIn(b, filepath.Join(dir, "tandem")))
	must(b, err)
	want := readOutput(b, filepath.Join(dir, "C"), ours.Info)
	// The peers fuse and reorder operations on floats. Integers must be equal.
	allowed := map[string]float64{"float32": 2e-4, "float64": 1e-9}[ours.Type] * max(slices.Max(want), -slices.Min(want))
	for _, name := range names {
		if name == "C" {
			continue
		}
		for i, got := range readOutput(b, filepath.Join(dir, name), ours.Info) {
			if !(math.Abs(got-want[i]) <= allowed) {
				b.Fatalf("element %d is %v from %s, and %v from the C", i, got, name, want[i])
			}
		}
	}
}

func onlyFileIn(b *testing.B, dir string) string {
	entries, err := os.ReadDir(dir)
	must(b, err)
	if len(entries) != 1 {
		b.Fatalf("%s has %d files, not one", dir, len(entries))
	}
	return filepath.Join(dir, entries[0].Name())
}

// readOutput reads Tandem's folder with a .npy file, or a peer's file of bare elements.
func readOutput(b *testing.B, path string, like npy.Info) []float64 {
	stat, err := os.Stat(path)
	must(b, err)
	if stat.IsDir() {
		elems := make([]float64, like.Len)
		must(b, npy.Read(onlyFileIn(b, path), elems))
		return elems
	}
	decode := map[string]func(*testing.B, string, int) []float64{
		"float32": readBare[float32], "float64": readBare[float64],
		"int8": readBare[int8], "int16": readBare[int16], "int32": readBare[int32], "int64": readBare[int64],
		"uint8": readBare[uint8], "uint16": readBare[uint16], "uint32": readBare[uint32], "uint64": readBare[uint64],
	}
	return decode[like.Type](b, path, like.Len)
}

func readBare[T numeric.Number](b *testing.B, path string, n int) []float64 {
	raw, err := os.ReadFile(path)
	must(b, err)
	var elem T
	if want := n * int(unsafe.Sizeof(elem)); len(raw) != want {
		b.Fatalf("%s wrote %d bytes, and Tandem %d", filepath.Base(path), len(raw), want)
	}
	elems := make([]float64, n)
	for i, v := range unsafe.Slice((*T)(unsafe.Pointer(&raw[0])), n) {
		elems[i] = float64(v)
	}
	return elems
}
