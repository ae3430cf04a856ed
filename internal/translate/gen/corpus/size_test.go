package corpus

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate"
)

// repeated joins n copies of a format that takes the copy's number.
func repeated(n int, format string) string {
	var text strings.Builder
	for k := range n {
		fmt.Fprintf(&text, format, k+1)
	}
	return text.String()
}

// growing holds kernels of any size n, by the size that is usual for them.
var growing = []struct {
	name string
	n    int
	body func(n int) string
}{
	{"exp", 80, func(n int) string {
		return "v := x[i]\nvar s float32\n" + repeated(n, "s += float32(math.Exp(float64(v/%d)))\n") + "y[i] = s"
	}},
	{"exp under a branch", 80, func(n int) string {
		return "if v := x[i]; v > 1 {\nvar s float32\n" + repeated(n, "s += float32(math.Exp(float64(v/%d)))\n") + "y[i] = s\n}"
	}},
	{"branches", 100, func(n int) string {
		return "s := x[i]\n" + repeated(n, "v%[1]d := s\nif s > %[1]d { s = v%[1]d * 0.5 }\n") + "y[i] = s"
	}},
	{"copy", 4096, func(n int) string {
		return fmt.Sprintf("var a [%d]int32\na[i%%len(a)] = int32(x[i])\nb := a\nb[5]++\nif a != b { y[i] = float32(b[i*3%%len(b)]) }", n)
	}},
	{"table", 1024, func(n int) string {
		return fmt.Sprintf("t := [...]float32{%s}\ny[i] = t[int(x[i])&%d]", repeated(n, "%d.5,"), n-1)
	}},
}

// sized returns the kernel work with a body, and a call of it.
func sized(t testing.TB, body string, items int) (*translate.Package, sample) {
	source := "package p\nimport \"math\"\nvar _ = math.Exp\n//tandem:kernel\nfunc work(i int, y, x, passed []float32) {\n" + body + "\n}"
	return loaded(t, source), sample{name: "work", over: []int{items}, args: []any{output[float32](items), uniform[float32](0, 1024, items), output[float32](1024)}}
}

func TestCodeDoesNotGrowWithFixedArrays(t *testing.T) {
	for _, k := range growing[3:] {
		statements := func(n int) int {
			pkg, s := sized(t, k.body(n), 100)
			return strings.Count(s.bind(t, pkg, 1).Program().Source(devices.C), ";")
		}
		if small, large := statements(k.n), statements(4*k.n); large > small+small/4 {
			t.Errorf("%s: %d statements became %d", k.name, small, large)
		}
	}
}

// A product with 0 folds to a constant, though its other factor is unknown.
func TestATableMayBeFilledBesideUnknowns(t *testing.T) {
	pkg, s := sized(t, "zero := 0\nk := zero * int(x[i])\nt := [3]float32{1, 2, 3}\ny[i] = t[k+i%3]", 4)
	if source := s.bind(t, pkg, 1).Program().Source(devices.C); !strings.Contains(source, "static const float") {
		t.Errorf("there is no table:\n%s", source)
	}
}

var privateArray = regexp.MustCompile(`(?m)^\t\w+ \w+\[\d+\];$`)

func TestTablesAreNotFilled(t *testing.T) {
	for name, test := range map[string]struct{ tables, locals int }{"lattice": {0, 0}, "lookups": {6, 1}, "groupTable": {1, 0}} {
		program := sampleNamed(name).bind(t, nil, 1).Program()
		source := program.Source(devices.CUDA)
		tables, locals := strings.Count(source, "] = {"), len(privateArray.FindAllString(source, -1))
		if tables != test.tables || locals != test.locals || program.LocalBytes > 0 {
			t.Errorf("%s has %d tables, %d private arrays and %d bytes of local memory:\n%s", name, tables, locals, program.LocalBytes, source)
		}
	}
}

func TestOpenCLRefusesTablesBeyondItsConstantMemory(t *testing.T) {
	pkg, s := sized(t, "var t [20000]float32\nfor k := range t { t[k] = float32(k) }\ny[i] = t[int(x[i])&1023]", 4)
	program := *s.bind(t, pkg, 1).Program()
	if program.ConstantBytes != 80000 {
		t.Errorf("the table takes %d bytes", program.ConstantBytes)
	}
	program.ConstantBytes = math.MaxInt // devices differ
	if _, err := openCL(t, testenv.OpenCL(t)).device.Build(&program); !errors.Is(err, devices.ErrUnsupported) || !strings.Contains(err.Error(), "constant memory") {
		t.Errorf("got error %v", err)
	}
}

func TestManyCallsOfExpKeepTheirVectorsAndBits(t *testing.T) {
	pkg, s := sized(t, growing[0].body(50), 75)
	s.args[1] = uniform[float32](-9, 9, 75)
	if source := s.bind(t, pkg, 1).Program().Source(devices.C); strings.Contains(source, "go_Exp_float(") {
		t.Errorf("gcc would inline the series:\n%s", source)
	}
	var results [][]any
	for _, command := range []string{"gcc", "clang"} {
		on := compiler(t, command)
		on.pkg = pkg
		got, err := on.run(t, s, 1)
		must(t, err)
		results = append(results, got)
		if done, marked, err := on.device.(*cpu.Device).Vectorised(s.bind(t, pkg, 1).Program().Source(devices.C)); err != nil || done == 0 {
			t.Errorf("%s vectorised %d of %d loops: %v", command, done, marked, err)
		}
	}
	compare(t, results[0], results[1], 0) // gcc calls the series, and clang inlines it
}

// BenchmarkCompiling times the translator and the C compilers on kernels of two sizes.
// The larger should take about four times as long, or less.
func BenchmarkCompiling(b *testing.B) {
	for _, k := range growing {
		for _, stage := range []string{"translate", "gcc", "clang"} {
			for _, n := range []int{k.n, 4 * k.n} {
				b.Run(fmt.Sprint(k.name, "/", stage, "/", n), func(b *testing.B) {
					for b.Loop() {
						pkg, s := sized(b, k.body(n), 100)
						program := s.bind(b, pkg, 1).Program()
						if program.Source(devices.C); stage != "translate" {
							_, err := opened(b, cpu.Open(cpu.Config{Compiler: stage}), "c").device.Build(program) // with no cache
							must(b, err)
						}
					}
				})
			}
		}
	}
}

// BenchmarkTable compares a literal table with the same passed as an array.
func BenchmarkTable(b *testing.B) {
	for _, form := range [][2]string{{"literal", growing[4].body(1024)}, {"passed", "y[i] = passed[int(x[i])&1023]"}} {
		for _, command := range []string{"gcc", "clang"} {
			b.Run(form[0]+"/"+command, func(b *testing.B) {
				on := compiler(b, command)
				pkg, s := sized(b, form[1], 4096)
				on.pkg = pkg
				on.measure(b, s, 1)
			})
		}
	}
}

// clang, also behind OpenCL, refuses more than 256 levels.
func TestALongSumDoesNotNestParentheses(t *testing.T) {
	pkg, s := sized(t, "v := x[i]\ny[i] = v"+repeated(300, " + v/%d"), 100)
	for _, dialect := range []devices.Dialect{devices.C, devices.OpenCL} {
		if source := s.bind(t, pkg, 1).Program().Source(dialect); strings.Contains(source, strings.Repeat("(", 20)) {
			t.Errorf("the sum is nested:\n%s", source)
		}
	}
}

// Rows of three items are faster as scalars, and the program does not depend on the width.
func TestAFlatGridOfUnknownWidthIsTimedAgainstScalarCode(t *testing.T) {
	pkg, s := sized(t, "w := len(passed) - 1021\nif c := i % w; c > 0 { y[i] = x[i] }", 100000)
	if !slices.ContainsFunc(s.bind(t, pkg, 1).Program().Variants("c"), func(p *devices.Program) bool { return p.Variant == "scalar" && p.Contender }) {
		t.Error("the scalar form is no contender")
	}
}
