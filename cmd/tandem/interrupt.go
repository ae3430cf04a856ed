package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/report"
)

// This file keeps a driver, a compiler or a long work-item from delaying the exit after Ctrl-C.

// maxCleanup is how long an interrupted command may take to end by itself.
const maxCleanup = 100 * time.Millisecond

type actionFunc func(ctx context.Context, args []string) (report.Report, error)

// abandonable is action for a command that may be cut off at any point.
func (c *cli) abandonable(act actionFunc) func(*cobra.Command, []string) error {
	return c.action(func(ctx context.Context, args []string) (report.Report, error) {
		var result report.Report
		finished, err := c.await(func() (err error) {
			result, err = act(ctx, args)
			return err
		})
		if !finished {
			return nil, err
		}
		return result, err
	})
}

// closeRuntime always waits among ranks, since they must finalise MPI together.
func (c *cli) closeRuntime(rt *tandem.Runtime) error {
	if rt.Ranks() > 1 {
		return rt.Close()
	}
	_, err := c.await(rt.Close)
	return err
}

// await calls f, and leaves it running if it has not returned soon after an interrupt.
func (c *cli) await(f func() error) (finished bool, err error) {
	result := make(chan error, 1)
	go func() { result <- f() }()
	select {
	case err := <-result:
		return true, err
	case <-c.interrupted:
	}
	select {
	case err := <-result:
		return true, err
	case <-time.After(maxCleanup):
		return false, context.Canceled
	}
}
