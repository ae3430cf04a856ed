package tandem

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Monitor gives the runtime a way to read its cards' sensors, such as that of package
// devices/nvml. With one, a card that other processes are using gets a smaller
// share, and runs report their energy. The caller closes it, after the runtime.
func Monitor(m devices.Monitor) Option {
	return func(c *config) error {
		c.monitor = m
		return nil
	}
}

// Objective is what plans and the policies of the dm family try to save.
type Objective = analyze.Objective

// The objectives.
const (
	Time   = analyze.Time
	Energy = analyze.Energy
)

// Minimize sets the objective. The default is Time. For Energy, a card's power comes from
// the Monitor, and that of the CPU is assumed.
func Minimize(o Objective) Option {
	return func(c *config) (err error) {
		c.objective, err = analyze.ParseObjective(string(o))
		return err
	}
}

// sensors is what a runtime knows of its devices' power, and of others' use of them.
type sensors struct {
	rt      *Runtime
	monitor devices.Monitor // or nil
	// power is nil unless the objective is energy.
	power []sim.Power
	// others has, by device, the bits of the fraction of the time that others keep it busy.
	others []atomic.Uint64

	mu sync.Mutex
	// read is when the cards were last read.
	read time.Time
}

// These stand in for what no sensor tells: a core of a recent server, and a mid-range card.
var assumedCore, assumedCard = sim.Power{Idle: 2, Busy: 8}, sim.Power{Idle: 30, Busy: 200}

func newSensors(rt *Runtime, monitor devices.Monitor) *sensors {
	s := &sensors{rt: rt, monitor: monitor, others: make([]atomic.Uint64, len(rt.devices))}
	if rt.machine.Objective != Energy {
		return s
	}
	for d, info := range rt.machine.Devices {
		power, cores := assumedCard, float64(info.Units)
		if r, ok := s.reading(d); ok && r.LimitWatts > r.Watts && r.Watts > 0 {
			// Few kernels reach a card's limit.
			power = sim.Power{Idle: r.Watts, Busy: r.Watts + 0.7*(r.LimitWatts-r.Watts)}
		} else {
			if info.Kind == devices.CPU {
				power = sim.Power{Idle: cores * assumedCore.Idle, Busy: cores * assumedCore.Busy}
			}
			rt.notes.add(fmt.Sprintf("the power of %s is not measured: it is taken as %v W idle and %v W busy", info.ID, power.Idle, power.Busy))
		}
		s.power = append(s.power, power)
	}
	return s
}

func (s *sensors) reading(device int) (devices.Reading, bool) {
	card := s.rt.machine.Devices[device].Card
	if s.monitor == nil || card == (devices.Card{}) {
		return devices.Reading{}, false
	}
	r, err := s.monitor.Read(card)
	return r, err == nil
}

func (s *sensors) idleWatts() (watts float64) {
	for _, p := range s.power {
		watts += p.Idle
	}
	return watts
}

// refresh is called before a plan is made. It reads the cards only if the runtime has
// been idle for as long as a reading looks back, since our own load may pass for others'.
func (s *sensors) refresh() {
	const lookBack = 1500 * time.Millisecond
	if s.monitor == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rt.engine.AcceleratorsIdleFor() < lookBack || time.Since(s.read) < lookBack {
		return
	}
	s.read = time.Now()
	for d := range s.others {
		if r, ok := s.reading(d); ok {
			const noticeable = 0.1
			if r.OthersLoad < noticeable {
				r.OthersLoad = 0
			}
			s.others[d].Store(math.Float64bits(min(r.OthersLoad, 1)))
		}
	}
}

// slowdown follows from a card's being shared in turns: beside a process that keeps it
// busy, ours gets half of the time.
func (s *sensors) slowdown(device int) float64 {
	return 1 + math.Float64frombits(s.others[device].Load())
}

func (s *sensors) remark(plan *Plan) {
	for d, info := range s.rt.machine.Devices {
		if others := s.slowdown(d) - 1; others > 0 {
			analyze.Note(plan, "other processes keep %s %.0f%% busy, so it counts as that much slower", info.ID, 100*others)
		}
	}
}

// undisturbed returns what work would have taken with the device to itself.
func (s *sensors) undisturbed(device int, took time.Duration) time.Duration {
	return time.Duration(float64(took) / s.slowdown(device))
}

// cost is that of work that would take so long with the device to itself.
func (s *sensors) cost(device int, took time.Duration) sched.Cost {
	cost := sched.Cost{Time: time.Duration(float64(took) * s.slowdown(device))}
	if s.power != nil {
		cost.Joules = (&sim.Machine{Devices: s.rt.machine.Devices, Power: s.power}).Joules(device, took.Seconds())
	}
	return cost
}

// meter has the cards' counts of energy at the start of a run, or NaN.
type meter struct {
	*sensors
	start []float64
}

func (s *sensors) count(device int) float64 {
	if card := s.rt.machine.Devices[device].Card; s.monitor != nil && card != (devices.Card{}) {
		if joules, err := s.monitor.Energy(card); err == nil {
			return joules
		}
	}
	return math.NaN()
}

func (s *sensors) startMeter() meter {
	m := meter{sensors: s}
	for d := range s.others {
		m.start = append(m.start, s.count(d))
	}
	return m
}

// joules takes the power now for that of a run too short for the count's steps.
func (m meter) joules(device int, took time.Duration) float64 {
	if took >= 500*time.Millisecond {
		if used := m.count(device) - m.start[device]; used > 0 {
			return used
		}
	}
	r, _ := m.reading(device)
	return r.Watts * took.Seconds()
}
