package sched

import (
	"slices"
	"sync/atomic"
)

// cacheLine is the padding between what different cores write. It is two lines
// of 64 bytes, since processors fetch them in pairs.
const cacheLine = 128

// topology is a Machine, arranged for the policies.
type topology struct {
	workers []Worker
	// devices holds those that have workers, in the order of their first worker.
	devices []*device
	// deviceOf is by worker.
	deviceOf     []*device
	accelerators int
	classes      classNode
}

type device struct {
	id int // as tasks know it
	// index is the place in topology.devices.
	index   int
	workers []int
}

// bit is the device's bit in a set. Beyond 64 devices they share bits, so a set
// may only be used to rule a device out.
func (d *device) bit() uint64 { return 1 << (d.index % 64) }

// nominalSpeed stands in for a model. It is about StarPU's guess.
func (d *device) nominalSpeed() int {
	if d.id == CPU {
		return 1
	}
	return 25
}

func newTopology(m Machine) *topology {
	top := &topology{workers: slices.Clone(m.Workers)}
	for i, w := range m.Workers {
		at := slices.IndexFunc(top.devices, func(d *device) bool { return d.id == w.Device })
		if at < 0 {
			at = len(top.devices)
			top.devices = append(top.devices, &device{id: w.Device, index: at})
			if w.Device != CPU {
				top.accelerators++
			}
		}
		d := top.devices[at]
		d.workers = append(d.workers, i)
		top.deviceOf = append(top.deviceOf, d)
	}
	return top
}

// class stands for the tasks that the same devices can run. Queues keep classes
// apart, so that a worker never looks through tasks that it cannot take.
type class struct {
	devices    []*device
	workers    []int
	able       []bool // by device index
	deviceBits uint64

	_    [cacheLine]byte
	turn atomic.Uint32
	_    [cacheLine]byte
}

// nextWorker returns the able workers in turn.
func (c *class) nextWorker() int {
	if len(c.workers) == 1 {
		return c.workers[0]
	}
	return c.workers[(c.turn.Add(1)-1)%uint32(len(c.workers))]
}

// prefetchIfSure starts the copies of a task whose device is not in question.
func (c *class) prefetchIfSure(t Task) {
	if len(c.devices) == 1 {
		t.Prefetch(c.devices[0].id)
	}
}

// classNode is a node of a binary tree with a level for each device, which
// grows without a lock as classes turn up.
type classNode struct {
	unable, able atomic.Pointer[classNode]
	class        atomic.Pointer[class]
}

func (top *topology) classOf(t Task) *class {
	node := &top.classes
	if len(top.devices) > 1 {
		for _, d := range top.devices {
			branch := &node.unable
			if t.CanRun(d.id) {
				branch = &node.able
			}
			if branch.Load() == nil {
				branch.CompareAndSwap(nil, new(classNode))
			}
			node = branch.Load()
		}
	}
	if node.class.Load() == nil {
		node.class.CompareAndSwap(nil, top.newClass(t))
	}
	return node.class.Load()
}

func (top *topology) newClass(t Task) *class {
	c := &class{able: make([]bool, len(top.devices))}
	for _, d := range top.devices {
		if len(top.devices) == 1 || t.CanRun(d.id) {
			c.devices, c.workers = append(c.devices, d), append(c.workers, d.workers...)
			c.able[d.index] = true
			c.deviceBits |= d.bit()
		}
	}
	if len(c.devices) == 0 {
		panic("sched: no worker can run task " + t.Kind())
	}
	return c
}
