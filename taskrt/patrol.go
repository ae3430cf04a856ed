package taskrt

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/sched"
)

// patrol wakes a core now and then while others of its pool work. A policy may have queued a
// task behind one that overruns, and can give it to another core only when that one asks.
type patrol struct {
	timer *time.Timer
	due   atomic.Bool
}

// patrolInterval bounds how long such a task waits, for half a percent of an idle core.
const patrolInterval = 200 * SpinTime

func (e *Engine) preparePatrol() {
	e.patrol.timer = time.AfterFunc(time.Hour, e.makeRound)
	e.patrol.timer.Stop()
}

// expectRound is called when a core wakes or falls asleep. So rounds cease once all sleep or all work.
func (s *seat) expectRound() {
	if p := &s.engine.patrol; s.worker.device.index == sched.CPU && !p.due.Load() && !p.due.Swap(true) {
		p.timer.Reset(patrolInterval)
	}
}

func (e *Engine) makeRound() {
	e.patrol.due.Store(false)
	var working []*lineup
	cores := e.workers[:len(e.config.Cores)]
	for _, w := range cores {
		if l := w.post.Load().lineup; !w.seats[0].asleep.Load() && !slices.Contains(working, l) {
			working = append(working, l)
		}
	}
	for _, l := range working {
		for _, w := range cores {
			if w.post.Load().lineup == l && w.wakeOne() {
				break
			}
		}
	}
}
