package cluster

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/taskrt"
)

// balance is what the ranks have agreed about their speeds. The calls that are cut by
// those go in laps. When a rank has run a lap, it tells all how long it was busy. They
// take that up a lap later, at the same place in the program, so that none stands idle.
type balance struct {
	pace *Pace
	// epoch changes whenever the same call may be cut in another way.
	epoch int
	// timed has the kinds of calls whose predicted times the ranks have exchanged.
	timed map[digest]bool

	// The present lap has so many calls, of length, with work for each rank.
	calls, length int
	work          []float64
	previous      *lap
}

type lap struct {
	*round
	calls int
	work  []float64
}

func newBalance(ranks int) balance {
	return balance{pace: NewPace(ranks), timed: map[digest]bool{}, length: 2, work: make([]float64, ranks)}
}

// lapTime makes the messages of a lap cost under a hundredth of it.
const lapTime = 20 * time.Millisecond

// Epoch returns a number that stays the same for as long as every cut does.
func (n *Node) Epoch() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.balance.epoch + n.balance.pace.Moves
}

func kindOf(b *program.Bound) digest {
	return digest(math.Ilogb(b.Work)).text(b.Kernel.Name).text(b.Kernel.Hash)
}

// CutByOwners is that of the ledger.
func (n *Node) CutByOwners(b *program.Bound) (*Cut, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, a := range b.Args {
		if a.View != nil {
			if _, err := n.meet(a.View, false); err != nil {
				return nil, err
			}
		}
	}
	return n.ledger.CutByOwners(b), nil
}

// CutBySpeeds is CutByWeights with those that the ranks have agreed on.
func (n *Node) CutBySpeeds(b *program.Bound) *Cut {
	n.mu.Lock()
	weights := n.balance.pace.Weights
	n.mu.Unlock()
	return CutByWeights(b, weights)
}

// Timed reports whether Time has been given a call like this one.
func (n *Node) Timed(b *program.Bound) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.balance.timed[kindOf(b)]
}

// Time has the ranks tell one another the seconds that each would need for all of some
// calls, or 0 if it does not know.
func (n *Node) Time(ctx context.Context, seconds map[*program.Bound]float64) error {
	mine := struct{ Seconds map[digest]float64 }{map[digest]float64{}}
	for b, s := range seconds {
		mine.Seconds[kindOf(b)] = max(mine.Seconds[kindOf(b)], s)
	}
	all, err := Exchange(ctx, n, comparingSpeeds, All, mine)
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	sums := make([]float64, n.ranks)
	for _, kind := range slices.Sorted(maps.Keys(all[0].Seconds)) {
		known := !n.balance.timed[kind]
		for _, theirs := range all {
			known = known && theirs.Seconds[kind] > 0
		}
		for rank := 0; known && rank < n.ranks; rank++ {
			sums[rank] += all[rank].Seconds[kind]
		}
		n.balance.timed[kind] = true
	}
	if sums[0] > 0 {
		n.balance.pace.Predict(sums)
	}
	return nil
}

// Arguments sums up what a call has beside its arrays.
func Arguments(b *program.Bound) uint64 {
	d := digest(0).text(b.Kernel.Hash).box(&b.Over)
	for _, a := range b.Args {
		d = d.with(a.Bits).text(string(a.Packed()))
	}
	return uint64(d)
}

// Call begins a call that is cut.
func (n *Node) Call(t *Turn, batch *taskrt.Batch, b *program.Bound, c *Cut) error {
	uses := c.Shares[0].Uses
	n.mu.Lock()
	if err := n.meetAll(uses); err != nil {
		n.mu.Unlock()
		return err
	}
	moves, arguments, who := n.ledger.Plan(c.Shares...), digest(Arguments(b)), skippable
	n.reused += n.ledger.reused
	for i, s := range c.Shares {
		if arguments = arguments.box(&c.Items[i]).with(uint64(s.Rank)); c.BySpeeds {
			n.balance.work[s.Rank] += c.Work[i]
			who = unskippable
		}
	}
	// A sliver, such as a halo, lies in memory that stays anyway.
	const sliver = 256 << 10
	moves.After = slices.DeleteFunc(moves.After, func(m Move) bool { return m.Kind == Drop && m.Bytes() < sliver && n.inRoom(m.Datum, m.Box) })
	t.batch, t.step = batch, n.enter(b.Kernel.Name, n.sum(arguments, uses), who)
	n.begin(t, moves)
	return nil
}

func (n *Node) inRoom(d *data.Datum, box region.Box) bool {
	return n.ledger.record(d).room.Contains(box)
}

// Room returns the box in which the host should keep a use by this rank's part of a call. It
// has a margin, and stays the same while it can, so that a cut can move with no new memory.
func (n *Node) Room(u data.Use) region.Box {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.room(u)
}

func (n *Node) room(u data.Use) region.Box {
	r, needed := n.ledger.record(u.View.Datum), u.Room()
	if !r.room.Contains(needed) {
		r.room = needed
		for d, length := range needed.Shape() {
			r.room = r.room.With(d, max(0, needed.Lo[d]-length/8-1), min(r.datum.Shape[d], needed.Hi[d]+length/8+1))
		}
	}
	return u.View.Room(r.room)
}

// LapEnds counts a call that is cut by speeds, and reports whether it is the last of a lap.
func (n *Node) LapEnds() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.balance.calls++
	return n.balance.calls >= n.balance.length
}

// EndLap has busy called once this rank's part of that call has ended, for the seconds since
// its last call. It waits for the times of the lap before.
func (n *Node) EndLap(ctx context.Context, last *taskrt.Task, busy func() float64) error {
	b := &n.balance
	n.mu.Lock()
	earlier, after := b.previous, []*taskrt.Task{last}
	if earlier != nil {
		after = append(after, earlier.task)
	}
	told := n.startRound("comparing the ranks' times", All, after, func() []byte { return appendWords(nil, math.Float64bits(busy())) })
	b.previous, b.calls, b.work = &lap{told, b.calls, b.work}, 0, make([]float64, n.ranks)
	if n.mu.Unlock(); earlier == nil {
		return nil
	}
	if err := n.await(ctx, earlier.task); err != nil {
		return err
	}
	seconds := make([]float64, n.ranks)
	for rank, value := range earlier.values {
		seconds[rank] = math.Float64frombits(word(value, 0))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	b.pace.Observe(earlier.work, seconds)
	const mostGrowth, longest = 4, 1024
	b.length = max(2, min(longest, int(float64(earlier.calls)*min(mostGrowth, lapTime.Seconds()/slices.Max(seconds)))))
	return nil
}
