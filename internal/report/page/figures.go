package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tandemrt/tandem/internal/trace"
)

// figures are the sums over a trace.
type figures struct {
	*trace.Explanation
	Tasks   int
	Busy    time.Duration
	Moved   int64
	Devices []*device
	// Links and Fits have the busiest first.
	Links []*link
	Fits  []*fit
	// kernels is the time of each of the trace's names.
	kernels []time.Duration
}

type device struct {
	Name    string
	Workers int
	Spent   trace.Breakdown
}

// Load is the part of its workers' time in which they ran tasks.
func (d *device) Load() float64 { return ratio(d.Spent[trace.Computing], d.Spent.Total()) }

type link struct {
	Name   string
	Copies int
	Bytes  int64
	// Busy is the time in which any copy was on its way, and Load its part of the run.
	Busy, until time.Duration
	Load        float64
}

// Rate is in bytes a second.
func (l *link) Rate() int64 { return int64(float64(l.Bytes) / max(l.Busy.Seconds(), 1e-9)) }

// fit holds a kernel's model on a device against its tasks there.
type fit struct {
	Kernel, Device string
	Color          int32
	Tasks          int
	Busy           time.Duration
	// samples are the tasks that had a prediction and ran in one piece.
	samples []*trace.Span
	// Predicted and Took are the samples' means. Miss is the median of their relative errors.
	Predicted, Took time.Duration
	Miss            float64
}

// Mean is over all tasks where there is no sample.
func (f *fit) Mean() time.Duration { return cmp.Or(f.Took, f.Busy/time.Duration(max(1, f.Tasks))) }

// Bias says how much longer the tasks took than predicted.
func (f *fit) Bias() string { return signed(ratio(f.Took, f.Predicted) - 1) }

// Poor reports whether the model is far enough off to mislead a plan.
func (f *fit) Poor() bool {
	return f.Predicted > 0 && math.Abs(math.Log(ratio(f.Took, f.Predicted))) > math.Log(1.3)
}

func newFigures(t *trace.Trace) *figures {
	f := &figures{Explanation: t.Explain(), kernels: make([]time.Duration, len(t.Names))}
	deviceOf, linkOf, several := make([]*device, len(t.Lanes)), make([]*link, len(t.Lanes)), t.Ranks() > 1
	for i, l := range t.Lanes {
		if l.Device == "" {
			linkOf[i] = named(&f.Links, link{Name: t.LaneName(i)}, func(l *link) string { return l.Name })
			continue
		}
		d := device{Name: l.Device}
		if several {
			d.Name = fmt.Sprintf("rank %d: %s", l.Rank, l.Device)
		}
		deviceOf[i] = named(&f.Devices, d, func(d *device) string { return d.Name })
		deviceOf[i].Workers++
		for cause, spent := range f.Workers[i] {
			deviceOf[i].Spent[cause] += spent
		}
	}
	for _, c := range t.Copies {
		l := linkOf[c.Lane]
		l.Copies, l.Bytes, f.Moved = l.Copies+1, l.Bytes+c.Bytes, f.Moved+c.Bytes
		l.Busy, l.until = l.Busy+max(0, c.End-max(c.Start, l.until)), max(l.until, c.End)
		l.Load = ratio(l.Busy, f.End)
	}
	slices.SortStableFunc(f.Links, func(a, b *link) int { return cmp.Compare(b.Busy, a.Busy) })
	f.addFits(t, deviceOf)
	return f
}

// named returns the item of a list that has the name of fresh, which it appends if there is none.
func named[T any](list *[]*T, fresh T, name func(*T) string) *T {
	if at := slices.IndexFunc(*list, func(item *T) bool { return name(item) == name(&fresh) }); at >= 0 {
		return (*list)[at]
	}
	*list = append(*list, &fresh)
	return &fresh
}

func (f *figures) addFits(t *trace.Trace, deviceOf []*device) {
	type key struct {
		name   int32
		device *device
	}
	fits, pieces, seen := map[key]*fit{}, make([]int32, len(t.Tasks)), make([]bool, len(t.Tasks))
	for _, s := range t.Spans {
		pieces[s.Task]++
		if parent := t.Tasks[s.Task].Parent; parent != trace.None {
			pieces[parent]++
		}
	}
	for i := range t.Spans {
		s := &t.Spans[i]
		k := key{s.Name, deviceOf[s.Lane]}
		one := fits[k]
		if one == nil {
			one = &fit{Kernel: t.Names[s.Name], Device: k.device.Name, Color: s.Name}
			fits[k], f.Fits = one, append(f.Fits, one)
		}
		if !seen[s.Task] {
			seen[s.Task], one.Tasks, f.Tasks = true, one.Tasks+1, f.Tasks+1
		}
		one.Busy, f.Busy, f.kernels[s.Name] = one.Busy+s.Took(), f.Busy+s.Took(), f.kernels[s.Name]+s.Took()
		if s.Predicted > 0 && s.Took() > 0 && pieces[s.Task] == 1 {
			one.samples = append(one.samples, s)
		}
	}
	for _, one := range f.Fits {
		one.summarize()
	}
	slices.SortStableFunc(f.Fits, func(a, b *fit) int { return cmp.Compare(b.Busy, a.Busy) })
}

func (f *fit) summarize() {
	misses := make([]float64, len(f.samples))
	for i, s := range f.samples {
		f.Predicted, f.Took, misses[i] = f.Predicted+s.Predicted, f.Took+s.Took(), math.Abs(ratio(s.Predicted, s.Took())-1)
	}
	if n := len(misses); n > 0 {
		slices.Sort(misses)
		f.Predicted, f.Took, f.Miss = f.Predicted/time.Duration(n), f.Took/time.Duration(n), misses[n/2]
	}
}

// maxRows bounds a table.
const maxRows = 30

// MainLinks returns the busiest.
func (f *figures) MainLinks() []*link { return f.Links[:min(len(f.Links), maxRows)] }

// MainFits returns those of the kernels that took the longest.
func (f *figures) MainFits() []*fit { return f.Fits[:min(len(f.Fits), maxRows)] }

// slice is a part of a stacked bar.
type slice struct {
	Cause trace.Cause
	Label string
	Time  time.Duration
	Part  float64
}

// Width is in percent.
func (s slice) Width() float64 { return 100 * s.Part }

var (
	idleLabels = [trace.Causes]string{
		trace.Computing: "busy", trace.Blocked: "waiting for other tasks", trace.Finished: "nothing left for it",
		trace.Copying: "waiting for copies", trace.Submitting: "waiting for the program", trace.Scheduling: "scheduling",
	}
	pathLabels = [trace.Causes]string{
		trace.Computing: "tasks that the next depends on", trace.Queued: "tasks that hold the next one's worker",
		trace.Copying: "copies", trace.Submitting: "the program, between submissions", trace.Scheduling: "scheduling and waking",
	}
)

func slicesOf(b *trace.Breakdown, labels *[trace.Causes]string) (all []slice) {
	for cause, label := range labels {
		if label != "" {
			all = append(all, slice{trace.Cause(cause), label, b[cause], ratio(b[cause], b.Total())})
		}
	}
	return all
}

// Slices divides the time of the device's workers.
func (d *device) Slices() []slice { return slicesOf(&d.Spent, &idleLabels) }

// PathSlices divides the critical path.
func (f *figures) PathSlices() []slice { return slicesOf(&f.OnPath, &pathLabels) }
