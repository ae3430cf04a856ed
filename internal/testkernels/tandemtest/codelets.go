package tandemtest

import (
	"context"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
)

// These are short names for the arguments and arrays of int32 that most tests use.
//
//nolint:revive // one comment serves all
type (
	In    = tandem.In[int32]
	Out   = tandem.Out[int32]
	InOut = tandem.InOut[int32]
	Ints  = array.Array[int32]
)

// DoArgs lets a test give a task any body and any arrays.
type DoArgs struct {
	Body   func(ctx context.Context, a DoArgs) error
	Reads  []In
	Writes []InOut
}

// Doer runs the body in its arguments.
var Doer = tandem.NewCodelet("do", func(ctx context.Context, a DoArgs) error { return a.Body(ctx, a) })

// Do returns a task that runs body and writes the given arrays.
func Do(body func(context.Context) error, writes ...InOut) tandem.Step {
	return Doer.Call(DoArgs{Body: func(ctx context.Context, _ DoArgs) error { return body(ctx) }, Writes: writes})
}

// Nothing is an empty body for Do.
func Nothing(context.Context) error { return nil }

// AddArgs are the arguments of Add.
type AddArgs struct {
	Sum InOut
	X   In
}

// AddInGo is Add's implementation for the CPU.
func AddInGo(_ context.Context, a AddArgs) error {
	x := a.X.Elements()
	for i, old := range a.Sum.Elements() {
		a.Sum.Elements()[i] = 3*old + x[i]
	}
	return nil
}

func addByKernel(a AddArgs) tandem.Step { return k.AddInto(a.Sum.Array(), a.X.Array()) }

var (
	// Add sets Sum to 3*Sum + X, on any device. The result depends on the order of its calls.
	Add = tandem.NewCodelet("add", AddInGo).WithKernels("kernel", addByKernel)
	// Sum is the operator of a reduction.
	Sum = tandem.NewOperator("sum", int32(0), func(a, b int32) int32 { return a + b })
)

// WantPowerOfFour checks that element i of a is i times 4 to the power of rounds.
func WantPowerOfFour(t *testing.T, a *Ints, rounds int) {
	t.Helper()
	WantElements(t, a, Tabulate(a.Len(), func(i int) int32 { return int32(i) << (2 * rounds) }))
}
