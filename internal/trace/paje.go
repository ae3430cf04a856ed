package trace

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// The events of a Paje file, which numbers them as it likes.
const (
	defineContainerType = iota
	defineStateType
	defineLinkType
	defineValue
	createContainer
	destroyContainer
	pushState
	popState
	pushCopy
	startLink
	endLink
)

// pajeEvents has the name and the fields of each. A field is a string unless it has a type.
var pajeEvents = [...][]string{
	defineContainerType: {"PajeDefineContainerType", "Alias", "Type", "Name"},
	defineStateType:     {"PajeDefineStateType", "Alias", "Type", "Name"},
	defineLinkType:      {"PajeDefineLinkType", "Alias", "Type", "StartContainerType", "EndContainerType", "Name"},
	defineValue:         {"PajeDefineEntityValue", "Alias", "Type", "Name", "Color color"},
	createContainer:     {"PajeCreateContainer", "Time date", "Alias", "Type", "Container", "Name"},
	destroyContainer:    {"PajeDestroyContainer", "Time date", "Type", "Name"},
	pushState:           {"PajePushState", "Time date", "Container", "Type", "Value", "Task"},
	popState:            {"PajePopState", "Time date", "Container", "Type"},
	pushCopy:            {"PajePushState", "Time date", "Container", "Type", "Value", "Bytes"},
	startLink:           {"PajeStartLink", "Time date", "Container", "Type", "StartContainer", "Value", "Key"},
	endLink:             {"PajeEndLink", "Time date", "Container", "Type", "EndContainer", "Value", "Key"},
}

// WritePaje writes the format of PajeNG and ViTE, with times in milliseconds. Workers and
// links are containers, tasks and copies their states, and dependencies are links.
func (t *Trace) WritePaje(to io.Writer) error {
	w := bufio.NewWriter(to)
	// A bufio.Writer keeps its first error for Flush.
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) }
	if t.Truncated {
		line("# %s", TruncationNote)
	}
	for number, event := range pajeEvents {
		line("%%EventDef %s %d", event[0], number)
		for _, field := range event[1:] {
			name, kind, _ := strings.Cut(field, " ")
			line("%% %s %s", name, cmp.Or(kind, "string"))
		}
		line("%%EndEventDef")
	}
	line("%d M 0 Machine\n%[1]d R M Rank\n%[1]d W R Worker\n%[1]d L R Link", defineContainerType)
	line("%d T W Task\n%[1]d C L Copy", defineStateType)
	line("%d D M W W Dependency", defineLinkType)
	for i, name := range t.Names {
		rgb := Color(i)
		line(`%d v%d T %s "%.3f %.3f %.3f"`, defineValue, i, pajeString(name), float64(rgb>>16)/255, float64(rgb>>8&255)/255, float64(rgb&255)/255)
	}
	line("%d 0 m M 0 machine", createContainer)
	for rank := range t.Ranks() {
		line("%d 0 r%d R m %s", createContainer, rank, pajeString(t.processName(rank)))
	}
	kind := func(l Lane) string {
		if l.Device == "" {
			return "L"
		}
		return "W"
	}
	for i, l := range t.Lanes {
		line("%d 0 l%d %s r%d %s", createContainer, i, kind(l), l.Rank, pajeString(t.LaneName(i)))
	}
	for _, e := range t.pajeTimeline() {
		switch at := millis(e.at); e.event {
		case pushState:
			line("%d %s l%d T v%d %d", e.event, at, e.lane, t.Spans[e.detail].Name, t.Spans[e.detail].Task)
		case pushCopy:
			line("%d %s l%d C copy %d", e.event, at, e.lane, e.detail)
		case popState:
			line("%d %s l%d %c", e.event, at, e.lane, rune(e.detail))
		default:
			line("%d %s m D l%d dependency %d", e.event, at, e.lane, e.detail)
		}
	}
	end := millis(t.End())
	for i, l := range t.Lanes {
		line("%d %s %s l%d", destroyContainer, end, kind(l), i)
	}
	return w.Flush()
}

type pajeEvent struct {
	at          time.Duration
	event, lane int32
	// detail is a span's index, a copy's bytes, a state's type or a link's key.
	detail int64
}

// pajeTimeline returns the events in the order of time, as readers demand.
func (t *Trace) pajeTimeline() (events []pajeEvent) {
	for i, s := range t.Spans {
		events = append(events, pajeEvent{s.Start, pushState, s.Lane, int64(i)}, pajeEvent{s.End, popState, s.Lane, 'T'})
	}
	for _, c := range t.Copies {
		events = append(events, pajeEvent{c.Start, pushCopy, c.Lane, c.Bytes}, pajeEvent{c.End, popState, c.Lane, 'C'})
	}
	key := int64(0)
	for from, to := range t.Arrows() {
		a, b := &t.Spans[from], &t.Spans[to]
		key++
		events = append(events, pajeEvent{a.End, startLink, a.Lane, key}, pajeEvent{b.Start, endLink, b.Lane, key})
	}
	slices.SortStableFunc(events, func(a, b pajeEvent) int { return cmp.Compare(a.at, b.at) })
	return events
}

func millis(d time.Duration) string { return decimal(d, time.Millisecond, 6) }

// pajeString quotes a name. The format has no escapes, so some characters must go.
func pajeString(s string) string {
	return `"` + cmp.Or(strings.ReplaceAll(Printable(s, maxNameLength), `"`, `'`), " ") + `"`
}
