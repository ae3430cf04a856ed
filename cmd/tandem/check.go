package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/internal/report"
	"github.com/tandemrt/tandem/internal/trace"
)

func checkCommand(c *cli) *cobra.Command {
	var (
		machine machineFlags
		loading appFlags
	)
	cmd := &cobra.Command{
		Use:   "check APP",
		Short: "Test what an app's kernels are declared to touch",
		Long: "Validate an app, then run it, and on the way test its declared regions against what the kernels\n" +
			"really read and write. For an array with no region, or a wrong one, propose one.\n\n" + appHelp(),
		Example: "  tandem check my-app.yaml --set n=256",
		Args:    oneApp,
		RunE: c.abandonable(func(ctx context.Context, args []string) (result report.Report, err error) {
			err = c.withApp(ctx, &machine, &loading, args[0], func(rt *tandem.Runtime, app *apps.App) error {
				c.log.Info("checking", trace.Preparing.Attr())
				found, err := rt.Check(ctx, app.Step())
				if err == nil || len(found.Problems) > 0 {
					result = &report.Check{App: app.Name(), CheckReport: found}
				}
				return err
			})
			return result, err
		}),
	}
	machine.addSizes(cmd.Flags())
	machine.addHardware(cmd.Flags())
	loading.add(cmd.Flags(), &machine)
	return cmd
}
