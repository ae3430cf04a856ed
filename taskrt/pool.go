package taskrt

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/sched"
)

// Pool is a set of workers with a policy of its own. Every worker is in one
// pool: the engine's, unless another has taken it. Goroutines may share a pool.
type Pool struct {
	engine   *Engine
	policies Policies
	current  atomic.Pointer[poolState]
	onIdle   atomic.Pointer[func()]
	// closed is guarded by poolsMu.
	closed bool
}

// poolState is a pool's workers and policies between two resizes. It is replaced
// whole, so that neither the policies nor the path of a task need know of changes.
type poolState struct {
	pool     *Pool
	policies [PolicySlots]policyState
	workers  []*worker
	devices  []*device // of the workers, each once
}

// PolicySlot says which of a pool's policies places a task. Workers serve all slots in turn, so
// that runs with different strategies can share them.
type PolicySlot uint8

// PolicySlots is the number of policies in a pool.
const PolicySlots = 4

// Policies has a policy for each slot.
type Policies [PolicySlots]sched.Factory

type policyState struct {
	policy   sched.Policy
	observer sched.Observer
	planner  sched.Planner
	stopped  bool // guarded by the lock of the planners
	timeless bool
	used     atomic.Bool // so that workers need not ask the others
}

// clock reads the time at most once, and only for a policy that needs it.
type clock struct {
	engine *Engine
	now    time.Duration
}

func (c *clock) of(l *policyState) time.Duration {
	if c.now == 0 && !l.timeless {
		c.now = c.engine.now()
	}
	return c.now
}

// membership records that a worker belongs to a pool, and its index there.
type membership struct {
	*poolState
	index int
}

// pop returns the worker's next task, asking the policies in turn from first, or nil.
func (p *membership) pop(now *clock, first PolicySlot) *Task {
	for i := range PolicySlot(PolicySlots) {
		for state := &p.policies[(first+i)%PolicySlots]; state.used.Load(); {
			next := state.policy.Pop(now.of(state), p.index)
			if next == nil {
				break
			}
			if t := (*Task)(next.(*schedTask)); t.scope.parent == nil || p.keeps(now, t) {
				return t
			}
		}
	}
	if onIdle := p.pool.onIdle.Load(); onIdle != nil {
		(*onIdle)()
	}
	return nil
}

func (p *membership) ended(now *clock, t *Task) {
	if state := &p.policies[t.policy]; state.observer != nil {
		state.observer.Ended(now.of(state), (*schedTask)(t), p.index)
	}
}

// NewPool returns a pool with no workers.
func (e *Engine) NewPool(policies Policies) *Pool {
	p := &Pool{engine: e, policies: policies}
	p.current.Store(new(poolState))
	return p
}

// Size returns the number of CPU workers, and the accelerators.
func (p *Pool) Size() (cpus int, accelerators []int) {
	for _, w := range p.current.Load().workers {
		if w.device.index == sched.CPU {
			cpus++
		} else {
			accelerators = append(accelerators, w.device.index)
		}
	}
	return cpus, accelerators
}

// Resize takes workers from the engine's pool or gives them back, so that p has
// the given ones. A worker that changes pools first ends what it is running.
func (p *Pool) Resize(cpus int, accelerators []int) error {
	e := p.engine
	e.poolsMu.Lock()
	if p.closed {
		e.poolsMu.Unlock()
		return errors.New("the pool is closed")
	}
	old, err := p.take(cpus, accelerators)
	e.poolsMu.Unlock()
	for _, l := range old {
		l.evacuate(e)
	}
	return err
}

// Close gives the pool's workers, and the tasks that it still has, to the engine's.
func (p *Pool) Close() {
	e := p.engine
	e.poolsMu.Lock()
	old, _ := p.take(0, nil) // taking no workers cannot fail
	p.closed = true
	e.poolsMu.Unlock()
	for _, l := range old {
		l.evacuate(e)
	}
}

func (p *Pool) take(cpus int, accelerators []int) (old []*poolState, err error) {
	main := p.engine.mainPool
	old = []*poolState{p.current.Load(), main.current.Load()}
	var taken, left []*worker
	// The pool keeps its own workers first, and takes others from the far end, so
	// that both sets stay on as few NUMA nodes as they can.
	spare := slices.Clone(old[1].workers)
	slices.Reverse(spare)
	wanted := cpus
	for _, w := range slices.Concat(old[0].workers, spare) {
		switch {
		case w.device.index == sched.CPU && wanted > 0:
			wanted--
			taken = append(taken, w)
		case w.device.index != sched.CPU && slices.Contains(accelerators, w.device.index):
			taken = append(taken, w)
		default:
			left = append(left, w)
		}
	}
	if wanted != 0 {
		return nil, invalid.Errorf("a pool cannot have %d CPU workers: %d are to be had", cpus, cpus-wanted)
	}
	for _, index := range accelerators {
		if !slices.ContainsFunc(taken, func(w *worker) bool { return w.device.index == index }) {
			return nil, invalid.Errorf("%s is in another pool", p.engine.devices[index].id)
		}
	}
	slices.SortFunc(left, func(a, b *worker) int { return a.number - b.number })
	p.setWorkers(taken)
	main.setWorkers(left)
	return old, nil
}

func (p *Pool) setWorkers(workers []*worker) {
	p.engine.planners.stop(p.engine, p.current.Load())
	l := &poolState{pool: p, workers: workers}
	machine := sched.Machine{Seed: p.engine.config.Seed, IdleWatts: p.engine.config.IdleWatts}
	for _, w := range workers {
		machine.Workers = append(machine.Workers, sched.Worker{Device: w.device.index, Node: w.core.Node})
		if !slices.Contains(l.devices, w.device) {
			l.devices = append(l.devices, w.device)
		}
	}
	for i := 0; i < PolicySlots && len(workers) > 0; i++ {
		l.policies[i].policy = p.policies[i](machine)
		_, l.policies[i].timeless = l.policies[i].policy.(sched.Timeless)
		l.policies[i].observer, _ = l.policies[i].policy.(sched.Observer)
		if planner, ok := l.policies[i].policy.(sched.Planner); ok {
			l.policies[i].planner = planner
			planner.Attach((*plannerView)(l))
		}
	}
	// The workers move first: whoever sees the new poolState may count on them.
	for i, w := range workers {
		w.member.Store(&membership{l, i})
	}
	p.current.Store(l)
}

// evacuate moves the tasks of a poolState that has been replaced to the present ones.
func (l *poolState) evacuate(e *Engine) {
	for found := true; found; {
		found = false
		for i := range l.workers {
			at, now := membership{l, i}, &clock{engine: e}
			for t := at.pop(now, 0); t != nil; t = at.pop(now, 0) {
				at.ended(now, t)
				t.push()
				found = true
			}
		}
	}
}

// push hands a task that no worker released to its policy, and wakes a worker for it.
func (t *Task) push() { t.pool.place(&clock{engine: t.pool.engine}, t, nil).send() }

// wakeup is a wake-up that has yet to be sent.
type wakeup struct {
	state  *poolState
	task   *Task
	job    Job // copied, as the task drops it when it ends
	worker int
}

func (p *Pool) place(now *clock, t *Task, from *membership) wakeup {
	l, job := p.current.Load(), t.job
	if !l.canRun(job) {
		return p.placeElsewhere(now, t)
	}
	index := sched.None
	if from != nil && from.poolState == l {
		index = from.index
	}
	state := &l.policies[t.policy]
	if !state.used.Load() {
		state.used.Store(true)
	}
	t.offer()
	worker := state.policy.Push(now.of(state), (*schedTask)(t), index)
	if p.current.Load() != l {
		l.evacuate(p.engine)
	}
	return wakeup{l, t, job, worker}
}

// placeElsewhere gives a task that no worker of its pool can run to a pool that
// can, the engine's first. Waiting for a resize instead might be for ever.
func (p *Pool) placeElsewhere(now *clock, t *Task) wakeup {
	e := p.engine
	e.poolsMu.Lock() // so that no worker is between two pools
	var host *Pool
	for _, w := range slices.Concat(p.current.Load().workers, e.mainPool.current.Load().workers, e.workers) {
		if t.job.CanRun(w.device.index) {
			host = w.member.Load().pool
			break
		}
	}
	e.poolsMu.Unlock()
	if host != nil {
		return host.place(now, t, nil)
	}
	t.scope.blame(t, fmt.Errorf("%s: no device can run it", t.job.Name()))
	e.start(t)
	return wakeup{}
}

func (l *poolState) canRun(job Job) bool {
	for _, d := range l.devices {
		if job.CanRun(d.index) {
			return true
		}
	}
	return false
}

func (c wakeup) send() {
	switch {
	case c.state == nil || c.worker == sched.Nobody:
	case c.worker != sched.Any:
		c.state.workers[c.worker].wakeOne()
	default:
		for _, d := range c.state.devices {
			if d.sleepers.Load() == 0 || !c.job.CanRun(d.index) {
				continue
			}
			for _, w := range c.state.workers {
				if w.device == d && w.wakeOne() {
					break
				}
			}
		}
	}
}
