package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/mpi"
)

// Under a launcher, tandem run is one job, in which rank 0 prints the result and
// the errors of all, and gives the exit status. Were another rank to exit with an error, the
// launcher might end rank 0 before it had said why. Any other command runs in each process alone.

// joining returns the options with which the command opens its runtime.
func (c *cli) joining() []tandem.Option {
	if c.joins {
		mpi.SuppressWarnings()
		return nil
	}
	return []tandem.Option{tandem.Alone()}
}

// tellRanks sends the other ranks an error that came while the runtime was open.
func tellRanks(rt *tandem.Runtime, err error) {
	if err != nil && rt.Ranks() > 1 {
		rt.Submit(context.Background(), tandem.Fail(err))
	}
}

// declineJob sends them an error that came before it was opened.
func (c *cli) declineJob(cmd *cobra.Command, err error) {
	if !c.started {
		err = invalid.Errorf("%w", err)
	}
	if cmd.Name() == "run" {
		mpi.Decline(err)
	}
}
