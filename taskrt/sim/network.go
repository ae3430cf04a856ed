package sim

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
)

// network moves the transfers that have begun. Each waits out its link's latency,
// and then flows at its max-min fair share of the bus.
type network struct {
	flows []*flow // by rising bandwidth
	// since is when the rates were last set, and version counts the times.
	since   time.Duration
	version uint32
	// copying is the time, up to since, during which anything flowed.
	copying time.Duration
}

type flow struct {
	Link
	transfer *data.Transfer
	// left is in bytes, and rate in bytes a second.
	left, rate float64
	weight     float64
	onDisk     bool
	waiters    []*stageIn
}

func flowOf(t *data.Transfer) *flow {
	if t.Carrier == nil {
		t.Carrier = &flow{transfer: t}
	}
	return t.Carrier.(*flow)
}

// These link one block of a memory to another.
var (
	withinDevice = Link{Latency: 5 * time.Microsecond, Bandwidth: 100e9}
	withinHost   = Link{Bandwidth: 10e9}
)

func (n *network) copyingBy(now time.Duration) time.Duration {
	if len(n.flows) == 0 {
		return n.copying
	}
	return n.copying + now - n.since
}

func (s *Simulation) request(f data.Fetch, rank data.Rank, weight float64) {
	for _, t := range f.Start {
		flowOf(t).weight = weight
	}
	var scratch [4]*data.Transfer
	s.begin(s.stepper.Request(scratch[:0], f, rank))
}

func (s *Simulation) begin(start []*data.Transfer) {
	for _, t := range start {
		f := flowOf(t)
		weight := f.weight
		f.Link, f.left = withinDevice, float64(t.Bytes())*weight
		if from, to := s.stepper.Holder(t.Src.Memory), s.stepper.Holder(t.Dst.Memory); from != to {
			f.Link = s.machine.Links[from][to]
			took := Duration(s.machine.CopySeconds(from, to, float64(t.Bytes())) * weight)
			src, dst := &s.devices[from], &s.devices[to]
			src.BytesOut, dst.BytesIn = src.BytesOut+f.left, dst.BytesIn+f.left
			src.Copying, dst.Copying = min(MaxTime, src.Copying+took), min(MaxTime, dst.Copying+took)
		} else if from == sched.CPU {
			f.Link = withinHost
		}
		if t.Src.Memory == data.Backing || t.Dst.Memory == data.Backing {
			s.addDisk(f)
		}
		s.events.add(event{at: s.now + Duration(f.Latency.Seconds()*weight), kind: flowStarts, flow: f})
	}
}

// addDisk makes a flow one from or to the disk. For an accelerator the bytes pass through a small
// buffer on the host, so the disk's time adds to that of the link.
func (s *Simulation) addDisk(f *flow) {
	t, disk := f.transfer, cmp.Or(s.machine.Disk, DefaultDisk)
	bandwidth, moved := disk.Read, &s.host.BytesRead
	if t.Dst.Memory == data.Backing {
		bandwidth, moved = disk.Write, &s.host.BytesWritten
	}
	if t.Src.Memory != data.HostMemory && t.Dst.Memory != data.HostMemory {
		bandwidth = 1 / (1/bandwidth + 1/f.Bandwidth)
	}
	f.onDisk, f.Latency, f.Bandwidth = true, f.Latency+disk.Latency, bandwidth
	*moved += f.left
	s.sampleHost()
}

func (s *Simulation) startFlow(f *flow) {
	n := &s.network
	n.catchUp(s.now)
	at := len(n.flows)
	for at > 0 && n.flows[at-1].Bandwidth > f.Bandwidth {
		at--
	}
	n.flows = slices.Insert(n.flows, at, f)
	s.updateRates()
}

func (s *Simulation) endFlow(f *flow, version uint32) {
	n, t := &s.network, f.transfer
	if version != n.version {
		return // the rates have changed since
	}
	n.catchUp(s.now)
	at := slices.Index(n.flows, f)
	n.flows = slices.Delete(n.flows, at, at+1)
	s.updateRates()

	var scratch [4]*data.Transfer
	s.begin(s.stepper.Arrive(scratch[:0], t))
	s.released(s.stepper.Holder(t.Src.Memory))
	s.released(s.stepper.Holder(t.Dst.Memory))
	for _, e := range f.waiters {
		if e.awaited--; e.awaited == 0 {
			s.stage(e)
		}
	}
	s.stepper.Advance(false)
}

func (n *network) catchUp(now time.Duration) {
	passed := (now - n.since).Seconds()
	for _, f := range n.flows {
		f.left = max(0, f.left-float64(f.rate*passed))
	}
	n.copying, n.since = n.copyingBy(now), now
}

// updateRates gives the flows on the bus equal rates, but none more than its link
// carries, and schedules the end of the first to finish.
func (s *Simulation) updateRates() {
	n := &s.network
	spare, crossings, onDisk := s.machine.Bus, 0, 0
	for _, f := range n.flows {
		if crossings += f.BusCrossings; f.onDisk {
			onDisk++
		}
	}
	var first *flow
	soonest := math.Inf(1)
	for _, f := range n.flows {
		if f.rate = f.Bandwidth; f.onDisk {
			f.rate /= float64(onDisk)
		}
		if s.machine.Bus > 0 && f.BusCrossings > 0 {
			f.rate = min(f.rate, spare/float64(crossings))
			spare, crossings = spare-float64(f.rate*float64(f.BusCrossings)), crossings-f.BusCrossings
		}
		if seconds := f.left / f.rate; seconds < soonest {
			first, soonest = f, seconds
		}
	}
	if n.version++; first != nil {
		s.events.add(event{at: s.now + Duration(soonest), kind: flowEnds, flow: first, version: n.version})
	}
}
