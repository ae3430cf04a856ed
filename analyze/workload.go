package analyze

import (
	"slices"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
)

// workload is what some items of an outline ask of the devices, copies aside.
type workload struct {
	// costs has each device's time as a line in its share of the calls that can be split.
	costs []partition.Cost
	// seconds is for all of the work, each piece on its fastest device.
	seconds float64
	// kernels is in the order of first use.
	kernels []*kernelWork
	// largest is the call with the most work among those that can be split.
	largest *program.Bound
	// chunks is about how many tasks the CPU would make of the items.
	chunks int
	// dynamicTasks is about how many tasks a dynamic strategy makes in all rounds.
	dynamicTasks float64
	// tasks and calls tell whether there are any, fills and copies aside.
	tasks, calls bool
	// pinned and free tell whether there are calls that the user has placed, and others.
	pinned, free bool
}

type kernelWork struct {
	name    string
	builtin bool
	costs   []partition.Cost // nil if no call of it can be split
	seconds float64
}

// never is the fixed cost of a device that cannot take a share.
const never = 1e30

func (p *planner) measure(items []program.Item) (*workload, error) {
	l := &workload{costs: make([]partition.Cost, len(p.m.Devices))}
	for _, item := range items {
		l.dynamicTasks += item.Weight
		switch n := item.Node.(type) {
		case *program.Call:
			b, err := p.m.Bind(n, item.Settings)
			if err == nil && !b.Over.Empty() {
				err = p.measureCall(l, b, item)
			}
			if err != nil {
				return nil, err
			}
		case program.Task:
			shortest, accelerated := never, false
			for d := range p.m.Devices {
				e, err := p.m.Models.Estimate(n, d)
				if err != nil {
					return nil, err
				}
				if e.Able {
					shortest, accelerated = min(shortest, e.Seconds/float64(p.m.Workers(d))), d != cpu
				}
			}
			if p.Strategy == OnlyGPU && !accelerated && !n.Builtin() {
				Note(p.plan, "%s runs on the CPU, as no accelerator can run it", n.Name())
			}
			l.tasks = l.tasks || !n.Builtin()
			l.count(n.Name(), n.Builtin(), item.Weight*shortest)
		}
	}
	for d := range l.costs {
		if l.costs[d].Fixed == 0 && l.costs[d].Whole == 0 {
			l.costs[d].Fixed = never
		}
	}
	return l, nil
}

func (l *workload) count(name string, builtin bool, seconds float64) *kernelWork {
	at := slices.IndexFunc(l.kernels, func(k *kernelWork) bool { return k.name == name })
	if at < 0 {
		at, l.kernels = len(l.kernels), append(l.kernels, &kernelWork{name: name, builtin: builtin})
	}
	l.seconds, l.kernels[at].seconds = l.seconds+seconds, l.kernels[at].seconds+seconds
	return l.kernels[at]
}

func (p *planner) measureCall(l *workload, b *program.Bound, item program.Item) error {
	if item.Pinned() {
		l.calls, l.pinned = l.calls || !b.Kernel.Builtin, true
		l.count(b.Kernel.Name, b.Kernel.Builtin, 0)
		return nil
	}
	able, err := p.m.Able(b)
	if err != nil {
		return err
	}
	task := b.Kernel.Sketch && !b.Splittable()
	l.tasks, l.calls = l.tasks || task, l.calls || !task && !b.Kernel.Builtin
	l.free = l.free || !b.Kernel.Builtin
	costs, shortest := make([]partition.Cost, len(p.m.Devices)), never
	for d := range costs {
		if costs[d].Fixed = never; able.Has(d) {
			speed, _ := p.m.Models.Speed(b, d)
			costs[d] = partition.Cost{Fixed: item.Weight * speed.Fixed, Whole: item.Weight * speed.PerWork * b.Work / float64(p.m.Workers(d))}
			shortest = min(shortest, costs[d].At(1))
		}
	}
	k := l.count(b.Kernel.Name, b.Kernel.Builtin, shortest)
	if len(b.Axes()) == 0 {
		return nil
	}
	chunks, dynamicChunks := p.m.ChunkCounts(b, able)
	l.chunks += chunks
	l.dynamicTasks += item.Weight * float64(dynamicChunks-1)
	if l.largest == nil || b.Work > l.largest.Work {
		l.largest = b
	}
	if k.costs == nil {
		k.costs = make([]partition.Cost, len(costs))
	}
	for d, c := range costs {
		k.costs[d] = k.costs[d].Plus(c)
		if able.Has(d) {
			l.costs[d] = l.costs[d].Plus(c)
		}
	}
	return nil
}
