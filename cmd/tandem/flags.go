package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/devices/nvml"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/sched"
)

// Flags come in groups, so that commands which share them agree on their meaning.

// machineFlags say what a runtime may use.
type machineFlags struct {
	options   []tandem.Option
	cc        string // the value of --cc
	scheduled bool   // one among them names a policy
	capped    bool   // one limits the host's memory
	// real and virtual name a flag that was given and suits only this machine, or only a platform.
	real, virtual string
}

func (m *machineFlags) addCompiler(flags *pflag.FlagSet) {
	flags.Func("cc", "the C `COMPILER` for CPU kernels, or none", func(text string) error {
		m.cc, m.options, m.real = text, append(m.options, tandem.Compiler(text)), "--cc"
		return nil
	})
}

func (m *machineFlags) addCPUs(flags *pflag.FlagSet) {
	flags.Func("cpus", "use `N` CPU workers (default: the cores allowed, less one for each accelerator)", func(text string) error {
		n, err := parseCount(text)
		m.options = append(m.options, tandem.CPUs(n))
		return err
	})
}

func (m *machineFlags) addScheduler(flags *pflag.FlagSet) {
	usage := "place tasks by a `POLICY`, which settings may follow, as in dmda:beta=2: " + strings.Join(sched.Names(), ", ")
	flags.Func("sched", usage, func(text string) error {
		if strings.TrimSpace(text) == "" {
			return errors.New("name a policy, such as dmda")
		}
		_, err := sched.Parse(text)
		m.options, m.scheduled = append(m.options, tandem.Scheduler(text)), true
		return err
	})
}

func (m *machineFlags) addObjective(flags *pflag.FlagSet) {
	flags.Func("objective", "save `WHAT`: time (the default) or energy", func(text string) error {
		m.options = append(m.options, tandem.Minimize(tandem.Objective(text)))
		return nil
	})
}

func (m *machineFlags) addHardware(flags *pflag.FlagSet) {
	m.addCompiler(flags)
	flags.Func("devices", "the accelerators: auto (the default; real GPUs only), none, or a `LIST` such as opencl:0,opencl:1", func(text string) error {
		m.options, m.real = append(m.options, tandem.Devices(splitList(strings.ToLower(text))...)), "--devices"
		return nil
	})
	m.addKeepHostCopies(flags)
}

func (m *machineFlags) addKeepHostCopies(flags *pflag.FlagSet) {
	flags.BoolFunc("keep-host-copies", "copy each result of an accelerator to the host, so that the run survives any failure of it", func(text string) error {
		keep, err := strconv.ParseBool(text)
		if keep {
			m.options = append(m.options, tandem.KeepHostCopies())
		}
		return err
	})
}

func (m *machineFlags) addSizes(flags *pflag.FlagSet) {
	m.addCPUs(flags)
	flags.Func("device-memory", "let each accelerator hold at most `SIZE`, such as 512MiB or 2GB", func(text string) error {
		bytes, err := parseSize(text)
		m.options = append(m.options, tandem.DeviceMemory(bytes))
		return err
	})
}

// withRuntime opens a runtime, calls use, prints the runtime's notes and closes it.
func (c *cli) withRuntime(m *machineFlags, use func(*tandem.Runtime) error, more ...tandem.Option) error {
	if m.virtual != "" {
		return invalid.Errorf("%s is for a simulation: give --platform too", m.virtual)
	}
	monitor := nvml.New()
	defer func() { _ = monitor.Close() }() // it only read
	rt, err := tandem.Open(slices.Concat(more, m.options, c.joining(), []tandem.Option{tandem.Monitor(monitor), tandem.Logger(c.log)})...)
	if err != nil {
		return err
	}
	if c.progress != nil {
		c.progress.Watch(rt.Stats)
	}
	err = use(rt)
	tellRanks(rt, err)
	for _, note := range rt.Notes() {
		c.say("note: %s", note)
	}
	if closing := c.closeRuntime(rt); err == nil {
		err = closing // after a failure, it would only repeat the cause
	}
	return err
}

// appFlags adjust the loading of an app.
type appFlags struct{ options apps.Options }

// add is given the machine because one seed serves the app and the runtime.
func (a *appFlags) add(flags *pflag.FlagSet, machine *machineFlags) {
	a.options.Set = map[string]string{}
	flags.Func("set", "override a param with `NAME=VALUE`; may be repeated", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("write NAME=VALUE, as in n=512")
		}
		a.options.Set[strings.TrimSpace(name)] = value
		return nil
	})
	flags.Func("seed", "the seed `N` of random arrays and of policies that draw lots (default 0)", func(text string) (err error) {
		if a.options.Seed, err = strconv.ParseUint(text, 0, 64); err != nil {
			return errors.New("expected a whole number that is not negative")
		}
		machine.options = append(machine.options, tandem.Seed(a.options.Seed))
		return nil
	})
}

// withApp loads an app, and calls use with it and a runtime that has the app's options.
func (c *cli) withApp(ctx context.Context, m *machineFlags, a *appFlags, name string, use func(*tandem.Runtime, *apps.App) error) error {
	c.log.Info("loading", "app", name, trace.Preparing.Attr())
	a.options.Unfilled = m.capped
	app, err := apps.Load(ctx, name, a.options)
	if err != nil {
		return err
	}
	return c.withRuntime(m, func(rt *tandem.Runtime) error {
		defer app.Free()
		if err := app.CheckDevices(rt.Devices()); err != nil {
			return err
		}
		if m.capped {
			if err := app.Fill(ctx, rt); err != nil {
				return err
			}
		}
		return use(rt, app)
	}, app.Options()...)
}

// oneApp checks the arguments of a command that takes an app.
func oneApp(_ *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return fmt.Errorf("name an app file, or one of the bundled apps: %s", strings.Join(apps.Names(), ", "))
	case len(args) > 1 && strings.Contains(args[1], "="):
		return fmt.Errorf("each param needs its own flag: --set %s", args[1])
	case len(args) > 1:
		return fmt.Errorf("expected one app, found %d: %s", len(args), strings.Join(args, " "))
	}
	return nil
}

func appHelp() string {
	return "APP is an app file, a folder with an app.yaml, or a bundled app:\n" + strings.Join(apps.Names(), ", ") + "."
}

// strategyFlags override the analyzer's choice.
type strategyFlags struct {
	strategy tandem.Strategy
	split    []float64
}

func (s *strategyFlags) add(flags *pflag.FlagSet) {
	flags.Func("strategy", "force a `STRATEGY`: auto (the default), only-cpu, only-gpu, sp-single, sp-unified, sp-varied, dp-dep or dp-perf", func(text string) (err error) {
		s.strategy, err = tandem.ParseStrategy(text)
		return err
	})
	flags.Func("split", "force each accelerator's share of the items, as `F[,F...]`; the CPU takes the rest", func(text string) (err error) {
		s.split, err = parseShares(text)
		return err
	})
}

// apply also selects dp-perf if --sched was given, so that the policy is used,
// unless a strategy or a split was forced.
func (s *strategyFlags) apply(step tandem.Step, machine *machineFlags) tandem.Step {
	if free := s.split == nil && (s.strategy == "" || s.strategy == tandem.Auto); free && machine.scheduled {
		return step.Strategy(tandem.DPPerf)
	}
	if s.strategy != "" {
		step = step.Strategy(s.strategy)
	}
	if s.split != nil {
		step = step.Split(s.split...)
	}
	return step
}
