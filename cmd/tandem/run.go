package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/report"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

type runFlags struct {
	jobFlags
	checkpoint    checkpointFlags
	trace         traceFlags
	out, lp       string
	verify, bound bool
}

func runCommand(c *cli) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run APP",
		Short: "Plan an app, run it, and show what ran where",
		Long:  "Plan an app, run it, and show what ran where and how long it took.\n\n" + appHelp(),
		Example: `  tandem run blackscholes --verify
  tandem run cholesky --set n=4096 --sched dmda
  tandem run heat --set n=512 --devices opencl:0 --split 0.25 --out results`,
		Args: oneApp,
		RunE: c.action(func(ctx context.Context, args []string) (result report.Report, err error) {
			start := time.Now()
			c.joins = true
			err = c.withApp(ctx, &f.machine, &f.app, args[0], func(rt *tandem.Runtime, app *apps.App) (err error) {
				defer func() { err = cluster.WithCause(ctx, err) }()
				if err := f.prepare(rt, app, args[0]); err != nil {
					return err
				}
				if err := f.checkpoint.resume(ctx, c, app); err != nil {
					return err
				}
				step, loading := f.strategy.apply(app.Step(), &f.machine), time.Since(start)
				measured, err := f.measure(ctx, rt, step)
				c.log.Info("finishing", trace.Finishing.Attr())
				unsaved := f.trace.save(c, app.Name())
				if err != nil {
					return errors.Join(err, unsaved)
				}
				for _, note := range measured.Notes {
					c.say("note: %s", note)
				}
				run := report.NewRun(app.Name(), measured, loading)
				result = run
				return errors.Join(f.checkpoint.finish(f.finish(ctx, app, run)), saveLP(f.lp, measured.Bounds), unsaved)
			})
			return result, err
		}),
	}
	f.add(cmd.Flags())
	f.machine.addHardware(cmd.Flags())
	f.machine.addHostLimit(cmd.Flags())
	f.machine.addSpill(cmd.Flags())
	addLP(cmd.Flags(), &f.lp)
	cmd.Flags().BoolVar(&f.bound, "bound", false, "also report the least time in which, by the models, any schedule could end the run's tasks")
	f.checkpoint.add(cmd.Flags())
	f.trace.add(cmd.Flags())
	cmd.Flags().StringVar(&f.out, "out", "", "write each output as `DIR`/NAME.npy")
	cmd.Flags().BoolVar(&f.verify, "verify", false, "compare the outputs with a bundled app's reference, or else a serial run")
	return cmd
}

func (f *runFlags) measure(ctx context.Context, rt *tandem.Runtime, step tandem.Step) (*tandem.Result, error) {
	if f.trace.wanted() {
		return f.trace.keep(rt.Trace(ctx, step))
	}
	if !f.bound && f.lp == "" {
		return rt.Measure(ctx, step)
	}
	stop := rt.RecordBounds()
	result, err := rt.Measure(ctx, step)
	if err == nil {
		result.Bounds, err = stop()
	}
	return result, err
}

// prepare checks the flags and the output paths before the run.
func (f *runFlags) prepare(rt *tandem.Runtime, app *apps.App, name string) error {
	if (f.bound || f.lp != "") && rt.Ranks() > 1 {
		return invalid.Errorf("--bound and --lp need all tasks in one process: leave them out, or run without a launcher")
	}
	if err := app.CheckRunnable(); err != nil {
		return err
	}
	if (f.out != "" || f.verify) && len(app.Outputs()) == 0 {
		return invalid.Errorf("%s: --out and --verify need outputs; list some, as in outputs: [y]", name)
	}
	if f.out != "" && rt.Rank() == 0 {
		if err := cmp.Or(os.MkdirAll(f.out, 0o777), app.CheckSavable(f.out)); err != nil {
			return invalid.Errorf("--out: %w", err)
		}
	}
	return checkTargets(app, "", f.targets(app)...)
}

func (f *runFlags) targets(app *apps.App) []target {
	targets := append(f.trace.targets(), target{"--lp", f.lp})
	if f.out != "" {
		for name := range app.Outputs() {
			targets = append(targets, target{"--out", filepath.Join(f.out, name+".npy")})
		}
	}
	return append(targets, target{"--checkpoint", f.checkpoint.path})
}

// finish verifies first, since an output may replace an input file. It saves
// wrong outputs too, so that they can be examined.
func (f *runFlags) finish(ctx context.Context, app *apps.App, run *report.Run) error {
	var wrong, unsaved error
	if f.verify {
		var verdict apps.Verdict
		if verdict, wrong = app.Verify(ctx); wrong == nil {
			run.Verification = &report.Verification{Against: "reference", Tolerance: verdict.Tolerance, Relaxed: verdict.Relaxed, Unstable: verdict.Unstable}
			if verdict.Serial {
				run.Verification.Against = "serial"
			}
		}
	}
	if f.out != "" && ctx.Err() == nil {
		run.Files, unsaved = app.Save(ctx, f.out)
	}
	if err := cmp.Or(errors.Join(wrong, unsaved), ctx.Err()); err != nil {
		return err
	}
	backed, err := app.WriteBack(ctx)
	run.Files = append(run.Files, backed...)
	return err
}
