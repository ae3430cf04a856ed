package sim

import (
	"cmp"
	"container/heap"
	"iter"
	"math"
	"time"

	"github.com/tandemrt/tandem/internal/trace"
)

// Network joins nodes through a switch that is never the bottleneck. Each node sends one
// message at a time, and receives one at a time.
type Network struct {
	Latency time.Duration
	// Bandwidth is the bytes a second of a node's link, each way.
	Bandwidth float64
}

// Cluster is a simulation for each rank, on one clock. The program gives them their tasks as it
// would give one simulation's, and they take those up in their own time. It is for one
// goroutine, which must close it, and not them.
type Cluster struct {
	network Network
	nodes   []*node
	// waiting holds all nodes but the one that runs.
	waiting byTime
	// awaited has the marks that the program waits for.
	awaited []*Mark
	steps   int
	closed  bool
}

// node runs a rank's simulation as a coroutine, which yields whenever a message from another
// might come before its next event.
type node struct {
	*Simulation
	cluster *Cluster
	rank    int
	resume  func() (struct{}, bool)
	yield   func(struct{}) bool
	// at is the time of its next event, and place its index in waiting.
	at    time.Duration
	place int
	// commands are what its program has yet to do. With starved set, it waits for one.
	commands []stepCommand
	starved  bool
	step     int // of the last command
	ended    time.Duration
	nic
}

// stepCommand is a command, and the step of the program that it belongs to.
type stepCommand struct {
	command
	step int
}

// Account is what a rank did.
type Account struct {
	*Result
	Messages, BytesSent, BytesReceived int64
}

const never = time.Duration(math.MaxInt64)

// NewCluster takes over new simulations, which must not be Long.
func NewCluster(ranks []*Simulation, network Network) *Cluster {
	c := &Cluster{network: network}
	for rank, s := range ranks {
		n := &node{Simulation: s, cluster: c, rank: rank}
		n.multicasts, s.node = map[multicastKey]*multicast{}, n
		n.resume, _ = iter.Pull(n.run) // Close lets it come to its end
		c.nodes = append(c.nodes, n)
		heap.Push(&c.waiting, n)
	}
	return c
}

// Step begins the next step of the program, which every rank must look at.
func (c *Cluster) Step() {
	const stepsAtOnce = 1024
	if c.steps++; c.steps%stepsAtOnce == 0 {
		c.run()
	}
}

// run advances the time until a rank needs more of the program, or nothing is left to happen.
func (c *Cluster) run() {
	for len(c.waiting) > 0 {
		if n := c.waiting[0]; n.starved && len(n.commands) == 0 && !c.closed {
			return
		}
		c.resumeFirst()
	}
}

func (c *Cluster) resumeFirst() {
	n := heap.Pop(&c.waiting).(*node)
	if _, alive := n.resume(); alive {
		heap.Push(&c.waiting, n)
	}
}

func (n *node) hold(l command) { n.commands = append(n.commands, stepCommand{l, n.cluster.steps}) }

func (n *node) run(yield func(struct{}) bool) {
	n.yield = yield
	for len(n.commands) > 0 || !n.cluster.closed {
		if n.starved = len(n.commands) == 0; n.starved {
			if n.at = n.now; n.cluster.awaiting() {
				n.at = n.idle()
			}
			yield(struct{}{})
			continue
		}
		l := n.commands[0]
		n.commands[0], n.commands = stepCommand{}, n.commands[1:]
		n.skipTo(l.step - 1)
		n.step = l.step
		n.execute(l.command)
	}
	n.starved = false
	n.skipTo(n.cluster.steps)
	n.wait(1)
	for n.ended = n.now; n.due(never); { // it may still have to pass messages on
		n.advance()
	}
}

// skipTo lets the program pass over the steps, up to one, that do not concern the rank.
func (n *node) skipTo(step int) {
	if step > n.step {
		n.program = min(MaxTime, max(n.program, n.now)+Duration(n.machine.Skip.Seconds()*float64(step-n.step)))
		for n.due(n.program) {
			n.advance()
		}
		n.now = n.program
	}
}

// due reports whether an event is to happen by a time.
func (s *Simulation) due(by time.Duration) bool {
	if n := s.node; n != nil {
		for c := n.cluster; len(c.waiting) > 0; n.yield(struct{}{}) {
			if n.at = by; s.events.due(by) {
				n.at = s.events.heap[0].at
			}
			if n.at-c.network.Latency <= c.waiting[0].at {
				break
			}
		}
	}
	return s.events.due(by)
}

// schedule has f called in a node's time.
func (n *node) schedule(at time.Duration, f func()) {
	at = max(at, n.now) // a rank may have run ahead of one that was waiting for a mark
	n.events.add(event{at: at, kind: callbackDue, stageIn: &stageIn{end: func(error) { f() }}})
	if at < n.at && n.place >= 0 {
		n.at = at
		heap.Fix(&n.cluster.waiting, n.place)
	}
}

// Close waits for all ranks, and returns their accounts or the errors of the first that has any.
func (c *Cluster) Close() (accounts []Account, err error) {
	c.closed = true
	c.run()
	for _, n := range c.nodes {
		n.node = nil
		if give := n.options.Trace; give != nil {
			n.options.Trace = func(t *trace.Trace) {
				for _, end := range n.traced {
					end.Task = end.at.task
					t.Messages = append(t.Messages, end.MessageEnd)
				}
				give(t)
			}
		}
		r, failure := n.Close()
		if err = cmp.Or(err, failure); failure == nil {
			r.Time = n.ended
			accounts = append(accounts, Account{r, n.messages, n.sent, n.received})
		}
	}
	return accounts, err
}

// byTime is a heap.
type byTime []*node

func (h byTime) Len() int { return len(h) }

func (h byTime) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].rank < h[j].rank
}

func (h byTime) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *byTime) Push(x any) {
	n := x.(*node)
	n.place, *h = len(*h), append(*h, n)
}

func (h *byTime) Pop() any {
	n := (*h)[len(*h)-1]
	n.place, *h = -1, (*h)[:len(*h)-1]
	return n
}
