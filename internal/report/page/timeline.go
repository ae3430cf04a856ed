package page

import (
	"time"

	"github.com/tandemrt/tandem/internal/trace"
)

// maxDrawn bounds the tasks of a timeline, and its copies, at about 40 bytes each.
const maxDrawn = 500_000

// timeline is what timeline.js reads. Its times are in nanoseconds. Its lists are flat and
// hold differences, which keeps the page small.
type timeline struct {
	End    time.Duration `json:"end"`
	Names  []string      `json:"names"`
	Colors []string      `json:"colors"`
	Lanes  []string      `json:"lanes"`
	// Spans has five numbers each: its start after the last one's, its length, lane, name and prediction.
	Spans []int64 `json:"spans"`
	// Copies has four: its start after the last one's, its length, lane and bytes.
	Copies []int64 `json:"copies"`
	// Arrows has two: the span that it leads to, after the last arrow's, and how far before that it starts.
	Arrows []int32 `json:"arrows"`
	// Path has one: a span, after the last.
	Path []int32 `json:"path"`
	// Cut is set if the timeline ends before the trace does.
	Cut bool `json:"-"`
}

func newTimeline(t *trace.Trace, x *trace.Explanation) timeline {
	l := timeline{End: x.End}
	for i, name := range t.Names {
		l.Names, l.Colors = append(l.Names, short(name)), append(l.Colors, color(int32(i)))
	}
	for i := range t.Lanes {
		l.Lanes = append(l.Lanes, short(t.LaneName(i)))
	}
	spans, copies := t.Spans, t.Copies
	if len(spans) > maxDrawn {
		l.End, l.Cut, spans = spans[maxDrawn].Start, true, spans[:maxDrawn]
	}
	if len(copies) > maxDrawn {
		l.End, l.Cut, copies = min(l.End, copies[maxDrawn].Start), true, copies[:maxDrawn]
	}
	var last time.Duration
	for _, s := range spans {
		l.Spans, last = append(l.Spans, int64(s.Start-last), int64(s.Took()), int64(s.Lane), int64(s.Name), int64(s.Predicted)), s.Start
	}
	last = 0
	for _, c := range copies {
		l.Copies, last = append(l.Copies, int64(c.Start-last), int64(c.End-c.Start), int64(c.Lane), c.Bytes), c.Start
	}
	var previous int32
	for from, to := range t.Arrows() {
		if int(max(from, to)) < len(spans) {
			l.Arrows, previous = append(l.Arrows, to-previous, to-from), to
		}
	}
	previous = 0
	for _, span := range x.Path {
		if int(span) < len(spans) {
			l.Path, previous = append(l.Path, span-previous), span
		}
	}
	return l
}
