package taskrt

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/sched"
)

// idleTicker periodically wakes an idle core while others of its pool work. A policy may have queued a
// task behind one that overruns, and can give it to another core only when that one asks.
type idleTicker struct {
	timer *time.Timer
	due   atomic.Bool
}

// tickInterval bounds how long such a task waits, for half a percent of an idle core.
const tickInterval = 200 * SpinTime

func (e *Engine) initTicker() {
	e.ticker.timer = time.AfterFunc(time.Hour, e.tick)
	e.ticker.timer.Stop()
}

// armTicker is called when a core wakes or falls asleep. The ticks therefore stop once all cores
// sleep or all work.
func (s *slot) armTicker() {
	if p := &s.engine.ticker; s.worker.device.index == sched.CPU && !p.due.Load() && !p.due.Swap(true) {
		p.timer.Reset(tickInterval)
	}
}

func (e *Engine) tick() {
	e.ticker.due.Store(false)
	var working []*poolState
	cores := e.workers[:len(e.config.Cores)]
	for _, w := range cores {
		if l := w.member.Load().poolState; !w.slots[0].asleep.Load() && !slices.Contains(working, l) {
			working = append(working, l)
		}
	}
	for _, l := range working {
		for _, w := range cores {
			if w.member.Load().poolState == l && w.wakeOne() {
				break
			}
		}
	}
}
