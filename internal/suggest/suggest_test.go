package suggest

import "testing"

func TestOnlyANearNameIsSuggested(t *testing.T) {
	for want, err := range map[string]error{
		`unknown kernel "sort" (valid: dot, gemm)`:   Unknown("kernel", "sort", []string{"gemm", "dot"}),
		`unknown kernel "sort" (valid: dot)`:         Unknown("kernel", "sort", []string{"dot"}),
		`unknown kernel "dto"; did you mean "dot"?`:  Unknown("kernel", "dto", []string{"gemm", "dot"}),
		`unknown kernel "gem"; did you mean "gemm"?`: Unknown("kernel", "gem", []string{"gemm", "dot"}),
	} {
		if err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}
