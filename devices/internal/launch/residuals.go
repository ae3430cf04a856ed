package launch

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandemrt/tandem/devices"
)

// clearing sets the 32-bit words of its range to zero.
var clearing = &devices.Program{
	Name: "clear", Rank: 1, Params: []devices.Param{{Name: "words", Rank: 1, ElemBytes: 4, Written: true}},
	Source: func(d devices.Dialect) string {
		const params = "(%[1]s *fault, %[2]s lo0, %[2]s lo1, %[2]s lo2, %[2]s hi0, %[2]s hi1, %[2]s hi2, %[3]s *words, %[2]s at, %[2]s n, %[2]s step)"
		const body = " {\n\tconst %[2]s i = lo0 + %[4]s;\n\tif (i < hi0) words[at + i] = 0;\n}\n"
		if d == devices.CUDA {
			return fmt.Sprintf(`extern "C" __global__ void `+devices.Entry+params+body, "long long", "long long", "int", "(long long)blockIdx.x * blockDim.x + threadIdx.x")
		}
		return fmt.Sprintf("__kernel void "+devices.Entry+params+body, "__global long", "long", "__global int", "get_global_id(0)")
	},
}

// WithResiduals builds a program by a driver's own function, and gives each launch the arrays that
// devices.Param.Residuals asks for. A residual has so many bytes in the driver's dialect.
func WithResiduals[K devices.Kernel](d devices.Device, p *devices.Program, bytes int, build func(*devices.Program) (K, error)) (devices.Kernel, error) {
	k, full := &compensated{device: d, program: p, bytes: bytes}, *p
	for _, param := range p.Params {
		if param.Residuals {
			full.Params = append(slices.Clip(full.Params), devices.Param{Name: "the residuals of " + param.Name, Rank: 1, ElemBytes: bytes, Written: true})
		}
	}
	if len(full.Params) == len(p.Params) {
		return build(p)
	}
	var err error
	if k.Kernel, err = build(&full); err == nil {
		k.clear, err = build(clearing)
	}
	return k, err
}

type compensated struct {
	devices.Kernel
	clear   devices.Kernel
	device  devices.Device
	program *devices.Program
	bytes   int
}

func (k *compensated) Run(l *devices.Launch) (elapsed time.Duration, err error) {
	if Check(k.program, l) != nil {
		return k.Kernel.Run(l) // which says what is wrong
	}
	full := *l
	for i, param := range k.program.Params {
		if !param.Residuals {
			continue
		}
		count := param.ElemBytes / 4
		for _, n := range l.Args[i].Shape[:param.Rank] {
			count *= max(n, 1)
		}
		residuals, took, failure := k.zeros(count)
		if residuals.Buffer != nil {
			defer func() {
				if leak := residuals.Buffer.Free(); leak != nil {
					err = errors.Join(err, leak)
				}
			}()
		}
		if failure != nil {
			return 0, RunError(fmt.Errorf("the sums in %s need %d more bytes: %w", param.Name, count*k.bytes, failure), k.program.Name, k.device.Info().ID, false)
		}
		full.Args, elapsed = append(slices.Clip(full.Args), residuals), elapsed+took
	}
	took, err := k.Kernel.Run(&full)
	return elapsed + took, err
}

// zeros returns so many residuals. The caller frees their buffer, even after an error.
func (k *compensated) zeros(count int) (arg devices.Arg, took time.Duration, err error) {
	arg.Shape[0], arg.Stride[0] = count, 1
	if k.device.Info().SharesHost {
		arg.Host = make([]byte, count*k.bytes)
	} else if arg.Buffer, err = k.device.Alloc(count * k.bytes); err == nil {
		took, err = k.clear.Run(&devices.Launch{Range: devices.Box{Hi: [3]int{count * k.bytes / 4, 1, 1}}, Args: []devices.Arg{arg}})
	}
	return arg, took, err
}
