package platform

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/internal/units"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Version is that of the format. A file without one is of the first.
const Version = 1

// MostNodes keeps a simulation within a few gigabytes.
const MostNodes = 4096

const maxWorkers, maxGPUs = 4096, 63

// loading is a platform that is being read.
type loading struct {
	reader
	Platform
	// names has the devices that each name in the file stands for.
	names map[string][]int
	// toHost and toGPU are by device.
	toHost, toGPU []sim.Link
	power         []sim.Power
	unpowered     *yamlfile.Node
}

// Parse reads the text of a platform file.
func Parse(file string, text []byte) (*Platform, error) {
	root, err := yamlfile.Parse(file, text, "cpu, gpus and costs")
	if err != nil {
		return nil, err
	}
	l := &loading{names: map[string][]int{"cpu": {sched.CPU}, "gpu": nil}}
	f := l.fields(root, "{cpu: …, gpus: …, costs: …}", "version", "name", "cpu", "gpus", "bus", "peer", "overhead", "costs", "nodes", "network", "disk")
	if version := f.count("version", Version, 1<<30); version > Version {
		return nil, f.byKey["version"].Errorf("the file is of version %d, and this Tandem reads up to %d: use a later one", version, Version)
	}
	f.require("say how many workers there are, as in cpu: {workers: 8}", "cpu")
	if l.err != nil {
		return nil, l.err
	}
	l.Name = f.text("name", strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	l.readCPU(f.byKey["cpu"])
	for _, n := range f.byKey["gpus"].List() {
		l.readGPUs(n)
	}
	m := &l.Machine
	m.Links, m.Bus = sim.NewLinks(len(m.Devices)), f.positive("bus", units.Bandwidth, 0)
	for d := 1; d < len(m.Devices); d++ {
		m.Links[sched.CPU][d], m.Links[d][sched.CPU] = l.toGPU[d], l.toHost[d]
	}
	for _, n := range f.byKey["peer"].List() {
		l.readPeers(n)
	}
	overhead := l.fields(f.byKey["overhead"], "{task: 1us, wake: 5us}", "task", "wake", "skip")
	m.Skip = sim.Duration(overhead.quantity("skip", units.Time, 0.3e-6))
	l.readCluster(f)
	l.readDisk(f)
	m.Submit, m.Wake = sim.Duration(overhead.quantity("task", units.Time, 1e-6)), sim.Duration(overhead.quantity("wake", units.Time, 5e-6))
	if m.Power = l.power; l.unpowered != nil && len(l.power) > 0 {
		l.fail(l.unpowered.Errorf("idle_power and busy_power are missing: give them for every device, or for none"))
	}
	l.costsAt = cmp.Or(f.byKey["costs"], root).Place
	if l.err == nil {
		l.readCosts(f.byKey["costs"])
	}
	if l.err != nil {
		return nil, l.err
	}
	return &l.Platform, nil
}

func (l *loading) readDisk(top fields) {
	if top.has("disk") {
		f, usual := l.fields(top.byKey["disk"], "{read: 2GB/s, write: 1GB/s, latency: 100us}", "read", "write", "latency"), sim.DefaultDisk
		l.Machine.Disk = sim.Disk{
			Read: f.positive("read", units.Bandwidth, usual.Read), Write: f.positive("write", units.Bandwidth, usual.Write),
			Latency: sim.Duration(f.quantity("latency", units.Time, usual.Latency.Seconds())),
		}
	}
}

func (l *loading) readCluster(top fields) {
	if l.Nodes = top.count("nodes", 1, MostNodes); top.has("network") {
		f := l.fields(top.byKey["network"], "{bandwidth: 12.5GB/s, latency: 2us}", "bandwidth", "latency")
		f.require("give that of a node's link, as in bandwidth: 12.5GB/s", "bandwidth")
		l.Network = sim.Network{Latency: sim.Duration(f.quantity("latency", units.Time, 0)), Bandwidth: f.positive("bandwidth", units.Bandwidth, 0)}
	}
}

var deviceKeys = []string{"rate", "rate64", "bandwidth", "cache", "launch", "copy_load", "idle_power", "busy_power"}

func (l *loading) addDevice(f fields, info devices.Info, launch float64, toGPU, toHost sim.Link) {
	info.Float64, info.ExactFloat32 = true, true
	rates := Rates{
		Ops: f.positive("rate", units.Rate, 0), Bandwidth: f.positive("bandwidth", units.Bandwidth, 0),
		Cache: f.quantity("cache", units.Size, 0), Launch: f.quantity("launch", units.Time, launch),
	}
	if rates.Ops64 = f.positive("rate64", units.Rate, rates.Ops/2); rates.Ops64 > 0 || rates.Bandwidth > 0 {
		f.require("an estimate needs the operations a second, as in rate: 20Gop/s", "rate")
	}
	l.Machine.Devices, l.Rates = append(l.Machine.Devices, info), append(l.Rates, rates)
	load := 0.0
	if f.has("copy_load") {
		load = l.number(f.byKey["copy_load"], "copy_load", 0, 1)
	}
	l.Machine.CopyLoad = append(l.Machine.CopyLoad, load)
	l.toGPU, l.toHost = append(l.toGPU, toGPU), append(l.toHost, toHost)
	if !f.has("idle_power") && !f.has("busy_power") {
		l.unpowered = cmp.Or(l.unpowered, f.node)
		return
	}
	f.require("the two powers go together", "idle_power", "busy_power")
	power := sim.Power{Idle: f.quantity("idle_power", units.Power, 0), Busy: f.positive("busy_power", units.Power, 0)}
	if l.power = append(l.power, power); power.Busy < power.Idle {
		l.fail(f.node.Errorf("busy_power is below idle_power"))
	}
}

func (l *loading) readCPU(n *yamlfile.Node) {
	f := l.fields(n, "{workers: 8}", append([]string{"workers"}, deviceKeys...)...)
	f.require("say how many there are, as in {workers: 8}", "workers")
	info := devices.Info{ID: "cpu", Name: "cpu", Kind: devices.CPU, Units: f.count("workers", 1, maxWorkers), GroupSize: 1, SharesHost: true}
	l.addDevice(f, info, 0, sim.Link{}, sim.Link{})
}

func (l *loading) readGPUs(n *yamlfile.Node) {
	f := l.fields(n, "{name: m2070, memory: 5GB, to_gpu: 6GB/s, to_host: 6GB/s}",
		append([]string{"name", "count", "memory", "max_buffer", "to_gpu", "to_host", "latency", "units", "group"}, deviceKeys...)...)
	name, count := strings.ToLower(f.text("name", "gpu")), f.count("count", 1, maxGPUs)
	info := devices.Info{Name: name, Kind: devices.GPU, Units: f.count("units", 16, 1<<20), GroupSize: f.count("group", 128, 1<<20)}
	var toGPU, toHost sim.Link
	if info.SharesHost = strings.EqualFold(f.text("memory", ""), "shared"); !info.SharesHost {
		f.require("give the link's bandwidth each way, as in to_gpu: 6GB/s, or memory: shared if there is no link", "to_gpu", "to_host")
		info.MemoryBytes, info.MaxBufferBytes = int64(f.positive("memory", units.Size, 0)), int64(f.positive("max_buffer", units.Size, 0))
		toGPU = sim.Link{Latency: sim.Duration(f.quantity("latency", units.Time, 0)), Bandwidth: f.positive("to_gpu", units.Bandwidth, 0), BusCrossings: 1}
		toHost = sim.Link{Latency: toGPU.Latency, Bandwidth: f.positive("to_host", units.Bandwidth, 0), BusCrossings: 1}
	}
	switch _, taken := l.names[name]; {
	case l.err != nil:
	case slices.Contains([]string{"", "cpu", "ops", "along"}, name):
		l.fail(n.Errorf("a GPU cannot be named %q", name))
	case len(l.Machine.Devices)-1+count > maxGPUs:
		l.fail(n.Errorf("there are more than the %d GPUs that a runtime takes", maxGPUs))
	default:
		for range count {
			d := len(l.Machine.Devices)
			if info.ID = name; count > 1 || taken {
				info.ID = fmt.Sprintf("%s:%d", name, len(l.names[name]))
			}
			if _, twice := l.names[info.ID]; twice {
				l.fail(n.Errorf("two GPUs are named %s", info.ID))
			}
			for _, key := range slices.Compact([]string{"gpu", name, info.ID}) {
				l.names[key] = append(l.names[key], d)
			}
			l.addDevice(f, info, 5e-6, toGPU, toHost)
		}
	}
}

// named returns the devices that a name stands for.
func (l *loading) named(n *yamlfile.Node, also ...string) []int {
	name, err := n.Scalar("a device's name")
	l.fail(err)
	found, ok := l.names[strings.ToLower(name)]
	if !ok {
		for known := range l.names {
			also = append(also, known)
		}
		slices.Sort(also)
		l.fail(n.Wrap(suggest.Unknown("device", name, also)))
	}
	return found
}

func (l *loading) readPeers(n *yamlfile.Node) {
	f := l.fields(n, "{bandwidth: 3GB/s, latency: 24us, bus: true}", "among", "bandwidth", "latency", "bus")
	f.require("give that of a copy between two GPUs, as in bandwidth: 3GB/s", "bandwidth")
	link := sim.Link{Latency: sim.Duration(f.quantity("latency", units.Time, 0)), Bandwidth: f.positive("bandwidth", units.Bandwidth, 0)}
	link.BusCrossings = read(f, "bus", 0, func(text string) (int, error) {
		crossings, ok := map[string]int{"false": 0, "no": 0, "off": 0, "true": 1, "yes": 1, "on": 1, "twice": 2}[strings.ToLower(text)]
		if !ok {
			return 0, fmt.Errorf("say whether the copies load the bus: true, false or twice, not %s", text)
		}
		return crossings, nil
	})
	among := l.names["gpu"]
	if f.has("among") {
		among = nil
		for _, name := range f.byKey["among"].List() {
			if among = append(among, l.named(name)...); slices.Contains(among, sched.CPU) {
				l.fail(name.Errorf("peers are GPUs; the links to the host are to_gpu and to_host"))
			}
		}
	}
	for _, from := range among {
		for _, to := range among {
			if from != to && l.err == nil {
				l.Machine.Links[from][to] = link
			}
		}
	}
}
