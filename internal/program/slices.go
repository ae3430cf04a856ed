package program

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
)

// This file runs a long launch on the CPU in consecutive slices, between which it can be cancelled.
// Kernels with long loops also poll Launch.Stop, since their items may turn long within a slice.

const (
	// MaxUnsliced is the seconds up to which a launch runs whole. The planner's chunks are shorter.
	MaxUnsliced = 0.15
	// sliceSeconds is the time that a slice aims at.
	sliceSeconds = 0.05
	// maxOpSeconds is about the time of an operation in a chain of dependent cache misses.
	maxOpSeconds = 20e-9
	// maxSliceGrowth guards against items that the first slices found untypically cheap.
	maxSliceGrowth = 8
	// vectorItems run in step, and take no longer than one.
	vectorItems = 16
)

// MaxSeconds bounds the time of some of a call's work on one core. It is infinite if Work is only a guess.
func (b *Bound) MaxSeconds(work float64) float64 {
	if b.Kernel.OpenEnded && b.Rows == nil || translated(b.Parts) == nil {
		return math.Inf(1)
	}
	return work * maxOpSeconds
}

// RunOnCPU runs a launch that may be long, and is expected to take so many seconds. If ctx is done
// first, it stops with some of the items run. Items that depend on each other keep their order.
func (b *Bound) RunOnCPU(ctx context.Context, k devices.Kernel, l *devices.Launch, seconds float64) (busy time.Duration, err error) {
	if ctx.Done() == nil || translated(b.Parts) == nil {
		return k.Run(l)
	}
	stop := new(atomic.Bool)
	l.Stop = stop
	defer context.AfterFunc(ctx, func() { stop.Store(true) })()
	if seconds <= MaxUnsliced || b.Rank == 0 || translated(b.Parts).Interpreted() {
		busy, err = k.Run(l)
	} else {
		busy, err = b.runSlices(k, l, seconds)
	}
	if f, ok := errors.AsType[*devices.Fault](err); ok && f.Cause == devices.Stopped {
		err = fmt.Errorf("it was stopped: %w", ctx.Err())
	}
	return busy, err
}

func (b *Bound) runSlices(k devices.Kernel, l *devices.Launch, seconds float64) (time.Duration, error) {
	s := slicer{kernel: k, launch: *l, last: b.Rank - 1, step: 1, items: float64(region.Box(l.Range).Size()) * sliceSeconds / seconds}
	if !b.InOrder && k.Via() != "go" {
		s.step = vectorItems
	}
	err := s.run(region.Box(l.Range), 0)
	return s.busy, err
}

type slicer struct {
	kernel devices.Kernel
	launch devices.Launch
	// A slice's length along the last index is a multiple of step.
	last, step int
	// items is the wanted size of the next slice.
	items   float64
	busy    time.Duration
	started bool
}

// run goes through a box in row-major order. The box has length 1 in the dimensions before d.
func (s *slicer) run(box region.Box, d int) (err error) {
	each := box.Size() / box.Shape()[d]
	for from, count := box.Lo[d], 0; from < box.Hi[d] && err == nil; from += count {
		// With powers of two, ranges recur, which the timing of variants needs.
		count = int(math.Exp2(math.Floor(math.Log2(min(s.items, float64(2*box.Size())) / float64(each)))))
		if d < s.last && count == 0 {
			count, err = 1, s.run(box.With(d, from, from+1), d+1)
			continue
		}
		if d == s.last {
			count = max(count, s.step)
		}
		err = s.runSlice(box.With(d, from, min(from+count, box.Hi[d])))
	}
	return err
}

func (s *slicer) runSlice(slice region.Box) error {
	// The task has begun, so some of it runs: a step that ran nothing must not spoil its arrays.
	if s.started && s.launch.Stopped() {
		return &devices.Fault{Cause: devices.Stopped}
	}
	s.launch.Range, s.started = devices.Box(slice), true
	took, err := s.kernel.Run(&s.launch)
	size := float64(slice.Size())
	s.busy, s.items = s.busy+took, min(size*sliceSeconds/took.Seconds(), maxSliceGrowth*max(size, s.items/maxSliceGrowth))
	return err
}
