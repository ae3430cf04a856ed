package analyze

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
)

// load is what some items of an outline ask of the devices, copies aside.
type load struct {
	// costs has each device's time as a line in its share of the calls that can be split.
	costs []partition.Cost
	// seconds is for all of the work, each piece on its quickest device.
	seconds float64
	// kernels is in the order of first use.
	kernels []*kernelLoad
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

type kernelLoad struct {
	name    string
	builtin bool
	costs   []partition.Cost // nil if no call of it can be split
	seconds float64
}

// never is the fixed cost of a device that cannot take a share.
const never = 1e30

func (p *planner) measure(items []program.Item) (*load, error) {
	l := &load{costs: make([]partition.Cost, len(p.m.Devices))}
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
			least, accelerated := never, false
			for d := range p.m.Devices {
				e, err := p.m.Models.Estimate(n, d)
				if err != nil {
					return nil, err
				}
				if e.Able {
					least, accelerated = min(least, e.Seconds/p.workers(d)), d != cpu
				}
			}
			if p.Strategy == OnlyGPU && !accelerated && !n.Builtin() {
				Note(p.plan, "%s runs on the CPU, as no accelerator can run it", n.Name())
			}
			l.tasks = l.tasks || !n.Builtin()
			l.count(n.Name(), n.Builtin(), item.Weight*least)
		}
	}
	for d := range l.costs {
		if l.costs[d].Fixed == 0 && l.costs[d].Whole == 0 {
			l.costs[d].Fixed = never
		}
	}
	return l, nil
}

func (p *planner) workers(device int) float64 {
	if device == cpu {
		return float64(p.m.Devices[cpu].Units)
	}
	return 1
}

func (l *load) count(name string, builtin bool, seconds float64) *kernelLoad {
	at := slices.IndexFunc(l.kernels, func(k *kernelLoad) bool { return k.name == name })
	if at < 0 {
		at, l.kernels = len(l.kernels), append(l.kernels, &kernelLoad{name: name, builtin: builtin})
	}
	l.seconds, l.kernels[at].seconds = l.seconds+seconds, l.kernels[at].seconds+seconds
	return l.kernels[at]
}

func (p *planner) measureCall(l *load, b *program.Bound, item program.Item) error {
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
	costs, least := make([]partition.Cost, len(p.m.Devices)), never
	for d := range costs {
		if costs[d].Fixed = never; able.Has(d) {
			speed, _ := p.m.Models.Speed(b, d)
			costs[d] = partition.Cost{Fixed: item.Weight * speed.Fixed, Whole: item.Weight * speed.PerWork * b.Work / p.workers(d)}
			least = min(least, costs[d].At(1))
		}
	}
	k := l.count(b.Kernel.Name, b.Kernel.Builtin, least)
	if len(b.Axes()) == 0 {
		return nil
	}
	d := division{Machine: p.m, Scale: Scale{call: b}, able: able}
	l.chunks += d.chunkCount(b.Over)
	l.dynamicTasks += item.Weight * float64(d.dynamicCount(b.Over)-1)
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

// Unknown lists the devices on which the speed of a call should be found out.
func (m *Machine) Unknown(b *program.Bound, s program.Settings) (unknown DeviceSet) {
	if b.Kernel.Sketch || b.Over.Empty() || Trivial(b) || s.Pinned() {
		return 0
	}
	able, _ := m.Able(b) // whether that matters is for the planner to say
	for d := range m.Devices {
		if _, known := m.Models.Speed(b, d); able.Has(d) && !known {
			unknown |= 1 << d
		}
	}
	return unknown
}

// Shapeless reports whether the costs along a call's range should be sampled.
func (m *Machine) Shapeless(b *program.Bound, s program.Settings) bool {
	if !b.Kernel.OpenEnded || len(b.Axes()) == 0 || Trivial(b) || s.Pinned() || m.accelerators() == 0 {
		return false
	}
	_, known := m.Models.Shape(b)
	return !known
}

// remark notes what no split will apply to, and what is not known.
func (p *planner) remark() {
	syncs := 0.0
	for i, item := range p.Outline.Items {
		switch n := item.Node.(type) {
		case program.Host:
			syncs += item.Weight
		case program.Sync:
			if item.On() == p.m.Devices[cpu].ID && i < len(p.Outline.Items)-1 {
				syncs += item.Weight
			}
		case *program.Call:
			if b, err := p.m.Bind(n, item.Settings); err == nil && !b.Over.Empty() {
				p.remarkOn(b, item)
			}
		}
	}
	if p.plan.HostSyncs = int(min(syncs+0.5, 1<<52)); p.Outline.Guessed {
		Note(p.plan, "a loop that may stop early is counted as running to its limit, or %d rounds if that is less", program.GuessedRounds)
	}
}

// InOrderNote says why a call's items run one after another.
func InOrderNote(b *program.Bound) string {
	return b.Kernel.Name + " is not split and runs in order on one worker: " + b.Whole
}

func (p *planner) remarkOn(b *program.Bound, item program.Item) {
	name := b.Kernel.Name
	switch {
	case p.m.Serial || b.Kernel.Sketch:
	case b.Whole != "" && !b.InOrder:
		Note(p.plan, "%s is not split and runs on one device: %s", name, b.Whole)
	case b.Whole != "" && b.Rank > 0:
		Note(p.plan, "%s", InOrderNote(b))
	case !p.m.Scale(b).Even() && p.m.accelerators() > 0 && p.Split == nil && !item.Pinned():
		Note(p.plan, "the items of %s differ in cost, so its shares are of the work, not of the items", name)
	}
	if p.guesser != nil && b.Kernel.OpenEnded && p.guesser.Guesses(b) {
		Note(p.plan, "the loops of %s end on its data, so its cost is a guess: list one under the platform's costs", name)
	}
	if err := p.m.Models.Runs(b, cpu); errors.Is(err, devices.ErrUnsupported) && !item.Pinned() {
		Note(p.plan, "the CPU takes no part: %v", err)
	}
	unknown := p.m.Unknown(b, item.Settings)
	for d := 1; d < len(p.m.Devices); d++ {
		if unknown.Has(d) {
			p.unknown = fmt.Sprintf("the speed of %s on %s is not known", name, p.m.Devices[d].ID)
		}
	}
	p.unsure = p.unsure || unknown != 0 || p.m.Shapeless(b, item.Settings)
}
