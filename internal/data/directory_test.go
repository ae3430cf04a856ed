package data

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/tandemrt/tandem/internal/region"
)

// machine is a directory with three devices, of which the last two are linked to each other.
type machine struct {
	*Directory
	t *testing.T
}

func newMachine(t *testing.T) machine {
	sources := [][]int{{1, 2, 3}, {0}, {3, 0}, {2, 0}}
	return machine{NewDirectory(HostOptions{}, make([]Limits, 3), func(memory int) []int { return sources[memory] }), t}
}

func newArray(shape ...int) *View {
	v := New(reflect.TypeFor[int32](), shape)
	v.Datum.BindPrivately(nil, nil)
	return &v
}

func span(from, to int) region.Box { return region.Whole(region.Pad(nil)).With(0, from, to) }

func part(v *View, from, to int, mode Mode) Use { return v.Datum.Use(region.Set{span(from, to)}, mode) }

// run takes a task through the directory, and checks the transfers that it causes.
func (m machine) run(memory int, use Use, want ...string) {
	m.t.Helper()
	uses := []Use{use}
	blocks, err := m.Reserve(memory, uses)
	if err != nil {
		m.t.Fatal(err)
	}
	var got []string
	for _, t := range m.Fetch(uses, blocks).Start {
		got = append(got, fmt.Sprintf("%d>%d %s %dB", t.Src.Memory, t.Dst.Memory, t.Box.Format(t.Src.Datum.Rank), t.Bytes()))
		m.End(t, nil)
	}
	if busy := m.Claim(uses, blocks); busy != nil || !slices.Equal(got, want) {
		m.t.Fatalf("got the transfers %q and %d pending, want %q", got, len(busy), want)
	}
	m.Release(blocks)
}

func TestOnlyWhatIsMissingIsCopied(t *testing.T) {
	m, v := newMachine(t), newArray(100)
	m.run(1, Use{View: v}, "0>1 [0:100] 400B")
	m.run(1, Use{View: v})
	m.run(0, part(v, 10, 20, Write))
	m.run(1, Use{View: v, Mode: Write}, "0>1 [10:20] 40B")
	m.run(0, part(v, 0, 30, Overwrite))
	m.run(0, Use{View: v}, "1>0 [30:100] 280B")
	m.run(0, Use{View: v})
}

func TestDevicesCopyDirectlyOnlyOverALink(t *testing.T) {
	m, v := newMachine(t), newArray(10)
	m.run(2, Use{View: v, Mode: Overwrite})
	m.run(3, Use{View: v, Mode: Write}, "2>3 [0:10] 40B")
	m.run(1, Use{View: v}, "3>0 [0:10] 40B", "0>1 [0:10] 40B")
	m.run(0, Use{View: v})
}

func TestAStencilMovesOnlyItsHalo(t *testing.T) {
	m, v := newMachine(t), newArray(8, 4)
	rows := func(from, to int, mode Mode) Use { return v.Datum.Use(region.Set{v.Box.With(0, from, to)}, mode) }
	m.run(1, rows(3, 8, Read), "0>1 [3:8, 0:4] 80B")
	for range 3 {
		m.run(0, rows(0, 4, Overwrite))
		m.run(1, rows(4, 8, Overwrite))
		m.run(0, rows(0, 5, Read), "1>0 [4:5, 0:4] 16B")
		m.run(1, rows(3, 8, Read), "0>1 [3:4, 0:4] 16B")
	}
}

func TestAdjacentPiecesTravelTogether(t *testing.T) {
	m, v := newMachine(t), newArray(1000)
	m.run(1, Use{View: v, Mode: Overwrite})
	for i := range 500 {
		m.run(0, part(v, i, i+1, Overwrite))
	}
	m.run(1, Use{View: v}, "0>1 [0:500] 2000B")
}

func TestASecondReaderAwaitsTheFirstOnesTransfer(t *testing.T) {
	m, uses := newMachine(t), []Use{{View: newArray(10)}}
	blocks, _ := m.Reserve(1, uses)
	first, second := m.Fetch(uses, blocks), m.Fetch(uses, blocks)
	if len(first.Start) != 1 || len(second.Start) != 0 || !slices.Equal(second.Await, first.Start) {
		t.Fatalf("the fetches are %+v and %+v", first, second)
	}
	m.End(first.Start[0], ErrFull)
	m.Release(blocks)
	m.run(1, uses[0], "0>1 [0:10] 40B") // a failed transfer leaves no valid copy
}

func TestCopiesOfABorrowedRegionLastUntilItsLastLeaseCloses(t *testing.T) {
	m, v := newMachine(t), newArray(10)
	closeAll := func(l *Lease) (lost region.Set) {
		for _, a := range l.Close() {
			lost, _ = m.EvictUnleased(a)
		}
		return lost
	}
	first, second := m.NewLease(nil), m.NewLease(nil)
	first.Add(v, span(0, 10), false)
	second.Add(v, span(5, 10), true)
	m.run(1, Use{View: v}, "0>1 [0:10] 40B")
	closeAll(first)
	m.run(1, Use{View: v}, "0>1 [0:5] 20B")
	if stale := second.Add(v, span(0, 7), false); !slices.Equal(stale, region.Set{span(0, 5)}) {
		t.Errorf("the copies that no lease covered are %v", stale)
	}
	m.run(1, part(v, 8, 10, Write))
	if lost := closeAll(second); !slices.Equal(lost, region.Set{span(8, 10)}) || !v.Datum.OnHostOnly() || len(m.Garbage()) != 1 {
		t.Errorf("closing the last lease before a write-back lost %v, or left a block", lost)
	}
}

func TestAliasesInOneCallBecomeViewsOfOneDatum(t *testing.T) {
	elems := []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	matrix := Wrap(elems[2:8], []int{2, 3}, true)
	views := []*View{new(matrix.Slice([]Cut{{To: 2}, {From: 1, To: 2}})), nil, new(Wrap(elems[:4], []int{4}, true)), new(Wrap(elems[8:], []int{2}, true))}
	MergeAliases(len(views), func(i int) **View { return &views[i] })
	if views[0].Datum != views[2].Datum || views[0].Datum == views[3].Datum {
		t.Fatal("exactly the overlapping data should have been merged")
	}
	for i, want := range map[int][]int32{0: {3, 6}, 2: {0, 1, 2, 3}} {
		got := make([]int32, len(want))
		if err := views[i].CopyOut(t.Context(), Bytes(got)); err != nil || !slices.Equal(got, want) {
			t.Errorf("view %d has %v, %v", i, got, err)
		}
	}
}

func TestALinkServesOneTransferAtATimeByPriority(t *testing.T) {
	m, traffic := newMachine(t), NewTraffic(4)
	var fetches []Fetch
	for range 4 {
		uses := []Use{{View: newArray(1)}}
		blocks, _ := m.Reserve(1, uses)
		fetches = append(fetches, m.Fetch(uses, blocks))
	}
	var started []*Transfer
	for i, rank := range []Rank{9, 5, 3, Background} {
		started = traffic.Add(started, fetches[i], rank)
	}
	started = traffic.Add(started, Fetch{Await: fetches[3].Start}, Urgent)
	for i, want := range []int{0, 3, 2, 1} {
		if len(started) != i+1 || started[i] != fetches[want].Start[0] {
			t.Fatalf("transfer %d of the %d started is not that of fetch %d", i, len(started), want)
		}
		started = traffic.Done(started, started[i])
	}
}

func TestATableIsUnknownIfAStepWritesItThroughAnAlias(t *testing.T) {
	elems := []int32{-1, 1}
	wrap := func() *View { return new(Wrap(elems, []int{2}, true)) }
	writer, reader := &Binding{Datum: wrap().Datum}, &Binding{Datum: wrap().Datum}
	writer.register()
	defer writer.unregister()
	if wrap().TableValues() == nil {
		t.Error("the values are unknown, though nothing writes them")
	}
	writer.Datum.MarkComputed()
	direct := wrap().TableValues()
	reader.TakeOver(func(*Binding) bool { return false })
	defer reader.unregister()
	if direct != nil || wrap().TableValues() != nil {
		t.Error("the values count as known while a step may be writing them")
	}
}
