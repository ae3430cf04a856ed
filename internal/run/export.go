package run

import (
	"fmt"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/profile/platform"
	"github.com/tandemrt/tandem/sched"
)

// ExportCosts adds to a platform what the models know of a program's kernels and codelets. It
// returns the costs that it has added for the codelets.
func (rt *Runtime) ExportCosts(p *platform.Platform, o *program.Outline) (ofTasks []*platform.Cost, err error) {
	for _, item := range o.Items {
		switch n := item.Node.(type) {
		case *program.Call:
			b := n.Bind(rt.machine.Serial)
			for d := 0; d < len(rt.devices) && b.Program != nil && (d == sched.CPU || !b.InOrder); d++ {
				if k, err := rt.kernel(b, d); err == nil {
					shape, _ := rt.profiler.Shape(b)
					p.AddSpeeds(b.Kernel.Name, d, k.Speeds, shape)
				}
			}
		case *Task:
			v, err := n.codelet.on(rt, n.args)
			if err != nil {
				return nil, err
			}
			if v.nests.Load() {
				rt.Note(fmt.Sprintf("the platform has no cost for %s: its tasks submit others, which cannot be simulated", n.Name()))
				continue
			}
			job := &Task{args: n.args, binding: &binding{codelet: n.codelet, loose: n.loose, variant: v}}
			for d := range rt.devices {
				if took, ok := job.timed(d); ok {
					ofTasks = append(ofTasks, p.AddTask(job, d, took.Seconds())...)
				}
			}
		}
	}
	return ofTasks, nil
}
