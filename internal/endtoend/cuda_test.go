package endtoend_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

const shiftInCUDA = `
extern "C" __global__ void shift(int *y, const int *x, int by, long long n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] += x[i] + by * i;
}`

func launchShiftInCUDA(a shiftArgs) tandem.CUDALaunch {
	args := []tandem.LaunchArg{a.y, a.x, tandem.ScalarArg[int32](1000), tandem.ScalarArg(int64(a.y.Len()))}
	return tandem.CUDALaunch{Grid: []int{(a.y.Len() + 3) / 4}, Block: []int{4}, Args: args}
}

func TestCUDACodeletSeesViewsPacked(t *testing.T) {
	testenv.NVRTC(t)
	id := testenv.CUDA(t)
	if id == "" {
		return
	}
	compiled, err := cuda.Compile(cuda.Source{Text: shiftInCUDA, Entry: "shift"}, 75)
	Must(t, err)
	bare := tandem.NewCodelet[shiftArgs]("shift", nil)
	rt := Open(t, tandem.Devices(id))
	for _, shift := range []*tandem.Codelet[shiftArgs]{
		bare.WithCUDA("own", shiftInCUDA, "shift", launchShiftInCUDA), bare.WithPTX("own", compiled.PTX, "shift", launchShiftInCUDA),
	} {
		y, x := array.New[int32](3, 4), array.From(countingTo[int32](12), 3, 4)
		inner := []array.Range{array.Span(0, 3), array.Span(1, 3)}
		Must(t, rt.Run(t.Context(), shift.Call(shiftArgs{tandem.Write(y), tandem.Read(x)})))
		Must(t, rt.Run(t.Context(), shift.Call(shiftArgs{tandem.Write(y.Slice(inner...)), tandem.Read(x.Slice(inner...))})))
		got, err := y.Read(t.Context())
		Must(t, err)
		if want := []int32{0, 1002, 3004, 3003, 4004, 7010, 9012, 7007, 8008, 13018, 15020, 11011}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestCUDACodeletMistakes(t *testing.T) {
	id := testenv.CUDA(t)
	if id == "" {
		return
	}
	rt := Open(t, tandem.Devices(id))
	for want, c := range map[string]struct {
		source string
		spoil  func(*tandem.CUDALaunch)
	}{
		`identifier "z" is undefined`:                        {strings.Replace(shiftInCUDA, "x[i]", "z", 1), func(*tandem.CUDALaunch) {}},
		"one to three counts":                                {shiftInCUDA, func(l *tandem.CUDALaunch) { l.Block = nil }},
		"a scalar of type float32, but the kernel takes int": {shiftInCUDA, func(l *tandem.CUDALaunch) { l.Args[2] = tandem.ScalarArg[float32](1) }},
		"set SharedBytes":                                    {shiftInCUDA, func(l *tandem.CUDALaunch) { l.Args[2] = tandem.LocalArg(4) }},
	} {
		shift := tandem.NewCodelet[shiftArgs]("shift", nil).WithCUDA("own", c.source, "shift", func(a shiftArgs) tandem.CUDALaunch {
			l := launchShiftInCUDA(a)
			c.spoil(&l)
			return l
		})
		err := rt.Run(t.Context(), shift.Call(shiftArgs{tandem.Write(array.New[int32](4)), tandem.Read(array.New[int32](4))}))
		if WantError(t, err, want); !errors.Is(err, tandem.ErrInvalid) {
			t.Errorf("%v is not bad input", err)
		}
	}
}
