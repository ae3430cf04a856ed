package appfile

import (
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/translate/interp"
)

// Reference has an app run as the reference for another run of it. Its Go kernels are
// interpreted, and the devices that it names are ignored.
type Reference struct {
	interp.Rounding
	// Accelerator, if not empty, is the device for OpenCL C and CUDA C. All else runs on the CPU.
	Accelerator string
}

// opaqueError is the error, in roundoffs, of the operands and results of a call that is not interpreted.
const opaqueError = 64

// step places a call. If that is not interpreted, a perturbed run changes its float operands a
// little before it, which shows where it cancels, and its results after it.
func (r *Reference) step(c *call, step tandem.Step, operands []operand) tandem.Step {
	if c.foreign && r.Accelerator != "" {
		step = step.On(r.Accelerator)
	} else if r.Accelerator != "" {
		step = step.On("cpu")
	}
	if !c.foreign && !c.routine {
		return step
	}
	if r.Matters.Store(true); r.Seed == 0 {
		return step
	}
	var undo []perturbation
	before := func(ctx context.Context) (tandem.Step, error) {
		undo = nil
		for i, o := range operands {
			if o.buffer == nil {
				continue
			}
			p, err := o.buffer.perturb(ctx, r.Seed, uint64(i)<<48)
			if err != nil {
				return step, err
			}
			undo = append(undo, p)
		}
		return step, nil
	}
	after := func(ctx context.Context) (tandem.Step, error) {
		total := 0
		for _, p := range undo {
			total += p.elements
		}
		for _, p := range slices.Backward(undo) { // operands may overlap
			if err := p.finish(ctx, total, c.accurateSum); err != nil {
				return tandem.Seq(), err
			}
		}
		undo = nil
		return tandem.Seq(), nil
	}
	return tandem.Seq(tandem.Later(step, before), tandem.Later(tandem.Seq(), after))
}

// perturbation is the change of one operand.
type perturbation struct {
	elements int
	// finish restores the elements that the call has left alone, and perturbs the others. All the
	// call's operands have so many elements. accurateSum is as for a call.
	finish func(ctx context.Context, total int, accurateSum bool) error
}

func (t typed[T]) perturb(ctx context.Context, seed, key uint64) (perturbation, error) {
	u := roundoffOf[T]()
	if u == 0 {
		return perturbation{finish: func(context.Context, int, bool) error { return nil }}, nil
	}
	blur := func(x T, p int, key uint64, roundoffs float64) T {
		return T(float64(x) * (1 + interp.Error(seed, key+uint64(p))*roundoffs*u))
	}
	operand := func(x T, p int) T {
		if v := float64(x); v == math.Trunc(v) && math.Abs(v)*u < 1 { // it may be an index or a flag
			return x
		}
		return blur(x, p, key, opaqueError)
	}
	var saved []T
	err := t.a.Update(ctx, func(elems []T) error {
		saved = slices.Clone(elems)
		for p, x := range saved {
			elems[p] = operand(x, p)
		}
		return nil
	})
	return perturbation{len(saved), func(ctx context.Context, total int, accurateSum bool) error {
		return t.a.Update(ctx, func(elems []T) error {
			changed := 0
			for p, x := range elems {
				if !same(x, operand(saved[p], p)) {
					changed++
				}
			}
			// Few results of many operands are probably long sums, whose errors grow with the root of their length.
			roundoffs := max(opaqueError, 8*math.Sqrt(float64(total)/float64(max(changed, 1))))
			if accurateSum && reflect.TypeFor[T]().Kind() == reflect.Float32 {
				roundoffs = opaqueError
			}
			for p, x := range elems {
				if elems[p] = saved[p]; !same(x, operand(saved[p], p)) {
					elems[p] = blur(x, p, ^key, roundoffs)
				}
			}
			return nil
		})
	}}, err
}
