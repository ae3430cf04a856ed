package translate

import (
	"errors"
	"strings"
	"testing"
)

func TestExamplesMakeSense(t *testing.T) {
	const grids = "(i, j int, dst, src array.Grid[int], k int) {"
	for source, want := range map[string]string{
		grids + "if (i+j)%2 == k { dst.Set(i, j, 1) } }":                                     "k = 1",
		grids + "dst.Set(i, j, src.At(i, k)+src.At(k, j)) }":                                 "k = 1",
		grids + "if i > k && j > k { dst.Set(i, j, dst.At(i, k)*dst.At(k, j)) } }":           "k = 32",
		grids + "for a := max(i-k, 0); a < min(i+k, 1024); a++ { dst.Set(i, j, a) } }":       "k = 4",
		grids + "dst.Set(i, j, src.At(i, j+k)) }":                                            "k = 0",
		grids + "if j < k { dst.Set(i, j, src.At(i+2, j)) } }":                               "k = 1024; src of 1032 × 1032",
		"(i, j int, y, x []int, n int) { y[i*n+j] = x[j] }":                                  "n = 1024; y of 1048576; x of 1024",
		"(i, j int, y array.Grid[int], on bool, b int8) { if on { y.Set(i, j, j%int(b)) } }": "on = true, b = 32",
	} {
		call := mustKernel(t, source).Example(nil)
		if got := call.Describe(); got != "1024 × 1024 work-items, "+want || call.Program().MayFault || call.Dependence() != "" {
			t.Errorf("%s: got %q, MayFault %t and %q", source, got, call.Program().MayFault, call.Dependence())
		}
	}
}

func TestVectorsFollowTheCompiler(t *testing.T) {
	call := mustKernel(t, "(i int, y, x []float32) { y[i] = 2 * x[i] }").Example(nil)
	for _, test := range []struct {
		remarks            Remarks
		vectorised, scalar bool
	}{
		{Remarks{Done: 2, Marked: 2}, true, false},
		{Remarks{Done: 1, Marked: 2}, true, true},
		{Remarks{Done: 0, Marked: 2}, false, true},
		{Remarks{Err: errors.New("it does not tell")}, true, false},
		{Remarks{Err: errors.New("there is none"), Missing: true}, false, true},
	} {
		e := call.Explain(Context{Remarks: test.remarks})
		if e.Vectorised != test.vectorised || (e.Scalar != "") != test.scalar || (len(e.Advice) > 0) != test.scalar {
			t.Errorf("%+v: got %+v", test.remarks, e)
		}
	}
}

func TestScalarCodeHasAReasonAndEachHintComesOnce(t *testing.T) {
	for _, e := range experimentsUpTo(t, 40) {
		x := e.call.Explain(Context{Remarks: Remarks{Marked: 1}})
		advice := strings.Join(x.Advice, "\n")
		if x.Vectorised || x.Scalar == "" || advice == "" || strings.Count(advice, "not understood") > 1 || strings.Count(advice, strideAdvice) > 1 {
			t.Fatalf("got %+v\n%s", x, e.story)
		}
	}
}

func experimentsUpTo(t *testing.T, seeds uint64) (all []*experiment) {
	for seed := range seeds {
		all = append(all, experiments(t, seed)...)
	}
	return all
}
