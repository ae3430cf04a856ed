package profile

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// sensors is what is known of the devices' power, and of other processes' use of them.
type sensors struct {
	// power is nil unless energy is to be saved.
	power []sim.Power
	// others has, by device, the bits of the fraction of the time that others keep it busy.
	others []atomic.Uint64

	mu sync.Mutex
	// read is when the cards were last read.
	read time.Time
}

// These stand in for what no sensor tells: a core of a recent server, and a mid-range card.
var assumedCore, assumedCard = sim.Power{Idle: 2, Busy: 8}, sim.Power{Idle: 30, Busy: 200}

func (p *Profiler) startSensors() {
	if p.others = make([]atomic.Uint64, len(p.config.Devices)); !p.config.SaveEnergy {
		return
	}
	for d, info := range p.config.Devices {
		power, cores := assumedCard, float64(info.Units)
		if r, ok := p.reading(d); ok && r.LimitWatts > r.Watts && r.Watts > 0 {
			// Few kernels reach a card's limit.
			power = sim.Power{Idle: r.Watts, Busy: r.Watts + 0.7*(r.LimitWatts-r.Watts)}
		} else {
			if info.Kind == devices.CPU {
				power = sim.Power{Idle: cores * assumedCore.Idle, Busy: cores * assumedCore.Busy}
			}
			p.config.Note(fmt.Sprintf("the power of %s is not measured: it is taken as %v W idle and %v W busy", info.ID, power.Idle, power.Busy))
		}
		p.power = append(p.power, power)
	}
}

func (p *Profiler) monitored(device int) (devices.Card, bool) {
	card := p.config.Devices[device].Card
	return card, p.config.Monitor != nil && card != devices.Card{}
}

func (p *Profiler) reading(device int) (devices.Reading, bool) {
	card, ok := p.monitored(device)
	if !ok {
		return devices.Reading{}, false
	}
	r, err := p.config.Monitor.Read(card)
	return r, err == nil
}

// IdleWatts returns what all devices draw when idle, or 0 unless energy is to be saved.
func (p *Profiler) IdleWatts() (watts float64) {
	for _, power := range p.power {
		watts += power.Idle
	}
	return watts
}

// ReadLoad is called before a plan is made, and returns a note for each card that other processes
// are using. It reads the cards only if they have been idle for as long as a reading looks back,
// since our own load may pass for others'.
func (p *Profiler) ReadLoad(idleFor func() time.Duration) (notes []string) {
	const lookBack, noticeable = 1500 * time.Millisecond, 0.1
	if p.config.Monitor == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if idleFor() >= lookBack && time.Since(p.read) >= lookBack {
		p.read = time.Now()
		for d := range p.others {
			if r, ok := p.reading(d); ok && r.OthersLoad >= noticeable {
				p.others[d].Store(math.Float64bits(min(r.OthersLoad, 1)))
			} else if ok {
				p.others[d].Store(0)
			}
		}
	}
	for d, info := range p.config.Devices {
		if others := p.slowdown(d) - 1; others > 0 {
			notes = append(notes, fmt.Sprintf("other processes keep %s %.0f%% busy, so it counts as that much slower", info.ID, 100*others))
		}
	}
	return notes
}

// slowdown follows from a card's being shared in turns: beside a process that keeps it
// busy, ours gets half of the time.
func (p *Profiler) slowdown(device int) float64 {
	return 1 + math.Float64frombits(p.others[device].Load())
}

// Undisturbed returns what work would have taken with the device to itself.
func (p *Profiler) Undisturbed(device int, took time.Duration) time.Duration {
	return time.Duration(float64(took) / p.slowdown(device))
}

// Cost is that of work that would take so long with the device to itself.
func (p *Profiler) Cost(device int, took time.Duration) sched.Cost {
	cost := sched.Cost{Time: time.Duration(float64(took) * p.slowdown(device))}
	if p.power != nil {
		cost.Joules = (&sim.Machine{Devices: p.config.Devices, Power: p.power}).Joules(device, took.Seconds())
	}
	return cost
}

// energy returns a card's count of joules, or NaN.
func (p *Profiler) energy(device int) float64 {
	if card, ok := p.monitored(device); ok {
		if joules, err := p.config.Monitor.Energy(card); err == nil {
			return joules
		}
	}
	return math.NaN()
}

// StartMeter is called at the start of a run. What it returns gives a device's joules at the
// end, or 0. For a run too short for the steps of a card's count, it takes the power now.
func (p *Profiler) StartMeter() (joules func(device int, took time.Duration) float64) {
	start := make([]float64, len(p.others))
	for d := range start {
		start[d] = p.energy(d)
	}
	return func(device int, took time.Duration) float64 {
		if took >= 500*time.Millisecond {
			if used := p.energy(device) - start[device]; used > 0 {
				return used
			}
		}
		r, _ := p.reading(device)
		return r.Watts * took.Seconds()
	}
}
