package data

import (
	"cmp"
	"container/heap"
	"math"
	"sync"
)

// Rank is the priority of a transfer that waits for a link. The lowest goes first,
// and of equal ones the oldest.
type Rank int64

// Urgent is the rank of a transfer that keeps a worker or the program waiting.
const Urgent Rank = math.MinInt64

// Background is the rank of one that nobody waits for yet.
const Background Rank = math.MaxInt64

// Traffic decides when transfers start: one at a time from each memory to each
// other, by rank. Two at once would share the link, and both arrive late. It
// calls no device and reads no clock. Goroutines may share it.
type Traffic struct {
	mu       sync.Mutex
	memories int
	links    []link // by source, then destination
	issued   uint64
}

type link struct {
	busy    bool
	waiting transferHeap
}

type queueEntry struct {
	rank   Rank
	number uint64 // 0 until the transfer is added
	// place is one more than its index in its link's heap, or 0.
	place     int
	needed    bool // it was hastened before it was added
	done      bool
	followers []*Transfer // those whose After it is
}

// NewTraffic returns the link queues between the given number of memories, the host's included, and Backing.
func NewTraffic(memories int) *Traffic {
	return &Traffic{memories: memories, links: make([]link, (memories+1)*(memories+1))}
}

func (tr *Traffic) linkOf(t *Transfer) *link {
	return &tr.links[min(t.Src.Memory, tr.memories)*(tr.memories+1)+min(t.Dst.Memory, tr.memories)]
}

// Add queues the transfers that a fetch starts, raises those that it awaits to its
// rank, and appends to start those that may begin now.
func (tr *Traffic) Add(start []*Transfer, f Fetch, rank Rank) []*Transfer {
	if len(f.Start)+len(f.Await) == 0 {
		return start
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, t := range f.Await {
		tr.promote(t, rank)
	}
	for _, t := range f.Start {
		tr.issued++
		if t.queueEntry.number, t.queueEntry.rank = tr.issued, rank; t.queueEntry.needed {
			t.queueEntry.rank = Urgent
		}
		if first := t.After; first != nil && !first.queueEntry.done {
			first.queueEntry.followers = append(first.queueEntry.followers, t)
			tr.promote(first, t.queueEntry.rank)
		} else {
			start = tr.queue(start, t)
		}
	}
	return start
}

func (tr *Traffic) promote(t *Transfer, rank Rank) {
	for ; t != nil; t = t.After {
		switch k := &t.queueEntry; {
		case k.number == 0:
			k.needed = k.needed || rank == Urgent
		case rank < k.rank:
			if k.rank = rank; k.place > 0 {
				heap.Fix(&tr.linkOf(t).waiting, k.place-1)
			}
		}
	}
}

func (tr *Traffic) queue(start []*Transfer, t *Transfer) []*Transfer {
	l := tr.linkOf(t)
	if l.busy {
		heap.Push(&l.waiting, t)
		return start
	}
	l.busy = true
	return append(start, t)
}

// Done records the end of a transfer, and appends to start those that may begin now.
func (tr *Traffic) Done(start []*Transfer, t *Transfer) []*Transfer {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	l := tr.linkOf(t)
	if l.busy = len(l.waiting) > 0; l.busy {
		start = append(start, heap.Pop(&l.waiting).(*Transfer))
	}
	for _, follower := range t.queueEntry.followers {
		start = tr.queue(start, follower)
	}
	t.queueEntry.done, t.queueEntry.followers = true, nil
	return start
}

type transferHeap []*Transfer

func (h transferHeap) Len() int { return len(h) }

func (h transferHeap) Less(i, j int) bool {
	a, b := &h[i].queueEntry, &h[j].queueEntry
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.number, b.number)) < 0
}

func (h transferHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].queueEntry.place, h[j].queueEntry.place = i+1, j+1
}

func (h *transferHeap) Push(x any) {
	t := x.(*Transfer)
	*h = append(*h, t)
	t.queueEntry.place = len(*h)
}

func (h *transferHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.queueEntry.place = nil, (*h)[:last], 0
	return t
}
