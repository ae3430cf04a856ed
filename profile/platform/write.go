package platform

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tandemrt/tandem/internal/units"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// entries are those of a mapping on one line.
type entries []string

func (e *entries) add(key string, d units.Dimension, value float64) {
	if value > 0 {
		*e = append(*e, key+": "+d.Format(value))
	}
}

func (e entries) String() string { return "{" + strings.Join(e, ", ") + "}" }

// Write writes the platform as a file that Parse reads, to four figures.
func (p *Platform) Write(w io.Writer) error {
	m := &p.Machine
	lines := []string{fmt.Sprint("version: ", Version), "name: " + strconv.Quote(p.Name), "cpu: " + p.device(sched.CPU).String()}
	section := func(key, before string, items []string) {
		if len(items) > 0 {
			lines = append(lines, key+":\n"+before+strings.Join(items, "\n"+before))
		}
	}
	var gpus, peers, costs []string
	for d := 1; d < len(m.Devices); d++ {
		gpus = append(gpus, p.device(d).String())
		for other := 1; other < d; other++ {
			if l := m.Links[other][d]; l.Bandwidth > 0 {
				e := entries{fmt.Sprintf("among: [%q, %q]", m.Devices[other].ID, m.Devices[d].ID), "bus: " + [...]string{"false", "true", "twice"}[l.BusCrossings]}
				e.add("bandwidth", units.Bandwidth, l.Bandwidth)
				e.add("latency", units.Time, l.Latency.Seconds())
				peers = append(peers, e.String())
			}
		}
	}
	section("gpus", "  - ", gpus)
	section("peer", "  - ", peers)
	if m.Bus > 0 {
		lines = append(lines, "bus: "+units.Bandwidth.Format(m.Bus))
	}
	if d := m.Disk; d != (sim.Disk{}) {
		e := entries{"read: " + units.Bandwidth.Format(d.Read), "write: " + units.Bandwidth.Format(d.Write), "latency: " + units.Time.Format(d.Latency.Seconds())}
		lines = append(lines, "disk: "+e.String())
	}
	overhead := entries{"task: " + units.Time.Format(m.Submit.Seconds()), "wake: " + units.Time.Format(m.Wake.Seconds())}
	overhead.add("skip", units.Time, m.Skip.Seconds())
	if lines = append(lines, "overhead: "+overhead.String()); p.Nodes > 1 {
		lines = append(lines, fmt.Sprint("nodes: ", p.Nodes))
	}
	var network entries
	network.add("bandwidth", units.Bandwidth, p.Network.Bandwidth)
	if network.add("latency", units.Time, p.Network.Latency.Seconds()); network != nil {
		lines = append(lines, "network: "+network.String())
	}
	for _, name := range slices.Sorted(maps.Keys(p.Kernels)) {
		costs = append(costs, strconv.Quote(name)+":\n    - "+strings.Join(p.sizes(p.Kernels[name]), "\n    - "))
	}
	section("costs", "  ", costs)
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

func (p *Platform) device(d int) (e entries) {
	m, rates := &p.Machine, p.Rates[d]
	info := m.Devices[d]
	if e = (entries{fmt.Sprint("workers: ", info.Units)}); d != sched.CPU {
		e = entries{"name: " + strconv.Quote(info.ID), fmt.Sprint("units: ", max(1, info.Units)), fmt.Sprint("group: ", max(1, info.GroupSize))}
		if info.SharesHost {
			e = append(e, "memory: shared")
		} else {
			toGPU, toHost := m.Links[sched.CPU][d], m.Links[d][sched.CPU]
			e.add("memory", units.Size, float64(info.MemoryBytes))
			e.add("max_buffer", units.Size, float64(info.MaxBufferBytes))
			e.add("to_gpu", units.Bandwidth, toGPU.Bandwidth)
			e.add("to_host", units.Bandwidth, toHost.Bandwidth)
			e.add("latency", units.Time, (toGPU.Latency+toHost.Latency).Seconds()/2)
		}
	}
	e.add("rate", units.Rate, rates.Ops)
	e.add("rate64", units.Rate, rates.Ops64)
	e.add("bandwidth", units.Bandwidth, rates.Bandwidth)
	e.add("cache", units.Size, rates.Cache)
	e.add("launch", units.Time, rates.Launch)
	if m.CopyLoad[d] > 0 {
		e = append(e, fmt.Sprint("copy_load: ", m.CopyLoad[d]))
	}
	if m.Power != nil {
		e = append(e, "idle_power: "+units.Power.Format(m.Power[d].Idle), "busy_power: "+units.Power.Format(m.Power[d].Busy))
	}
	return e
}

func (p *Platform) sizes(k *Kernel) (lines []string) {
	for i, size := range k.Sizes {
		var e, crowding entries
		if size.Ops > 0 {
			e = append(e, fmt.Sprintf("ops: %.5g", size.Ops))
		}
		for d, cost := range size.Costs {
			if cost != nil {
				e = append(e, fmt.Sprintf("%q: %v", p.Machine.Devices[d].ID, cost))
			}
			if cost != nil && cost.Interference > 0 {
				crowding = append(crowding, fmt.Sprintf("%q: %.3f", p.Machine.Devices[d].ID, cost.Interference))
			}
		}
		if crowding != nil {
			e = append(e, "crowding: "+crowding.String())
		}
		if i == 0 && k.Along != nil {
			e = append(e, "along: "+strings.ReplaceAll(fmt.Sprintf("%.3g", k.Along.Strips()), " ", ", "))
		}
		lines = append(lines, e.String())
	}
	return lines
}
