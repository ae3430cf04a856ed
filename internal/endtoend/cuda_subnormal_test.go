package endtoend_test

import (
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func TestAnAtomicSumOnCUDAKeepsSubnormalNumbers(t *testing.T) {
	id := testenv.CUDA(t)
	if id == "" {
		return
	}
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "add.go", Text: `package p

import "github.com/tandemrt/tandem/kernel"

//tandem:kernel
func add(i int, before, x []float32, at []int32, sums []float32) { before[i] = kernel.AtomicAdd(&sums[at[i]], x[i]) }
`})
	Must(t, err)
	add, err := source.Kernel("add")
	Must(t, err)
	start := []float32{0x1p-140, 0x1p-140, 0x1.000002p-110, 0x1.8p-127, 0x1p-140, 1}
	x := []float32{0x1p-145, 0, -0x1p-110, 0x1p-103, 1, 2}
	want := slices.Clone(start)
	for i := range want {
		want[i] += x[i]
	}
	sums := array.From(start)
	call := add.Call(tandem.ArrayArg(array.New[float32](len(x))), tandem.ArrayArg(array.From(x)), tandem.ArrayArg(array.From(countingTo[int32](len(x)))), tandem.ArrayArg(sums))
	Must(t, Open(t, tandem.Devices(id)).Run(t.Context(), call.On(id)))
	if got, err := sums.Read(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %x, want %x: %v", got, want, err)
	}
}
