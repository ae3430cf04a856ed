package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/internal/report"
)

func planCommand(c *cli) *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "plan APP",
		Short: "Show how an app would run, and why",
		Long: "Show an app's class, the strategies with their predicted times, the choice and why.\n" +
			"Kernels that were never measured are sampled first.\n\n" + appHelp(),
		Example: `  tandem plan nbody --cpus 1 --devices opencl:0
  tandem plan fdtd --platform laptop`,
		Args: oneApp,
		RunE: c.abandonable(func(ctx context.Context, args []string) (result report.Report, err error) {
			if f.platform != "" {
				return f.planOnPlatform(ctx, args[0])
			}
			err = c.withApp(ctx, &f.machine, &f.app, args[0], func(rt *tandem.Runtime, app *apps.App) error {
				plan, err := rt.Plan(ctx, f.strategy.apply(app.Step(), &f.machine))
				if err == nil {
					result = report.NewPlan(app.Name(), plan)
				}
				return err
			})
			return result, err
		}),
	}
	f.add(cmd.Flags())
	f.machine.addHardware(cmd.Flags())
	f.addPlatform(cmd.Flags())
	return cmd
}

func (f *jobFlags) planOnPlatform(ctx context.Context, name string) (report.Report, error) {
	platform, app, step, err := f.onPlatform(ctx, name)
	if err != nil {
		return nil, err
	}
	plan, err := platform.Plan(ctx, step, f.machine.options...)
	if err != nil {
		return nil, err
	}
	result := report.NewPlan(app.Name(), plan)
	result.Platform = platform.Name()
	return result, nil
}
