package taskrt

import (
	"context"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
)

// reduction holds the private copies of a group, and is the job that folds them.
type reduction struct {
	engine    *Engine
	op        *data.Operator
	view      *data.View
	uses      []data.Use
	histories *histories

	mu   sync.Mutex
	all  []*data.View
	idle map[int][]*data.View // by the device that last used them
	// reuses counts, for each of all, the members that have had it since it was at the identity.
	reuses map[*data.View]int
	// levels holds what was moved out of the copies. Each collects up to maxReuses of the one below.
	levels []level
}

type level struct {
	elems []byte
	count int
}

// A float sum stops growing if terms are added to it one by one for long enough. So a copy is
// emptied after maxReuses members, or if it is large after one for each bytesPerReuse, which
// costs each of them less than its task does.
const maxReuses, bytesPerReuse = 256, 4 << 10

func newReduction(e *Engine, op *data.Operator, v *data.View, m *histories) *reduction {
	return &reduction{engine: e, op: op, view: v, uses: []data.Use{{View: v, Mode: data.Write}}, histories: m, idle: map[int][]*data.View{}, reuses: map[*data.View]int{}}
}

// take returns a private copy that no running task has. There are thus as many
// copies as members ever ran at once.
func (r *reduction) take(device int) (data.Use, func([]byte)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if idle := r.idle[device]; len(idle) > 0 {
		r.idle[device] = idle[:len(idle)-1]
		use := data.Use{View: idle[len(idle)-1], Mode: data.Write}
		if count, private := r.reuses[use.View]; private {
			if r.reuses[use.View] = (count + 1) % max(maxReuses, r.view.Len()*r.view.Datum.ElemBytes/bytesPerReuse); r.reuses[use.View] == 0 {
				return use, func(elems []byte) { r.empty(use, elems) }
			}
		}
		return use, nil
	}
	private := r.hostCopy()
	private.Datum.SetName(r.view.Datum.Name())
	r.all, r.reuses[private] = append(r.all, private), 0
	return data.Use{View: private, Mode: data.Write}, r.op.Identity
}

// empty moves the content of a copy into the levels, whose folds thus form a tree.
func (r *reduction) empty(private data.Use, elems []byte) {
	if r.engine.syncToHost(private) != nil {
		return // the member that needs the copy next meets the same error
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := 0; ; i++ {
		if i == len(r.levels) {
			r.levels = append(r.levels, level{elems: make([]byte, len(elems))})
			r.op.Identity(r.levels[i].elems)
		}
		l := &r.levels[i]
		r.op.Fold(l.elems, elems)
		r.op.Identity(elems)
		if l.count = (l.count + 1) % maxReuses; l.count != 0 {
			return
		}
		elems = l.elems
	}
}

// hostCopy returns a private array that is in no other memory, so that the host can set its elements.
func (r *reduction) hostCopy() *data.View {
	for {
		use, _ := scratchOf{r.engine, r.view}.take(sched.CPU)
		if use.View.Datum.OnHostOnly() {
			return use.View
		}
		r.engine.dropPrivate(use.View)
	}
}

// inputs returns all that the fold needs on the host.
func (r *reduction) inputs() []data.Use {
	uses := slices.Clone(r.uses)
	for _, private := range r.all {
		uses = append(uses, data.Use{View: private, Mode: data.Write})
	}
	return uses
}

func (r *reduction) giveBack(device int, private *data.View) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle[device] = append(r.idle[device], private)
}

// maxKeptBytes bounds a copy that is kept for later reductions, to save them the page faults of a
// new one.
const maxKeptBytes = 32 << 20

func (r *reduction) discard() {
	for _, private := range r.all {
		if d := private.Datum; d.OnHostOnly() && private.Len()*d.ElemBytes <= maxKeptBytes && r.engine.config.Host.Limit == 0 {
			scratchOf{r.engine, r.view}.giveBack(sched.CPU, private)
		} else {
			r.engine.dropPrivate(private)
		}
	}
}

func (r *reduction) Name() string              { return r.op.Name }
func (r *reduction) Uses() []data.Use          { return r.uses }
func (*reduction) CanRun(device int) bool      { return device == sched.CPU }
func (*reduction) Cost(int) (sched.Cost, bool) { return sched.Cost{}, true }

// A fold goes through the copies a block at a time, which stays in the cache through all
// the levels of the tree. A task of its own must have minFoldBytes of the copies to read.
const foldBlockBytes, minFoldBytes = 16 << 10, 256 << 10

func (r *reduction) Run(a *Activation) error { return r.fold(a, a.View(0)) }

// fold folds the copies into a view's old value. The workers each take a range of the elements.
func (r *reduction) fold(a *Activation, into *data.View) error {
	var copies [][]byte
	for _, use := range r.inputs()[len(r.uses):] {
		if err := r.engine.syncToHost(use); err != nil {
			return err
		}
		copies = append(copies, use.View.Datum.Host())
	}
	for _, l := range r.levels {
		copies = append(copies, l.elems)
	}
	if len(copies) == 0 {
		return nil
	}
	elem := r.view.Datum.ElemBytes
	record := max(1, r.op.RecordBytes/elem)
	records, block := r.view.Len()/record, max(1, foldBlockBytes/(record*elem))*record
	tasks := max(1, min(records, len(r.engine.workers), len(copies)*len(copies[0])/minFoldBytes))
	return into.Show(func(host []byte, l *data.Layout) error {
		run := l.Run()
		return a.forEach(tasks, func(_ context.Context, i int) error {
			for from, end := records*i/tasks*record, records*(i+1)/tasks*record; from < end; {
				n := min(block, end-from, run-from%run)
				r.op.Fold(host[l.Nth(from)*elem:][:n*elem], r.foldPairs(copies, from*elem, (from+n)*elem))
				from += n
			}
			return nil
		})
	})
}

// foldPairs folds some bytes of the copies in pairs, a level of the tree at a time.
func (r *reduction) foldPairs(copies [][]byte, from, to int) []byte {
	for len(copies) > 1 {
		kept := (len(copies) + 1) / 2
		for i, other := range copies[kept:] {
			r.op.Fold(copies[i][from:to], other[from:to])
		}
		copies = copies[:kept]
	}
	return copies[0][from:to]
}

// ForEachReducing is forEach for launches that fold values into some of the task's uses, by
// the operators that are not nil. One launch at a time gets such a use itself from arg, and
// those that run beside it get private copies, which are folded into it at the end.
func (a *Activation) ForEachReducing(n int, operators []*data.Operator, launch func(i int, arg func(use int) devices.Arg) error) error {
	reductions := map[int]*reduction{}
	for use, op := range operators {
		if op != nil {
			reductions[use] = newReduction(a.runner.engine, op, a.View(use), nil)
			reductions[use].giveBack(sched.CPU, a.View(use))
		}
	}
	err := a.forEach(n, func(_ context.Context, i int) error {
		taken := map[int]*data.View{}
		for use, r := range reductions {
			private, prepare := r.take(sched.CPU)
			if taken[use] = private.View; prepare != nil {
				prepare(private.View.Datum.Host())
			}
		}
		err := launch(i, func(use int) devices.Arg {
			if v := taken[use]; v != nil {
				return v.OnHost()
			}
			return a.Arg(use)
		})
		for use, r := range reductions {
			r.giveBack(sched.CPU, taken[use])
		}
		return err
	})
	for _, r := range reductions {
		if err == nil {
			err = r.fold(a, r.view)
		}
		r.discard()
	}
	return err
}
