package run

import (
	"context"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
	"github.com/tandemrt/tandem/taskrt/steal"
)

// Stealable is that of a tandem.Codelet.
func (c *Codelet) Stealable() program.Step {
	switch {
	case c.err != nil:
		return program.Fail(c.err)
	case c.layout.unsendable != "":
		return program.Fail(invalid.Errorf("codelet %s cannot be stolen: %s, which means nothing to another process: put its data in an array", c.name, c.layout.unsendable))
	}
	return program.Step{Node: program.Steal{Codelet: c}}
}

// stealing is a rank's part in it.
type stealing struct {
	*steal.Stealer
	kinds sync.Map // of *Codelet to *stolenKind
}

// stolenKind implements steal.Kind.
type stolenKind struct {
	*Codelet
	rt *Runtime
}

func (s *stealing) start(rt *Runtime) {
	node := rt.ranks.node
	s.Stealer = steal.New(node.Guard(cluster.Unshared(context.Background())), node.Rank(), node.Ranks(), rt.engine, node.SendControl)
	node.OnControl(s.Receive)
	node.OnFail(s.Stop)
}

func (s *stealing) declare(rt *Runtime, n program.Steal) {
	k := n.Codelet.(*Codelet)
	kind, _ := s.kinds.LoadOrStore(k, &stolenKind{k, rt})
	s.Declare(kind.(*stolenKind))
}

// offeredJob is a job until a worker or a thief has taken it.
type offeredJob struct {
	*Task
	steal.Offer
}

// offer returns what to submit for a job. One that is tied to devices or workers stays on its rank.
func (s *stealing) offer(ctx context.Context, j *Task, o *taskrt.Options) taskrt.Job {
	if kind, ok := s.kinds.Load(j.codelet); ok && !j.pinned && j.workers == 0 && o.Pool == nil {
		if offered := (&offeredJob{Task: j}); s.Prepare(ctx, &offered.Offer, kind.(*stolenKind), j, o) {
			return offered
		}
	}
	return j
}

func (k *stolenKind) Name() string { return k.name + "(" + k.argType + ")" }

func (k *stolenKind) memory(args unsafe.Pointer) []byte {
	return unsafe.Slice((*byte)(args), k.args.Size())
}

// Args returns the memory of the arguments with their operands cleared, and then the length of each list.
func (k *stolenKind) Args(job taskrt.Job) []byte {
	args := k.copyArgs(job.(*Task).args)
	var lengths []byte
	for _, offset := range k.layout.lists {
		list := (*[]data.Use)(unsafe.Add(args, offset))
		lengths, *list = binary.AppendUvarint(lengths, uint64(len(*list))), nil
	}
	k.layout.each(args, func(u *data.Use) { *u = data.Use{} })
	return slices.Concat(k.memory(args), lengths)
}

func (k *stolenKind) Submit(ctx context.Context, packed []byte, priority int, next func(reflect.Type) data.Use) *taskrt.Task {
	args := reflect.New(k.args).UnsafePointer()
	lengths := packed[copy(k.memory(args), packed):]
	for i, offset := range k.layout.direct {
		*(*data.Use)(unsafe.Add(args, offset)) = next(k.layout.directElems[i])
	}
	for i, offset := range k.layout.lists {
		n, size := binary.Uvarint(lengths)
		list := make([]data.Use, n)
		for j := range list {
			list[j] = next(k.layout.listElems[i])
		}
		*(*[]data.Use)(unsafe.Add(args, offset)), lengths = list, lengths[size:]
	}
	if _, err := k.on(k.rt, args); err != nil {
		k.rt.Note(fmt.Sprintf("this rank steals no tasks of %s: %v", k.name, err))
		return nil
	}
	call := &Task{args: args, binding: &binding{codelet: k.Codelet, loose: k.layout.detach(args)}}
	s := submitter{rt: k.rt, ctx: ctx, accounts: k.rt.ranks.accounts}
	return s.execution().submit(program.Step{Node: call, Settings: program.Settings{Priority: priority, HasPriority: true}})
}
