package appfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/format/npy"
)

const kernels = `package kernels

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func level(i, j int, g array.Grid[float32], v float32) { g.Set(i, j, v) }

//tandem:kernel
func scale(i int, y, x []float32, a float32, repeats int8) { y[i] = a * x[i] * float32(repeats) }
`

// load loads text as app.yaml in a folder that also has kernels.go, and m.npy
// with the int16 matrix [[1 2 3] [4 5 -6]].
func load(t *testing.T, text string, options Options) (*App, error) {
	t.Helper()
	var matrix bytes.Buffer
	dir := t.TempDir()
	if err := errors.Join(
		npy.WriteHeader[int16](&matrix, []int{2, 3}),
		npy.WriteElements(&matrix, []int16{1, 2, 3, 4, 5, -6}),
		os.WriteFile(filepath.Join(dir, "m.npy"), matrix.Bytes(), 0o600),
		os.WriteFile(filepath.Join(dir, "kernels.go"), []byte(kernels), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	return Load(t.Context(), filepath.Join(dir, "app.yaml"), []byte(text), options)
}

func mustLoad(t *testing.T, text string, options Options) *App {
	t.Helper()
	a, err := load(t, text, options)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func open(t *testing.T) *tandem.Runtime {
	t.Helper()
	rt, err := tandem.Open(tandem.Devices("none"), tandem.Compiler("none"), tandem.Home(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rt.Close() }) // tests that make a run fail have seen its error
	return rt
}

func elements[T any](t *testing.T, a array.Any) []T {
	t.Helper()
	elems, err := a.(*array.Array[T]).Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return elems
}

func TestArrays(t *testing.T) {
	a := mustLoad(t, `
params: {n: 2, k: 7, big: 1e3}
arrays:
  zeros: {type: Float64, shape: [big]}
  cube: {type: int32, shape: [n, 1, 3], init: 100*i + 10*j + k}
  row: {type: int32, shape: n, init: i + k}
  one: {type: int32, shape: [], init: "cube.shape[2]"}
  none: {type: int32, shape: [1, 0], init: 1/j}
  m: {file: m.npy}
  flat: {file: m.npy, type: int32, shape: [len(m) * 3]}
  low: {type: float32, shape: [1], init: -.Inf}
run: []`, Options{}).Arrays()
	for name, want := range map[string]string{
		"cube": "[2 1 3] [0 1 2 100 101 102]", "row": "[2] [7 8]", "one": "[] [3]",
		"none": "[1 0] []", "flat": "[6] [1 2 3 4 5 -6]",
	} {
		if got := fmt.Sprint(a[name].Shape(), elements[int32](t, a[name])); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	if got := fmt.Sprint(a["m"].Shape(), elements[int16](t, a["m"])); got != "[2 3] [1 2 3 4 5 -6]" {
		t.Errorf("m is %s", got)
	}
	if !slices.Equal(elements[float64](t, a["zeros"]), make([]float64, 1000)) {
		t.Error("zeros is not 1000 zeros")
	}
	if got := elements[float32](t, a["low"])[0]; !math.IsInf(float64(got), -1) {
		t.Errorf("low is %v", got)
	}
}

func TestLargeArraysAreFilledInParts(t *testing.T) {
	a := mustLoad(t, "arrays: {a: {type: int32, shape: [3, 70_001], init: i*70_001 + j}}\nrun: []", Options{})
	for p, v := range elements[int32](t, a.Arrays()["a"]) {
		if int(v) != p {
			t.Fatalf("element %d is %d", p, v)
		}
	}
}

func TestRandomDependsOnSeedNameAndIndexAlone(t *testing.T) {
	draw := func(name string, rows, cols int, seed uint64) []float32 {
		text := fmt.Sprintf("arrays: {%s: {type: float32, shape: [%d, %d], init: 'random(2, 4)'}}\nrun: []", name, rows, cols)
		return elements[float32](t, mustLoad(t, text, Options{Seed: seed}).Arrays()[name])
	}
	const cols = 100_000
	large, small := draw("x", 2, cols, 1), draw("x", 2, 4, 1)
	if !slices.Equal(small, slices.Concat(large[:4], large[cols:cols+4])) {
		t.Error("the values depend on the shape")
	}
	if slices.Equal(small, draw("y", 2, 4, 1)) || slices.Equal(small, draw("x", 2, 4, 2)) || slices.Equal(small[:4], small[4:]) {
		t.Error("the values ignore the name, the seed or the row")
	}
	var bins [10]int
	for _, v := range large {
		bins[int((v-2)*5)]++
	}
	if slices.Min(bins[:]) < 19_000 || slices.Max(bins[:]) > 21_000 {
		t.Errorf("the values are not uniform: %v", bins)
	}
}

func TestRandomIntegersCoverAHalfOpenRange(t *testing.T) {
	a := mustLoad(t, "arrays: {x: {type: int8, shape: [200], init: 'random(125, 128)'}}\nrun: []", Options{})
	got := slices.Compact(slices.Sorted(slices.Values(elements[int8](t, a.Arrays()["x"]))))
	if !slices.Equal(got, []int8{125, 126, 127}) {
		t.Errorf("the values are %v", got)
	}
}

func TestSet(t *testing.T) {
	const text = "params: {n: 10, dt: 0.5, a: 2, third: n/3, half: dt/2}\nrun: []"
	a := mustLoad(t, text, Options{Set: map[string]string{"n": "1e3", "dt": "1", "a": "dt + 1.5"}})
	if got := fmt.Sprint(a.Params()); got != "map[a:2.5 dt:1 half:0.5 n:1000 third:333]" {
		t.Errorf("the params are %s", got)
	}
	for want, set := range map[string]map[string]string{
		`unknown param "dT"; did you mean "dt"?`: {"dT": "1"},
		`--set n: in "1,000"`:                    {"n": "1,000"},
	} {
		if _, err := load(t, text, Options{Set: set}); !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q in it", err, want)
		}
	}
}

func TestEncodingsAndAliases(t *testing.T) {
	const text = `# température
x-base: &base {type: int32, shape: [2], init: 5}
arrays:
  a: *base
  b: {init: 6, <<: *base}
  c:
    <<: [{shape: [1]}, *base]
    init: 7
run: []
`
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, variant := range map[string]string{
		"plain":   text,
		"Windows": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		"Latin-1": strings.ReplaceAll(text, "é", "\xe9"),
		"UTF-16":  string(wide),
		"markers": "---\n" + text + "---\n",
	} {
		a := mustLoad(t, variant, Options{}).Arrays()
		if got := fmt.Sprint(elements[int32](t, a["a"]), elements[int32](t, a["b"]), elements[int32](t, a["c"])); got != "[5 5] [6 6] [7]" {
			t.Errorf("%s: the arrays are %s", name, got)
		}
	}
}

func TestFillingCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Load(ctx, "app.yaml", []byte("arrays: {x: {type: int8, shape: [9], init: 1}}\nrun: []"), Options{})
	if !errors.Is(err, context.Canceled) || errors.Is(err, tandem.ErrInvalid) {
		t.Errorf("got error %v", err)
	}
}

func TestMemoryLimit(t *testing.T) {
	a := mustLoad(t, "arrays:\n  x: {type: int8, shape: [60]}\n  y: {type: int8, shape: [60]}\nrun: []", Options{})
	if err := a.checkMemory(120, Options{}); err != nil {
		t.Error(err)
	}
	if err := a.checkMemory(119, Options{}); err == nil || !strings.Contains(err.Error(), "app.yaml:3: y is int8[60]") {
		t.Errorf("got error %v", err)
	}
	half := Options{Lazy: true, Neighbours: 2, Ranks: 4}
	if fits, over := a.checkMemory(60, half), a.checkMemory(59, half); fits != nil || over == nil || !strings.Contains(over.Error(), "ranks (2 of 4)") {
		t.Errorf("got errors %v and %v", fits, over)
	}
}

func TestCompareElements(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	want := []float32{1, 0, nan, inf}
	for _, c := range []struct {
		got  []float32
		want string
	}{
		{[]float32{1, 0, -nan, inf}, "0 <nil>"},
		{[]float32{1.0000001, 0, nan, inf}, "0 1 of 4 elements differ; the first is at [0 0], with 1.0000001 for 1"},
		{[]float32{1, 0.001, nan, inf}, "0 1 of 4 elements differ; the first is at [0 1], with 0.001 for 0"},
		{[]float32{1, 0, 0, 1}, "0 2 of 4 elements differ; the first is at [1 0], with 0 for NaN"},
	} {
		agreement, err := compareElements(c.got, want, []int{2, 2}, new(Spread))
		if got := fmt.Sprint(agreement.Tolerance, err); got != c.want {
			t.Errorf("%v: got %s, want %s", c.got, got, c.want)
		}
	}
	if _, err := compareElements([]int64{1<<60 + 1}, []int64{1 << 60}, nil, new(Spread)); err == nil {
		t.Error("integers were given a tolerance")
	}
}

func TestInitialRowsRepeatTheInit(t *testing.T) {
	a := mustLoad(t, `
arrays:
  drawn: {type: float32, shape: [301, 299], init: random}
  counted: {type: int32, shape: [3, 299], init: 1000*i + j}
  zeros: {type: int32, shape: [3, 299]}
run: []`, Options{Seed: 5})
	rows := func(name string) []float64 {
		all := make([]float64, a.Arrays()[name].Len())
		if err := a.InitialRows(t.Context(), name, func(i int, row []float64) { copy(all[i*len(row):], row) }); err != nil {
			t.Fatal(err)
		}
		return all
	}
	if !slices.EqualFunc(rows("drawn"), elements[float32](t, a.Arrays()["drawn"]), func(got float64, want float32) bool { return got == float64(want) }) {
		t.Error("the random rows differ from the array")
	}
	if got := rows("counted")[2*299+7]; got != 2007 {
		t.Errorf("element (2, 7) is %v", got)
	}
	if err := a.InitialRows(t.Context(), "zeros", nil); err == nil {
		t.Error("an array with no init gave rows")
	}
}
