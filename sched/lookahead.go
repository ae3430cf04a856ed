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
	p := &lookahead{topology: fallback.topology, fallback: fallback, thrifty: m.IdleWatts > 0}
	p.budget = newBudget(cmp.Or(s.Effort, 1), len(p.devices))
	p.window.devices, p.window.breakEven = p.devices, p.budget.breakEven()
	p.dispatcher.posts = make([]post, len(p.devices))
	return p
}

// lookahead decides when to plan. The window knows the graph, package timetable makes
// the plan, and the dispatcher carries it out.
type lookahead struct {
	*topology
	runtime  Runtime
	fallback *earliestFinish
	// thrifty is set if the aim is to save energy, which plans take no account of.
	thrifty bool

	// mu guards the rest. It comes before the locks of the fallback.
	mu         sync.Mutex
	stopped    bool
	window     window
	planner    *listsched.Planner
	dispatcher dispatcher
	// loose holds the ready tasks that wait for a plan.
	loose  []*node
	news   news
	budget budget
	// clock is the latest time that was told, and alarm the latest that was asked for.
	clock, alarm time.Duration
}

// news is what has been submitted since the last plan.
type news struct {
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

// Wants takes a brief task only among long ones, so that a stream of brief ones costs little
// more than in dmdas.
func (p *lookahead) Wants(t Task) bool {
	brief := func(d *device) bool {
		if !t.CanRun(d.id) {
			return false
		}
		q := quoteOn(t, d)
		return q.known && q.Time < p.window.breakEven
	}
	return !p.thrifty && (p.window.long.Load() > 0 || !slices.ContainsFunc(p.devices, brief))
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
	if p.news.tasks++; p.news.tasks == 1 {
		p.news.first = now
	}
	p.news.last = now
	p.news.work += p.window.add(prospect).work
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
	case p.window.price(n):
		p.loose = append(p.loose, n)
	default:
		n.state = ceded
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
	post := &p.dispatcher.posts[p.deviceOf[worker].index]
	if post.offered.Load() == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return post.take()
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
		p.window.pace.observe(n, p.dispatcher.ended(now, n))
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
		p.news = news{}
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
	p.cede(now)
}

func (p *lookahead) advance(now time.Duration, waiting bool) {
	due := p.planDue(now, waiting)
	if due <= now {
		if due = listsched.Never; !p.stopped {
			p.replan(now)
		}
		p.cede(now)
	}
	if due = min(due, p.dispatcher.dispatch(now)); due < listsched.Never && (due < p.alarm || p.alarm <= now) {
		p.alarm = due
		p.runtime.Alarm(due)
	}
}

// planDue returns when the next plan should be made.
func (p *lookahead) planDue(now time.Duration, waiting bool) time.Duration {
	// News of less than this part of the window can wait until some of it is ready.
	const newsShare = 8
	switch size := p.window.size(); {
	case size == 0:
		return listsched.Never
	case p.dispatcher.astray() && p.budget.affordsRecovery(now), waiting && newsShare*p.news.tasks >= size:
		return now
	case len(p.loose) == 0:
		return listsched.Never
	case waiting, p.stopped, p.news.tasks == 0, size == 1: // the very first task need not wait
		return now
	default:
		return min(p.news.last+silence, p.news.first+max(silence, p.news.work/gatherShare))
	}
}

// replan makes a new plan for the window, if the budget has the steps for it.
func (p *lookahead) replan(now time.Duration) {
	b := &p.budget
	if b.extend(now + p.window.work); !b.affordsPlan(min(p.window.size(), listsched.MostTasks)) {
		return
	}
	p.runtime.Plan(func() {
		if p.planner == nil {
			p.planner = listsched.New(p.dispatcher.describe())
		}
		p.abandon()
		s := p.window.survey(now)
		defer s.release()
		p.news, b.steps = news{}, b.steps+preparation*s.seen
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
func (p *lookahead) abandon() { p.loose = p.dispatcher.abandon(p.loose) }

// cede gives the fallback the ready tasks that have no place in the plan.
func (p *lookahead) cede(now time.Duration) {
	for _, n := range p.loose {
		if n.step == nil {
			n.state, n.device = ceded, None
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
	clear(p.loose)
	p.loose = p.loose[:0]
}
