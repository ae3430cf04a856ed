package main

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/report"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/internal/units"
)

// jobFlags say what to run, how and where: on this machine, or on a platform.
type jobFlags struct {
	machine  machineFlags
	app      appFlags
	strategy strategyFlags
	platform string
}

func (f *jobFlags) add(flags *pflag.FlagSet) {
	f.machine.addSizes(flags)
	f.machine.addScheduler(flags)
	f.machine.addObjective(flags)
	f.app.add(flags, &f.machine)
	f.strategy.add(flags)
}

func (f *jobFlags) addPlatform(flags *pflag.FlagSet) {
	flags.StringVar(&f.platform, "platform", "", "simulate the machine of a platform `FILE`, or one of "+strings.Join(tandem.Platforms(), ", "))
	deviation := func(name, usage string, option func(float64) tandem.Option) {
		flags.Func(name, usage, func(text string) error {
			x, err := parseFraction(text)
			f.machine.options, f.machine.virtual = append(f.machine.options, option(x)), "--"+name
			return err
		})
	}
	deviation("noise", "let simulated tasks deviate from their costs by about the fraction `X`", tandem.Noise)
	deviation("model-error", "show the planner of a simulation speeds that are off by about the fraction `X`", tandem.ModelError)
	flags.Func("slowdown", "make a simulated device, or a node such as node1, slower than is expected of it, as `DEVICE=FACTOR`", func(text string) error {
		device, digits, _ := strings.Cut(text, "=")
		factor, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if err != nil {
			return errors.New("write DEVICE=FACTOR, as in cpu=1.2")
		}
		f.machine.options, f.machine.virtual = append(f.machine.options, tandem.Slowdown(strings.ToLower(strings.TrimSpace(device)), factor)), "--slowdown"
		return nil
	})
}

func (f *jobFlags) addCluster(flags *pflag.FlagSet) {
	flags.Func("nodes", "simulate a job of `N` ranks, each on a machine like the platform", func(text string) error {
		n, err := parseCount(text)
		f.machine.options = append(f.machine.options, tandem.Nodes(n))
		return err
	})
	flags.Func("network", "join the nodes by links of `BANDWIDTH[,LATENCY]`, as in 12.5GB/s,2us", func(text string) error {
		speed, delay, hasDelay := strings.Cut(text, ",")
		bandwidth, err := units.Bandwidth.Parse(strings.TrimSpace(speed))
		latency := 0.0
		if hasDelay && err == nil {
			latency, err = units.Time.Parse(strings.TrimSpace(delay))
		}
		f.machine.options = append(f.machine.options, tandem.Network(bandwidth, time.Duration(latency*float64(time.Second))))
		return err
	})
}

// onPlatform loads the platform, and the app with no storage for its arrays.
func (f *jobFlags) onPlatform(ctx context.Context, name string) (*tandem.Platform, *apps.App, tandem.Step, error) {
	fail := func(err error) (*tandem.Platform, *apps.App, tandem.Step, error) { return nil, nil, tandem.Seq(), err }
	if f.machine.real != "" {
		return fail(invalid.Errorf("%s is for this machine, and cannot be given with --platform", f.machine.real))
	}
	// A simulation has little live memory and much garbage.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	platform, err := tandem.LoadPlatform(f.platform)
	if err != nil {
		return fail(err)
	}
	options := f.app.options
	options.ShapesOnly = true
	app, err := apps.Load(ctx, name, options)
	if err != nil {
		return fail(err)
	}
	return platform, app, f.strategy.apply(app.Step(), &f.machine), app.CheckDevices(platform.Devices())
}

func simulateCommand(c *cli) *cobra.Command {
	var f jobFlags
	var lp string
	var trace traceFlags
	cmd := &cobra.Command{
		Use:   "simulate APP --platform FILE",
		Short: "Run an app in virtual time, on a machine that a file describes",
		Long: "Plan an app for a platform and run it in virtual time. No array is allocated and no kernel\n" +
			"is run. The result comes with a bound that no schedule of its tasks can beat.\n\n" + appHelp(),
		Example: `  tandem simulate heat --platform workstation --set n=16384
  tandem simulate cholesky --platform mirage --set n=15360 --set tile=960 --sched dmdas
  tandem simulate cholesky --platform cluster --nodes 16 --set n=61440 --set tile=960`,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := oneApp(cmd, args); err != nil || f.platform != "" {
				return err
			}
			return errors.New("name a machine with --platform: a file, or one of " + strings.Join(tandem.Platforms(), ", "))
		},
		RunE: c.action(func(ctx context.Context, args []string) (report.Report, error) {
			platform, app, step, err := f.onPlatform(ctx, args[0])
			if err == nil {
				err = checkTargets(app, f.platform, append(trace.targets(), target{"--lp", lp})...)
			}
			if err != nil {
				return nil, err
			}
			simulated, err := trace.simulate(ctx, platform, step, append(f.machine.options, tandem.Logger(c.log)))
			if err != nil {
				return nil, err
			}
			for _, note := range simulated.Notes {
				c.say("note: %s", note)
			}
			run := report.NewRun(app.Name(), simulated, 0)
			run.Platform = platform.Name()
			return run, errors.Join(saveLP(lp, simulated.Bounds), trace.save(c, app.Name()+" on "+platform.Name()))
		}),
	}
	f.add(cmd.Flags())
	f.addPlatform(cmd.Flags())
	f.addCluster(cmd.Flags())
	f.machine.addHostLimit(cmd.Flags())
	f.machine.addKeepHostCopies(cmd.Flags())
	addLP(cmd.Flags(), &lp)
	trace.add(cmd.Flags())
	return cmd
}

func addLP(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "lp", "", "write the linear program of the lower bound to a `FILE`, for lp_solve")
}

func saveLP(path string, bounds *tandem.Bounds) error {
	if path == "" {
		return nil
	}
	return safefile.Write(path, 0o666, func(w io.Writer) error { return bounds.WriteLP(w) })
}
