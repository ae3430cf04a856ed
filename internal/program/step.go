// Package program describes what a user asks for: a tree of steps, whose leaves
// are calls of kernels, whole tasks and work on the host. It runs nothing.
package program

import (
	"cmp"
	"context"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/taskrt"
)

// Step is a node of the tree and the settings that hold for all under it. It is
// immutable. The zero Step does nothing.
type Step struct {
	Node Node
	Settings
}

// Settings say how to run a step. Those that a step leaves unset are inherited.
type Settings struct {
	// Priority is apart from the rest so that setting it costs no allocation.
	Priority    int
	HasPriority bool
	*Placement
}

// Placement holds the settings that most steps lack.
type Placement struct {
	Device   string
	Strategy string
	Split    []float64
	// Along is one more than the dimension to cut, or 0.
	Along int
	// Parts, if not nil, gives stretches of that dimension to devices.
	Parts []Part
	// Rank is one more than that of OnRank, or 0.
	Rank int
	// Tasks is nil unless the step itself has any. Within does not pass them on.
	Tasks *TaskSettings
}

// TaskSettings are those that name things of a runtime's, and so mean nothing to a plan.
type TaskSettings struct {
	After   []*taskrt.Task
	Then    func(error)
	Pool    Pool
	Workers int
}

// Pool is some of a runtime's workers.
type Pool interface {
	Size() (cpus int, accelerators []int)
}

// OwnTaskSettings returns those that were set on the step, or nil.
func (s Step) OwnTaskSettings() *TaskSettings {
	if s.Placement == nil {
		return nil
	}
	return s.Tasks
}

// Placed returns the step with a change to its Placement.
func (s Step) Placed(change func(*Placement)) Step {
	var p Placement
	if s.Placement != nil {
		p = *s.Placement
	}
	change(&p)
	s.Placement = &p
	return s
}

// Forced returns the step with a strategy and a split, each of which may be empty, in place of its own.
func (s Step) Forced(strategy string, split []float64) Step {
	if s.Placement == nil && strategy == "" && split == nil {
		return s
	}
	return s.Placed(func(p *Placement) { p.Strategy, p.Split = strategy, split })
}

// Part is the work-items whose index along the cut lies in [From, To), and the id of
// the device that runs them.
type Part struct {
	Device   string
	From, To int
}

// Within returns s, completed by the settings of the step around it.
func (s Settings) Within(outer Settings) Settings {
	if !s.HasPriority {
		s.Priority, s.HasPriority = outer.Priority, outer.HasPriority
	}
	switch {
	case s.Placement == nil:
		s.Placement = outer.Placement
	case outer.Pinned() && !s.Pinned() || outer.Placement != nil && (outer.Along != 0 && s.Along == 0 || outer.Rank != 0 && s.Rank == 0):
		merged := *s.Placement
		merged.Rank = cmp.Or(s.Rank, outer.Rank)
		if merged.Along = cmp.Or(s.Along, outer.Along); !s.Pinned() {
			merged.Device, merged.Parts = outer.Device, outer.Parts
		}
		s.Placement = &merged
	}
	return s
}

// OnRank returns the rank that the user gave the step, or AllRanks.
func (s Settings) OnRank() int {
	if s.Placement == nil || s.Rank == 0 {
		return AllRanks
	}
	return s.Rank - 1
}

// On returns the id of the device to which the step is pinned, or "".
func (s Settings) On() string {
	if s.Placement == nil {
		return ""
	}
	return s.Device
}

// Pinned reports whether the user has said which devices run the step's calls.
func (s Settings) Pinned() bool { return s.Placement != nil && (s.Device != "" || s.Parts != nil) }

// Node is one of the types below, *Call, or a Task.
type Node interface{ node() }

// Seq is steps in order.
type Seq []Step

// Loop is a body for each index in [From, To). Body is pure.
type Loop struct {
	From, To int
	Body     func(i int) Step
	// Period, if not 0, says that the body of each round is that of so many rounds before.
	Period int
	// Done, if not nil, is asked after each round whether to stop.
	Done func(ctx context.Context, round int) (bool, error)
}

// Repeat returns the loop that runs some bodies in turn, for so many rounds in all.
func Repeat(rounds int, bodies ...Step) *Loop {
	return &Loop{To: rounds, Period: len(bodies), Body: func(i int) Step { return bodies[i%len(bodies)] }}
}

// Rounds returns the most rounds that the loop runs.
func (l *Loop) Rounds() int { return max(0, l.To-l.From) }

// Sync brings arrays to the host.
type Sync []*data.View

// Changed stands, in a plan, for a change that the user makes to an array on the host.
type Changed data.Use

// Host is Go code that runs when the steps before it have ended.
type Host func(context.Context) error

// Later is a step that is built when its turn comes. Like stands for it in plans.
type Later struct {
	Like  Step
	Build func(context.Context) (Step, error)
}

// Failure is a step that could not be made.
type Failure struct {
	Err error
	// Written lists the arrays that it was to write, as far as that is known.
	Written []*data.View
}

// Task is work that is never split.
type Task interface {
	Node
	Name() string
	Uses() []data.Use
	// Builtin is true of fills and copies.
	Builtin() bool
	// Ops counts the operations, or is 0 if the codelet does not say.
	Ops() float64
	// Portable is true if some implementation is not for the CPU alone.
	Portable() bool
}

// TaskNode makes the type that embeds it a Node.
type TaskNode struct{}

func (Seq) node()      {}
func (*Loop) node()    {}
func (Sync) node()     {}
func (Changed) node()  {}
func (Host) node()     {}
func (*Later) node()   {}
func (Failure) node()  {}
func (*Call) node()    {}
func (TaskNode) node() {}

// Fail returns a step that reports err.
func Fail(err error, written ...*data.View) Step { return Step{Node: Failure{err, written}} }

// Written returns a view of each array that the steps write, as far as the first
// and last rounds of their loops show.
func Written(steps ...Step) (views []*data.View) {
	seen := map[*data.Datum]bool{}
	add := func(more ...*data.View) {
		for _, v := range more {
			if v != nil && v.Err == nil && !seen[v.Datum] {
				seen[v.Datum], views = true, append(views, v)
			}
		}
	}
	for _, s := range steps {
		switch n := s.Node.(type) {
		case Failure:
			add(n.Written...)
		case Seq:
			add(Written(n...)...)
		case *Later:
			add(Written(n.Like)...)
		case *Loop:
			for _, round := range slices.Compact([]int{0, 1, n.Rounds() - 1}) {
				if 0 <= round && round < n.Rounds() {
					add(Written(n.Body(n.From + round))...)
				}
			}
		case *Call:
			add(n.Kernel.Written(n.Args)...)
		case Task:
			add(data.Written(n.Uses())...)
		}
	}
	return views
}
