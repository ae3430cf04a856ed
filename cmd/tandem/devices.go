package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/devices/nvml"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/report"
	"github.com/tandemrt/tandem/linalg"
)

func devicesCommand(c *cli) *cobra.Command {
	var machine machineFlags
	var test bool
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the devices and libraries, and what is missing",
		Long: "List every device with the id that --devices takes, the compiler and the libraries\n" +
			"that were found, and how to get those that were not.",
		Example: "  tandem devices --json\n  tandem devices --test > report.txt",
		Args:    cobra.NoArgs,
		RunE: c.abandonable(func(ctx context.Context, _ []string) (report.Report, error) {
			config := discover.Config{Compiler: machine.cc, Home: host.Home(), Note: func(note string) { c.say("note: %s", note) }}
			inventory, err := listDevices(config)
			if err != nil {
				return nil, err
			}
			r := report.NewDevices(inventory)
			if test {
				err = c.testDevices(ctx, config, inventory, r)
			}
			return r, err
		}),
	}
	machine.addCompiler(cmd.Flags())
	cmd.Flags().BoolVar(&test, "test", false, "run the conformance suite and a short benchmark on each device, for a bug report")
	return cmd
}

func listDevices(config discover.Config) (discover.Inventory, error) {
	monitor := nvml.New()
	inventory, err := discover.List(config, monitor)
	driver, missing := monitor.Driver()
	inventory.Libraries = append(append(inventory.Libraries, discover.NewLibrary("NVML", driver, missing)), linalg.Libraries()...)
	return inventory, errors.Join(err, monitor.Close())
}

// testDevices tests each card through each of its drivers.
func (c *cli) testDevices(ctx context.Context, config discover.Config, inventory discover.Inventory, r *report.Devices) error {
	r.DescribeProcess()
	var failed []string
	for _, d := range inventory.Devices {
		for _, id := range slices.Concat([]string{d.ID}, d.Also) {
			if err := ctx.Err(); err != nil {
				return err
			}
			c.say("testing %s", id)
			outcomes, speeds, err := testDevice(config, id)
			if !r.AddTest(id, outcomes, speeds, err) {
				failed = append(failed, id)
			}
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("the test failed on %s", strings.Join(failed, ", "))
	}
	return nil
}

func testDevice(config discover.Config, id string) ([]devicetest.Outcome, devicetest.Speeds, error) {
	device, err := discover.OpenDevice(id, config)
	if err != nil {
		return nil, devicetest.Speeds{}, err
	}
	outcomes := devicetest.Check(device)
	speeds, err := devicetest.Measure(device)
	return outcomes, speeds, errors.Join(err, device.Close())
}
