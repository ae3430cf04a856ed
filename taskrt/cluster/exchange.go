package cluster

import (
	"bytes"
	"context"
	"encoding/gob"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/taskrt"
)

// round is one value from each rank. It is complete when its task has ended.
type round struct {
	task   *taskrt.Task
	values [][]byte
}

// startRound has every rank send to one, or to All, what mine returns once some of its tasks have
// ended. The caller holds n.mu.
//
//nolint:unparam // it does not see the call in Exchange, which is generic
func (n *Node) startRound(name string, to int, after []*taskrt.Task, mine func() []byte) *round {
	return n.startRoundAs(name, true, to, after, mine)
}

// startRoundAs compares the ranks' programs only if checked is set. The rounds that start a run do
// not, so that Agree, which can name the cause of a difference, finds it first.
//
//nolint:unparam // it does not see the call in Exchange, which is generic
func (n *Node) startRoundAs(name string, checked bool, to int, after []*taskrt.Task, mine func() []byte) *round {
	s := n.enter(name, digest(to).with(uint64(n.common)), unskippable)
	if !checked {
		s.program &= 1
	}
	r, batch := &round{values: make([][]byte, n.ranks)}, n.engine.NewBatch(context.Background())
	for from := range n.ranks {
		if from != n.rank {
			if to == All || to == n.rank {
				n.expect(from, &s, 0, &taskrt.HostTask{Batch: batch}, func(value, _ []byte, _ *data.Layout) { r.values[from] = bytes.Clone(value) })
			}
			continue
		}
		p := new(outgoing)
		for rank := range n.ranks {
			if rank != n.rank && (to == All || to == rank) {
				n.addReceiver(p, rank, &s, 0)
			}
		}
		n.engine.SubmitHostTask(&taskrt.HostTask{After: after, Batch: batch, Then: n.check, Visit: func([]byte, *data.Layout) error {
			if r.values[from] = mine(); p.route != nil {
				n.dispatch(p, len(r.values[from]), func(value []byte) { copy(value, r.values[from]) })
			}
			return nil
		}})
	}
	r.task = batch.Seal(nil)
	return r
}

// Exchange gives one rank, or All, a value from each. The others get nil. All ranks
// call it at the same place in their programs, and name it alike.
func Exchange[T any](ctx context.Context, n *Node, name string, to int, mine T) ([]T, error) {
	return allGather(ctx, n, name, true, to, mine)
}

func allGather[T any](ctx context.Context, n *Node, name string, checked bool, to int, mine T) ([]T, error) {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(mine); err != nil {
		return nil, n.Fail(err)
	}
	n.mu.Lock()
	r := n.startRoundAs(name, checked, to, nil, encoded.Bytes)
	n.mu.Unlock()
	if err := n.await(ctx, r.task); err != nil || to != All && to != n.rank {
		return nil, err
	}
	all := make([]T, n.ranks)
	for rank, value := range r.values {
		if err := gob.NewDecoder(bytes.NewReader(value)).Decode(&all[rank]); err != nil {
			return nil, n.Fail(err)
		}
	}
	return all, nil
}

// await ends the job if it gives up, since the other ranks would go on.
func (n *Node) await(ctx context.Context, t *taskrt.Task) error {
	if err := t.Wait(ctx); err != nil {
		return n.Fail(WithCause(ctx, err))
	}
	return n.Err()
}

// Barrier returns when every rank has called it.
func (n *Node) Barrier(ctx context.Context, name string) error {
	return n.await(ctx, n.Fence(name, nil))
}

// StartBarrier is Barrier at the start of a measured run.
func (n *Node) StartBarrier(ctx context.Context) error {
	_, err := allGather(ctx, n, "the start of a measured run", false, All, true)
	return err
}

// Fence returns a task that ends when each rank's given tasks have.
func (n *Node) Fence(name string, after []*taskrt.Task) *taskrt.Task {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.startRound(name, All, after, func() []byte { return nil }).task
}

// Fact is a setting that must be the same on all ranks, worded for an error message.
type Fact struct{ What, Is string }

// Agree ends the job unless all ranks give the same facts, and names the first that differs.
func (n *Node) Agree(ctx context.Context, facts []Fact) error {
	all, err := allGather(ctx, n, "comparing what the ranks have loaded", false, All, facts)
	for rank := 1; rank < len(all); rank++ {
		if slices.Equal(all[0], all[rank]) {
			continue
		}
		for _, f := range slices.Concat(all[0], all[rank]) {
			if first, other := lookUp(all[0], f.What), lookUp(all[rank], f.What); first != other {
				return n.Fail(errDiffers(f.What, first, rank, other))
			}
		}
	}
	return err
}

func lookUp(facts []Fact, what string) string {
	if i := slices.IndexFunc(facts, func(f Fact) bool { return f.What == what }); i >= 0 {
		return facts[i].Is
	}
	return "absent"
}
