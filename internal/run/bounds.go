package run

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

// NewGraph returns an empty one for so many nodes with the given devices.
func NewGraph(all []devices.Info, nodes int) *bound.Graph {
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
	// limit bounds the jobs. Beyond it none is kept.
	limit, count int
}

type recorded struct {
	taskrt.Job
	// child is set for one that a task submitted, whose place in the order is not kept.
	child bool
}

func (r *recording) add(job taskrt.Job, child bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.count++; r.count <= r.limit {
		r.jobs = append(r.jobs, recorded{job, child})
	} else {
		r.jobs = nil
	}
}

// RecordBounds is that of tandem.Runtime, for up to so many tasks.
func (rt *Runtime) RecordBounds(limit int) (stop func() (*bound.Bounds, error)) {
	if rt.ranks != nil {
		return func() (*bound.Bounds, error) { return nil, fmt.Errorf("cannot bound a run: %w", ErrOneProcess) }
	}
	r := &recording{limit: limit}
	if !rt.recording.CompareAndSwap(nil, r) {
		return func() (*bound.Bounds, error) { return nil, invalid.Errorf("the runtime was recording bounds already") }
	}
	return func() (*bound.Bounds, error) {
		rt.recording.CompareAndSwap(r, nil)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.count > limit {
			return nil, fmt.Errorf("cannot bound more than %d tasks", limit)
		}
		graph, seconds := NewGraph(rt.machine.Devices, 1), make([]float64, len(rt.devices))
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
		if speed, known := rt.machine.Models.Speed(j.Call, device); known && (j.CanRun(device) || !j.Call.InOrder) {
			at := min(max(1, len(j.Shared)), rt.machine.Devices[sched.CPU].Units)
			return speed.Seconds(j.Work(j.Items) / float64(at))
		}
	case *Task:
		if took, ok := j.timed(device); ok {
			return took.Seconds()
		}
	}
	return math.Inf(1)
}
