package lower

import (
	"time"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
)

// Planner revises the mapping of a program that is running.
type Planner interface {
	// Models returns those on which its plans rest.
	Models() profile.Models
	// Version changes when a device is lost, or a speed that was unknown has been timed.
	Version() int
	// Replan maps the rest of a loop, with the given speeds in place of the models'. An incumbent
	// is kept, as the same pointer, unless a layout near it is clearly better.
	Replan(rest program.Step, pool program.Pool, speeds *profile.LoopSpeeds, incumbent *partition.Layout) (*Mapping, error)
	// RunUntimed is offered each new call while the mapping is Unsure, with revised set if a later
	// one holds. It may run the call itself, through Divide and Submit, and time the devices on it.
	RunUntimed(b *program.Bound, set *Settings, revised bool) (ran bool, err error)
}

// loopMonitor has a running loop planned again when its plan is out of date. The rounds of a loop
// that it watches go in windows, whose times a Rebalancer judges. The nil monitor does nothing.
type loopMonitor struct {
	*Lowering
	loop *program.Loop
	// version is the planner's at the last plan, or -1 if the loop has had none.
	version int

	rebalancer partition.Rebalancer
	// inFlight has the windows that were submitted and not yet judged, the oldest first.
	inFlight []window
	// depth is the least number of rounds that stay in flight, and due the round before which
	// the window that is being submitted ends.
	depth, due        int
	began, windowEnds time.Duration
}

// window is some rounds of a loop, up to one.
type window struct {
	end Event
	to  int
}

// minWatchedRounds is the number under which a loop ends before its cut could move.
const minWatchedRounds = 6

func (l *Lowering) monitor(loop *program.Loop) *loopMonitor {
	if l.Planner == nil || loop.Rounds() < 2 {
		return nil
	}
	m := &loopMonitor{Lowering: l, loop: loop, version: l.Planner.Version()}
	unrevised := l.mapping() == l.Mapping
	if l.Mapping.Unsure && unrevised {
		m.version = -1
	}
	if l.watching == nil && loop.Rounds() >= minWatchedRounds && !l.layout().Dynamic {
		if unrevised {
			l.speeds = profile.LoopSpeeds{}
		}
		l.watching, m.due, m.began = m, loop.From+1, l.Sink.Now()
		m.windowEnds, m.depth = m.began, pipelineDepth(l.mapping(), loop)
		l.forgetCalls()
		_ = l.Sink.Begin(nil, nil) // it follows no task
	}
	return m
}

func pipelineDepth(m *Mapping, loop *program.Loop) int {
	if loop.Done != nil { // which waits after each round anyway
		return 1
	}
	return max(1, int(m.Pipeline*float64(loop.Rounds())))
}

// forgetCalls has calls divided anew, so that they report to the present stats.
func (l *Lowering) forgetCalls() {
	l.calls.Clear()
	l.rankCalls.Clear()
}

func (m *loopMonitor) end() {
	if m != nil && m.watching == m {
		m.Sink.End(nil)
		m.watching = nil
	}
}

func (m *loopMonitor) statsOf(c *Call) []*profile.LaunchStats {
	if m == nil {
		return nil
	}
	var used partition.DeviceSet
	for i := range c.Pieces {
		used |= c.Pieces[i].Allowed
	}
	var stats []*profile.LaunchStats
	for d := 0; used>>d != 0; d++ {
		if stats = append(stats, nil); used.Has(d) {
			stats[d] = m.speeds.Watch(m.Planner.Models(), c.Call, d)
		}
	}
	return stats
}

// before is called before each round.
func (m *loopMonitor) before(round int) error {
	if m == nil || round == m.loop.From {
		return nil
	}
	if version := m.Planner.Version(); version != m.version {
		if m.version, m.speeds = version, (profile.LoopSpeeds{}); m.watching != nil {
			m.watching.rebalancer.Forget()
		}
		return m.replan(round, nil)
	}
	if m.watching != m || round < m.due || len(m.inFlight) > 0 && !m.Awaited && !m.inFlight[0].end.Ended() {
		return nil
	}
	m.inFlight = append(m.inFlight, window{m.Sink.End(nil), round})
	_ = m.Sink.Begin(nil, nil) // as above
	defer func() { m.due = round + m.rebalancer.Rounds() }()
	// Later rounds keep the devices busy during the wait. The last ones could no longer be changed.
	behind := 0
	for behind < len(m.inFlight) && round-m.inFlight[behind].to >= m.depth {
		behind++
	}
	if behind == 0 || m.loop.To-round < m.depth {
		return nil
	}
	ended := m.inFlight[behind-1]
	m.inFlight = m.inFlight[behind:]
	m.Sink.Await(ended.end)
	now, incumbent := m.Sink.Now(), m.layout()
	left := min(float64(now-m.began)*float64(m.loop.To-round)/float64(ended.to-m.loop.From), float64(1<<62))
	slowdowns := m.rebalancer.Observe(now-m.windowEnds, m.speeds.Ratios(len(m.Sink.Machine().Devices)), time.Duration(left))
	if m.windowEnds = now; slowdowns == nil || incumbent.Dynamic {
		return nil
	}
	m.speeds.Slow(slowdowns)
	err := m.replan(round, incumbent)
	if m.layout() != incumbent {
		m.Moves++
	}
	m.rebalancer.Moved(m.Sink.Now() - now)
	return err
}

// replan maps the rounds that are left.
func (m *loopMonitor) replan(round int, incumbent *partition.Layout) error {
	rest := *m.loop
	rest.From = round
	revised, err := m.Planner.Replan(program.Step{Node: &rest, Settings: m.set.Settings}, m.set.Pool, &m.speeds, incumbent)
	if err == nil {
		m.revised, m.revisedPhase = revised, m.phases.Current()
		m.forgetCalls()
	}
	return err
}
