// Package listsched plans a graph of tasks: it gives each a device and a time, and
// each copy that this takes a source and a time. It is arithmetic on predictions, and
// the same graph always gets the same plan. The policy lookahead carries it out.
package listsched

import (
	"math/bits"
	"time"
)

// Never is the cost of a task on a device that cannot run it.
const Never = time.Duration(1 << 61)

// None stands where there is no task or copy to refer to.
const None = -1

// Host is the memory that has a link to and from every other.
const Host = 0

// Machine describes the hardware. It has at most 64 memories.
type Machine struct {
	Devices  []Device
	Memories int
	// Link predicts a copy, if there is a link for it.
	Link func(from, to, bytes int) (link Link, exists bool)
}

// Device is a set of like workers.
type Device struct {
	Workers, Memory int
	// Cores is set for the CPU.
	Cores bool
}

// Link is what a copy takes: Time while it is alone, and Bus of the time of the bus
// that it shares with other links, if any.
type Link struct{ Time, Bus time.Duration }

// Bus is the channel of all links that share the bus. Any other link is a channel itself.
const Bus = 0

// Graph is what is to be planned. Its times, and those of a plan, count from now.
type Graph struct {
	// Tasks come after those that they refer to.
	Tasks  []Task
	Values []Value
}

// Task is a node of a graph.
type Task struct {
	// After lists tasks, and Inputs values, each once.
	After, Inputs []int32
	// Costs is by device. A task that has begun has only one, which is what is left of it.
	Costs []time.Duration
	Begun bool
}

// Value is some data between two writes.
type Value struct {
	Bytes int
	// Writer is the task that makes it. If that is None, Valid has a bit for each memory
	// that holds it, and Arriving for each that soon will.
	Writer          int32
	Valid, Arriving uint64
}

// Span is the time from Start to End.
type Span struct{ Start, End time.Duration }

// Plan says when and where each task and copy runs.
type Plan struct {
	Slots  []Slot // by task
	Copies []Copy
	Waits  []Wait
	End    time.Duration
}

// Slot says where and when a task runs.
type Slot struct {
	Span
	Device int
}

// Copy takes a value from one memory to another.
type Copy struct {
	Span
	Value int32
	// Reader is a task that reads the value, and cannot start before the copy has ended.
	Reader int32
	// After is the copy that brings the value to From, or None.
	After, Channel int32
	From, To       uint8
}

// Wait says that a task needs a copy.
type Wait struct{ Task, Copy int32 }

// hop is a link, for values of some size.
type hop struct {
	time time.Duration
	// hold is how long it keeps its channel, and load what that counts against a placement.
	hold, load time.Duration
	channel    int32
	exists     bool
}

// linkTable has the hops, by destination and then source, for each class of sizes. The hop from
// a memory to itself does not exist, and has the least load of any into that memory.
type linkTable map[int][]hop

// privateDiscount is how much less a link of its own counts than the bus.
const privateDiscount = 4

// hops does not tell apart sizes within 3%.
func (a linkTable) hops(m *Machine, bytes int) []hop {
	dropped := max(0, bits.Len(uint(bytes))-6)
	class := bytes >> dropped << dropped
	if hops := a[class]; hops != nil {
		return hops
	}
	hops := make([]hop, m.Memories*m.Memories)
	for i := range hops {
		if from, to := i%m.Memories, i/m.Memories; from != to {
			l, exists := m.Link(from, to, bytes)
			l.Time = max(1, min(l.Time, MaxCost))
			if hops[i] = (hop{l.Time, l.Time, l.Time / privateDiscount, int32(1 + i), exists}); l.Bus > 0 {
				hops[i].hold, hops[i].load, hops[i].channel = min(l.Time, l.Bus), l.Time, Bus
			}
		}
	}
	for to := range m.Memories {
		into, lowest := hops[to*m.Memories:][:m.Memories], MaxCost
		for _, h := range into {
			if h.exists {
				lowest = min(lowest, h.load)
			}
		}
		into[to].load = lowest
	}
	a[class] = hops
	return hops
}

// MaxCost bounds the costs of tasks and copies, so that no sum of them overflows.
const MaxCost = time.Hour

// MaxTasks bounds a graph.
const MaxTasks = 1 << 14
