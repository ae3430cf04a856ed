package trace

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// Cause is what an interval went to.
type Cause int

// The causes.
const (
	Computing  Cause = iota // a task ran; on the path, one that the next depended on
	Queued                  // on the path, a task ran whose worker the next was waiting for
	Blocked                 // a worker waited for tasks on other workers
	Finished                // a worker had run its last task, and others had not
	Copying                 // data was on its way
	Submitting              // nothing went on, as the program had yet to submit the next task
	Scheduling              // a task was ready, and was being placed or its worker woken
	Causes                  // is their number
)

// Breakdown is time by its cause.
type Breakdown [Causes]time.Duration

// Total returns the sum.
func (b *Breakdown) Total() (sum time.Duration) {
	for _, d := range b {
		sum += d
	}
	return sum
}

// Explanation says where the time of a trace went.
type Explanation struct {
	End time.Duration
	// Path is the critical path, as indices of Spans: the span that ended last, preceded by the
	// one that it waited for, and so on. OnPath covers all of the time up to End.
	Path   []int32
	OnPath Breakdown
	// Workers is by lane, and each covers all of the time too. It is zero for a link.
	Workers []Breakdown
}

type explainer struct {
	*graph
	Explanation
	// before is, by span, the last on its lane, and previous the last of its task.
	before, previous []int32
	byEnd            []int32
	// These cover the times at which any task ran, any copy, and either.
	computing, copying, active cover
}

// Explain finds the critical path, and why each worker was idle.
func (t *Trace) Explain() *Explanation {
	x := &explainer{graph: newGraph(t), Explanation: Explanation{End: t.End(), Workers: make([]Breakdown, len(t.Lanes))}}
	var tasks, copies []interval
	lastOn, lastOf := slices.Repeat([]int32{None}, len(t.Lanes)), slices.Repeat([]int32{None}, len(t.Tasks))
	for i, s := range t.Spans {
		x.before, x.previous = append(x.before, lastOn[s.Lane]), append(x.previous, lastOf[s.Task])
		lastOn[s.Lane], lastOf[s.Task] = int32(i), int32(i)
		tasks, x.byEnd = append(tasks, interval{s.Start, s.End}), append(x.byEnd, int32(i))
	}
	for _, c := range t.Copies {
		copies = append(copies, interval{c.Start, c.End})
	}
	slices.SortStableFunc(x.byEnd, func(a, b int32) int { return cmp.Compare(t.Spans[a].End, t.Spans[b].End) })
	x.computing, x.copying, x.active = newCover(tasks), newCover(copies), newCover(slices.Concat(tasks, copies))

	for i := range t.Spans {
		x.addIdleBefore(int32(i))
	}
	for lane, l := range t.Lanes {
		if l.Device != "" {
			x.addWait(&x.Workers[lane], x.endOf(lastOn[lane]), x.End, Finished, Finished)
		}
	}
	x.walkPath()
	return &x.Explanation
}

func (x *explainer) endOf(span int32) time.Duration {
	if span == None {
		return 0
	}
	return x.Spans[span].End
}

// lastEndedBy returns the span that ended last by a time, of those with an index below limit.
func (x *explainer) lastEndedBy(at time.Duration, limit int32) int32 {
	for i := sort.Search(len(x.byEnd), func(i int) bool { return x.endOf(x.byEnd[i]) > at }) - 1; i >= 0; i-- {
		if x.byEnd[i] < limit {
			return x.byEnd[i]
		}
	}
	return None
}

// needed returns the span whose end let another begin, or None. What a task waited for
// between two of its spans is not recorded, so there it is whatever ended last.
func (x *explainer) needed(span int32) int32 {
	if x.previous[span] != None {
		return x.lastEndedBy(x.Spans[span].Start, span)
	}
	return x.awaited(x.Spans[span].Task)
}

func (x *explainer) addIdleBefore(span int32) {
	s := &x.Spans[span]
	b, from := &x.Workers[s.Lane], x.endOf(x.before[span])
	submitted := min(max(x.Tasks[s.Task].Submitted, from), s.Start)
	ready := min(max(x.endOf(x.needed(span)), submitted), s.Start)
	x.addWait(b, from, submitted, Blocked, Submitting)
	x.addWait(b, submitted, ready, Blocked, Scheduling)
	x.addDelay(b, ready, s.Start, Scheduling)
	b[Computing] += s.Took()
}

// addWait divides an interval by whether any task ran in it, or else any copy, or nothing.
func (x *explainer) addWait(b *Breakdown, from, to time.Duration, whileComputing, otherwise Cause) {
	if from < to {
		computing, active := x.computing.within(from, to), x.active.within(from, to)
		b[whileComputing] += computing
		b[Copying] += active - computing
		b[otherwise] += to - from - active
	}
}

// addDelay divides an interval by whether any copy was made in it.
func (x *explainer) addDelay(b *Breakdown, from, to time.Duration, otherwise Cause) {
	if from < to {
		copying := x.copying.within(from, to)
		b[Copying] += copying
		b[otherwise] += to - from - copying
	}
}

// walkPath goes back from the end, each time to whatever held a span up the longest: a task
// that it depended on, the one that had its worker, or its submission.
func (x *explainer) walkPath() {
	span, at, cause := x.lastEndedBy(x.End, int32(len(x.Spans))), x.End, Computing
	x.addDelay(&x.OnPath, x.endOf(span), at, Scheduling)
	for span != None {
		s := &x.Spans[span]
		x.OnPath[cause] += min(at, s.End) - s.Start
		x.Path = append(x.Path, span)

		next, task := x.needed(span), x.Tasks[s.Task]
		if cause = Computing; next >= span { // which only a tie of times, or ranks' clocks, can make so
			next = None
		}
		if before := x.before[span]; x.endOf(before) > x.endOf(next) {
			next, cause = before, Queued
		}
		at = min(x.endOf(next), s.Start)
		if submitted := min(task.Submitted, s.Start); submitted > at {
			x.addDelay(&x.OnPath, submitted, s.Start, Scheduling)
			next, cause = x.submitter(task, span), Computing
			at = min(x.endOf(next), submitted)
			x.addDelay(&x.OnPath, at, submitted, Submitting)
		} else {
			x.addDelay(&x.OnPath, at, s.Start, Scheduling)
		}
		span = next
	}
	slices.Reverse(x.Path)
}

// submitter returns the span in which a task was submitted, or else the last that the program
// may have waited for. Its index is below limit.
func (x *explainer) submitter(task Task, limit int32) int32 {
	if task.Parent != None {
		if first := x.first[task.Parent]; first != None && first < limit && x.Spans[first].Start <= task.Submitted && task.Submitted <= x.Spans[first].End {
			return first
		}
	}
	return x.lastEndedBy(task.Submitted, limit)
}

type interval struct{ from, to time.Duration }

// cover is a union of intervals.
type cover struct {
	parts []interval
	// sums has the length of the parts before each.
	sums []time.Duration
}

func newCover(all []interval) (c cover) {
	slices.SortFunc(all, func(a, b interval) int { return cmp.Compare(a.from, b.from) })
	var sum time.Duration
	for _, s := range all {
		last := len(c.parts) - 1
		if last >= 0 && s.from <= c.parts[last].to {
			c.parts[last].to = max(c.parts[last].to, s.to)
			continue
		}
		if last >= 0 {
			sum += c.parts[last].to - c.parts[last].from
		}
		c.parts, c.sums = append(c.parts, s), append(c.sums, sum)
	}
	return c
}

func (c *cover) within(from, to time.Duration) time.Duration { return c.upTo(to) - c.upTo(from) }

func (c *cover) upTo(at time.Duration) time.Duration {
	i := sort.Search(len(c.parts), func(i int) bool { return c.parts[i].from > at }) - 1
	if i < 0 {
		return 0
	}
	return c.sums[i] + min(at, c.parts[i].to) - c.parts[i].from
}
