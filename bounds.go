package tandem

import (
	"fmt"
	"math"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/bound"
)

// Bounds are times that no schedule of some tasks can beat: Area, CriticalPath and Mixed.
// They rest on the models, so a live run whose tasks were quicker may end sooner.
// Their WriteLP method writes the linear program for lp_solve.
type Bounds = bound.Bounds

func newGraph(all []devices.Info, nodes int) *bound.Graph {
	list := make([]bound.Device, len(all))
	for d, info := range all {
		if list[d] = (bound.Device{Name: info.ID, Workers: nodes}); d == sched.CPU {
			list[d].Workers = nodes * info.Units
		}
	}
	return bound.NewGraph(list)
}

type recording struct {
	mu   sync.Mutex
	jobs []recorded
	// most bounds the jobs. Beyond it none is kept.
	most, count int
}

type recorded struct {
	taskrt.Job
	// child is set for one that a task submitted, whose place in the order is not kept.
	child bool
}

func (r *recording) add(job taskrt.Job, child bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.count++; r.count <= r.most {
		r.jobs = append(r.jobs, recorded{job, child})
	} else {
		r.jobs = nil
	}
}

// RecordBounds keeps every task that is submitted until stop is called, which returns
// their bounds. Call stop when they have run: it takes their times from the models, which
// have then seen them. A device on which a task was never timed counts as unable to run it.
func (rt *Runtime) RecordBounds() (stop func() (*Bounds, error)) { return rt.recordBounds(math.MaxInt) }

func (rt *Runtime) recordBounds(most int) (stop func() (*Bounds, error)) {
	if rt.ranks != nil {
		return func() (*Bounds, error) { return nil, fmt.Errorf("cannot bound a run: %w", errOneProcess) }
	}
	r := &recording{most: most}
	if !rt.recording.CompareAndSwap(nil, r) {
		return func() (*Bounds, error) { return nil, invalid.Errorf("the runtime was recording bounds already") }
	}
	return func() (*Bounds, error) {
		rt.recording.CompareAndSwap(r, nil)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.count > most {
			return nil, fmt.Errorf("cannot bound more than %d tasks", most)
		}
		graph, seconds := newGraph(rt.machine.Devices, 1), make([]float64, len(rt.devices))
		for _, job := range r.jobs {
			for d := range seconds {
				seconds[d] = rt.recordedSeconds(job.Job, d)
			}
			if job.child {
				graph.Add(job.Name(), nil, seconds)
			} else {
				graph.Add(job.Name(), job.Uses(), seconds)
			}
		}
		return graph.Bounds()
	}
}

func (rt *Runtime) recordedSeconds(job taskrt.Job, device int) float64 {
	switch j := job.(type) {
	case *partJob:
		if speed, known := rt.models.Speed(j.call, device); known && (j.CanRun(device) || !j.call.InOrder) {
			at := min(max(1, len(j.Shared)), rt.machine.Devices[sched.CPU].Units)
			return speed.Seconds(j.scale.Work(j.Items) / float64(at))
		}
	case *taskJob:
		if took, ok := j.timed(device); ok {
			return took.Seconds()
		}
	}
	return math.Inf(1)
}
