package sim

import "time"

type eventKind uint8

const (
	seatWakes eventKind = iota
	errandStarts
	kernelEnds
	flowStarts
	flowEnds
	alarmRings
	messageMoves
)

type event struct {
	at time.Duration
	// number keeps events of one moment in the order in which they were added.
	number  uint64
	errand  *errand
	flow    *flow
	version uint32 // of the network
	kind    eventKind
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.number < other.number
}

// agenda is a binary heap of events. container/heap would allocate for each.
type agenda struct {
	events []event
	added  uint64
}

func (a *agenda) due(by time.Duration) bool { return len(a.events) > 0 && a.events[0].at <= by }

func (a *agenda) add(e event) {
	a.added++
	e.number, e.at = a.added, min(e.at, Longest)
	a.events = append(a.events, e)
	i := len(a.events) - 1
	for ; i > 0 && e.before(&a.events[(i-1)/2]); i = (i - 1) / 2 {
		a.events[i] = a.events[(i-1)/2]
	}
	a.events[i] = e
}

func (a *agenda) next() event {
	n := len(a.events) - 1
	first, last, i := a.events[0], a.events[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && a.events[child+1].before(&a.events[child]) {
			child++
		}
		if !a.events[child].before(&last) {
			break
		}
		a.events[i], i = a.events[child], child
	}
	a.events[i], a.events[n] = last, event{}
	a.events = a.events[:n]
	return first
}
