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
	// Serial is set if they were held against a serial run, and not against a
	// bundled app's own reference.
	Serial bool
	// Tolerance bounds the relative error. It is 0 if all bits agree.
	Tolerance float64
	// Relaxed is set if the app has relaxed kernels, which the serial run ran exactly.
	Relaxed bool
	// Unstable counts the elements that were let off, because the rounding of a relaxed
	// kernel decides a branch for at least so many.
	Unstable int
}

// Verify checks the outputs of the app's first run. A bundled app has its own
// reference. Any other is loaded again and run serially, on a runtime with the
// given options; or whole on the first accelerator, if the CPU cannot run it. Results
// that relaxed kernels move may take up to eight more serial runs to judge. Either way,
// the input files are read again, and the arrays are
// in memory a second time, except those of the factorisations. Among ranks, all call it, and the
// first gathers the outputs and checks them.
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
	if a.source.Check == nil {
		return a.verifySerially(ctx, options)
	}
	tolerance, err := a.source.Check(ctx, bundle.Run{Params: a.file.Params(), Inputs: inputs{a}, Outputs: a.Outputs()})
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

func (a *App) verifySerially(ctx context.Context, options []tandem.Option) (Verdict, error) {
	fresh, err := a.load(ctx, false)
	if err != nil {
		return Verdict{}, err
	}
	defer fresh.Free()
	rt, err := tandem.Open(append(slices.Clip(options), tandem.Serial())...)
	step, onCPU := fresh.Step(), true
	if err == nil {
		if _, unable := rt.Plan(ctx, step); errors.Is(unable, devices.ErrUnsupported) {
			rt, step, err = a.onAccelerator(rt, step, options)
			onCPU = false
		}
	}
	if err == nil {
		err = errors.Join(rt.Run(ctx, step), rt.Close())
	}
	if err != nil {
		return Verdict{}, fmt.Errorf("the serial run for verification failed: %w", err)
	}
	want := fresh.Outputs()
	spreads := make([]appfile.Spread, len(want))
	verdict, wrong := a.compare(ctx, want, spreads)
	for seed := uint64(1); wrong != nil && verdict.Relaxed && onCPU && seed <= appfile.MaxPerturbedRuns; seed++ {
		if err := a.runPerturbed(ctx, options, seed, want, spreads); err != nil {
			return Verdict{}, fmt.Errorf("%w (a run to find the tolerance of relaxed kernels failed: %w)", wrong, err)
		}
		if seed%2 == 0 { // sums have drifted both ways
			verdict, wrong = a.compare(ctx, want, spreads)
		}
	}
	if wrong != nil {
		return Verdict{}, wrong
	}
	return verdict, nil
}

// compare holds the outputs against those of a serial run.
func (a *App) compare(ctx context.Context, want []appfile.Output, spreads []appfile.Spread) (Verdict, error) {
	verdict := Verdict{Serial: true, Relaxed: a.file.Relaxed()}
	for i, got := range a.file.Outputs() {
		agreement, err := got.Compare(ctx, want[i], &spreads[i])
		if err != nil && verdict.Relaxed {
			return verdict, fmt.Errorf("verification against an exact serial run failed, by more than relaxed kernels explain: %w", err)
		} else if err != nil {
			return verdict, fmt.Errorf("verification against a serial run failed: %w", err)
		}
		verdict.Tolerance, verdict.Unstable = max(verdict.Tolerance, agreement.Tolerance), verdict.Unstable+agreement.Unstable
	}
	return verdict, nil
}

// runPerturbed runs the app serially with random errors in its relaxed kernels, and adds
// its outputs to their spreads.
func (a *App) runPerturbed(ctx context.Context, options []tandem.Option, seed uint64, exact []appfile.Output, spreads []appfile.Spread) error {
	loading := a.fileOptions(false)
	loading.Perturbation = seed
	perturbed, err := appfile.Load(ctx, a.path, a.source.File, loading)
	if err != nil {
		return err
	}
	defer perturbed.Free()
	rt, err := tandem.Open(append(slices.Clip(options), tandem.Serial())...)
	if err != nil {
		return err
	}
	if err := errors.Join(rt.Run(ctx, perturbed.Step()), rt.Close()); err != nil {
		return err
	}
	for i, output := range perturbed.Outputs() {
		if err := spreads[i].Add(ctx, output, exact[i]); err != nil {
			return err
		}
	}
	return nil
}

// onAccelerator replaces a serial runtime that cannot run some kernel, as one in CUDA C. The
// step that it returns runs each call whole, on one device.
func (a *App) onAccelerator(serial *tandem.Runtime, step tandem.Step, options []tandem.Option) (*tandem.Runtime, tandem.Step, error) {
	if err := serial.Close(); err != nil {
		return nil, step, err
	}
	rt, err := tandem.Open(slices.Concat(a.Options(), options, []tandem.Option{tandem.Alone()})...)
	if err != nil {
		return nil, step, err
	}
	present := rt.Devices()
	return rt, step.On(present[min(1, len(present)-1)].ID), nil
}
