package tandem

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
	"github.com/tandemrt/tandem/taskrt/steal"
)

// Stealable returns a step after which, under mpirun, an idle rank may take the codelet's tasks
// that other tasks have submitted. In one process it does nothing. A recursion begins with
//
//	tandem.Seq(search.Stealable(), search.Call(root))
//
// A thief gets copies of the task's arrays and arguments, runs it and all its descendants, and
// sends back the arrays that it wrote. So the codelet must depend on and change nothing else, and
// its other arguments can hold no pointers, slices, strings or maps.
func (c *Codelet[A]) Stealable() Step {
	k := &stealable{codelet: &c.codelet, args: reflect.TypeFor[A]()}
	if err := cmp.Or(c.err, k.survey(k.args, "")); err != nil {
		return Fail(err)
	}
	return stepOf(program.Steal{Codelet: k})
}

// stealable is a codelet whose arguments can be sent to another rank.
type stealable struct {
	*codelet
	args reflect.Type
	// direct and lists hold the types of the elements, in the order of the codelet's layout.
	direct, lists []reflect.Type
}

func (operand[T]) elem() reflect.Type { return reflect.TypeFor[T]() }

func elemOf(operand reflect.Type) reflect.Type {
	return reflect.Zero(operand).Interface().(interface{ elem() reflect.Type }).elem()
}

func (k *stealable) survey(t reflect.Type, path string) error {
	switch {
	case isOperand(t):
		k.direct = append(k.direct, elemOf(t))
	case t.Kind() == reflect.Slice && isOperand(t.Elem()):
		k.lists = append(k.lists, elemOf(t.Elem()))
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if err := k.survey(field.Type, path+"."+field.Name); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Array:
		for range t.Len() {
			if err := k.survey(t.Elem(), path+"[]"); err != nil {
				return err
			}
		}
	case t.Kind() > reflect.Complex128:
		return invalid.Errorf("codelet %s cannot be stolen: args%s is a %v, which means nothing to another process: put its data in an array", k.name, path, t)
	}
	return nil
}

// stealing is a rank's part in it.
type stealing struct {
	*steal.Thieves
	kinds sync.Map // of *codelet to *stolenKind
}

// stolenKind implements steal.Kind.
type stolenKind struct {
	*stealable
	rt *Runtime
}

func (s *stealing) start(rt *Runtime) {
	node := rt.ranks.node
	s.Thieves = steal.New(node.Guard(cluster.Unshared(context.Background())), node.Rank(), node.Ranks(), rt.engine, node.Aside)
	node.OnAside(s.Hear)
	node.OnFail(s.Stop)
}

func (s *stealing) declare(rt *Runtime, n program.Steal) {
	k := n.Codelet.(*stealable)
	kind, _ := s.kinds.LoadOrStore(k.codelet, &stolenKind{k, rt})
	s.Declare(kind.(*stolenKind))
}

// offeredJob is a job until a worker or a thief has taken it.
type offeredJob struct {
	*taskJob
	steal.Offer
}

// offer returns what to submit for a job. One that is tied to devices or workers stays on its rank.
func (s *stealing) offer(ctx context.Context, j *taskJob, o *taskrt.Options) taskrt.Job {
	if kind, ok := s.kinds.Load(j.codelet); ok && !j.pinned && j.workers == 0 && o.Pool == nil {
		if offered := (&offeredJob{taskJob: j}); s.Prepare(ctx, &offered.Offer, kind.(*stolenKind), j, o) {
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
	args := k.copyArgs(job.(*taskJob).args)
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
		*(*data.Use)(unsafe.Add(args, offset)) = next(k.direct[i])
	}
	for i, offset := range k.layout.lists {
		n, size := binary.Uvarint(lengths)
		list := make([]data.Use, n)
		for j := range list {
			list[j] = next(k.lists[i])
		}
		*(*[]data.Use)(unsafe.Add(args, offset)), lengths = list, lengths[size:]
	}
	if _, err := k.on(k.rt, args); err != nil {
		k.rt.notes.add(fmt.Sprintf("this rank steals no tasks of %s: %v", k.name, err))
		return nil
	}
	call := &taskJob{args: args, binding: &binding{codelet: k.codelet, loose: k.layout.detach(args)}}
	e := execution{rt: k.rt, ctx: ctx, choice: analyze.Undecided, accounts: k.rt.ranks.accounts}
	return e.submit(stepOf(call).Priority(priority).step)
}
