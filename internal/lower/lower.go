// Package lower turns a program and its layouts into tasks. It is the one path for live and
// simulated runs, for one process and for many ranks: it walks the steps, has package partition
// cut each call, and gives the pieces to a [Sink]. While a loop runs, it compares the times with
// the plan's and has the cut moved. It reads no clock and calls no device.
package lower

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// Mapping says where the work of a program goes.
type Mapping struct {
	// Layouts is by phase. The last serves all later ones.
	Layouts []*partition.Layout
	Extents partition.Extents
	// Pipeline is the fraction of a loop's rounds that must be in flight at once, so that some
	// slices go through them while the others are being copied in or out.
	Pipeline float64
	// Unsure is set if the speed of some call on some device was not known.
	Unsure bool
}

// Layout returns that of a phase.
func (m *Mapping) Layout(phase int) *partition.Layout { return m.Layouts[min(phase, len(m.Layouts)-1)] }

// Settings are all that holds for a step, its own and the inherited.
type Settings struct {
	program.Settings
	program.TaskSettings
	// Weight is that of an item of a sample, and otherwise 1.
	Weight float64
}

// Enter returns the settings of a step inside one that has the given ones.
func (outer *Settings) Enter(s program.Step) Settings {
	inner := Settings{s.Within(outer.Settings), outer.TaskSettings, 1}
	inner.Then = nil
	if own := s.OwnTaskSettings(); own != nil {
		inner.After, inner.Then = slices.Concat(outer.After, own.After), own.Then
		inner.Pool, inner.Workers = cmp.Or(own.Pool, outer.Pool), cmp.Or(own.Workers, outer.Workers)
	}
	return inner
}

// Sink runs tasks, for real or in virtual time. A rank is always one that the sink serves, and 0
// in one process. Settings are valid only during the call.
type Sink interface {
	Machine() *partition.Machine
	// Bind returns the devices that a call may use, and its analysis for them.
	Bind(*program.Call, *Settings) (*partition.Machine, *program.Bound, error)
	// Prepare is told of a call once, before it is first submitted.
	Prepare(*Call, *Settings) error
	// Submit starts a task for each of a call's pieces.
	Submit(*Call, *Settings) error
	// CloseReductions says that no more tasks will join the reductions among some uses.
	CloseReductions(rank int, uses []data.Use)
	// Task starts work that is never split.
	Task(rank int, t program.Task, l *partition.Layout, set *Settings) error
	// Fetch brings a use to a device, once it is written.
	Fetch(device int, u data.Use, set *Settings)

	// Host waits for all tasks, and then calls f.
	Host(f program.Host, set *Settings) error
	// Later returns the step that takes the place of l.
	Later(l *program.Later, set *Settings) (program.Step, error)
	// Stopped returns why a round of a loop must not begin, or nil.
	Stopped(l *program.Loop, round int) error
	// Done reports whether a loop with a condition ends after a round.
	Done(l *program.Loop, round int, set *Settings) (bool, error)

	// Begin opens a group of tasks, inside any that is open. It follows some tasks, and then, if
	// not nil, is told of its end. End must follow, even after an error.
	Begin(after []*taskrt.Task, then func(error)) error
	// End closes the group. err, if not nil, is what cut it short.
	End(err error) Event
	// Await returns when a group has ended.
	Await(Event)
	// Now returns the time since any fixed moment.
	Now() time.Duration
	// Note tells the user of something.
	Note(string)
}

// Event is the end of a group of tasks.
type Event interface{ Ended() bool }

// Lowering is one run of a program. It belongs to the submitting goroutine.
type Lowering struct {
	Sink    Sink
	Mapping *Mapping
	// Planner is nil unless the mapping may be revised on the way.
	Planner Planner
	// Awaited is set if the submitter waits for the program next, and so may wait for the devices.
	Awaited bool
	// Cluster is nil unless several ranks go through the program. Balance goes with it.
	Cluster Cluster
	Balance *Balance
	// Detail is for simulations.
	Detail partition.Detail

	// Rounds has those that were run of each loop with a condition that is inside no other loop.
	Rounds []int
	// Notes tells of loops that reached their limits.
	Notes []string
	// Moves counts the times that a loop's cut between the devices moved.
	Moves int

	set    Settings
	phases program.Phases
	// calls and rankCalls let the later rounds of a loop reuse the pieces of the first.
	calls     cache.Map[callKey, *Call]
	rankCalls cache.Map[callKey, *rankCall]
	dirty     dirtyRegions

	// revised, if not nil, replaces Mapping for the rest of revisedPhase, as speeds do the models.
	revised      *Mapping
	revisedPhase int
	speeds       profile.LoopSpeeds
	// watching is the loop whose launches are timed, if any.
	watching *loopMonitor
}

// Run submits a program.
func (l *Lowering) Run(s program.Step) error {
	outer := l.set
	l.set = outer.Enter(s)
	err := l.scoped(s, len(outer.After))
	l.set = outer
	return err
}

func (l *Lowering) inner(s program.Step) error {
	if err := s.CheckInner(); err != nil {
		return err
	}
	return l.Run(s)
}

// scoped gives a step with After or Then an end of its own, which comes after what it must
// follow even if it turns out to have no task.
func (l *Lowering) scoped(s program.Step, inheritedAfter int) error {
	if own := s.OwnTaskSettings(); own == nil || own.Then == nil && own.After == nil {
		return l.walk(s.Node)
	}
	if l.Cluster != nil && len(l.set.After) > inheritedAfter {
		l.set.After = l.Cluster.Fence(l.set.After)
	}
	err := l.Sink.Begin(l.set.After, l.set.Then)
	if err == nil {
		err = l.walk(s.Node)
	}
	l.Sink.End(err)
	return err
}

func (l *Lowering) walk(node program.Node) error {
	switch n := node.(type) {
	case nil:
	case program.Failure:
		return n.Err
	case program.Seq:
		for _, s := range n {
			if err := l.inner(s); err != nil {
				return err
			}
		}
	case *program.Loop:
		return l.loop(n)
	case *program.Later:
		s, err := l.Sink.Later(n, &l.set)
		if err != nil {
			return err
		}
		return l.inner(s)
	case program.Host:
		return l.Sink.Host(n, &l.set)
	case program.Sync:
		return l.sync(n)
	case program.Changed:
		l.Sink.Fetch(sched.CPU, data.Use(n), &l.set)
	case *program.Call:
		return l.call(n)
	case program.Task:
		if l.Cluster != nil {
			return l.taskOnRanks(n)
		}
		return l.Sink.Task(0, n, l.layout(), &l.set)
	default:
		return l.distribute(n)
	}
	return nil
}

func (l *Lowering) loop(loop *program.Loop) error {
	counted := loop.Done != nil && !l.phases.InLoop()
	if counted {
		l.Rounds = append(l.Rounds, 0)
	}
	at := len(l.Rounds) - 1
	l.phases.Enter(loop)
	defer l.phases.Leave(loop)
	monitor := l.monitor(loop)
	defer monitor.end()
	for i := loop.From; i < loop.To; i++ {
		if err := monitor.before(i); err != nil {
			return err
		}
		if err := l.Sink.Stopped(loop, i); err != nil {
			return err
		}
		if err := l.inner(loop.Body(i)); err != nil {
			return err
		}
		if counted {
			l.Rounds[at]++
		}
		if loop.Done != nil {
			if done, err := l.Sink.Done(loop, i, &l.set); done || err != nil {
				return err
			}
		}
	}
	if loop.Done != nil {
		if note := fmt.Sprintf("a loop reached its limit of %d rounds before its condition held", loop.Rounds()); !slices.Contains(l.Notes, note) {
			l.Notes = append(l.Notes, note)
		}
	}
	return nil
}

// sync fetches arrays to the host, or to the device that the step is on.
func (l *Lowering) sync(views []*data.View) (err error) {
	device := sched.CPU
	if id := l.set.On(); id != "" {
		if device, err = l.Sink.Machine().Find(id); err != nil {
			return err
		}
	}
	if l.Cluster != nil {
		return l.Cluster.Sync(views, device)
	}
	l.dirty.fetch(views, device == sched.CPU, func(u data.Use) { l.Sink.Fetch(device, u, &l.set) })
	return nil
}

// mapping returns the one that holds now.
func (l *Lowering) mapping() *Mapping {
	if l.revised != nil && l.revisedPhase == l.phases.Current() {
		return l.revised
	}
	return l.Mapping
}

func (l *Lowering) layout() *partition.Layout { return l.mapping().Layout(l.phases.Current()) }
