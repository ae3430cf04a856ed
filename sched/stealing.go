package sched

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// localityWorkStealing is the policy lws. A worker runs the newest task
// that it released itself. One that has nothing takes the oldest task of another,
// on the nearest NUMA node first.
func localityWorkStealing(m Machine) Policy { return newStealing(newTopology(m), true) }

func newWorkStealing(m Machine) Policy { return newStealing(newTopology(m), false) }

// stealing is ws and lws. A thief takes one task, not half a queue: tasks on
// their way between queues would be hidden from a worker that is about to sleep.
type stealing struct {
	*topology
	nearestFirst bool
	deques       []deque
	// victims lists, for each worker, the others in the order of a search.
	victims [][]*deque
}

type deque struct {
	mu     sync.Mutex
	mask   deviceMask
	pushed uint64
	// released holds the tasks that the worker made ready itself, and assigned the rest.
	released, assigned queue
	// resume is where in its victims the worker starts its next search.
	resume atomic.Int32
	inbox  inbox[pushedTask] // to assigned
}

type pushedTask struct {
	task     Task
	class    *class
	priority int
}

func newStealing(top *topology, nearestFirst bool) *stealing {
	n := len(top.workers)
	p := &stealing{top, nearestFirst, make([]deque, n), make([][]*deque, n)}
	for thief, w := range top.workers {
		// Each starts after itself, so that thieves spread over the victims.
		others := make([]int, n-1)
		for i := range others {
			others[i] = (thief + 1 + i) % n
		}
		if nearestFirst {
			slices.SortStableFunc(others, func(a, b int) int {
				return cmp.Compare(distance(w, top.workers[a]), distance(w, top.workers[b]))
			})
		}
		for _, other := range others {
			p.victims[thief] = append(p.victims[thief], &p.deques[other])
		}
	}
	return p
}

// distance takes nodes with close numbers to be close, as on one socket they are.
func distance(a, b Worker) int {
	if a.Device != b.Device {
		return math.MaxInt
	}
	return max(a.Node-b.Node, b.Node-a.Node)
}

// Timeless implements Timeless.
func (*stealing) Timeless() {}

func (p *stealing) Push(_ time.Duration, t Task, from int) int {
	c, priority := p.classOf(t), t.Priority()
	if from == None || !c.able[p.deviceOf[from].index] {
		for q := &p.deques[c.nextWorker()]; !q.inbox.send(pushedTask{t, c, priority}); {
			q.mu.Lock()
			q.receive()
			q.mu.Unlock()
		}
		return Any
	}
	q := &p.deques[from]
	q.mu.Lock()
	q.pushed++
	q.released.push(c, priority, ranked{t, q.pushed})
	q.updateMask()
	q.mu.Unlock()
	return Any
}

func (q *deque) updateMask() { q.mask.set(q.released.deviceBits | q.assigned.deviceBits) }

// receive empties the inbox. The mask shows its tasks before the inbox stops
// showing them, and hasWork looks in the other order, so they are never hidden.
func (q *deque) receive() {
	q.inbox.receive(func(p pushedTask) {
		q.pushed++
		q.assigned.push(p.class, p.priority, ranked{p.task, q.pushed})
		q.updateMask()
	})
}

func (q *deque) hasWork(d *device) bool { return q.inbox.pending() || q.mask.hasWork(d) }

func (p *stealing) Pop(_ time.Duration, worker int) Task {
	d, own := p.deviceOf[worker], &p.deques[worker]
	if own.hasWork(d) {
		if t := own.take(d, newest); t != nil {
			return t
		}
	}
	victims, at := p.victims[worker], int(own.resume.Load())
	for range victims {
		victim := victims[at]
		if at++; at == len(victims) {
			at = 0
		}
		if !victim.hasWork(d) {
			continue
		}
		if t := victim.take(d, oldest); t != nil {
			if !p.nearestFirst {
				own.resume.Store(int32(at))
			}
			return t
		}
	}
	return nil
}

// take returns the most urgent task that a device can run. Among equals the
// owner asks for the newest that it released. A thief asks for the oldest, and for assigned tasks
// first, whose inputs are not in the owner's cache anyway.
func (q *deque) take(d *device, e end) (t Task) {
	q.mu.Lock()
	q.receive()
	released, assigned := q.released.first(d, e), q.assigned.first(d, oldest)
	preferAssigned := assigned != nil
	if assigned != nil && released != nil {
		a, b := assigned.top().priority, released.top().priority
		preferAssigned = a > b || a == b && e == oldest
	}
	if preferAssigned {
		t = q.assigned.take(assigned, oldest)
	} else if released != nil {
		t = q.released.take(released, e)
	}
	q.updateMask()
	q.mu.Unlock()
	return t
}
