package tandem

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// This file samples the costs along the range of a call whose loops depend on data.

// sampledShapes holds what was found. A shape belongs to the data as much as to the
// kernel, so it is not stored with the models.
type sampledShapes struct {
	mu    sync.Mutex
	known map[signature]*profile.Shape
}

// shapeKey leaves out the arrays that a call writes or that a loop may trade, but for
// the integers among those it reads: they are what says where a row ends.
func shapeKey(b *program.Bound) signature {
	s := signature(b.Axis()).call(b.Call)
	for i, a := range b.Args {
		if p := b.Kernel.Params[i]; a.View != nil && !p.Written && p.Kind < reflect.Float32 {
			s = s.with(a.View.Datum.Serial)
		}
	}
	return s
}

func (s *sampledShapes) find(b *program.Bound) (*profile.Shape, bool) {
	if b.Rows != nil {
		return nil, true // the analyzer counts its entries
	}
	key := shapeKey(b)
	s.mu.Lock()
	defer s.mu.Unlock()
	shape, ok := s.known[key]
	return shape, ok
}

func (s *sampledShapes) keep(b *program.Bound, shape *profile.Shape) {
	const mostKept = 1024
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil || len(s.known) == mostKept {
		s.known = map[signature]*profile.Shape{}
	}
	s.known[shapeKey(b)] = shape
}

// sampleShape times thin strips of a call on the CPU, once its inputs are there. If
// that cannot be done, the call counts as even, and meets any failure itself.
func (rt *Runtime) sampleShape(ctx context.Context, b *program.Bound) {
	job := &shapeJob{call: b}
	for _, u := range b.Uses(b.Over) {
		var regions []data.Region
		for _, r := range u.Regions(nil) {
			if r.Mode != data.Overwrite {
				regions = append(regions, data.Region{Box: r.Box})
			}
		}
		job.uses = append(job.uses, data.Use{View: u.View, Part: &data.Part{Regions: regions}})
	}
	var shape *profile.Shape
	if built, err := rt.models.build(b, sched.CPU); err == nil && rowsOf(b) >= 2*analyze.Strips && !rt.engine.Host().PagesAll() {
		job.kernel = built.kernel
		task := rt.engine.Submit(ctx, job, new(taskrt.Options))
		if rt.engine.Await(ctx, task); !task.Ended() {
			return
		}
		shape = profile.NewShape(job.costs)
	}
	rt.models.shapes.keep(b, shape)
}

// shapeJob reads the arrays in place, and gives the kernel copies of those that it writes.
type shapeJob struct {
	call   *program.Bound
	kernel devices.Kernel
	uses   []data.Use
	costs  []float64
}

func (j *shapeJob) Name() string              { return j.call.Kernel.Name }
func (j *shapeJob) Uses() []data.Use          { return j.uses }
func (*shapeJob) CanRun(device int) bool      { return device == sched.CPU }
func (*shapeJob) Cost(int) (sched.Cost, bool) { return sched.Cost{}, true }

// Run times a sixty-fourth of each strip, but no less than fills a core's lanes.
func (j *shapeJob) Run(a *taskrt.Activation) error {
	b, costs := j.call, make([]float64, analyze.Strips)
	each := rowsOf(b) / analyze.Strips
	width := min(each, max(each/64, 256/(b.Over.Size()/rowsOf(b)), 1))
	if _, ok := j.time(a, 0, 1); !ok { // which pays for what a driver put off
		return nil
	}
	for i := range costs {
		from := i*rowsOf(b)/analyze.Strips + (each-width)/2
		var ok bool
		if costs[i], ok = j.time(a, from, from+width); !ok {
			return nil
		}
	}
	// Strips that take little more than a launch show only noise.
	const shortest = 2e-6
	if slices.Max(costs) > shortest {
		j.costs = costs
	}
	return nil
}

func (j *shapeJob) time(a *taskrt.Activation, from, to int) (seconds float64, ok bool) {
	items := rows(j.call, from, to)
	uses := a.Placed(j.call.Uses(items))
	written := data.Written(uses)
	private := slices.Clone(uses)
	for i, u := range private {
		if !slices.ContainsFunc(written, func(v *data.View) bool { return v.Datum == u.View.Datum }) {
			private[i] = data.Use{View: u.View, Part: new(data.Part)}
		}
	}
	// The lesser of two is safe from an interruption, and from the first touch of code.
	for try := 0; try < 2 && seconds < 1e-3; try++ {
		snapshot := data.HeldSnapshot(private)
		launch := j.call.Launch(items, func(use int) devices.Arg {
			v := uses[use].View
			if p := snapshot.Of[use]; p != nil {
				return v.Within(devices.Memory{Host: p.Bytes}, p.Box)
			} else if uses[use].Empty() {
				return devices.Arg{Shape: v.Shape, Stride: v.Stride}
			}
			return v.OnHost()
		})
		start := time.Now()
		if _, err := j.kernel.Run(launch); err != nil {
			return 0, false
		}
		if took := time.Since(start).Seconds(); try == 0 || took < seconds {
			seconds = took
		}
	}
	return seconds, true
}
