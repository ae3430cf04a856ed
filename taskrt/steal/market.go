package steal

import (
	"container/list"
	"slices"
	"time"
)

// market decides which jobs a rank lends, and whom it asks for some. An idle rank asks
// its lifelines once, and each remembers that until it has a job to spare. So there are
// no retries, and no messages at all while nobody has work.
type market struct {
	// lifelines are the ranks a power of two away, over which work spreads in log n steps.
	lifelines []int
	queue     list.List // of *ware, the oldest first
	// asked holds the lifelines that take this rank for idle, and wishes what others have said.
	asked  map[int]bool
	wishes map[int]*wish
	said   uint64
	kinds  int
}

// ware is a job that is ready, and that no worker has taken.
type ware struct {
	offer       *Offer
	kind, depth int
	bytes       int
	since       time.Duration
	place       *list.Element // nil once it is taken
}

// wish is the last word of a rank. Words may overtake one another, so they are numbered.
type wish struct {
	number uint64
	// kinds counts those that it knows and wants jobs of: 0 if it has work.
	kinds   int
	refused []int
}

const (
	// patience is how long a job is left to the rank's own workers. It keeps a job from
	// being passed back and forth, and those that are too short to send from leaving.
	patience = 500 * time.Microsecond
	// mostLentBytes bounds the arrays of the jobs in one message.
	mostLentBytes = 256 << 20
)

func newMarket(rank, ranks int) *market {
	m := &market{asked: map[int]bool{}, wishes: map[int]*wish{}}
	for step := 1; step < ranks; step *= 2 {
		m.lifelines = append(m.lifelines, (rank+step)%ranks, (rank-step+ranks)%ranks)
	}
	slices.Sort(m.lifelines)
	m.lifelines = slices.Compact(m.lifelines)
	return m
}

func (m *market) add(w *ware, now time.Duration) { w.since, w.place = now, m.queue.PushBack(w) }

// take reports whether the ware was still there.
func (m *market) take(w *ware) bool {
	if w.place == nil {
		return false
	}
	m.queue.Remove(w.place)
	w.place = nil
	return true
}

// announce tells the lifelines that do not yet know it whether the rank is idle.
func (m *market) announce(idle bool, tell func(to int, number uint64, kinds int)) {
	kinds := 0
	if m.said++; idle {
		kinds = m.kinds
	}
	for _, to := range m.lifelines {
		if m.asked[to] != idle {
			m.asked[to] = idle
			tell(to, m.said, kinds)
		}
	}
}

func (m *market) hear(from int, number uint64, kinds int) {
	if m.wishes[from] == nil {
		m.wishes[from] = new(wish)
	}
	if w := m.wishes[from]; number > w.number {
		w.number, w.kinds = number, kinds
	}
}

// lend serves the idle ranks. Each gets the oldest job, which is the nearest to the root,
// and with it an equal share of those that follow at the same depth.
func (m *market) lend(now time.Duration, give func(to int, wares []*ware)) {
	var idle []int
	for _, rank := range m.lifelines { // who has this rank for a lifeline is one of its own
		if w := m.wishes[rank]; w != nil && w.kinds > 0 {
			idle = append(idle, rank)
		}
	}
	for i, rank := range idle {
		wish := m.wishes[rank]
		var peers []*ware
		for e := m.queue.Front(); e != nil; e = e.Next() {
			w := e.Value.(*ware)
			if len(peers) == 0 && now-w.since < patience || len(peers) > 0 && w.depth != peers[0].depth {
				break
			}
			if w.kind < wish.kinds && !slices.Contains(wish.refused, w.kind) {
				peers = append(peers, w)
			}
		}
		share, bytes, n := max(1, len(peers)/(len(idle)-i+1)), 0, 0
		for ; n < min(share, len(peers)) && bytes+peers[n].bytes <= mostLentBytes; n++ {
			bytes += peers[n].bytes
			m.take(peers[n])
		}
		if n > 0 {
			wish.kinds = 0
			give(rank, peers[:n])
		}
	}
}

// pending reports whether the passing of time alone may give cause to lend, or to take back a wish.
func (m *market) pending() bool {
	return m.queue.Len() > 0 && slices.ContainsFunc(m.lifelines, func(rank int) bool {
		return m.asked[rank] || m.wishes[rank] != nil && m.wishes[rank].kinds > 0
	})
}
