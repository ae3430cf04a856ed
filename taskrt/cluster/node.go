package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/taskrt"
)

// Node is one rank: it carries out on an engine what its ledger decides. Goroutines may
// share it, but the ranks must give it the same steps in the same order. Whoever starts
// it must call Finish, close the engine, and then Close it.
type Node struct {
	rank, ranks int
	hosts       []string
	transport   Transport
	engine      *taskrt.Engine
	mailbox     mailbox
	onControl   atomic.Pointer[func(from int, message []byte)]
	failed      atomic.Pointer[func(error)]
	// check is the callback of every task, which ends the job on an error.
	check func(error)
	// ended is the handle of a task that runs elsewhere.
	ended *taskrt.Task

	failure  atomic.Pointer[failure]
	closed   chan struct{}
	watchers sync.WaitGroup
	// stopWatching ends the probes.
	stopWatching context.CancelFunc

	// mu guards the rest.
	mu     sync.Mutex
	ledger *Ledger
	// program is the digest of the steps so far, and common that of those that no rank may skip.
	program, common digest
	steps, arrays   uint64
	skips, leaving  bool
	flows           []flow
	window          int64
	hostLimit       int64 // the least of any rank, or 0
	// reused sums Ledger.reused over the tasks and calls so far.
	reused uint64
	// gated lists the sends of the present step, which wait for it to be planned whole.
	gated []*taskrt.Task
	// timed has the kinds of calls whose predicted times the ranks have exchanged.
	timed map[digest]bool
	// summed has, by serial number, the parts of borrowed slices that need no checksum until the
	// program may have changed them. sums has those that the ranks have yet to compare.
	summed map[uint64]*region.Map[bool]
	sums   []*sliceSum
	// lastTime is the end of the last ShareTime, or nil.
	lastTime *taskrt.Task
}

// NewNode returns a node that only listens until Start, for the Config of its engine.
func NewNode(t Transport) *Node {
	n := &Node{rank: t.Rank(), ranks: t.Ranks(), transport: t, closed: make(chan struct{}), summed: map[uint64]*region.Map[bool]{}}
	n.ledger, n.flows, n.timed = NewLedger(n.ranks, n.rank), make([]flow, n.ranks), map[digest]bool{}
	n.mailbox.peers, n.mailbox.unsentValues = make([]peer, n.ranks), map[valueKey]*outgoing{}
	for i := range n.mailbox.peers {
		n.mailbox.peers[i] = peer{unsent: map[uint64]uint64{}, pending: map[uint64]*incoming{}}
	}
	n.check = func(err error) { _ = n.Fail(err) }
	t.Listen(n.mailbox.buffers.take, n.deliver)
	return n
}

// FailToStart ends the job for a rank that cannot start, and returns the cause.
func FailToStart(t Transport, cause error) error {
	n := NewNode(t)
	cause = n.Fail(cause)
	return errors.Join(cause, n.Close())
}

// Start connects to the other ranks. memory is what submitted work may keep alive on this
// machine, or 0 for no bound.
func (n *Node) Start(e *taskrt.Engine, memory int64) error {
	ctx, cancel := context.WithCancel(context.Background())
	n.engine, n.ended, n.stopWatching = e, e.NewBatch(ctx).Seal(nil), cancel
	n.watchers.Go(func() { n.watch(ctx) })
	type hello struct {
		Host              string
		Memory, HostLimit int64
	}
	host, _ := os.Hostname() // without one, ranks only take less memory
	all, err := Exchange(ctx, n, "opening the runtime", All, hello{host, memory, e.Host().Limit})
	if err != nil {
		return err
	}
	neighbours := map[string]int64{}
	for _, g := range all {
		n.hosts = append(n.hosts, g.Host)
		neighbours[g.Host]++
		if g.HostLimit > 0 && (n.hostLimit == 0 || g.HostLimit < n.hostLimit) {
			n.hostLimit = g.HostLimit
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	// Half of a rank's share is for copies, and half for messages that arrive early.
	for _, g := range all {
		if share := max(1, g.Memory/neighbours[g.Host]/2/int64(n.ranks-1)); g.Memory > 0 && (n.ledger.Budget == 0 || share < n.ledger.Budget) {
			n.ledger.Budget, n.window = share, max(share/2, minWindow)
		}
	}
	return nil
}

// Rank returns the node's number, from 0.
func (n *Node) Rank() int { return n.rank }

// Ranks returns how many there are.
func (n *Node) Ranks() int { return n.ranks }

// Host returns the name of a rank's machine.
func (n *Node) Host(rank int) string { return n.hosts[rank] }

// Poll implements taskrt.Ranks.
func (n *Node) Poll() bool {
	n.transport.Poll()
	return n.mailbox.awaited.Load() > 0
}

func (n *Node) deliver(from int, message []byte) {
	switch body := message[:len(message)-1]; message[len(body)] {
	case valueMessage:
		n.arrive(message)
	case probeMessage:
		n.probed(from, body)
	case failureMessage:
		cause := remoteError(string(body[1:]), body[0] != runFailed)
		if body[0] == ranksDisagree {
			cause = disagreement{cause}
		}
		n.recordFailure(&failure{from, cause})
	case payloadMessage:
		n.mailbox.traffic.received.Add(int64(len(body)))
		fallthrough
	case controlMessage:
		if handle := n.onControl.Load(); handle != nil {
			(*handle)(from, body)
		}
	}
}

// SendControl sends a message outside the order of the program. The slice is the node's from then on.
// It counts as traffic if payload is set.
func (n *Node) SendControl(to int, message []byte, payload bool) {
	kind := controlMessage
	if payload {
		kind = payloadMessage
		n.mailbox.traffic.messages.Add(1)
		n.mailbox.traffic.sent.Add(int64(len(message)))
	}
	n.transport.Send(to, append(message, kind), nil)
}

// OnControl has such messages given to handle, which must not wait. Call it before Start.
func (n *Node) OnControl(handle func(from int, message []byte)) { n.onControl.Store(&handle) }

// OnFail has f called once the job has failed. Call it before Start.
func (n *Node) OnFail(f func(error)) { n.failed.Store(&f) }

// failure is what ended the job.
type failure struct {
	rank  int
	cause error
}

func (f *failure) Error() string { return fmt.Sprintf("rank %d: %v", f.rank, f.cause) }
func (f *failure) Unwrap() error { return f.cause }

// The kinds of failure, with which a notice of one begins.
const (
	runFailed byte = iota
	inputIsBad
	ranksDisagree
)

func kindOfFailure(err error) byte {
	if _, ok := errors.AsType[disagreement](err); ok {
		return ranksDisagree
	} else if errors.Is(err, invalid.Err) {
		return inputIsBad
	}
	return runFailed
}

// remoteError returns the error of another rank.
func remoteError(text string, badInput bool) error {
	if badInput {
		return invalid.Errorf("%s", text)
	}
	return errors.New(text)
}

// Err returns what has ended the job, or nil.
func (n *Node) Err() error {
	if f := n.failure.Load(); f != nil {
		return f
	}
	return nil
}

// Fail ends the job on all ranks, unless err is nil. It returns the first failure that
// this rank knows of, or nil for nil.
func (n *Node) Fail(err error) error {
	if err == nil {
		return nil
	}
	if n.recordFailure(&failure{n.rank, err}) {
		notice := append(append([]byte{kindOfFailure(err)}, err.Error()...), failureMessage)
		for rank := range n.ranks {
			if rank != n.rank {
				n.transport.Send(rank, notice, nil)
			}
		}
	}
	return n.Err()
}

// graceTime is how long the ranks of a failed job have to close, before they are killed.
const graceTime = 5 * time.Second

func (n *Node) recordFailure(f *failure) (first bool) {
	if !n.failure.CompareAndSwap(nil, f) {
		return false
	}
	go func() {
		n.mailbox.cancel(f)
		if tell := n.failed.Load(); tell != nil {
			(*tell)(f)
		}
		select {
		case <-n.closed:
		case <-time.After(graceTime):
			n.transport.Abort(f)
		}
	}()
	return true
}

// guarded is the context of a step that all ranks submit. Once the job has failed, it keeps
// the step's tasks from starting.
type guarded struct {
	context.Context
	node *Node
}

// Guard begins such a step, and returns its context.
func (n *Node) Guard(ctx context.Context) context.Context {
	n.ExpectChanges()
	return &guarded{ctx, n}
}

func (g *guarded) Err() error {
	if err := g.node.Err(); err != nil {
		return err
	}
	return WithCause(g.Context, g.Context.Err())
}

// WithCause adds to the error of a cancelled context its cause, such as a signal, which the
// other ranks could not know.
func WithCause(ctx context.Context, err error) error {
	if !errors.Is(err, context.Canceled) {
		return err
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

func (g *guarded) Value(key any) any {
	if key == (nodeKey{}) {
		return g.node
	}
	return g.Context.Value(key)
}

type nodeKey struct{}

// Watch returns a task's Then, which ends the job if the task fails.
func (n *Node) Watch() func(error) { return n.check }

// Close releases the transport.
func (n *Node) Close() error {
	if n.stopWatching != nil {
		n.stopWatching()
	}
	n.watchers.Wait()
	// The ranks may only just have compared their programs, and a deferred Close returns to nobody.
	if n.rank == 0 && kindOfFailure(n.Err()) == ranksDisagree {
		n.transport.Warn(n.Err())
	}
	err := n.transport.Close()
	close(n.closed)
	return err
}
