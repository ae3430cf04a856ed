package steal

import (
	"container/list"
	"slices"
	"time"
)

// lifelines decides which jobs a rank lends, and whom it asks for some. An idle rank asks
// its lifelines once, and each remembers that until it has a job to spare. So there are
// no retries, and no messages at all while nobody has work.
type lifelines struct {
	// ranks are the ranks a power of two away, over which work spreads in log n steps.
	ranks []int
	queue list.List // of *readyJob, the oldest first
	// asked holds the lifelines that believe this rank idle, and requests the latest request of each.
	asked    map[int]bool
	requests map[int]*stealRequest
	sequence uint64
	kinds    int
}

// readyJob is a job that is ready, and that no worker has taken.
type readyJob struct {
	offer       *Offer
	kind, depth int
	bytes       int
	since       time.Duration
	element     *list.Element // nil once it is taken
}

// stealRequest is a rank's latest request. Messages may overtake one another, so they are numbered.
type stealRequest struct {
	number uint64
	// kinds is the number of kinds that it has declared, or 0 if it has work.
	kinds   int
	refused []int
}

const (
	// minLocalWait is how long a job is left to the rank's own workers. It keeps a job from
	// being passed back and forth, and those that are too short to send from leaving.
	minLocalWait = 500 * time.Microsecond
	// maxLentBytes bounds the arrays of the jobs in one message.
	maxLentBytes = 256 << 20
)

func newLifelines(rank, ranks int) *lifelines {
	l := &lifelines{asked: map[int]bool{}, requests: map[int]*stealRequest{}}
	for step := 1; step < ranks; step *= 2 {
		l.ranks = append(l.ranks, (rank+step)%ranks, (rank-step+ranks)%ranks)
	}
	slices.Sort(l.ranks)
	l.ranks = slices.Compact(l.ranks)
	return l
}

func (l *lifelines) add(w *readyJob, now time.Duration) {
	w.since, w.element = now, l.queue.PushBack(w)
}

// take reports whether the job was still queued.
func (l *lifelines) take(w *readyJob) bool {
	if w.element == nil {
		return false
	}
	l.queue.Remove(w.element)
	w.element = nil
	return true
}

// announce tells the lifelines that do not yet know it whether the rank is idle.
func (l *lifelines) announce(idle bool, sendRequest func(to int, number uint64, kinds int)) {
	kinds := 0
	if l.sequence++; idle {
		kinds = l.kinds
	}
	for _, to := range l.ranks {
		if l.asked[to] != idle {
			l.asked[to] = idle
			sendRequest(to, l.sequence, kinds)
		}
	}
}

func (l *lifelines) recordRequest(from int, number uint64, kinds int) {
	if l.requests[from] == nil {
		l.requests[from] = new(stealRequest)
	}
	if w := l.requests[from]; number > w.number {
		w.number, w.kinds = number, kinds
	}
}

// lend serves the idle ranks. Each gets the oldest job, which is the nearest to the root,
// and with it an equal share of those that follow at the same depth.
func (l *lifelines) lend(now time.Duration, grant func(to int, jobs []*readyJob)) {
	var idle []int
	for _, rank := range l.ranks { // the relation is symmetric
		if w := l.requests[rank]; w != nil && w.kinds > 0 {
			idle = append(idle, rank)
		}
	}
	for i, rank := range idle {
		stealRequest := l.requests[rank]
		var sameDepth []*readyJob
		for e := l.queue.Front(); e != nil; e = e.Next() {
			w := e.Value.(*readyJob)
			if len(sameDepth) == 0 && now-w.since < minLocalWait || len(sameDepth) > 0 && w.depth != sameDepth[0].depth {
				break
			}
			if w.kind < stealRequest.kinds && !slices.Contains(stealRequest.refused, w.kind) {
				sameDepth = append(sameDepth, w)
			}
		}
		share, bytes, n := max(1, len(sameDepth)/(len(idle)-i+1)), 0, 0
		for ; n < min(share, len(sameDepth)) && bytes+sameDepth[n].bytes <= maxLentBytes; n++ {
			bytes += sameDepth[n].bytes
			l.take(sameDepth[n])
		}
		if n > 0 {
			stealRequest.kinds = 0
			grant(rank, sameDepth[:n])
		}
	}
}

// pending reports whether the passing of time alone may give cause to lend, or to withdraw a request.
func (l *lifelines) pending() bool {
	return l.queue.Len() > 0 && slices.ContainsFunc(l.ranks, func(rank int) bool {
		return l.asked[rank] || l.requests[rank] != nil && l.requests[rank].kinds > 0
	})
}
