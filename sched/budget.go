package sched

import (
	"time"

	"github.com/tandemrt/tandem/sched/internal/listsched"
)

// budget keeps planning to a small part of a run. It counts steps and not real time, so
// that a simulation repeats. A step is the placing of one task in one draft.
type budget struct {
	effort float64
	// stepTime is about what a step takes: 0.8 µs with four devices, and 1.2 µs with nine.
	stepTime time.Duration
	// run lasts from when the window opened until its tasks should have ended.
	run   listsched.Span
	steps int
}

const (
	// preparation is the steps that reading a task from the window and setting it up are worth.
	preparation = 1
	// Planning may take maxShare of the run, but no second drafts are made beyond searchShare.
	maxShare, searchShare = 0.02, 0.01
)

func newBudget(effort float64, devices int) budget {
	return budget{effort: effort, stepTime: 500 + 80*time.Duration(devices)}
}

func (b *budget) open(now time.Duration) { b.run, b.steps = listsched.Span{Start: now, End: now}, 0 }

func (b *budget) extend(until time.Duration) { b.run.End = max(b.run.End, until) }

// left returns the steps that a share of the run still has.
func (b *budget) left(share float64) float64 {
	return b.effort*share*float64(b.run.End-b.run.Start)/float64(b.stepTime) - float64(b.steps)
}

// breakEven returns the length from which a task could pay for its own planning.
func (b *budget) breakEven() time.Duration {
	return time.Duration(min(float64((preparation+1)*b.stepTime)/maxShare/b.effort, float64(listsched.Never)))
}

func (b *budget) affordsPlan(tasks int) bool {
	return b.left(maxShare) >= float64((preparation+1)*tasks)
}

// affordsRecovery limits replanning, so that a high effort does not replan after every task when
// times are unpredictable.
func (b *budget) affordsRecovery(now time.Duration) bool {
	const maxEffort = 10
	b.extend(now)
	return b.left(maxShare*min(1, maxEffort/b.effort)) > 0
}

// spareDrafts returns how many may follow the first.
func (b *budget) spareDrafts(tasks int) int {
	const limit = 2 * listsched.UsualDrafts
	return int(max(0, min(b.left(searchShare)/float64(tasks), float64(b.effort*float64(listsched.UsualDrafts))-1, float64(min(tasks-1, limit)))))
}
