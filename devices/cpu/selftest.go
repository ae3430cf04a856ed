package cpu

import (
	"bytes"
	"errors"

	"github.com/tandemrt/tandem/internal/loader"
)

// selfTest is appended to every source, since a wrapper may add flags that follow ours, and
// some of those define no macro. Its terms notice reordering, fusing, reciprocals, lost
// NaNs, lost signs of zero and narrowed constants.
const selfTest = `
int tandem_rounds_wrongly(void) {
	volatile double in[] = {0, 1, 3, 5, 0x1p-30};
	double zero = in[0], one = in[1], five = in[3], small = in[4], invalid = zero / in[0];
	volatile double sum = (one + 0x1p60) - 0x1p60, fused = (one + small) * (one - small) - one, third = five / 3, sign = -zero + 0.0;
	return sum != 0 || fused != 0 || third != in[3] / in[2] || invalid == invalid || in[1] / sign < 0 || one * 0.1 == 0.1f;
}
`

var errChangesResults = errors.New("it changes floating-point results, as -ffast-math, -Ofast or -ffp-contract=fast in a wrapper do")

// flushesSubnormals reports whether a binary has crtfastmath.o, which must not even be loaded.
func flushesSubnormals(binary []byte) bool {
	return bytes.Contains(binary, []byte("\x00set_fast_math\x00"))
}

// passSelfTest closes a library that fails it.
func passSelfTest(library *loader.Library) (*loader.Library, error) {
	test, err := library.Func("tandem_rounds_wrongly")
	if err == nil && int32(test.Call()) != 0 {
		err = errChangesResults
	}
	if err != nil {
		return nil, errors.Join(err, library.Close())
	}
	return library, nil
}
