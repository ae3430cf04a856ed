package tandem

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/internal/units"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Result is the account of a run.
type Result struct {
	Plan *Plan
	// Setup is the time spent planning, compiling and profiling. Time is the rest:
	// from the first submission until the last task ended.
	Setup, Time time.Duration
	// Planning is the real time that the policy lookahead spent on plans while the run
	// lasted. It is part of a live run's Time, and comes on top of a simulated one's.
	Planning time.Duration
	// Devices has the CPU first, and idle devices too.
	Devices []Usage
	// Ranks is nil in a job of one rank. Otherwise Devices sums theirs, Time lasts until the
	// last has ended, and Plan is this rank's for its own devices.
	Ranks []RankUsage
	// Joules is the sum over the devices whose energy is known.
	Joules float64
	// Host is set if the runtime has a limit of the host's memory.
	Host *HostUsage
	// Bounds is set by a simulation.
	Bounds *Bounds
	// Rounds has those of each Until that is inside no other loop. It is nil in a simulation.
	Rounds []int
	// Notes tells, for one, of a loop that reached its limit.
	Notes []string
}

// String gives the time and the plan, in one line.
func (r *Result) String() string { return fmt.Sprintf("%s for %v", units.Duration(r.Time), r.Plan) }

// Usage is what a device did in a run, apart from profiling. All CPU workers are
// one device.
type Usage struct {
	ID           string
	Tasks, Items int64
	// BytesIn and BytesOut entered and left the device's memory while the run
	// lasted, also on behalf of other runs at the same time.
	BytesIn, BytesOut int64
	// Busy is summed over the device's workers.
	Busy time.Duration
	// Joules is what the whole device used while the run lasted, or 0 if that is not known.
	Joules float64
}

// Measure is Run with an account. If the run fails, the account of what was done
// comes with the error.
func (rt *Runtime) Measure(ctx context.Context, s Step) (*Result, error) {
	return rt.measure(ctx, s, nil)
}

func (rt *Runtime) measure(ctx context.Context, s Step, backup *run.Backup) (*Result, error) {
	start, engine := time.Now(), rt.run().Engine()
	m, err := rt.run().NewMeasured(ctx, s.step, backup)
	if err != nil {
		return nil, err
	}
	usage := func(device int, before Usage) Usage {
		tasks, items, busy := m.Account(device)
		in, out := engine.Moved(device)
		return Usage{ID: before.ID, Tasks: tasks - before.Tasks, Items: items - before.Items, Busy: busy - before.Busy, BytesIn: in - before.BytesIn, BytesOut: out - before.BytesOut}
	}
	r := &Result{Plan: m.Plan()}
	for d, info := range rt.Devices() {
		r.Devices = append(r.Devices, usage(d, Usage{ID: info.ID}))
	}
	var traffic cluster.Traffic
	if m.Shared() {
		traffic = rt.run().Node().Traffic() // before any rank can start
		if err := m.Barrier(); err != nil {
			return nil, err
		}
	}
	joules, host := rt.run().Profiler().StartMeter(), rt.hostUsage()
	r.Setup, r.Planning = time.Since(start), engine.Planning()
	err = m.Run(ctx)
	r.Time, r.Planning, r.Host = time.Since(start)-r.Setup, engine.Planning()-r.Planning, rt.hostUsage().since(host)
	r.Rounds, r.Notes = m.Loops()
	for d := range r.Devices {
		r.Devices[d] = usage(d, r.Devices[d])
		r.Devices[d].Joules = joules(d, r.Time)
	}
	if err == nil && m.Shared() {
		err = rt.accountRanks(m, r, traffic)
	}
	r.sumJoules()
	return r, err
}

func (r *Result) sumJoules() {
	for _, d := range r.Devices {
		r.Joules += d.Joules
	}
}

// accountRanks turns this rank's account into that of all.
func (rt *Runtime) accountRanks(m *run.Measured, r *Result, before cluster.Traffic) (err error) {
	node := rt.run().Node()
	now := node.Traffic()
	mine := RankUsage{
		Host: node.Host(node.Rank()), Devices: r.Devices, Notes: rt.Notes(),
		Messages: now.Messages - before.Messages, BytesSent: now.BytesSent - before.BytesSent, BytesReceived: now.BytesReceived - before.BytesReceived,
	}
	_, mine.PeakBytes = rt.run().Engine().HostBytes()
	if r.Ranks, err = run.Gather(m, mine); err != nil {
		return err
	}
	analyze.Note(r.Plan, "the plan and its prediction are for one rank's devices, as if they had all the work")
	r.Devices = sumOver(r.Ranks)
	for rank, theirs := range r.Ranks {
		for _, note := range theirs.Notes {
			if !slices.Contains(mine.Notes, note) {
				r.Notes = append(r.Notes, fmt.Sprintf("rank %d: %s", rank, note))
			}
		}
	}
	return nil
}

// RankUsage is what a rank did in a run.
type RankUsage struct {
	Host    string
	Devices []Usage
	// Messages and BytesSent count what it passed on for others too.
	Messages, BytesSent, BytesReceived int64
	// PeakBytes is the most that arrays have taken of its host's memory, but for borrowed slices.
	// A simulation leaves it 0.
	PeakBytes int64
	Notes     []string
}

// sumOver adds up the ranks' devices by their ids.
func sumOver(ranks []RankUsage) (sums []Usage) {
	for _, rank := range ranks {
		for _, d := range rank.Devices {
			i := slices.IndexFunc(sums, func(sum Usage) bool { return sum.ID == d.ID })
			if i < 0 {
				i, sums = len(sums), append(sums, Usage{ID: d.ID})
			}
			sum := &sums[i]
			sum.Tasks, sum.Items, sum.Busy, sum.Joules = sum.Tasks+d.Tasks, sum.Items+d.Items, sum.Busy+d.Busy, sum.Joules+d.Joules
			sum.BytesIn, sum.BytesOut = sum.BytesIn+d.BytesIn, sum.BytesOut+d.BytesOut
		}
	}
	return sums
}

// HostUsage is the account of a runtime that has a limit of the host's memory.
type HostUsage struct {
	// Peak is the most that its arrays ever took of Limit.
	Limit, Peak int64
	// BytesRead and BytesWritten came from the spill folder and went there.
	BytesRead, BytesWritten int64
}

// hostUsage returns the account so far, or nil if there is no limit.
func (rt *Runtime) hostUsage() *HostUsage {
	options := rt.run().Engine().Host()
	if options.Disk == nil {
		return nil
	}
	u := &HostUsage{Limit: options.Limit}
	_, u.Peak = rt.run().Engine().HostBytes()
	u.BytesRead, u.BytesWritten = options.Disk.Moved()
	return u
}

// since leaves out what had been moved earlier.
func (u *HostUsage) since(earlier *HostUsage) *HostUsage {
	if u != nil {
		u.BytesRead, u.BytesWritten = u.BytesRead-earlier.BytesRead, u.BytesWritten-earlier.BytesWritten
	}
	return u
}

// Stats is a runtime's account at one moment. Its counts run from Open.
type Stats struct {
	At time.Time
	// Pending counts the tasks that were submitted and have not ended, but for tasks' children.
	// It may lag by a few for each worker that is busy.
	Pending int
	// Devices has the CPU first.
	Devices []DeviceStats
	// Host is set if the runtime has a limit of the host's memory.
	Host *HostUsage
}

// DeviceStats is what a device has done. Its load between two moments is the growth of
// Busy, over Workers times the time between them.
type DeviceStats struct {
	ID                string
	Workers           int
	Tasks             int64
	BytesIn, BytesOut int64
	// Busy is summed over the workers, and includes the tasks that are running.
	Busy time.Duration
}

// Stats may be called at any time, from any goroutine. It holds up no worker.
func (rt *Runtime) Stats() Stats {
	stats := Stats{At: time.Now(), Pending: rt.run().Engine().Pending(), Host: rt.hostUsage()}
	for d, info := range rt.run().Machine().Devices {
		device := DeviceStats{ID: info.ID, Workers: 1}
		if d == sched.CPU {
			device.Workers = info.Units
		}
		device.Tasks, device.Busy = rt.run().Engine().Load(d)
		device.BytesIn, device.BytesOut = rt.run().Engine().Moved(d)
		stats.Devices = append(stats.Devices, device)
	}
	return stats
}
