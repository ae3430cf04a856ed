package program

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate"
)

func TestAReducedFirstArrayDoesNotSetTheRange(t *testing.T) {
	const sum = "//tandem:reduce t: sum\nfunc k"
	for _, c := range []struct {
		source string
		shapes [][]int
		want   []int // nil for a refusal
	}{
		{sum + "(i int, t, x []int) { t[0] += x[i] }", [][]int{{1}, {100}}, []int{100}},
		{sum + "(i int, t, w, x []int) { t[x[i]] += w[0] }", [][]int{{8}, {8}, {100}}, []int{100}},
		{"func k(i int, t, x []int) { kernel.AtomicAdd(&t[x[i]], 1) }", [][]int{{500}, {100}}, []int{100}},
		{sum + "(i, j int, t []int, g array.Grid[int]) { t[0] += g.At(j, i) }", [][]int{{1}, {3, 4}}, []int{4, 3}},
		{sum + "(i int, t []int, g array.Grid[int]) { t[0] += g.At(i, 0) }", [][]int{{1}, {30, 2}}, []int{30}},
		{sum + "(i int, t, x []int) { t[i] += x[i] }", [][]int{{10}, {100}}, []int{10}},
		{sum + "(i int, t, starts, to []int) { for e := starts[i]; e < starts[i+1]; e++ { t[to[e]]++ } }", [][]int{{10}, {11}, {50}}, []int{10}},
		{sum + "(i int, t, starts []int) { t[0] += starts[i+1] - starts[i] }", [][]int{{1}, {11}}, nil},
		{sum + "(i int, t, x, y []int) { t[0] += x[i] * y[i] }", [][]int{{1}, {10}, {20}}, nil},
		{sum + "(i int, t, x []int) { t[0] += x[3*i] }", [][]int{{1}, {30}}, nil},
		{sum + "(i int, t, seed []int) { t[0] += i * seed[0] }", [][]int{{1}, {1}}, nil},
	} {
		const head = "package p\nimport (\"github.com/tandemrt/tandem/array\"; \"github.com/tandemrt/tandem/kernel\")\n//tandem:kernel\n"
		pkg, err := translate.Load(translate.File{Name: "k.go", Text: head + c.source})
		if err != nil {
			t.Fatal(err)
		}
		code, err := pkg.Kernel("k")
		if err != nil {
			t.Fatal(err)
		}
		var args []Arg
		for _, shape := range c.shapes {
			args = append(args, Arg{View: new(data.New(reflect.TypeFor[int](), shape))})
		}
		switch call, err := NewCall(GoKernel("k", code, nil, false), args); {
		case err != nil:
			t.Errorf("%s: %v", c.source, err)
		case c.want == nil && (call.RangeErr == nil || !strings.Contains(call.RangeErr.Error(), "t, is reduced")):
			t.Errorf("%s: got %v and %v, want a refusal", c.source, call.Over, call.RangeErr)
		case c.want != nil && (call.RangeErr != nil || call.Over != region.Whole(region.Pad(c.want))):
			t.Errorf("%s: got %v and %v, want %v", c.source, call.Over, call.RangeErr, c.want)
		}
	}
}
