package tandem

import (
	"context"
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/analyze/check"
	"github.com/tandemrt/tandem/internal/run"
)

type (
	// CheckReport has the Kernels, Problems, Proposals and Notes of [Runtime.Check], which [check.Report] describes.
	CheckReport = check.Report
	// Problem is an error: the Kernel does what it must not with the element at an Index of its Param, as Text says.
	Problem = check.Problem
)

// Check runs a step, and on the way tests what its kernels are declared to touch, by
// running parts of their calls on copies of the data. It finds reads and writes outside a
// region or an array, an overwrite that leaves an element or reads it, and parts that write
// the same element. For an array with no region, or a wrong one, it proposes one.
//
// The step itself runs without trusting the regions. The error joins the report's Problems
// with any failure of the run. Only what changes a result on this data can be found.
func (rt *Runtime) Check(ctx context.Context, s Step) (*CheckReport, error) {
	if rt.Ranks() > 1 {
		return nil, fmt.Errorf("cannot check a step: %w", run.ErrOneProcess)
	}
	c := &check.Checker{Devices: rt.run().Drivers(), WhileOpen: rt.run().WhileOpen}
	err := rt.Run(ctx, Step{c.Wrap(s.step).Forced(string(OnlyCPU), nil)})
	report := c.Report()
	var errs []error
	for _, p := range report.Problems {
		errs = append(errs, p)
	}
	if !errors.Is(err, check.ErrStopped) {
		errs = append(errs, err)
	}
	return report, errors.Join(errs...)
}
