package tandem

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/taskrt"
)

// pilot revises the choice of a run as its real times come in. It belongs to the
// submitting goroutine. The nil pilot revises nothing.
type pilot struct {
	strategy Strategy
	// paced is set if the submitter may wait for the devices.
	paced bool

	// revised, if not nil, holds for the rest of a phase.
	revised *analyze.Choice
	phase   int
	// watching is the loop whose launches are tallied, if any.
	watching *course
	tallies  map[sizedModel]*tally
	// probe, if not nil, takes the launches instead.
	probe *tally

	// learned counts the calls that were timed on their real work.
	learned int
	// weightiest is the longest of the plans made for want of one for the whole, and
	// planned their sum.
	weightiest *Plan
	planned    Forecast
	moves      int
}

func (e *execution) steer(r request, paced bool) {
	if r.steerable() {
		e.pilot = &pilot{strategy: r.Strategy, paced: paced}
	}
}

func (p *pilot) revision(phase int) *analyze.Choice {
	if p == nil || p.phase != phase {
		return nil
	}
	return p.revised
}

// report tells what became of the plan.
func (p *pilot) report(r *Result) {
	if p == nil {
		return
	}
	if w := p.weightiest; w != nil {
		plan := r.Plan
		plan.Phase, plan.Phases, plan.Reason, plan.Forecast, plan.Candidates = w.Phase, nil, w.Reason, p.planned, nil
		plan.RGC, plan.RGD, plan.Beta = w.RGC, w.RGD, w.Beta
		plan.Notes = slices.DeleteFunc(plan.Notes, analyze.IsUntimedNote)
		analyze.Note(plan, "the devices were timed on the first of the work, and the plan was made after that")
	}
	if p.moves > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("the devices' speeds changed, so the cut moved (times: %d)", p.moves))
	}
}

// replan makes a choice for a part of the program, whose results stay where they are made.
func (p *pilot) replan(m *analyze.Machine, part program.Step, incumbent *analyze.Layout) (*analyze.Choice, error) {
	outline, err := program.NewOutline(unforced(Step{part}).step)
	if err != nil {
		return nil, err
	}
	const leastEffort = 500
	choice, err := m.Choose(analyze.Request{Outline: outline, Strategy: p.strategy, Resident: true, Effort: leastEffort, Incumbent: incumbent, OneWay: true})
	if err == nil && incumbent == nil {
		plan := choice.Plan
		p.planned.Predicted, p.planned.Bytes, p.planned.Joules = p.planned.Predicted+plan.Predicted, p.planned.Bytes+plan.Bytes, p.planned.Joules+plan.Joules
		if p.weightiest == nil || plan.Predicted > p.weightiest.Predicted {
			p.weightiest = plan
		}
	}
	return choice, err
}

// tally sums the launches of calls of one size on one device.
type tally struct {
	device   int
	callWork float64
	// planned is the speed on which the layout rests. It is zero for a probe.
	planned profile.Speed
	// launchWork is the mean work of a launch in the last lap that had any.
	launchWork float64

	mu            sync.Mutex
	launches      int
	work, seconds float64
}

func (p *pilot) tallyOf(b *program.Bound, on *build, device int) *tally {
	switch {
	case p == nil:
		return nil
	case p.probe != nil || p.watching == nil:
		return p.probe
	}
	key := sizedModel{on.speeds, math.Ilogb(b.Work)}
	if speed, known := on.speeds.For(b.Work); known && p.tallies[key] == nil {
		p.tallies[key] = &tally{device: device, callWork: b.Work, planned: speed}
	}
	return p.tallies[key]
}

// add reports whether the launch should correct the model as well.
func (t *tally) add(work, seconds, crowded float64) bool {
	if t == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.launches, t.work, t.seconds = t.launches+1, t.work+work, t.seconds+seconds/t.planned.Stretch(crowded)
	return t.planned != profile.Speed{}
}

// take empties the tally.
func (t *tally) take() (launches int, work, seconds float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	launches, work, seconds = t.launches, t.work, t.seconds
	t.launches, t.work, t.seconds = 0, 0, 0
	if launches > 0 {
		t.launchWork = work / float64(launches)
	}
	return launches, work, seconds
}

// slowed returns the speed at which a launch takes factor times as long as planned. Lost
// time is charged to the work: as a fixed cost, no smaller share would seem to save it.
func (t *tally) slowed(factor float64) profile.Speed {
	if factor <= 1 || t.launchWork == 0 {
		return t.planned.Times(factor)
	}
	speed := t.planned
	speed.PerWork = factor*speed.PerWork + (factor-1)*speed.Fixed/t.launchWork
	return speed
}

// course is the pilot's view of a loop. The rounds of one that it watches go in laps,
// after each of which it compares the devices' times with the plan's.
type course struct {
	e    *execution
	loop *program.Loop
	set  *settings
	// learned is the pilot's count at the last plan, or -1 if the loop has had none.
	learned int
	// lost has the devices that were lost by then.
	lost uint64

	around *taskrt.Batch
	// previous is the end of the last lap but the one that is being submitted.
	previous       *taskrt.Task
	lapRounds, due int
	began, lapped  time.Time
	drift          analyze.Drift
}

// leastWatched is the rounds under which a loop ends before its cut could move.
const leastWatched = 6

func (p *pilot) begin(e *execution, l *program.Loop, set *settings) *course {
	if p == nil || l.Rounds() < 2 {
		return nil
	}
	c := &course{e: e, loop: l, set: set, learned: p.learned, lost: e.rt.engine.Lost()}
	if e.choice.Unsure && p.revision(e.phases.Current()) == nil {
		c.learned = -1
	}
	if _, layout := e.current(); p.watching == nil && l.Rounds() >= leastWatched && !layout.Strategy.Dynamic() {
		c.around, c.lapRounds, c.due, c.began = e.batch, 1, l.From+1, time.Now()
		c.lapped, p.watching, e.batch = c.began, c, e.batch.Nest(nil)
		c.forgetTallies()
	}
	return c
}

func (c *course) forgetTallies() {
	c.e.pilot.tallies, c.e.jobs = map[sizedModel]*tally{}, nil
	if w := c.e.pilot.watching; w != nil {
		w.drift.Forget()
	}
}

func (c *course) end() {
	if c != nil && c.around != nil {
		c.e.batch.Seal(nil)
		c.e.batch, c.e.pilot.watching = c.around, nil
	}
}

// before is called before each round.
func (c *course) before(round int) error {
	if c == nil || round == c.loop.From {
		return nil
	}
	e := c.e
	if lost := e.rt.engine.Lost(); c.learned != e.pilot.learned || c.lost != lost {
		c.learned, c.lost = e.pilot.learned, lost
		return c.revise(round, nil)
	}
	if c.around == nil || round < c.due || !c.endLap(round) {
		return nil
	}
	ratios := c.ratios()
	_, layout := e.current()
	left := time.Since(c.began).Seconds() * float64(c.loop.To-round) / float64(round-c.loop.From)
	if !c.drift.Observe(ratios, left) || layout.Strategy.Dynamic() {
		return nil
	}
	for key, t := range e.pilot.tallies {
		key.speeds.Set(t.callWork, t.slowed(c.drift.Slowdown(t.device)))
	}
	return c.revise(round, layout)
}

// endLap reports whether an earlier lap has run. One stays in flight, to keep the devices busy.
func (c *course) endLap(round int) bool {
	e, earlier := c.e, c.previous
	if earlier != nil && !e.pilot.paced && !earlier.Ended() {
		return false
	}
	c.previous, e.batch = e.batch.Seal(nil), c.around.Nest(nil)
	if earlier != nil {
		e.rt.engine.Await(e.ctx, earlier)
		if took := time.Since(c.lapped); took < c.drift.Lap() {
			c.lapRounds += (c.lapRounds + 1) / 2
		} else if took > 3*c.drift.Lap() {
			c.lapRounds -= c.lapRounds / 3
		}
		c.lapped = time.Now()
	}
	c.due = round + c.lapRounds
	return earlier != nil
}

// ratios returns each device's time over the planned one since the last lap, or 0 if it ran nothing.
func (c *course) ratios() []float64 {
	n := len(c.e.rt.devices)
	took, planned := make([]float64, n), make([]float64, n)
	for _, t := range c.e.pilot.tallies {
		launches, work, seconds := t.take()
		took[t.device] += seconds
		planned[t.device] += float64(launches)*t.planned.Fixed + work*t.planned.PerWork
	}
	for d := range took {
		took[d] /= max(planned[d], 1e-12)
	}
	return took
}

// revise plans the rounds that are left.
func (c *course) revise(round int, incumbent *analyze.Layout) error {
	e, start, rest := c.e, time.Now(), *c.loop
	rest.From = round
	p := e.pilot
	choice, err := p.replan(e.rt.machineOf(c.set.pool), program.Step{Node: &rest, Settings: c.set.Settings}, incumbent)
	if err != nil {
		return err
	}
	if incumbent != nil && choice.Layout(0) != incumbent {
		p.moves++
		e.rt.log.Info("the cut moved", "round", round)
	}
	p.revised, p.phase = choice, e.phases.Current()
	c.forgetTallies()
	if incumbent != nil {
		c.drift.Replanned(time.Since(start))
	}
	return nil
}
