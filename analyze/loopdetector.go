package analyze

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
)

// signature digests what a plan depends on. Two programs with one signature only share
// a plan, which is right for any program, so a collision costs no more than time.
type signature uint64

func (s signature) with(n uint64) signature {
	s = (s ^ signature(n)) * 0x9E3779B97F4A7C15 // odd, and otherwise arbitrary
	return s ^ s>>29
}

func (s signature) call(c *program.Call) signature {
	s = s.with(uint64(uintptr(unsafe.Pointer(c.Kernel))))
	return s.with(uint64(c.Over.Hi[0])).with(uint64(c.Over.Hi[1])<<32 ^ uint64(c.Over.Hi[2]))
}

// signatures returns those of a program on these very arrays, and on any of their shapes.
// fresh is set if all that it uses is on the host and nowhere else.
func signatures(o *program.Outline) (exact, alike signature, fresh bool) {
	fresh = true
	view := func(v *data.View) {
		alike, exact = alike.with(uint64(v.Len())), exact.with(v.Datum.Serial).with(uint64(v.Offset))
		fresh = fresh && v.Datum.OnHostOnly()
	}
	for _, item := range o.Items {
		alike = alike.with(math.Float64bits(item.Weight))
		switch n := item.Node.(type) {
		case *program.Call:
			// An integer may change the work, as the length of an inner loop does.
			alike = alike.call(n).with(uint64(math.Ilogb(n.Bind(false).Work)))
			for _, a := range n.Args {
				if a.View != nil {
					view(a.View)
				}
			}
		case program.Task:
			for _, u := range n.Uses() {
				view(u.View)
			}
		case program.Sync:
			for _, v := range n {
				view(v)
			}
		}
	}
	return exact.with(uint64(alike)), alike, fresh
}

// longestCycle is the most steps and host accesses in a round of a loop that can be found.
const longestCycle = 64

// LoopDetector finds the loops that a Go program makes around Run and Submit. Each call of such
// a loop may be too short to repay its copies, so after a few rounds they are planned
// together, as if the loop would go on for some times as long again. It also caches the plans of
// single programs. The zero value is ready to use, and goroutines may share it.
type LoopDetector struct {
	mu sync.Mutex
	// recent is a ring of the last signatures, and count the number so far.
	recent [longestCycle]signature
	count  int
	// The last streak signatures each repeated the one that came period before.
	period, streak int
	// due is the round at which the loop is next planned, unless it has been long since then.
	due     int
	planned time.Time

	// record has the steps of a round while it is being gathered. They keep their arrays
	// alive, so expiry drops it if the loop has ended meanwhile.
	record []program.Step
	expiry *time.Timer

	// loop is the choice for the signatures of round, made after so many rounds.
	loop  *Choice
	round []signature
	after int
	// fresh has the choices for single programs whose data is all on the host.
	fresh cache.Map[signature, *freshChoice]
}

type freshChoice struct {
	*Choice
	uses int
}

// see returns the steps of a round when it is time to plan them, and the rounds so far.
func (d *LoopDetector) see(s signature, step func() program.Step) (round []program.Step, rounds int) {
	back := func(n int) signature { return d.recent[(d.count-n)%longestCycle] }
	if d.period > 0 && back(d.period) == s {
		d.streak++
	} else {
		d.period, d.streak, d.due, d.record = 0, 1, 2, nil
		for n := min(d.count, longestCycle); n > 0; n-- {
			if back(n) == s {
				d.period = n
			}
		}
	}
	d.recent[d.count%longestCycle], d.count = s, d.count+1
	const staleAfter = 2 * time.Second
	if d.period == 0 || d.streak < d.period {
		return nil, 0
	}
	if rounds = 1 + d.streak/d.period; d.record == nil && rounds < d.due && time.Since(d.planned) < staleAfter {
		return nil, 0
	}
	if d.record = append(d.record, step()); len(d.record) < d.period {
		d.dropRecordLater()
		return nil, 0
	}
	round, d.record, d.due, d.planned = d.record, nil, 2*rounds, time.Now()
	return round, rounds
}

func (d *LoopDetector) dropRecordLater() {
	const patience = 10 * time.Second
	if d.expiry == nil {
		d.expiry = time.AfterFunc(patience, d.Forget)
	}
	d.expiry.Reset(patience)
}

// Forget drops the steps that it holds, and so their arrays.
func (d *LoopDetector) Forget() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.record = nil; d.expiry != nil {
		d.expiry.Stop()
	}
}

// Accessed is told of what the program reads or changes on the host.
func (d *LoopDetector) Accessed(u data.Use) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.count == 0 {
		return
	}
	step := func() program.Step {
		return program.Step{Node: program.Seq{{Node: program.Changed(u)}, {Node: program.Host(nil)}}}
	}
	s := signature(u.Mode).with(u.View.Datum.Serial).with(uint64(u.View.Len()))
	if d.recent[(d.count-1)%longestCycle] == s {
		return // as when it reads one element after another
	}
	if round, _ := d.see(s, step); round != nil {
		d.record, d.due = slices.Delete(round, 0, 1), 0 // the next step completes it again
		d.dropRecordLater()
	}
}

// Planner times what a request needs and chooses for it. With mayRun set, the request is about to
// run, so that it may be timed on its real work.
type Planner func(r Request, mayRun bool) (*Choice, error)

// Choose returns the choice for a program, whose submitter waits for it next if awaited is set.
// trivial is the request's TrivialChoice.
func (d *LoopDetector) Choose(r Request, trivial *Choice, awaited bool, plan Planner) (*Choice, error) {
	exact, alike, fresh := signatures(r.Outline)
	d.mu.Lock()
	round, rounds := d.see(exact, func() program.Step {
		step := r.Outline.Step.Forced("", nil)
		if awaited {
			return program.Step{Node: program.Seq{step, {Node: program.Host(nil)}}}
		}
		return step
	})
	var members []signature
	for n := 1; n <= len(round); n++ {
		members = append(members, d.recent[(d.count-n)%longestCycle])
	}
	known, incumbent := trivial, d.loop
	if slices.Contains(d.round, exact) && d.streak >= d.period && d.period > 0 {
		if known = d.loop; searchIsDue(d.loop, d.after, rounds) {
			incumbent = nil
		}
	} else if incumbent = nil; known == nil && fresh {
		if c, ok := d.fresh.Get(alike); ok {
			// It is made again now and then, as the models improve.
			if c.uses++; c.uses&(c.uses-1) != 0 && c.uses%1024 != 0 {
				known = c.Choice
			}
		}
	}
	d.mu.Unlock()

	switch {
	case round != nil && !r.Outline.Loops:
		if choice := planLoop(r.Machine, round, rounds, incumbent, plan); choice != nil {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.loop, d.round, d.after = choice, members, rounds
			return choice, nil
		}
	case known != nil:
		return known, nil
	}
	if trivial != nil {
		return trivial, nil
	}
	choice, err := plan(r, true)
	if err == nil && fresh && !choice.Unsure {
		d.keep(alike, choice)
	}
	return choice, err
}

func (d *LoopDetector) keep(s signature, choice *Choice) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if kept, ok := d.fresh.Get(s); ok {
		kept.Choice = choice
	} else {
		d.fresh.Put(s, &freshChoice{choice, 2})
	}
}

// searchIsDue reports whether a loop's choice, made after so many rounds, is to be sought in
// full. A search may spend a share of the whole loop's time, so it comes only as that multiplies.
func searchIsDue(c *Choice, after, rounds int) bool {
	if c.Plan == nil {
		return true
	}
	doublings := 3
	if c.Layout(0).Dynamic { // which cannot be revised
		doublings = 1
	}
	return bits.Len(uint(rounds)/2)/doublings != bits.Len(uint(after)/2)/doublings
}

// planLoop revises the incumbent, if there is one. It returns nil if the loop cannot be planned.
// Its steps then meet the cause themselves.
func planLoop(m *Machine, round []program.Step, rounds int, incumbent *Choice, plan Planner) *Choice {
	const optimism = 4
	if incumbent != nil && incumbent.Layout(0).Dynamic {
		return incumbent
	}
	r, err := m.Request(program.Step{Node: program.Repeat(optimism*rounds, program.Step{Node: program.Seq(round)})})
	if err != nil {
		return nil
	}
	if trivial := r.TrivialChoice(); trivial != nil {
		return trivial
	}
	r.Resident, r.OneLayout = true, true
	if incumbent != nil {
		r.Incumbent = incumbent.Layout(0)
	}
	choice, err := plan(r, false)
	if err != nil || choice.Unsure {
		return nil
	}
	return choice
}
