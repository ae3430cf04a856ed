package translate

import (
	"errors"
	"fmt"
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
		if x.Vectorised || x.Scalar == "" || advice == "" || strings.Count(advice, "not understood") > 1 || strings.Count(advice, "for a GPU") > 1 {
			t.Fatalf("got %+v\n%s", x, e.story)
		}
	}
}

func TestWhatIsReadIsListedApartFromWhatIsWritten(t *testing.T) {
	call := mustKernel(t, "(i, j int, g array.Grid[int]) { if (i+j)%2 == 0 && j > 0 && j < g.Cols()-1 { g.Set(i, j, g.At(i, j-1)+g.At(i, j+1)) } }").Example(nil)
	g := call.Explain(Context{}).Arrays[0]
	if got, want := fmt.Sprint(g.Mode, g.Regions, g.Reads), "write[[i, j]] [[i, j-1:j+2]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestScalarCodeIsBlamedOnItsCause(t *testing.T) {
	const head = "(i int, y, x []float32, at []uint8) { var s float32; "
	for body, want := range map[string]string{
		"for k := i; k < len(x); k += 2 { s += x[k] }":                           "longest loop differ from item to item",
		"for k := at[i]; k < at[i/2]; k++ { s += x[k] }":                         "longest loop come from data",
		"for k := i; k < len(x) && x[k] > 0; k++ { s += x[k] }":                  "leave a loop in different rounds",
		"for k := range 256 { s += x[at[(i+k)%len(at)]] }":                       "scattered elements",
		"for range i % 2 { s++ }; for k := range 256 { s += x[at[i]^uint8(k)] }": "scattered elements",
	} {
		if got := mustKernel(t, head+body+"; y[i] = s }").Example(nil).Explain(Context{Remarks: Remarks{Marked: 1}}).Scalar; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func experimentsUpTo(t *testing.T, seeds uint64) (all []*experiment) {
	for seed := range seeds {
		all = append(all, experiments(t, seed)...)
	}
	return all
}
