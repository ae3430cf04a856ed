package program_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

func TestLargePrivateArraysRunOrAreRefused(t *testing.T) {
	const items = 768
	source := func(length int) string {
		return fmt.Sprintf(`kernel void k(global long *a) {
			long t[%d]; int i = get_global_id(0);
			for (int k = 0; k < %[1]d; k++) t[k] = k;
			t[a[i] & 7]++; a[i] = t[i];
		}`, length)
	}
	d := must(opencl.Open(testenv.OpenCLCPU(t), opencl.Config{CacheDir: testenv.CacheDir(t)}))(t)
	defer func() { must(0, d.Close())(t) }()
	buffer := must(d.Alloc(8 * items))(t)
	on := devices.Arg{Memory: devices.Memory{Buffer: buffer}, Shape: [3]int{items, 1, 1}, Stride: [3]int{1, 1, 1}}

	// Either launch would overflow a stack, and end the process, in groups of the usual size.
	b := bind(t, clsource.OpenCL, source(20000), "readwrite", array.New[int64](items), []int{items}, nil)
	must(must(program.Build(d, b.Program))(t).Run(b.Launch(b.Over, func(int) devices.Arg { return on })))(t)
	l := must(program.OpenCLRange([]int{items}, nil))(t)
	l.Args = []program.VerbatimArg{{Array: &devices.Array{Arg: on, ElemBytes: 8, Read: true, Written: true}, Kind: reflect.Int64}}
	must(0, program.NewVerbatim(clsource.OpenCL, source(20000), "k").Run(d, l))(t)
	must(0, buffer.Free())(t)

	for length, group := range map[int][]int{1 << 28: nil, 1 << 20: {256}} {
		b := bind(t, clsource.OpenCL, source(length), "readwrite", array.New[int64](items), []int{items}, group)
		if _, err := program.Build(d, b.Program); !errors.Is(err, devices.ErrUnsupported) || !strings.Contains(err.Error(), fmt.Sprint(8*length, " bytes")) {
			t.Errorf("%d elements in groups of %v: %v", length, group, err)
		}
	}
}
