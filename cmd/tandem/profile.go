package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/internal/report"
)

type profileFlags struct {
	machine  machineFlags
	app      appFlags
	fraction float64
	export   string
}

func profileCommand(c *cli) *cobra.Command {
	var f profileFlags
	cmd := &cobra.Command{
		Use:   "profile [APP]",
		Short: "Measure the links to the devices, and an app's kernels",
		Long: "Measure the link to each accelerator afresh and, given an app, its kernels on every\n" +
			"device. Later plans use the results. With --export, also run the app, or else every bundled\n" +
			"one, and describe this machine in a file for \"tandem simulate\".\n\n" + appHelp(),
		Example: `  tandem profile --devices opencl:0
  tandem profile nbody --fraction 0.1
  tandem profile cholesky --export here.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && !cmd.Flags().Changed("fraction") && !cmd.Flags().Changed("set") {
				return nil
			}
			return oneApp(cmd, args)
		},
		RunE: c.action(func(ctx context.Context, args []string) (result report.Report, err error) {
			profile := func(rt *tandem.Runtime, app *apps.App) (err error) {
				result, err = f.profile(ctx, c, rt, app)
				return err
			}
			if len(args) > 0 {
				err = c.withApp(ctx, &f.machine, &f.app, args[0], profile)
			} else {
				err = c.withRuntime(&f.machine, func(rt *tandem.Runtime) error { return profile(rt, nil) })
			}
			return result, err
		}),
	}
	f.machine.addSizes(cmd.Flags())
	f.machine.addHardware(cmd.Flags())
	f.app.add(cmd.Flags(), &f.machine)
	cmd.Flags().Func("fraction", "measure on this `FRACTION` of the work; 1 is all of it (default: a short sample)", func(text string) (err error) {
		f.fraction, err = parseFraction(text)
		return err
	})
	cmd.Flags().StringVar(&f.export, "export", "", "write this machine as a platform `FILE`")
	return cmd
}

func (f *profileFlags) profile(ctx context.Context, c *cli, rt *tandem.Runtime, app *apps.App) (report.Report, error) {
	if app != nil {
		if err := checkTargets(app, "", target{"--export", f.export}); err != nil {
			return nil, err
		}
	}
	links, err := rt.ProfileLinks(ctx)
	if err != nil {
		return nil, err
	}
	result := report.NewProfile(links)
	if app != nil {
		plan, err := rt.Profile(ctx, app.Step(), f.fraction)
		if err != nil {
			return nil, err
		}
		result.Plan = report.NewPlan(app.Name(), plan)
	}
	if f.export == "" {
		return result, nil
	}
	var programs []tandem.Step
	if app != nil {
		programs = append(programs, app.Step())
	} else if programs, err = f.bundled(ctx, c, rt); err != nil {
		return nil, err
	}
	platform, err := rt.Platform(ctx, programs...)
	if err != nil {
		return nil, err
	}
	if err := platform.Save(f.export); err != nil {
		return nil, err
	}
	c.say("wrote %s", f.export)
	return result, nil
}

// bundled returns the programs of the bundled apps that this machine can run.
func (f *profileFlags) bundled(ctx context.Context, c *cli, rt *tandem.Runtime) (programs []tandem.Step, err error) {
	for i, name := range apps.Names() {
		c.log.Info("profiling apps", "done", i, "total", len(apps.Names()), "app", name)
		app, err := apps.Load(ctx, name, f.app.options)
		if err != nil {
			return nil, err
		}
		switch _, err := rt.Profile(ctx, app.Step(), 0); {
		case err == nil:
			programs = append(programs, app.Step())
		case errors.Is(err, tandem.ErrInvalid):
			c.say("note: %s is left out: %v", name, err)
		default:
			return nil, err
		}
	}
	return programs, nil
}
