package taskrt

import (
	"reflect"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/internal/data"
)

// privateSource lends a running task an array that no other has meanwhile.
type privateSource interface {
	// take also returns what must set the array's elements first, or nil.
	take(device int) (use data.Use, prepare func(elems []byte))
	giveBack(device int, private *data.View)
}

func (t *Task) usePrivate(use int, source privateSource) {
	t.set(func(r *extras) {
		if r.privates == nil {
			r.privates = make([]privateSource, len(t.job.Uses()))
		}
		r.privates[use] = source
	})
}

// newPrivate returns an array that is outside the order of tasks: its user
// keeps its uses apart, and drops it.
func (e *Engine) newPrivate(elem reflect.Type, shape []int) *data.View {
	v := data.New(elem, shape)
	v.Datum.BindPrivately((*owner)(e), new(arrayState))
	e.directory.Charge(v.Len() * v.Datum.ElemBytes)
	return &v
}

func (e *Engine) dropPrivate(v *data.View) {
	e.forget(v.Datum.Binding())
	e.directory.Charge(-v.Len() * v.Datum.ElemBytes)
}

// scratchPool keeps scratch arrays, and the private copies of reductions, between tasks.
type scratchPool struct {
	mu   sync.Mutex
	idle []idleScratch // the oldest first
}

type idleScratch struct {
	device int
	view   *data.View
}

// scratchPerWorker bounds the idle arrays, since tasks may ask for ever new shapes.
const scratchPerWorker = 4

// scratchOf is the source of scratch arrays like a view.
type scratchOf struct {
	engine *Engine
	like   *data.View
}

func (s scratchOf) take(device int) (data.Use, func([]byte)) {
	pool := &s.engine.scratch
	pool.mu.Lock()
	defer pool.mu.Unlock()
	use := data.Use{Mode: data.Overwrite}
	for i, idle := range slices.Backward(pool.idle) {
		if v := idle.view; idle.device == device && v.Datum.Elem == s.like.Datum.Elem && v.Rank == s.like.Rank && v.Shape == s.like.Shape {
			use.View, pool.idle = v, slices.Delete(pool.idle, i, i+1)
			return use, nil
		}
	}
	use.View = s.engine.newPrivate(s.like.Datum.Elem, s.like.Shape[:s.like.Rank])
	return use, nil
}

func (s scratchOf) giveBack(device int, private *data.View) {
	pool := &s.engine.scratch
	var oldest *data.View
	pool.mu.Lock()
	if pool.idle = append(pool.idle, idleScratch{device, private}); len(pool.idle) > scratchPerWorker*len(s.engine.workers) {
		oldest = pool.idle[0].view
		pool.idle = slices.Delete(pool.idle, 0, 1)
	}
	pool.mu.Unlock()
	if oldest != nil {
		s.engine.dropPrivate(oldest)
	}
}

func (pool *scratchPool) discard(e *Engine) {
	for _, idle := range pool.idle {
		e.dropPrivate(idle.view)
	}
	pool.idle = nil
}
