package translate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

const heat = `(i, j int, dst, src array.Grid[float32]) {
	if i > 0 && j > 0 && i < src.Rows()-1 && j < src.Cols()-1 {
		dst.Set(i, j, 0.25*(src.At(i-1, j)+src.At(i+1, j)+src.At(i, j-1)+src.At(i, j+1)))
	}
}`

type (
	sides  []int // the shape of an array or a range
	sameAs int   // an argument that is the view of an earlier one
)

func box(s sides) region.Box { return region.Whole(region.Pad(s)) }

// binding takes an int for a scalar, and sides or sameAs for an array.
func binding(over sides, args ...any) Binding {
	b := Binding{Over: box(over)}
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			b.Args = append(b.Args, Arg{Bits: uint64(arg), Same: i})
		case sides:
			b.Args = append(b.Args, Arg{Shape: region.Pad(arg), Same: i})
		case sameAs:
			b.Args = append(b.Args, b.Args[arg])
		}
	}
	return b
}

func bind(k *Kernel, over sides, args ...any) *Call { return k.Bind(binding(over, args...)) }

// bindBody calls a body over a range of rank 1 or 2, with n = 10 and arrays
// y and x of 100 elements and g of 10 by 10.
func bindBody(t *testing.T, over sides, body string) *Call {
	t.Helper()
	indices := []string{"i", "i, j"}[len(over)-1]
	k := mustKernel(t, "("+indices+" int, y, x []int, g array.Grid[int], n int) {"+body+"}")
	return bind(k, over, sides{100}, sides{100}, sides{10, 10}, 10)
}

func format(s region.Set, rank int) string {
	var boxes []string
	for _, b := range s {
		boxes = append(boxes, b.Format(rank))
	}
	slices.Sort(boxes)
	return strings.Join(boxes, "")
}

func TestRegions(t *testing.T) {
	for _, test := range []struct {
		over                   sides
		body                   string
		readsX, writes, covers string // by the items with i in [2, 5)
	}{
		{sides{100}, "y[i] = x[i]", "[2:5]", "[2:5]", "[2:5]"},
		{sides{100}, "y[i] = x[i-1] + x[i+50]", "[1:4][52:55]", "[2:5]", "[2:5]"},
		{sides{100}, "y[len(y)-1-i] = x[0]", "[0:1]", "[95:98]", "[95:98]"},
		{sides{100}, "for j := range x { y[i] += x[j] }", "[0:100]", "[2:5]", "[2:5]"},
		{sides{100}, "for j := range i { y[i] = x[j] }", "[0:4]", "[2:5]", ""},
		{sides{100}, "if i >= 4 { return }; y[i] = x[i]", "[2:4]", "[2:4]", "[2:4]"},
		{sides{100}, "if i < 3 || i > 3 { y[i] = 0 } else { y[i] = x[i] }", "[3:4]", "[2:5]", "[2:5]"},
		{sides{100}, "ok := i > 2 && x[i-3] > 0; if ok { y[i] = 1 }", "[0:2]", "[3:5]", ""},
		{sides{100}, "if x[i] > 0 { g.Set(0, 0, 1) }; y[i] = 1", "[2:5]", "[2:5]", "[2:5]"},
		{sides{100}, "if x[i] > 0 { return }; y[i] = 1", "[2:5]", "[2:5]", ""},
		{sides{100}, "if i%3 == 0 { y[i] = 1 }", "", "[2:4]", ""},
		{sides{100}, "y[x[i]] = 1", "[2:5]", "[0:100]", ""},
		{sides{100}, "y[x[i]&7] = x[i/2] + x[50+i%n]", "[1:5][52:55]", "[0:8]", ""},
		{sides{100}, "y[i] = x[max(i-3, 0)] + x[min(i+97, 99)]", "[0:2][99:100]", "[2:5]", "[2:5]"},
		{sides{100}, "y[uint8(i+253)] = x[int8(i*40)]", "[0:100]", "[0:100]", ""},
		{sides{100}, "y[i*(1<<62)*4] = 1", "", "[0:100]", ""},
		{sides{100}, "y[i] = x[(i+97)%100]", "[0:2][99:100]", "[2:5]", "[2:5]"},
		{sides{100}, "y[((i-4)%100+100)%100] = x[(i-3)&63]", "[0:2][63:64]", "[0:1][98:100]", "[0:1][98:100]"},
		{sides{100}, "for d := -4; d <= 4; d++ { y[i] += x[(i+d+100)%100] }", "[0:9][98:100]", "[2:5]", "[2:5]"},
		{sides{100}, "k := i - 3; if k < 0 { k += 100 }; y[k] = x[k]", "[0:2][99:100]", "[0:2][99:100]", "[0:2][99:100]"},
		{sides{100}, "k := i - 3; if k < 0 { k = 99 }; y[i] = x[k]", "[0:2][99:100]", "[2:5]", "[2:5]"},
		{sides{10, 10}, "y[i*n+j] = x[(i+7)%n*n+(j+1)%n]", "[0:20][90:100]", "[20:50]", "[20:50]"},
		{sides{50}, "y[2*i] = 1", "", "[4:9]", ""},
		{sides{50}, "y[2*i], y[2*i+1] = 1, 2", "", "[4:10]", "[4:10]"},
		{sides{10}, "for j := range n { y[i*n+j] = x[j*n+i] }", "[2:95]", "[20:50]", "[20:50]"},
		{sides{10}, "for j := range n { y[i*n+j] = 1; if x[j] > 0 { break } }", "[0:10]", "[20:50]", ""},
		{sides{10}, "for j := 0; j < n; j += 2 { y[i*n+j] = 1 }", "", "[20:49]", ""},
		{sides{10, 10}, "y[i*n+j] = x[j]", "[0:10]", "[20:50]", "[20:50]"},
		{sides{10, 16}, "if j < n { y[i*n+j] = 1 }", "", "[20:50]", "[20:50]"},
		{sides{10, 9}, "y[i*n+j] = 1", "", "[20:49]", ""},
	} {
		call, part := bindBody(t, test.over, test.body), box(test.over).With(0, 2, 5)
		x, y := call.Access(1, part), call.Access(0, part)
		got := []string{format(x.Read, 1), format(y.Write, 1), format(y.Overwrite, 1)}
		if want := []string{test.readsX, test.writes, test.covers}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", test.body, got, want)
		}
	}
}

func TestStencil(t *testing.T) {
	size := sides{100, 80}
	call := bind(mustKernel(t, heat), size, size, size)
	part := box(size).With(0, 40, 100)
	dst, src := call.Access(0, part), call.Access(1, part)
	got := fmt.Sprint(format(dst.Read, 2), format(dst.Write, 2), format(dst.Overwrite, 2), src.Read.Hull().Format(2), call.Interior().Format(2))
	if want := "[40:99, 1:79][40:99, 1:79][39:100, 0:80][1:99, 1:79]"; got != want || call.Program().MayFault {
		t.Errorf("got %s and MayFault %t, want %s", got, call.Program().MayFault, want)
	}
	if none := call.Access(1, region.Box{}); none.Read != nil || call.Work(region.Box{}) != 0 {
		t.Errorf("an empty part reads %v", none.Read)
	}
}

func TestDependence(t *testing.T) {
	for _, test := range []struct {
		over      sides
		body, why string
	}{
		{sides{100}, "y[i] += x[i] + x[0]", ""},
		{sides{50}, "y[2*i] = y[2*i+1]", ""},
		{sides{50}, "y[i], y[99-i] = y[99-i], y[i]", ""},
		{sides{100}, "y[i] = 1; if i == 7 { y[7]++; x[0] = 1 }", ""},
		{sides{1}, "y[x[i]] = 1", ""},
		{sides{10}, "for j := range n { y[i*n+j]++; x[j*n+i]++; g.Set(j, i, g.At(0, i)) }", ""},
		{sides{10}, "for j := i; j < n; j++ { y[i*n+j]++ }", ""},
		{sides{15}, "for j := 7 * i; j < min(7*i+7, len(y)); j++ { y[j]++ }", ""},
		{sides{100}, "g.Set(i/n, i%n, 1); y[i/n*n+i%n] = 1", ""},
		{sides{10, 10}, "y[j*n+i] = x[i*n+j]; g.Set(j, i, 1)", ""},
		{sides{5, 5}, "g.Set(i+j, j, 1)", ""},
		{sides{10, 10}, "g.Set((i+1)%n, ((j-1)%n+n)%n, 1); y[(i+n-1)%n*n+(j+1)%n] = 1", ""},
		{sides{100}, "k := i - 3; if k < 0 { k += 100 }; y[k] = 1", ""},
		{sides{100}, "k := i + 1; if k == 100 { k = 0 }; y[k] = 1", ""},
		{sides{10}, "d := [20]int{1, -1, 2}; for q := range n { g.Set(q, (i+d[q]+n)%n, 1) }", ""},
		{sides{10}, "d := [20]int{1, -1, 2}; for q := range n { y[(i+d[q]+n)%n] = 1 }", "several"},
		{sides{9, 9}, "if (i+j)%2 == 1 { g.Set(i, j, g.At(i+1, j)+g.At(i, j+1)) }", ""},
		{sides{9, 9}, "if (i+j)%2 == 1 { g.Set(i, j, g.At(i+1, j+1)) }", "may read g[i + 1, j + 1]"},
		{sides{11}, "y[(i+1)%n] = 1", "several"},
		{sides{100}, "k := i - 2; if k < 0 { k = 99 }; y[k] = 1", "several"},
		{sides{100}, "y[0] = i", "every work-item writes y[0]"},
		{sides{100}, "if x[i] > 0 { y[0] = i }", "several work-items may write the same element at y[0]"},
		{sides{100}, "y[i/2] = 1", "several work-items may write the same element at y[i / 2]"},
		{sides{10, 10}, "y[i] = j", "several work-items may write the same element at y[i]"},
		{sides{9, 11}, "y[i*n+j] = 1", "several"},
		{sides{300}, "y[uint8(i)%100] = 1", "several"},
		{sides{100}, "y[x[i]]++", "mark the kernel //tandem:independent"},
		{sides{100}, "if i > 0 { y[i] = y[i-1] }", "one work-item may read y[i - 1] where another writes y[i]"},
		{sides{99}, "y[i], y[i+1] = 1, 2", "may write y[i + 1] where"},
		{sides{10, 10}, "g.Set(i, j, g.At(j, i))", "may read g[j, i]"},
	} {
		call := bindBody(t, test.over, test.body)
		if got := call.Dependence(); !strings.Contains(got, test.why) || (got == "") != (test.why == "") {
			t.Errorf("%s: got %q, want %q", test.body, got, test.why)
		}
		if serial := call.Program().Rank == 0; serial != (test.why != "") {
			t.Errorf("%s: the program has rank %d", test.body, call.Program().Rank)
		}
	}
}

func TestDependenceAfterAliasing(t *testing.T) {
	for _, test := range []struct {
		directive, body string
		second          any
		independent     bool
	}{
		{"", "d[i] = s[i] + 1", sameAs(0), true},
		{"", "if i > 0 { d[i] = s[i-1] + 1 }", sides{9}, true},
		{"", "if i > 0 { d[i] = s[i-1] + 1 }", sameAs(0), false},
		{"//tandem:independent", "d[s[i]]++", sides{9}, true},
		{"//tandem:independent", "d[s[i]]++", sameAs(0), false},
	} {
		k, err := translateSource(test.directive+"\n//tandem:kernel\nfunc k(i int, d, s []int) {"+test.body+"}", "k")
		if err != nil {
			t.Fatal(err)
		}
		call := bind(k, sides{9}, sides{9}, test.second)
		if why := call.Dependence(); (why == "") != test.independent || why != "" && !strings.Contains(why, "d and s are the same array") {
			t.Errorf("%+v: got %q", test, why)
		}
		if _, aliased := test.second.(sameAs); aliased == strings.Contains(call.Program().Source(devices.OpenCL), "restrict") {
			t.Errorf("%+v: restrict is wrong in\n%s", test, call.Program().Source(devices.OpenCL))
		}
	}
}

func TestProofs(t *testing.T) {
	for _, test := range []struct {
		body, interior string
		mayFault       bool
	}{
		{"y[i] = x[99-i] / n << n", "[0:100]", false},
		{"y[i] = x[i+1]", "[0:99]", true},
		{"y[i] = x[(i+1)%len(x)]", "[0:99]", false},
		{"y[i] = x[((i-1)%100+100)%100]", "[1:100]", false},
		{"for d := -3; d <= 3; d++ { y[i] += x[(i+d+len(x))%len(x)] }", "[3:97]", false},
		{"dx := [3]int{2, 0, -1}; for q := range dx { y[i] += x[(i+dx[q]+100)%100] }", "[1:98]", false},
		{"y[i] = x[(i-20)&127&63]", "[20:84]", false},
		{"y[i] = x[(i+50)%100] + x[i%7]", "[0:100]", false},
		{"y[i] = x[max(i-2, 0)]", "[2:100]", false},
		{"if i == 0 || i == 99 { return }; y[i] = x[i-1] + x[i+1]", "[1:99]", false},
		{"for d := -2; d <= 2; d++ { if i+d >= 0 && i+d < len(x) { y[i] += x[i+d] } }", "[2:98]", false},
		{"k := i - 1; if k < 0 { k = 99 }; y[i] = x[k]", "[1:100]", false},
		{"if i < 50 { y[i] = 1 } else { y[i] = 2 }", "[0:100]", false},
		{"if k := x[i]; k >= 0 && k < len(x) { y[i] = x[k] }", "[0:100]", false},
		{"y[i] = x[x[i]]", "[0:0]", true},
		{"y[i] = 1 / x[i]", "[0:0]", true},
	} {
		call := bindBody(t, sides{100}, test.body)
		if interior, mayFault := call.Interior().Format(1), call.Program().MayFault; interior != test.interior || mayFault != test.mayFault {
			t.Errorf("%s: got the interior %s and MayFault %t", test.body, interior, mayFault)
		}
	}
}

func TestPeriodicIndicesNeedNoDivision(t *testing.T) {
	for index, divides := range map[string]bool{
		"(i+n-1)%n, (j+1)%m": false, "((i-1)%n+n)%n, ((j-2)%m+m)%m": false, "i, (j+d+m)%m": false, "(i+j)%n, (2*j+1)%m": false,
		"i, (j+offsets[0]+m)%m": true, "i, j%7": true,
	} {
		k := mustKernel(t, `(i, j int, dst, src array.Grid[int], offsets []int) {
			n, m := src.Rows(), src.Cols(); _ = n + m
			for d := -len(offsets); d <= len(offsets); d++ { dst.Set(i, j, dst.At(i, j)+src.At(`+index+`)) }
		}`)
		program := func(n int) *devices.Program {
			return bind(k, sides{n, n}, sides{n, n}, sides{n, n}, sides{2}).Program()
		}
		for _, dialect := range []devices.Dialect{devices.C, devices.OpenCL} {
			if source := program(100).Source(dialect); strings.Contains(source, "%") != divides {
				t.Errorf("%s: got\n%s", index, source)
			}
		}
		if program(100) != program(3000) {
			t.Errorf("%s: another size needs another program", index)
		}
	}
}

func TestTrips(t *testing.T) {
	for head, want := range map[string]string{
		"j := range n": "10 10 true", "j := range i": "0 99 true", "j := n; j >= -n; j -= 3": "7 7 true", "j := n; j < 5; j++": "0 0 true",
		"j := range x[i] & 7": "0 7 false", "j := range x[i]": "0 0 false",
	} {
		call := bindBody(t, sides{100}, "for "+head+" { y[i] += j }")
		body := call.kernel.code.Body
		if got := fmt.Sprint(call.whole.Trips(body[len(body)-1].(*ir.Count))); got != want {
			t.Errorf("%s: got %s, want %s", head, got, want)
		}
	}
}

func TestIndicesBeyond32Bits(t *testing.T) {
	const n = 1 << 33
	whole := bind(mustKernel(t, "(i int, y []uint8) { y[i] = 1 }"), sides{n}, sides{n})
	part := box(sides{n}).With(0, n-5, n)
	if got := whole.Access(0, part).Overwrite.Hull(); got != part || whole.Program().MayFault {
		t.Errorf("overwrites %v", got)
	}
	if wrapped := bind(mustKernel(t, "(i int, y []uint8) { y[uint32(i)] = 1 }"), sides{n}, sides{n}); wrapped.Dependence() == "" {
		t.Error("an index that wraps is taken to be independent")
	}
}

func TestWorkCountsTrips(t *testing.T) {
	for body, growth := range map[string]float64{
		"y[i]++":                            2,
		"for j := range y { y[i] += y[j] }": 4,
		"for j := range i { y[i] += y[j] }": 4,
		"for range y[i] { y[i]++ }":         2,
	} {
		k := mustKernel(t, "(i int, y []int32) {"+body+"}")
		work := func(n int) float64 { return bind(k, sides{n}, sides{n}).Work(box(sides{n})) }
		if got := work(2000) / work(1000); got < growth*0.99 || got > growth*1.01 {
			t.Errorf("%s: twice the size is %.2f times the work", body, got)
		}
	}
}

func TestProgramsAreShared(t *testing.T) {
	k := mustKernel(t, heat)
	program := func(n int, edit func(*Binding)) *devices.Program {
		b := binding(sides{n, n}, sides{n, n}, sides{n, n})
		edit(&b)
		return k.Bind(b).Program()
	}
	usual := program(1024, func(*Binding) {})
	for _, n := range []int{4, 17, 4096} {
		if program(n, func(*Binding) {}) != usual {
			t.Errorf("n = %d needs another program", n)
		}
	}
	for name, edit := range map[string]func(*Binding){
		"strided":     func(b *Binding) { b.Args[1].Strided = true },
		"overlapping": func(b *Binding) { b.Args[0].Aliased = true },
		"short":       func(b *Binding) { b.Args[0].Shape[0] = 100 },
		"serial":      func(b *Binding) { b.Serial = true },
	} {
		if p := program(1024, edit); p.Source(devices.C) == usual.Source(devices.C) || (p.Rank == 0) != (name == "serial") {
			t.Errorf("a call that is %s has rank %d, or the usual source", name, p.Rank)
		}
	}
}

func TestFloat64OnlyWhereNeeded(t *testing.T) {
	for value, want := range map[string]bool{
		"x[i] * 0.1 * math.Pi":                                 false,
		"float32(math.Exp(float64(x[i] * 2)))":                 false,
		"float32(math.Pow(float64(x[i]), 2))":                  false,
		"float32(math.Inf(1)); _ = math.IsNaN(float64(x[i]))":  false,
		"float32(math.Pow(float64(x[i]), 0.1))":                true,
		"float32(math.Sqrt(float64(x[i]) * 2))":                true,
		"float32(2 * math.Sqrt(float64(x[i])))":                true,
		"float32(math.Sqrt(math.Abs(float64(x[i]))))":          true,
		"float32(math.FMA(float64(x[i]), float64(x[i]), 1.0))": true,
		"float32(a)": true,
	} {
		p := bind(mustKernel(t, "(i int, x []float32, unused []float64, a float64) { x[i] = "+value+"}"), sides{9}, sides{9}, sides{9}, 0).Program()
		if p.Float64 != want || strings.Contains(p.Source(devices.OpenCL), "double") != want {
			t.Errorf("%s: Float64 is %t in\n%s", value, p.Float64, p.Source(devices.OpenCL))
		}
	}
}

func BenchmarkBind(b *testing.B) {
	k, size := mustKernel(b, heat), sides{1024, 1024}
	for b.Loop() {
		bind(k, size, size, size)
	}
}
