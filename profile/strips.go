package profile

import (
	"context"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// This file samples the costs along the range of a call whose loops depend on data.

type shapeKey struct {
	kernel *program.Kernel
	over   region.Box
	axis   int
	// indices digests the arrays of integers that the call only reads: they say where a row
	// ends. The others are left out, as a loop may swap them.
	indices uint64
}

func shapeKeyOf(b *program.Bound) shapeKey {
	key := shapeKey{kernel: b.Kernel, over: b.Over, axis: b.Axis()}
	for i, a := range b.Args {
		if p := b.Kernel.Params[i]; a.View != nil && !p.Written && p.Kind < reflect.Float32 {
			key.indices = key.indices<<21 ^ key.indices>>43 ^ a.View.Datum.Serial
		}
	}
	return key
}

// Shape is that of Models.
func (p *Profiler) Shape(b *program.Bound) (*Shape, bool) {
	if !b.Kernel.OpenEnded || b.Rows != nil { // the entries of a sparse matrix are counted
		return nil, b.Kernel.OpenEnded
	}
	return p.shapes.Get(shapeKeyOf(b))
}

// TimeShape times thin strips of a call on the CPU, in a task that waits for its inputs. If k is
// nil or that cannot be done, the call counts as even, and meets any failure itself.
func (p *Profiler) TimeShape(ctx context.Context, engine *taskrt.Engine, k *Kernel, b *program.Bound) {
	job := &stripsJob{run: sampleRun{Scale: Scale{Call: b}, kernel: k}}
	for _, u := range b.Uses(b.Over) {
		var regions []data.Region
		for _, r := range u.Regions(nil) {
			if r.Mode != data.Overwrite {
				regions = append(regions, data.Region{Box: r.Box})
			}
		}
		job.uses = append(job.uses, data.Use{View: u.View, Part: &data.Part{Regions: regions}})
	}
	if k != nil && b.Groups(b.Axis()) >= 2*strips && !engine.Host().PagesAll() {
		task := engine.Submit(ctx, job, new(taskrt.Options))
		if engine.Await(ctx, task); !task.Ended() {
			return
		}
	}
	p.shapes.Put(shapeKeyOf(b), NewShape(job.costs))
}

// stripsJob reads the arrays in place, and gives the kernel copies of those that it writes.
type stripsJob struct {
	run   sampleRun
	uses  []data.Use
	costs []float64
}

func (j *stripsJob) Name() string              { return j.run.Call.Kernel.Name }
func (j *stripsJob) Uses() []data.Use          { return j.uses }
func (*stripsJob) CanRun(device int) bool      { return device == sched.CPU }
func (*stripsJob) Cost(int) (sched.Cost, bool) { return sched.Cost{}, true }

// Run times a sixty-fourth of each strip, but no less than fills a core's lanes.
func (j *stripsJob) Run(a *taskrt.Activation) error {
	j.run.ctx = a.Context()
	b, costs := j.run.Call, make([]float64, strips)
	groups := b.Groups(b.Axis())
	each := groups / strips
	width := min(each, max(each/64, 256/(b.Over.Size()/groups), 1))
	_, ok := j.time(a, 0, 1) // which pays for what a driver put off
	for i := 0; i < strips && ok; i++ {
		from := i*groups/strips + (each-width)/2
		costs[i], ok = j.time(a, from, from+width)
	}
	// Strips that take little more than a launch show only noise.
	const shortest = 2e-6
	if ok && slices.Max(costs) > shortest {
		j.costs = costs
	}
	return nil
}

func (j *stripsJob) time(a *taskrt.Activation, from, to int) (seconds float64, ok bool) {
	r := &j.run
	items := r.Call.GroupItems(r.Call.Axis(), from, to)
	r.uses = a.Placed(r.Call.Uses(items))
	written, private := data.Written(r.uses), slices.Clone(r.uses)
	for i, u := range private {
		if !slices.ContainsFunc(written, func(v *data.View) bool { return v.Datum == u.View.Datum }) {
			private[i] = data.Use{View: u.View, Part: new(data.Part)}
		}
	}
	// The lesser of two is safe from an interruption, and from the first touch of code.
	for try := 0; try < 2 && seconds < 1e-3; try++ {
		r.snapshot = data.HeldSnapshot(private)
		took, err := r.time(r.Call.Launch(items, r.arg))
		if err != nil {
			return 0, false
		}
		if try == 0 || took < seconds {
			seconds = took
		}
	}
	return seconds, true
}
