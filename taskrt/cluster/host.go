package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/taskrt"
)

// This file has the program's host accesses, which are collective.

// accessScope says which ranks take part in what is done with a context.
type accessScope struct {
	// rank is where host accesses take place, unless the context is unshared.
	rank int
	// An unshared context does not involve the other ranks. A strict one reads only what this rank has.
	unshared, strict bool
}

type accessScopeKey struct{}

// OnRank returns a context whose host accesses take place on one rank.
func OnRank(ctx context.Context, rank int) context.Context {
	return context.WithValue(ctx, accessScopeKey{}, accessScope{rank: rank})
}

// Unshared returns a context whose steps and host accesses concern only this rank.
// What they write must be in arrays that no other step uses.
func Unshared(ctx context.Context) context.Context {
	return context.WithValue(ctx, accessScopeKey{}, accessScope{unshared: true})
}

// LocalOnly is Unshared, but fails to read what this rank does not have.
func LocalOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, accessScopeKey{}, accessScope{unshared: true, strict: true})
}

// Shares reports whether all ranks submit what is submitted with a context that is not a task's.
func Shares(ctx context.Context) bool {
	how, _ := ctx.Value(accessScopeKey{}).(accessScope)
	return !how.unshared
}

// Of returns the node that runs the step whose context ctx is, or else that of one of the views, or nil.
func Of(ctx context.Context, views ...*data.View) *Node {
	if !Shares(ctx) || taskrt.Running(ctx) != nil {
		return nil
	}
	n, _ := ctx.Value(nodeKey{}).(*Node)
	for i := 0; i < len(views) && n == nil; i++ {
		n, _ = taskrt.RanksOf(views[i].Datum).(*Node)
	}
	return n
}

var errElsewhere = errors.New("the elements are on another rank")

// Access implements taskrt.Ranks.
func (n *Node) Access(ctx context.Context, a data.HostAccess, here func(data.HostAccess) error) error {
	how, limited := ctx.Value(accessScopeKey{}).(accessScope)
	if err := n.Err(); err != nil {
		return err
	}
	n.mu.Lock()
	if n.ledger.known(a.View.Datum) == nil || how.unshared || a.Mode == data.Await {
		lacks := how.strict && n.ledger.known(a.View.Datum) != nil
		if n.mu.Unlock(); lacks && !n.Has(a.Use) {
			return errElsewhere
		}
		return here(a)
	}
	n.mu.Unlock()
	if !limited {
		return n.accessOn(ctx, All, a, here)
	}
	if err := CheckRank(how.rank, n.ranks); err != nil {
		return n.Fail(err)
	}
	if a.Streamed && a.Mode == data.Read {
		return n.stream(ctx, a, here)
	}
	return n.accessOn(ctx, how.rank, a, here)
}

// accessOn is an access that all ranks know of, and that takes place on one or on All.
func (n *Node) accessOn(ctx context.Context, on int, a data.HostAccess, here func(data.HostAccess) error) (err error) {
	data.MarkWritten([]data.Use{a.Use}) // the values may differ between ranks
	n.mu.Lock()
	t, uses, r, outdated := Submission{}, []data.Use{a.Use}, n.ledger.record(a.View.Datum), n.invalidate(on, a.View)
	var moves Moves
	name, who, common := "reading on the host", skippable, false
	switch {
	case on != All:
		name, who = "an access on one rank", private
		if moves = n.ledger.Plan(Share{on, uses}); a.Transient {
			moves = n.ledger.dropReceived(moves)
		}
	case a.Mode == data.Read:
		// A read that needs no message may as well be one rank's alone.
		who, moves.Before = private, n.ledger.Gather(All, a.View)
	default:
		name = "writing on the host"
		moves, common = n.ledger.writeEverywhere(a.Use)
	}
	t.step = n.enter(name, n.sum(0, uses), who)
	showsResults := r.number != 0 && a.NeedsOldValues()
	r.accesses++
	if n.begin(&t, Moves{append(outdated, moves.Before...), moves.After}); showsResults {
		err = n.checkSkips(ctx)
	}
	if err == nil && (on == All || on == n.rank) {
		err = n.visit(&t, a, common, here)
	}
	t.finish()
	n.mu.Lock()
	r.accesses--
	t.submit(n.invalidate(on, a.View))
	if ended := t.End(ctx); ended != nil {
		return n.Fail(ended)
	}
	return cmp.Or(n.Err(), err)
}

// stream reads on one rank a part at a time, so that it need not have room for all.
func (n *Node) stream(ctx context.Context, a data.HostAccess, here func(data.HostAccess) error) (failed error) {
	for part := range a.Parts(n.hostLimit) {
		stretch := data.HostAccess{Use: part, Foreign: a.Foreign, Visit: func(host []byte, l *data.Layout) error {
			if failed == nil { // else the other ranks go on all the same
				failed = a.Visit(host, l)
			}
			return nil
		}}
		stretch.Transient = part.View != a.View
		if err := n.Access(ctx, stretch, here); err != nil {
			return err
		}
	}
	return failed
}

// visit carries out an access here. With common set, all ranks must write the same values.
func (n *Node) visit(t *Submission, a data.HostAccess, common bool, here func(data.HostAccess) error) error {
	var sum data.Checksum
	visit := a.Visit
	a.Visit = func(host []byte, l *data.Layout) error {
		t.finish() // before the steps that a callback submits
		err := visit(host, l)
		if common {
			sum.Add(host, l, a.View.Datum)
		}
		if a.Mode.Writes() {
			return n.Fail(err) // before what it has half written can be sent
		}
		return err
	}
	err := here(a)
	if a.Mode.Writes() && err != nil {
		return n.Fail(err) // the other ranks depend on this write
	}
	if common {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.program = n.program.with(uint64(sum))
	}
	return err
}

// Detach implements taskrt.Ranks.
func (n *Node) Detach(ctx context.Context, d *data.Datum) error {
	n.mu.Lock()
	known := n.ledger.known(d) != nil
	if n.mu.Unlock(); !known {
		return nil
	}
	whole := d.Whole(data.Read).View
	err := n.onViews(ctx, nil, "Detach", skippable, []*data.View{whole}, func() ([]Move, digest) { return n.gather(All, whole), 0 })
	if err == nil {
		err = n.checkSkips(ctx)
	}
	if err != nil {
		return n.Fail(err)
	}
	n.Abandon(d)
	return nil
}

// Abandon implements taskrt.Ranks.
func (n *Node) Abandon(d *data.Datum) (keep bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.leaving && n.ledger.known(d) != nil {
		return true
	}
	n.ledger.Forget(d)
	return false
}

// maxGatheredBytes bounds the arrays, beside those that borrow a slice, that every rank has
// whole after Finish.
const maxGatheredBytes = 16 << 20

// Finish ends the program. Every rank gets its smaller arrays whole, and of the others what
// lives elsewhere gives an error from then on. It returns what ended the job, on every rank.
func (n *Node) Finish() error {
	ctx := context.Background()
	if err := n.gatherLast(ctx); err == nil {
		_ = n.engine.Wait(ctx) // each of those errors has ended the job
		// A rank that has failed never says that it is done, so all agree on the outcome.
		_ = n.Barrier(ctx, "closing the runtime")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.leaving = true
	for _, r := range n.ledger.arrays {
		lost := new(data.Part)
		for _, box := range n.ledger.lacking(r, r.datum.Box()) {
			lost.Regions = append(lost.Regions, data.Region{Box: box, Mode: data.Overwrite})
		}
		cause := fmt.Errorf("a part of the %v stayed on another rank when the runtime was closed: read or Detach it before that", r.datum)
		n.engine.Spoil(data.Use{View: r.datum.Whole(data.Read).View, Part: lost}, cmp.Or(n.Err(), cause))
	}
	return n.Err()
}

func (n *Node) gatherLast(ctx context.Context) error {
	if err := n.CloseReductions(ctx, nil); err != nil {
		return n.Fail(err)
	}
	n.mu.Lock()
	n.leaving = true
	alive, skips := map[uint64]*data.View{}, n.skips
	for _, r := range n.ledger.arrays {
		if r.number != 0 && !r.datum.Freed() {
			alive[r.number] = r.datum.Whole(data.Read).View
		}
	}
	n.mu.Unlock()
	// The garbage collector has taken other arrays on each rank.
	type liveArrays struct {
		Alive, Borrowed []uint64
		Skips           bool
	}
	mine := liveArrays{Alive: slices.Sorted(maps.Keys(alive)), Skips: skips}
	mine.Borrowed = slices.DeleteFunc(slices.Clone(mine.Alive), func(number uint64) bool { return !alive[number].Datum.Borrowed })
	all, err := Exchange(ctx, n, "closing the runtime", All, mine)
	if err != nil {
		return err
	}
	n.mu.Lock()
	n.skips = slices.ContainsFunc(all, func(h liveArrays) bool { return h.Skips })
	n.mu.Unlock()
	if err := n.checkSkips(ctx); err != nil {
		return err
	}
	var views []*data.View
	room := maxGatheredBytes
	for _, number := range slices.Backward(mine.Alive) {
		everywhere, borrowed := true, false
		for _, h := range all {
			_, has := slices.BinarySearch(h.Alive, number)
			_, borrows := slices.BinarySearch(h.Borrowed, number)
			everywhere, borrowed = everywhere && has, borrowed || borrows
		}
		switch v := alive[number]; {
		case everywhere && borrowed:
			views = append(views, v)
		case everywhere && v.Len()*v.Datum.ElemBytes <= room:
			views, room = append(views, v), room-v.Len()*v.Datum.ElemBytes
		}
	}
	return n.Fail(n.onViews(ctx, nil, "closing the runtime", unskippable, views, func() ([]Move, digest) {
		// The copies of arrays that are not gathered could be read afterwards too.
		return append(n.invalidate(All, slices.Collect(maps.Values(alive))...), n.ledger.Gather(All, views...)...), 0
	}))
}
