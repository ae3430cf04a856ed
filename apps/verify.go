package apps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps/internal/bundle"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/appfile"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Verdict says how the outputs of a run were found to be right.
type Verdict struct {
	// Serial is set if they were compared with a serial run, and not with a
	// bundled app's own reference.
	Serial bool
	// Tolerance is the largest relative error that an element was allowed. Against
	// a serial run, it is 0 if all bits agree.
	Tolerance float64
	// Relaxed is set if the app has relaxed kernels, which the serial run ran exactly.
	Relaxed bool
	// Unstable counts the differing elements that could hardly be checked, because
	// rounding decides them: by cancellation, or by a branch.
	Unstable int
}

// Verify checks the outputs of the app's first run, as docs/commands.md describes. A bundled
// app has its own reference. Any other is loaded again and interpreted, on a serial runtime with
// the given options, and up to eight more times if rounding may explain a difference. Either way,
// the input files are read again. Among ranks, all call it, and the first checks the outputs.
func (a *App) Verify(ctx context.Context, options ...tandem.Option) (Verdict, error) {
	if err := a.checkFilled(); err != nil {
		return Verdict{}, err
	}
	if len(a.file.Outputs()) == 0 {
		return Verdict{}, invalid.Errorf("%s has no outputs to verify", a.path)
	}
	node, gathered := a.node(ctx), viewsOf(a.Outputs())
	if a.options.Unfilled {
		if err := a.releaseOutputs(ctx); err != nil {
			return Verdict{}, err
		}
		gathered = nil // every rank has them now, and gathering would put them back under the limit
	}
	return cluster.OnFirst(ctx, node, "verifying", gathered, func(ctx context.Context) (Verdict, error) {
		return a.verify(ctx, options)
	})
}

func (a *App) verify(ctx context.Context, options []tandem.Option) (Verdict, error) {
	if a.bundled.Check == nil {
		return a.verifySerially(ctx, options)
	}
	tolerance, err := a.bundled.Check(ctx, bundle.Run{Params: a.file.Params(), Inputs: inputs{a}, Outputs: a.Outputs()})
	if err != nil {
		return Verdict{}, fmt.Errorf("verification failed: %w", err)
	}
	return Verdict{Tolerance: tolerance}, nil
}

// inputs implements bundle.Inputs.
type inputs struct{ app *App }

func (in inputs) Initial(ctx context.Context) (map[string]array.Any, error) {
	fresh, err := in.app.load(ctx, false)
	if err != nil {
		return nil, err
	}
	return fresh.Arrays(), nil
}

func (in inputs) InitialRows(ctx context.Context, name string, visit func(int, []float64)) error {
	return in.app.file.InitialRows(ctx, name, visit)
}

// verifySerially compares the outputs with an exact run. Where they differ and rounding may be why,
// pairs of perturbed runs widen each element's tolerance, until the outputs pass or the runs are spent.
func (a *App) verifySerially(ctx context.Context, options []tandem.Option) (Verdict, error) {
	runs := &referenceRuns{app: a, options: options}
	exact, reference, err := runs.run(ctx, 0)
	if errors.Is(err, devices.ErrUnsupported) {
		runs.onAccelerator = true
		exact, reference, err = runs.run(ctx, 0)
	}
	if err != nil {
		return Verdict{}, fmt.Errorf("the serial run for verification failed: %w", err)
	}
	defer exact.Free()
	want := exact.Outputs()
	spreads := make([]appfile.Spread, len(want))
	verdict, wrong := a.compare(ctx, want, spreads)
	for seed := uint64(1); wrong != nil && reference.Matters.Load() && seed <= appfile.MaxPerturbedRuns; seed++ {
		// An error may drive a run out of bounds. It then shows no tolerance, but the others may.
		if perturbed, _, err := runs.run(ctx, seed); err == nil {
			for i, output := range perturbed.Outputs() {
				err = errors.Join(err, spreads[i].Add(ctx, output, want[i]))
			}
			if perturbed.Free(); err != nil {
				return Verdict{}, err
			}
		}
		if err := ctx.Err(); err != nil {
			return Verdict{}, err
		}
		if seed%2 == 0 {
			verdict, wrong = a.compare(ctx, want, spreads)
		}
	}
	return verdict, wrong
}

// compare holds the outputs against those of the exact run.
func (a *App) compare(ctx context.Context, want []appfile.Output, spreads []appfile.Spread) (Verdict, error) {
	verdict := Verdict{Serial: true, Relaxed: a.file.Relaxed()}
	for i, got := range a.file.Outputs() {
		agreement, err := got.Compare(ctx, want[i], &spreads[i])
		if err != nil {
			return Verdict{}, fmt.Errorf("verification against a serial run failed: %w", err)
		}
		verdict.Tolerance, verdict.Unstable = max(verdict.Tolerance, agreement.Tolerance), verdict.Unstable+agreement.Unstable
	}
	return verdict, nil
}

// referenceRuns runs an app again, one whole call after another, with no C compiler.
type referenceRuns struct {
	app     *App
	options []tandem.Option
	// onAccelerator is set if the CPU cannot run some kernel, such as one in CUDA C.
	onAccelerator bool
}

// run loads the app and runs it, exactly if the seed is 0. The caller frees the result.
func (r *referenceRuns) run(ctx context.Context, seed uint64) (*appfile.App, *appfile.Reference, error) {
	options := append(slices.Clip(r.options), tandem.Compiler("none"), tandem.Serial())
	if r.onAccelerator {
		options = slices.Concat(r.app.Options(), r.options, []tandem.Option{tandem.Compiler("none"), tandem.CPUs(1), tandem.Alone()})
	}
	rt, err := tandem.Open(options...)
	if err != nil {
		return nil, nil, err
	}
	loading := r.app.fileOptions(false)
	loading.Reference = new(appfile.Reference)
	loading.Reference.Seed, loading.Reference.InexactDivision = seed, r.app.inexactDivision
	if present := rt.Devices(); len(present) > 1 {
		loading.Reference.Accelerator = present[1].ID
	}
	fresh, err := appfile.Load(ctx, r.app.path, r.app.text, loading)
	if err != nil {
		return nil, nil, errors.Join(err, rt.Close())
	}
	if err := errors.Join(rt.Run(ctx, fresh.Step()), rt.Close()); err != nil {
		fresh.Free()
		return nil, nil, err
	}
	return fresh, loading.Reference, nil
}
