package profile

import (
	"errors"
	"fmt"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// This file times the links between memories, and predicts copies.

// Link returns that of a device. It is zero if the device shares the host's memory, or was not timed.
func (p *Profiler) Link(device int) (link Link) {
	if model := p.links[device]; model != nil {
		link = model.get()
	}
	return link
}

// AgeLink is called for each plan, and reports whether a device has a link that must be timed.
func (p *Profiler) AgeLink(device int) (untimed bool) {
	link := p.links[device]
	if link != nil {
		link.age()
	}
	return link != nil && link.get() == Link{}
}

// TimeLink replaces the model of a device's link.
func (p *Profiler) TimeLink(device int) error {
	info, driver := p.config.Devices[device], p.config.Drivers[device]
	p.config.Log.Info("timing copies", "device", info.ID, trace.Preparing.Attr())
	size := int(fitting(info, 16<<20))
	if limit := p.config.HostBytes; limit > 0 {
		size = min(size, max(int(limit/32), 1<<20))
	}
	err := p.config.WhileOpen(func() error {
		buffer, err := driver.Alloc(size)
		if err != nil {
			return err
		}
		host := make([]byte, size)
		err = p.links[device].measure(size, func(toDevice bool, bytes int) (float64, error) {
			start := time.Now()
			err := driver.Copy(flatCopy(buffer, host[:bytes], toDevice))
			return time.Since(start).Seconds(), err
		})
		return errors.Join(err, buffer.Free())
	})
	if err != nil {
		return fmt.Errorf("timing copies to %s: %w", info.ID, err)
	}
	return nil
}

// fitting returns bytes, or less if a device could not take that in one buffer.
func fitting(info devices.Info, bytes int64) int64 {
	for _, limit := range []int64{info.MemoryBytes, info.MaxBufferBytes} {
		if limit > 0 && !info.SharesHost {
			bytes = min(bytes, limit)
		}
	}
	return bytes
}

func flatCopy(buffer devices.Buffer, host []byte, toDevice bool) devices.Copy {
	n := len(host)
	c := devices.Copy{RowBytes: n, Rows: 1, Planes: 1}
	c.Dst = devices.Layout{Memory: devices.Memory{Host: host}, RowPitch: n, PlanePitch: n}
	c.Src = devices.Layout{Memory: devices.Memory{Buffer: buffer}, RowPitch: n, PlanePitch: n}
	if toDevice {
		c.Dst, c.Src = c.Src, c.Dst
	}
	return c
}

const (
	// copyLoad stands for the cores and the memory bandwidth that staging takes. Beside
	// an H100, 15 workers on Black-Scholes lost half as long as the card's copies lasted.
	copyLoad = 0.5
	// These are about what it takes to submit a part of a call, and to wake a worker.
	submitTime, wakeTime = 2 * time.Microsecond, 10 * time.Microsecond
)

// Hardware is that of Models.
func (p *Profiler) Hardware() sim.Machine {
	all := p.config.Devices
	hardware := sim.Machine{Devices: all, Links: sim.NewLinks(len(all)), CopyLoad: make([]float64, len(all)), Submit: submitTime, Wake: wakeTime, Power: p.power}
	for from := range all {
		switch {
		case all[from].SharesHost:
		case all[from].Kind == devices.CPU:
			hardware.CopyLoad[from] = 1 // it copies on the cores that run its kernels
		default:
			hardware.CopyLoad[sched.CPU] = copyLoad
		}
		for to := range all {
			if from != to && (from == sched.CPU || to == sched.CPU || p.Direct(from, to)) {
				speed := p.copySpeed(from, to)
				hardware.Links[from][to] = sim.Link{Latency: sim.Duration(speed.Fixed), Bandwidth: 1 / max(speed.PerWork, 1e-15)}
			}
		}
	}
	return hardware
}

// copySpeed takes a copy between two accelerators to be as slow as the slower of their links.
func (p *Profiler) copySpeed(from, to int) Speed {
	out, in := p.Link(from), p.Link(to)
	return Speed{Fixed: max(out.ToHost.Fixed+out.Delay, in.ToDevice.Fixed+in.Delay), PerWork: max(out.ToHost.PerWork, in.ToDevice.PerWork)}
}

// Direct implements taskrt.Links.
func (p *Profiler) Direct(from, to int) bool { return p.peers[to]>>from&1 != 0 }

// Observe implements taskrt.Links.
func (p *Profiler) Observe(from, to, bytes int, took time.Duration) {
	if from == sched.CPU || to == sched.CPU {
		p.links[from+to].observe(from == sched.CPU, bytes, took.Seconds())
	}
}

// Predict implements taskrt.Links.
func (p *Profiler) Predict(from, to, bytes int) time.Duration {
	return sim.Duration(p.copySpeed(from, to).Seconds(float64(bytes)))
}
