// Package launch turns a launch of a generated program into what a GPU's driver
// takes: words of arguments, and grids of work-groups.
package launch

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/bufferpool"
	"github.com/tandemrt/tandem/internal/invalid"
)

// The first words of a launch, as devices.OpenCL and devices.CUDA lay them out. A
// buffer is passed just as a long is, since Tandem runs on 64-bit hosts alone.
const (
	FaultWord = 0
	loWord    = 1
	hiWord    = 4
	argsWord  = 7
)

// BufferWords reports, for each word of a program's launches, whether it is a buffer.
// It fails unless there are as many as the compiled kernel has parameters.
func BufferWords(p *devices.Program, compiled int) ([]bool, error) {
	isBuffer := make([]bool, argsWord)
	isBuffer[FaultWord] = true
	for _, param := range p.Params {
		if isBuffer = append(isBuffer, param.Rank > 0); param.Rank > 0 {
			isBuffer = append(isBuffer, make([]bool, 1+2*param.Rank)...)
		}
		if param.Columns {
			isBuffer = append(isBuffer, false)
		}
	}
	if compiled != len(isBuffer) {
		return nil, fmt.Errorf("%s has %d parameters, but the program's description gives it %d", devices.Entry, compiled, len(isBuffer))
	}
	return isBuffer, nil
}

// Check returns an error if a launch does not suit a program.
func Check(p *devices.Program, l *devices.Launch) error {
	if len(l.Args) != len(p.Params) {
		return fmt.Errorf("it takes %d arguments, but was given %d", len(p.Params), len(l.Args))
	}
	if l.Range.Empty() {
		return errors.New("the range is empty")
	}
	return nil
}

// Built returns what Device.Build does: the kernel, or else the error with the names of the
// program and the device.
func Built(k devices.Kernel, err error, p *devices.Program, info *devices.Info) (devices.Kernel, error) {
	if err != nil {
		return nil, fmt.Errorf("build kernel %s for %s (%s): %w", p.Name, info.ID, info.Name, err)
	}
	return k, nil
}

// RunError adds the names of the kernel and the device to any error but a work-item's.
// started is set if the driver had accepted some of the work-items.
func RunError(err error, kernel, device string, started bool) error {
	if _, fault := errors.AsType[*devices.Fault](err); err == nil || fault {
		return err
	}
	if !started && !errors.Is(err, invalid.Err) {
		err = fmt.Errorf("%w: %w", devices.ErrNotStarted, err)
	}
	return fmt.Errorf("run kernel %s on %s: %w", kernel, device, err)
}

// Place is where an array's elements are during a launch.
type Place struct {
	Memory uintptr // 0 for none
	Skip   int     // the elements that come before the argument's memory
}

// InBuffers returns the places of arguments that must be in a pool's buffers.
func InBuffers(pool *bufferpool.Pool, params []devices.Param, args []devices.Arg) ([]Place, error) {
	places := make([]Place, len(args))
	for i := range args {
		if args[i].Buffer != nil {
			b, err := pool.Own(args[i].Buffer)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", params[i].Name, err)
			}
			places[i].Memory = b.Memory()
		} else if len(args[i].Host) > 0 {
			return nil, fmt.Errorf("%s is in the host's memory, which the device does not share", params[i].Name)
		}
	}
	return places, nil
}

// Words lays out a launch of so many words, but for its fault record and range.
func Words(count int, params []devices.Param, args []devices.Arg, places []Place) []uint64 {
	words := make([]uint64, argsWord, count)
	for i, param := range params {
		arg := &args[i]
		if param.Rank == 0 {
			words = append(words, arg.Bits)
			continue
		}
		words = append(words, uint64(places[i].Memory), uint64(arg.Offset+places[i].Skip))
		for _, values := range [...][]int{arg.Shape[:param.Rank], arg.Stride[:param.Rank]} {
			for _, v := range values {
				words = append(words, uint64(v))
			}
		}
		if param.Columns {
			words = append(words, uint64(arg.Records))
		}
	}
	return words
}

// SetRange puts the grid's items among the words.
func (g *Grid) SetRange(words []uint64) {
	for d := range g.Items.Lo {
		words[loWord+d], words[hiWord+d] = uint64(g.Items.Lo[d]), uint64(g.Items.Hi[d])
	}
}
