package sched

import (
	"math"
	"slices"
	"time"
)

// EarliestFinish holds the settings of dm, dmda, dmdar and dmdas, which give each
// task to the worker that is expected to end it first. Its New is a Factory:
//
//	sched.EarliestFinish{TransferWeight: 2, ReadyFirst: true}.New
type EarliestFinish struct {
	// IgnoreTransfers places tasks as if data were everywhere, as dm does.
	IgnoreTransfers bool
	// TransferWeight (beta) is how often the time of transfers counts again, on
	// top of the delay that they cause. Parse sets 1.
	TransferWeight float64
	// EnergyWeight (gamma) is the time that saving a joule is worth. By default it
	// is the time in which the idle machine uses one.
	EnergyWeight time.Duration
	// ReadyFirst makes a worker prefer tasks whose inputs have arrived, as in dmdar.
	ReadyFirst bool
	// ByPriority sorts each worker's tasks, as in dmdas.
	ByPriority bool
	// NoProbes believes the models: a device that seems far slower is never tried.
	NoProbes bool
}

// New makes the policy.
func (s EarliestFinish) New(m Machine) Policy {
	top := newTopology(m)
	p := &earliestFinish{topology: top, settings: s, queues: make([]workerQueue, len(m.Workers))}
	for w := range p.queues {
		p.queues[w].device = top.deviceOf[w]
		p.queues[w].place = slices.Index(top.deviceOf[w].workers, w)
	}
	p.unplaced, p.prober = newStealing(top, true), newProber(m, top)
	if !s.IgnoreTransfers {
		// StarPU's guess at contention: all accelerators use one bus, both ways.
		p.contention = time.Duration(2 * top.accelerators)
	}
	if s.EnergyWeight == 0 && m.IdleWatts > 0 {
		p.settings.EnergyWeight = time.Duration(float64(time.Second) / m.IdleWatts)
	}
	p.settings.ReadyFirst = s.ReadyFirst && top.accelerators > 0
	return p
}

// earliestFinish reads the workers' queues without their locks. Two simultaneous pushes may
// therefore choose the same worker, which later pushes even out.
type earliestFinish struct {
	*topology
	settings EarliestFinish
	// contention multiplies the time of transfers.
	contention time.Duration
	queues     []workerQueue
	// unplaced holds tasks that have no prediction and are not needed as samples.
	unplaced *stealing
	prober   *prober
}

// placement is a device's best worker for a task, and its score.
type placement struct {
	worker int
	// wait is how long the worker would stand idle for the inputs.
	wait time.Duration
	// score is the expected end and the penalties, in nanoseconds from now.
	score float64
}

func (p *earliestFinish) Push(now time.Duration, t Task, from int) int {
	c := p.classOf(t)
	if len(c.devices) == 1 {
		if q := estimateOn(t, c.devices[0]); q.known {
			b := p.placement(now, t, from, q)
			return p.assign(now, b.worker, entry{task: t, length: b.wait + q.Time})
		}
		return p.pushUncalibrated(now, t, from, []estimate{{device: c.devices[0]}})
	}
	var estimateSpace [usualDevices]estimate
	estimates, calibrated := appendEstimates(estimateSpace[:0], t, c)
	if !calibrated {
		return p.pushUncalibrated(now, t, from, estimates)
	}
	var placementSpace [usualDevices]placement
	placements, winner := placementSpace[:0], 0
	for i, q := range estimates {
		if placements = append(placements, p.placement(now, t, from, q)); placements[i].score < placements[winner].score {
			winner = i
		}
	}
	if !p.settings.NoProbes {
		winner = p.prober.divert(t, from, estimates, winner)
	}
	return p.assign(now, placements[winner].worker, entry{task: t, length: placements[winner].wait + estimates[winner].Time})
}

func (p *earliestFinish) placement(now time.Duration, t Task, from int, q estimate) (b placement) {
	var transfer time.Duration
	if p.contention > 0 {
		transfer = p.contention * t.Missing(q.device.id).Time
	}
	// The releasing worker is asked first and so wins ties: it has the inputs in
	// its cache, and needs no waking.
	workers, at := q.device.workers, p.firstAsked(q.device, from)
	soonest := time.Duration(math.MaxInt64)
	for range workers {
		if busy := p.queues[workers[at]].busyFor(now); busy < soonest {
			if b.worker, soonest = workers[at], busy; busy == 0 {
				break
			}
		}
		if at++; at == len(workers) {
			at = 0
		}
	}
	b.wait = max(0, transfer-soonest)
	b.score = float64(soonest+b.wait+q.Time) +
		float64(p.settings.TransferWeight*float64(transfer)) + float64(float64(p.settings.EnergyWeight)*q.Joules)
	return b
}

// firstAsked returns the index among a device's workers at which a search starts.
func (p *earliestFinish) firstAsked(d *device, from int) int {
	if from != None && p.deviceOf[from] == d {
		return p.queues[from].place
	}
	return 0
}

// maxSamples is how many tasks without a prediction may wait for one worker.
const maxSamples = 2

// pushUncalibrated gives the task to the least loaded worker of the devices that
// lack a prediction. If those have enough to learn from, it goes to whichever
// worker is free first: thousands may come before the first has ended, and to
// place them all by a guess could cost the whole run.
func (p *earliestFinish) pushUncalibrated(now time.Duration, t Task, from int, estimates []estimate) int {
	best, lowest := None, math.Inf(1)
	for _, q := range estimates {
		if q.known {
			continue
		}
		workers, first := q.device.workers, p.firstAsked(q.device, from)
		for i := 0; i < len(workers) && lowest > 0; i++ {
			w := workers[(first+i)%len(workers)]
			if s := &p.queues[w]; s.samples.Load() < maxSamples {
				if load := float64(s.load()) / float64(q.device.nominalSpeed()); load < lowest {
					best, lowest = w, load
				}
			}
		}
	}
	if best == None {
		return p.unplaced.Push(now, t, from)
	}
	return p.assign(now, best, entry{task: t, length: minTaskTime, sample: true})
}

func (p *earliestFinish) assign(now time.Duration, worker int, b entry) int {
	s := &p.queues[worker]
	if p.settings.ByPriority {
		b.priority = b.task.Priority()
	}
	b.task.Prefetch(s.device.id)
	s.enqueue(now, b)
	return worker
}

func (p *earliestFinish) Pop(now time.Duration, worker int) Task {
	s := &p.queues[worker]
	b := s.take(p.settings.ReadyFirst)
	if b.task == nil {
		if b = p.stealLate(now, s); b.task == nil {
			if b.task = p.unplaced.Pop(now, worker); b.task == nil {
				return nil
			}
			b.length = estimateOn(b.task, s.device).Time
		}
	}
	s.start(now, b.length)
	return b.task
}

// stealLate takes a task that another worker of the same device should have started
// by now. That one may be asleep, or the system may have taken its core. As the
// two share a memory and a model, the placement still holds.
func (p *earliestFinish) stealLate(now time.Duration, s *workerQueue) entry {
	workers, at := s.device.workers, s.place
	for range len(workers) - 1 {
		if at++; at == len(workers) {
			at = 0
		}
		if other := &p.queues[workers[at]]; other.late(now) {
			if b := other.take(false); b.task != nil {
				return b
			}
		}
	}
	return entry{}
}

func (p *earliestFinish) Ended(now time.Duration, _ Task, worker int) { p.queues[worker].end(now) }
