package tandem

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/analyze"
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

// longestCycle is the most steps and host accesses in a round of a loop that habits see.
const longestCycle = 64

// habits finds the loops that a Go program makes around Run and Submit. Each call of such
// a loop may be too short to repay its copies, so after a few rounds they are planned
// together, as if the loop would go on for some times as long again.
type habits struct {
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
	loop  *analyze.Choice
	round []signature
	after int
	// fresh has the choices for single programs whose data is all on the host.
	fresh map[signature]*freshChoice
}

type freshChoice struct {
	*analyze.Choice
	uses int
}

// see returns the steps of a round when it is time to plan them, and the rounds so far.
func (h *habits) see(s signature, step func() program.Step) (round []program.Step, rounds int) {
	back := func(n int) signature { return h.recent[(h.count-n)%longestCycle] }
	if h.period > 0 && back(h.period) == s {
		h.streak++
	} else {
		h.period, h.streak, h.due, h.record = 0, 1, 2, nil
		for n := min(h.count, longestCycle); n > 0; n-- {
			if back(n) == s {
				h.period = n
			}
		}
	}
	h.recent[h.count%longestCycle], h.count = s, h.count+1
	const staleAfter = 2 * time.Second
	if h.period == 0 || h.streak < h.period {
		return nil, 0
	}
	if rounds = 1 + h.streak/h.period; h.record == nil && rounds < h.due && time.Since(h.planned) < staleAfter {
		return nil, 0
	}
	if h.record = append(h.record, step()); len(h.record) < h.period {
		h.dropRecordLater()
		return nil, 0
	}
	round, h.record, h.due, h.planned = h.record, nil, 2*rounds, time.Now()
	return round, rounds
}

func (h *habits) dropRecordLater() {
	const patience = 10 * time.Second
	if h.expiry == nil {
		h.expiry = time.AfterFunc(patience, h.dropRecord)
	}
	h.expiry.Reset(patience)
}

func (h *habits) dropRecord() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.record = nil; h.expiry != nil {
		h.expiry.Stop()
	}
}

// accessed is told of what the program reads or changes on the host.
func (h *habits) accessed(u data.Use) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.count == 0 {
		return
	}
	step := func() program.Step {
		return program.Step{Node: program.Seq{{Node: program.Changed(u)}, {Node: program.Host(nil)}}}
	}
	s := signature(u.Mode).with(u.View.Datum.Serial).with(uint64(u.View.Len()))
	if h.recent[(h.count-1)%longestCycle] == s {
		return // as when it reads one element after another
	}
	if round, _ := h.see(s, step); round != nil {
		h.record, h.due = slices.Delete(round, 0, 1), 0 // the next step completes it again
		h.dropRecordLater()
	}
}

// choose returns the choice for a program. settled is that of one too small to plan alone, or nil.
func (h *habits) choose(ctx context.Context, rt *Runtime, r request, settled *analyze.Choice, awaited bool) (*analyze.Choice, error) {
	exact, alike, fresh := signatures(r.Outline)
	h.mu.Lock()
	round, rounds := h.see(exact, func() program.Step {
		step := unforced(Step{r.Outline.Step}).step
		if awaited {
			return program.Step{Node: program.Seq{step, {Node: program.Host(nil)}}}
		}
		return step
	})
	var members []signature
	for n := 1; n <= len(round); n++ {
		members = append(members, h.recent[(h.count-n)%longestCycle])
	}
	known, incumbent := settled, h.loop
	if slices.Contains(h.round, exact) && h.streak >= h.period && h.period > 0 {
		if known = h.loop; searchIsDue(h.loop, h.after, rounds) {
			incumbent = nil
		}
	} else if incumbent = nil; known == nil && fresh {
		if c := h.fresh[alike]; c != nil {
			// It is made again now and then, as the models improve.
			if c.uses++; c.uses&(c.uses-1) != 0 && c.uses%1024 != 0 {
				known = c.Choice
			}
		}
	}
	h.mu.Unlock()

	switch {
	case round != nil && !r.Outline.Loops:
		if choice := h.planLoop(ctx, rt, round, rounds, incumbent); choice != nil {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.loop, h.round, h.after = choice, members, rounds
			return choice, nil
		}
	case known != nil:
		return known, nil
	}
	if settled != nil {
		return settled, nil
	}
	choice, err := rt.choose(ctx, r, sampling{learn: true})
	if err == nil && fresh && !choice.Unsure {
		h.keep(alike, choice)
	}
	return choice, err
}

func (h *habits) keep(s signature, choice *analyze.Choice) {
	const mostKept = 256
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fresh == nil || len(h.fresh) == mostKept {
		h.fresh = map[signature]*freshChoice{}
	}
	if h.fresh[s] == nil {
		h.fresh[s] = &freshChoice{uses: 2}
	}
	h.fresh[s].Choice = choice
}

// searchIsDue reports whether a loop's choice, made after so many rounds, is to be sought in
// full. A search may spend a share of the whole loop's time, so it comes only as that multiplies.
func searchIsDue(c *analyze.Choice, after, rounds int) bool {
	if c.Plan == nil {
		return true
	}
	doublings := 3
	if c.Layout(0).Strategy.Dynamic() { // which cannot be revised
		doublings = 1
	}
	return bits.Len(uint(rounds)/2)/doublings != bits.Len(uint(after)/2)/doublings
}

// planLoop revises the incumbent, if there is one. It returns nil if the loop cannot be planned.
// Its steps then meet the cause themselves.
func (h *habits) planLoop(ctx context.Context, rt *Runtime, round []program.Step, rounds int, incumbent *analyze.Choice) *analyze.Choice {
	const optimism = 4
	if incumbent != nil && incumbent.Layout(0).Strategy.Dynamic() {
		return incumbent
	}
	body := program.Step{Node: program.Seq(round)}
	r, settled, err := rt.request(ctx, program.Step{Node: &program.Loop{To: optimism * rounds, Body: func(int) program.Step { return body }}})
	if err != nil || settled != nil {
		return settled
	}
	r.Resident, r.OneWay = true, true
	if incumbent != nil {
		r.Incumbent = incumbent.Layout(0)
	}
	choice, err := rt.choose(ctx, r, sampling{})
	if err != nil || choice.Unsure {
		return nil
	}
	return choice
}
