package lower

import (
	"cmp"
	"context"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Cluster moves data among the ranks of a job. A live sink serves one of them, and a simulated one all.
type Cluster interface {
	Ranks() int
	// Serves reports whether the sink runs a rank's tasks.
	Serves(rank int) bool
	// ChosenOwners is as partition.CutByOwners wants it.
	ChosenOwners(uses []data.Use) (rank, count int)

	// BeginWhole sends work that is not cut what it needs, and returns the rank that runs it: the
	// given one, unless that is cluster.All. arguments digests what it has beside its uses.
	BeginWhole(name string, arguments uint64, uses []data.Use, rank int) (int, error)
	// BeginCut is BeginWhole for the shares of a call.
	BeginCut(cut *partition.RankCut, shares []cluster.Share) error
	// EndWork follows either, once the tasks are submitted, and sends what they write to its owners.
	EndWork() error
	// HostExtent returns the box in which a rank's host should keep its share of an array.
	HostExtent(share data.Use) region.Box

	// Distribute carries out a step that says where data lives, or which tasks may be stolen.
	Distribute(program.Node) error
	// Sync brings to each rank's host what the rank owns, or to its device all that it has.
	Sync(views []*data.View, device int) error
	// Fence returns tasks that end when the given ones have on every rank.
	Fence(after []*taskrt.Task) []*taskrt.Task

	// Timed reports whether Time has been given a call like this one.
	Timed(*program.Bound) bool
	// Time returns the seconds that each rank would need for all of some calls, or zeros.
	Time(calls []*program.Bound) ([]float64, error)
	// ShareTime has each rank tell the others, when its tasks of a group have ended, for how long
	// it has been Busiest since the last time. Times returns those seconds, in this or a later program.
	ShareTime(Event) SharedTimes
	Times(SharedTimes) ([]float64, error)
}

// SharedTimes waits for the seconds of a ShareTime.
type SharedTimes func(context.Context) ([]float64, error)

// Busiest returns the seconds that the busiest device has worked between two counts, which are
// summed over each device's workers.
func Busiest(m *partition.Machine, before, now []time.Duration) (seconds float64) {
	for d := range now {
		busy := now[d]
		if before != nil {
			busy -= before[d]
		}
		seconds = max(seconds, busy.Seconds()/float64(m.Workers(d)))
	}
	return seconds
}

// Balance is what the ranks have agreed about their speeds. It lasts from one program to the next.
// The calls that are cut by those speeds go in windows. When a rank has run one, it tells all how
// long it was busy. They take that up a window later, at the same place in the program, so that
// none stands idle.
type Balance struct {
	*partition.RankWeights
	// distributions counts the changes of owners, after which a call may be cut in another way.
	distributions int
	// The present window has so many calls, with work for each rank.
	calls int
	work  []float64
	// These are of the window before, and nil at first.
	previousWork  []float64
	previousTimes SharedTimes
}

// NewBalance returns that of ranks that are equally fast.
func NewBalance(ranks int) *Balance {
	return &Balance{RankWeights: partition.NewRankWeights(ranks), work: make([]float64, ranks)}
}

// count adds a call to the window, and reports whether it is the last.
func (b *Balance) count(cut *partition.RankCut) bool {
	for i, rank := range cut.Ranks {
		b.work[rank] += cut.Work[i]
	}
	b.calls++
	return b.calls >= b.Calls()
}

func (l *Lowering) endWindow(last Event) error {
	b := l.Balance
	work, times := b.previousWork, b.previousTimes
	b.calls, b.work, b.previousWork, b.previousTimes = 0, make([]float64, len(b.work)), b.work, l.Cluster.ShareTime(last)
	if times == nil {
		return nil
	}
	seconds, err := l.Cluster.Times(times)
	if err == nil {
		b.Observe(work, seconds)
	}
	return err
}

// Shares returns those of a call that is cut by the ranks' speeds, or nil if it would run whole.
func (b *Balance) Shares(call *program.Bound, s program.Settings) []cluster.Share {
	if !cuttable(call, s) {
		return nil
	}
	return sharesOf(partition.CutByWeights(call, b.Weights))
}

func cuttable(b *program.Bound, s program.Settings) bool {
	return s.OnRank() == cluster.All && !s.Pinned() && partition.Cuttable(b)
}

func sharesOf(cut *partition.RankCut) (shares []cluster.Share) {
	for i := 0; cut != nil && i < len(cut.Ranks); i++ {
		shares = append(shares, cluster.Share{Rank: cut.Ranks[i], Uses: cut.Uses[i]})
	}
	return shares
}

func (l *Lowering) untimed(b *program.Bound) bool {
	return !b.Kernel.Builtin && !b.Kernel.Sketch && !profile.Trivial(b) && !l.Cluster.Timed(b)
}

// TimeRanks has the ranks compare their speeds on the calls of a program before it starts.
func (l *Lowering) TimeRanks(o *program.Outline) error {
	var calls []*program.Bound
	for _, item := range o.Items {
		if c, ok := item.Node.(*program.Call); ok && cuttable(c.Bind(false), item.Settings) && l.untimed(c.Bind(false)) {
			calls = append(calls, c.Bind(false))
		}
	}
	return l.timeRanks(calls...)
}

func (l *Lowering) timeRanks(calls ...*program.Bound) error {
	seconds, err := l.Cluster.Time(calls)
	if err == nil && seconds[0] > 0 {
		l.Balance.Predict(seconds)
	}
	return err
}

func (l *Lowering) distribute(n program.Node) error {
	if l.Cluster == nil {
		return nil
	}
	if _, ok := n.(*program.Distribute); ok {
		l.Balance.distributions++
	}
	return l.Cluster.Distribute(n)
}

// beginWhole returns the rank that runs some work, and whether the sink serves that.
func (l *Lowering) beginWhole(name string, arguments uint64, uses []data.Use) (rank int, served bool, err error) {
	if rank = l.set.OnRank(); rank != cluster.All {
		err = cluster.CheckRank(rank, l.Cluster.Ranks())
	}
	if err == nil {
		rank, err = l.Cluster.BeginWhole(name, arguments, uses, rank)
	}
	return rank, err == nil && l.Cluster.Serves(rank), err
}

func (l *Lowering) taskOnRanks(t program.Task) error {
	rank, served, err := l.beginWhole(t.Name(), 0, t.Uses())
	if served {
		err = l.Sink.Task(rank, t, l.layout(), &l.set)
	}
	if err != nil {
		return err
	}
	return l.Cluster.EndWork()
}

// rankCall is a call as the ranks divide it.
type rankCall struct {
	machine *partition.Machine
	bound   *program.Bound
	// cut is nil if it runs whole, and shares then has one, of no rank.
	cut    *partition.RankCut
	shares []cluster.Share
	// served has the pieces of the sink's ranks, once it has had any.
	served []*Call
}

func (l *Lowering) callOnRanks(c *program.Call) (err error) {
	key := l.keyOf(c)
	key.epoch = l.Balance.distributions + l.Balance.Moves
	r, ok := l.rankCalls.Get(key)
	if !ok {
		if r, err = l.cutAmongRanks(c); err != nil {
			return err
		}
		if key.epoch = l.Balance.distributions + l.Balance.Moves; l.phases.InLoop() {
			l.rankCalls.Put(key, r)
		}
	}
	if r.cut == nil {
		return l.runWhole(r)
	}
	if err := l.Cluster.BeginCut(r.cut, r.shares); err != nil {
		return err
	}
	if !r.cut.ByWeights || !l.Balance.count(r.cut) {
		if err := l.submitShares(r); err != nil {
			return err
		}
		return l.Cluster.EndWork()
	}
	err = cmp.Or(l.Sink.Begin(nil, nil), l.submitShares(r))
	last := l.Sink.End(nil)
	if err == nil {
		err = l.Cluster.EndWork()
	}
	if err != nil {
		return err
	}
	return l.endWindow(last)
}

func (l *Lowering) cutAmongRanks(c *program.Call) (*rankCall, error) {
	m, b, err := l.Sink.Bind(c, &l.set)
	if err != nil {
		return nil, err
	}
	r := &rankCall{machine: m, bound: b}
	if cuttable(b, l.set.Settings) {
		if r.cut = partition.CutByOwners(b, l.Cluster.ChosenOwners); r.cut == nil {
			if l.untimed(b) {
				err = l.timeRanks(b)
			}
			if r.cut = partition.CutByWeights(b, l.Balance.Weights); r.cut == nil {
				l.Sink.Note("kernel " + c.Kernel.Name + " runs whole on one rank, as no regions tell apart what its parts write")
			}
		}
	}
	if r.shares = sharesOf(r.cut); r.cut == nil {
		r.shares = []cluster.Share{{Uses: b.Uses(b.Over)}}
	}
	return r, err
}

func (l *Lowering) runWhole(r *rankCall) error {
	rank, served, err := l.beginWhole(r.bound.Kernel.Name, cluster.Arguments(r.bound), r.shares[0].Uses)
	if served && r.served == nil {
		var c *Call
		c, err = l.Divide(r.machine, r.bound, r.bound.Over, l.layout())
		r.served = []*Call{c}
	}
	if served && err == nil {
		r.served[0].Rank = rank
		err = l.Submit(r.served[0])
	}
	if err != nil {
		return err
	}
	return l.Cluster.EndWork()
}

func (l *Lowering) submitShares(r *rankCall) (err error) {
	if r.served == nil {
		err = l.divideShares(r)
	}
	for i := 0; i < len(r.served) && err == nil; i++ {
		err = l.Submit(r.served[i])
	}
	return err
}

// divideShares makes one Call of all the shares of each rank that the sink serves.
func (l *Lowering) divideShares(r *rankCall) error {
	byRank := map[int]*Call{}
	for i, rank := range r.cut.Ranks {
		if !l.Cluster.Serves(rank) {
			continue
		}
		if byRank[rank] == nil {
			byRank[rank] = &Call{Scale: r.machine.Scale(r.cut.Call), Rank: rank}
			r.served = append(r.served, byRank[rank])
		}
		c := byRank[rank]
		first := len(c.Pieces)
		for _, items := range r.machine.HalosFirst(r.cut, i) {
			pieces, err := r.machine.Divide(r.cut.Call, items, l.set.Settings, l.layout(), l.Detail)
			if c.Pieces = append(c.Pieces, pieces...); err != nil {
				return err
			}
		}
		// A rank with several shares keeps each in memory of its own.
		if r.cut.ByWeights || len(r.shares) <= l.Cluster.Ranks() {
			l.keepTogether(c.Pieces[first:], r.shares[i].Uses)
		}
	}
	return nil
}

// keepTogether has the CPU's pieces of a share use one block of the host's memory for each array.
func (l *Lowering) keepTogether(pieces []partition.Piece, share []data.Use) {
	for i, u := range share {
		if u.Mode == data.Reduce || u.Empty() {
			continue
		}
		extent := l.Cluster.HostExtent(u)
		for _, p := range pieces {
			if part := p.Uses[i].Part; part != nil && p.Allowed == partition.CPUOnly {
				part.AllocExtent = extent
			}
		}
	}
}
