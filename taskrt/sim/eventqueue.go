package sim

import "time"

type eventKind uint8

const (
	slotWakes eventKind = iota
	stagingResumes
	kernelEnds
	flowStarts
	flowEnds
	alarmFires
	callbackDue
)

type event struct {
	at time.Duration
	// number keeps events of one moment in the order in which they were added.
	number  uint64
	stageIn *stageIn
	flow    *flow
	version uint32 // of the network
	kind    eventKind
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.number < other.number
}

// eventQueue is a binary heap of events. container/heap would allocate for each.
type eventQueue struct {
	heap  []event
	added uint64
}

func (q *eventQueue) due(by time.Duration) bool { return len(q.heap) > 0 && q.heap[0].at <= by }

func (q *eventQueue) add(e event) {
	q.added++
	e.number, e.at = q.added, min(e.at, MaxTime)
	q.heap = append(q.heap, e)
	i := len(q.heap) - 1
	for ; i > 0 && e.before(&q.heap[(i-1)/2]); i = (i - 1) / 2 {
		q.heap[i] = q.heap[(i-1)/2]
	}
	q.heap[i] = e
}

func (q *eventQueue) next() event {
	n := len(q.heap) - 1
	first, last, i := q.heap[0], q.heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && q.heap[child+1].before(&q.heap[child]) {
			child++
		}
		if !q.heap[child].before(&last) {
			break
		}
		q.heap[i], i = q.heap[child], child
	}
	q.heap[i], q.heap[n] = last, event{}
	q.heap = q.heap[:n]
	return first
}
