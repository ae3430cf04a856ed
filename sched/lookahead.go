package sched

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/tandemrt/tandem/sched/internal/listsched"
)

// Lookahead holds the settings of lookahead, which plans the tasks that have been
// submitted, ready or not, and their copies. What it cannot plan, it leaves to dmdas.
// Its New is a Factory.
type Lookahead struct {
	// Effort multiplies the budget for planning, which is 2% of the run. Zero stands for 1.
	Effort float64
}

// New makes the policy.
func (s Lookahead) New(m Machine) Policy {
	fallback := EarliestFinish{TransferWeight: 1, ReadyFirst: true, ByPriority: true}.New(m).(*earliestFinish)
	p := &lookahead{topology: fallback.topology, fallback: fallback, savesEnergy: m.IdleWatts > 0}
	p.budget = newBudget(cmp.Or(s.Effort, 1), len(p.devices))
	p.window.devices, p.window.breakEven = p.devices, p.budget.breakEven()
	p.dispatcher.queues = make([]deviceQueue, len(p.devices))
	return p
}

// lookahead decides when to plan. The window knows the graph, package listsched makes
// the plan, and the dispatcher carries it out.
type lookahead struct {
	*topology
	runtime  Runtime
	fallback *earliestFinish
	// savesEnergy is set if the aim is to save energy, which plans take no account of.
	savesEnergy bool

	// mu guards the rest. It comes before the locks of the fallback.
	mu         sync.Mutex
	stopped    bool
	window     window
	planner    *listsched.Planner
	dispatcher dispatcher
	// unplanned holds the ready tasks that wait for a plan.
	unplanned []*node
	newTasks  newTasks
	budget    budget
	// clock is the latest time that was told, and alarm the latest that was asked for.
	clock, alarm time.Duration
}

// newTasks is what has been submitted since the last plan.
type newTasks struct {
	tasks       int
	first, last time.Duration
	// work is about how long the machine needs for it.
	work time.Duration
}

// Ready tasks wait for the program to submit more, until it waits or has been silent for
// silence, or they have waited one part in gatherShare of the new work.
const silence, gatherShare = 200 * time.Microsecond, 50

func (p *lookahead) Attach(rt Runtime) {
	p.runtime = rt
	p.dispatcher.attach(rt, p.devices)
}

// enter takes the lock, and returns a time that never runs backwards.
func (p *lookahead) enter(now time.Duration) time.Duration {
	p.mu.Lock()
	p.clock = max(p.clock, now)
	return p.clock
}

// Wants takes a short task only among long ones, so that a stream of short ones costs little
// more than in dmdas.
func (p *lookahead) Wants(t Task) bool {
	short := func(d *device) bool {
		if !t.CanRun(d.id) {
			return false
		}
		q := estimateOn(t, d)
		return q.known && q.Time < p.window.breakEven
	}
	return !p.savesEnergy && (p.window.long.Load() > 0 || !slices.ContainsFunc(p.devices, short))
}

func (p *lookahead) Foresee(now time.Duration, prospect Prospect) {
	now = p.enter(now)
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	if p.window.empty() {
		p.budget.open(now)
	}
	if p.newTasks.tasks++; p.newTasks.tasks == 1 {
		p.newTasks.first = now
	}
	p.newTasks.last = now
	p.newTasks.work += p.window.add(prospect).work
}

func (p *lookahead) Push(now time.Duration, t Task, from int) int {
	if p.window.empty() {
		return p.fallback.Push(now, t, from)
	}
	now = p.enter(now)
	n := p.window.nodes[t]
	if n == nil {
		p.mu.Unlock()
		return p.fallback.Push(now, t, from)
	}
	defer p.mu.Unlock()
	switch n.state = ready; {
	case n.step != nil:
		n.step.satisfy()
	case p.window.loadCosts(n):
		p.unplanned = append(p.unplanned, n)
	default:
		n.state = delegated
		return p.fallback.Push(now, t, from)
	}
	if from == None || p.stopped { // else Advance follows, once the task's siblings are here too
		p.advance(now, false)
	}
	return Nobody
}

func (p *lookahead) Pop(now time.Duration, worker int) Task {
	// The fallback has the children, for which planned tasks wait.
	if t := p.fallback.Pop(now, worker); t != nil {
		return t
	}
	deviceQueue := &p.dispatcher.queues[p.deviceOf[worker].index]
	if deviceQueue.offered.Load() == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return deviceQueue.take()
}

func (p *lookahead) Ended(now time.Duration, t Task, worker int) {
	if p.window.empty() {
		p.fallback.Ended(now, t, worker)
		return
	}
	now = p.enter(now)
	defer p.mu.Unlock()
	n := p.window.nodes[t]
	if n != nil && n.state == begun {
		p.window.correction.observe(n, p.dispatcher.ended(now, n))
	} else {
		p.fallback.Ended(now, t, worker)
	}
	if n != nil {
		if n.step != nil {
			n.step.end()
		}
		p.remove(n)
	}
}

func (p *lookahead) remove(n *node) {
	if p.window.remove(n); p.window.empty() {
		p.abandon()
		p.newTasks = newTasks{}
	}
}

func (p *lookahead) Forget(now time.Duration, t Task) {
	now = p.enter(now)
	defer p.mu.Unlock()
	if n := p.window.nodes[t]; n != nil {
		if n.step != nil {
			p.abandon()
		}
		p.remove(n)
		p.advance(now, false)
	}
}

func (p *lookahead) Advance(now time.Duration, waiting bool) {
	if p.window.empty() {
		return
	}
	now = p.enter(now)
	defer p.mu.Unlock()
	p.advance(now, waiting)
}

func (p *lookahead) Stop(now time.Duration) {
	now = p.enter(now)
	defer p.mu.Unlock()
	p.stopped = true
	p.abandon()
	p.delegate(now)
}

func (p *lookahead) advance(now time.Duration, waiting bool) {
	due := p.planDue(now, waiting)
	if due <= now {
		if due = listsched.Never; !p.stopped {
			p.replan(now)
		}
		p.delegate(now)
	}
	if due = min(due, p.dispatcher.dispatch(now)); due < listsched.Never && (due < p.alarm || p.alarm <= now) {
		p.alarm = due
		p.runtime.Alarm(due)
	}
}

// planDue returns when the next plan should be made.
func (p *lookahead) planDue(now time.Duration, waiting bool) time.Duration {
	// New tasks that make up less than this part of the window can wait until some are ready.
	const newShare = 8
	switch size := p.window.size(); {
	case size == 0:
		return listsched.Never
	case p.dispatcher.diverged() && p.budget.affordsRecovery(now), waiting && newShare*p.newTasks.tasks >= size:
		return now
	case len(p.unplanned) == 0:
		return listsched.Never
	case waiting, p.stopped, p.newTasks.tasks == 0, size == 1: // the very first task need not wait
		return now
	default:
		return min(p.newTasks.last+silence, p.newTasks.first+max(silence, p.newTasks.work/gatherShare))
	}
}

// replan makes a new plan for the window, if the budget has the steps for it.
func (p *lookahead) replan(now time.Duration) {
	b := &p.budget
	if b.extend(now + p.window.work); !b.affordsPlan(min(p.window.size(), listsched.MaxTasks)) {
		return
	}
	p.runtime.Plan(func() {
		if p.planner == nil {
			p.planner = listsched.New(p.dispatcher.describe())
		}
		p.abandon()
		s := p.window.snapshot(now)
		defer s.release()
		p.newTasks, b.steps = newTasks{}, b.steps+preparation*s.seen
		if tasks := len(s.nodes); tasks > 0 {
			b.steps += tasks
			b.extend(now + p.planner.Draft(&s.graph).End)
			plan, drafts := p.planner.Improve(b.spareDrafts(tasks))
			b.steps += drafts * tasks
			p.dispatcher.adopt(now, s, plan)
		}
	})
}

// abandon drops the plan. What has begun goes on.
func (p *lookahead) abandon() { p.unplanned = p.dispatcher.abandon(p.unplanned) }

// delegate gives the fallback the ready tasks that have no place in the plan.
func (p *lookahead) delegate(now time.Duration) {
	for _, n := range p.unplanned {
		if n.step == nil {
			n.state, n.device = delegated, None
			if worker := p.fallback.Push(now, n.task, None); worker != Any {
				n.device = p.deviceOf[worker].index
				p.runtime.Wake(worker)
				continue
			}
			for _, d := range p.devices {
				p.dispatcher.wakeOne(d)
			}
		}
	}
	clear(p.unplanned)
	p.unplanned = p.unplanned[:0]
}
