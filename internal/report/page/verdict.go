package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/internal/units"
)

// verdict is what limited a run, and what to try.
type verdict struct {
	Limit, Evidence string
	Advice          []advice
}

// advice may have a flag or a command, in which no user's text is.
type advice struct{ Text, Command string }

const (
	compareCommand = "tandem compare, or rt.Compare"
	explainCommand = "tandem gen --explain FOLDER-OF-THE-KERNEL"
)

const (
	// saturated is the load from which a device counts as always busy.
	saturated = 0.75
	// noticeable is a part of the time that is worth winning back.
	noticeable = 0.15
	// dominant is the part of the critical path from which something other than kernels is the limit.
	dominant = 1.0 / 3
	// Tasks below smallTask are within ten times of what each costs the runtime.
	smallTask = 10 * time.Microsecond
)

func (v *view) judge() verdict {
	if v.Failure != nil {
		return v.failed()
	}
	if v.Busy == 0 {
		return verdict{Limit: "No task ran", Evidence: "The trace holds no work that took any time."}
	}
	used := slices.DeleteFunc(slices.Clone(v.Devices), func(d *device) bool { return d.Load() == 0 })
	slices.SortStableFunc(used, func(a, b *device) int { return cmp.Compare(b.Load(), a.Load()) })
	busiest, idlest := used[0], used[len(used)-1]
	overhead, chained := v.onPath(trace.Submitting)+v.onPath(trace.Scheduling), v.inChain() >= 0.6

	var found verdict
	switch {
	case v.onPath(trace.Copying) >= max(dominant, overhead):
		found = v.copies()
	case v.Tasks >= 100 && v.Busy/time.Duration(v.Tasks) < smallTask && overhead >= dominant:
		found = v.smallTasks(overhead)
	case overhead >= dominant && v.OnPath[trace.Submitting] > v.OnPath[trace.Scheduling]:
		found = v.program()
	case overhead >= dominant:
		found = v.scheduling()
	case v.isSplit() && busiest.Load()-idlest.Load() > noticeable && idlest.Spent[trace.Blocked]+idlest.Spent[trace.Finished] > idlest.Spent[trace.Copying]:
		found = v.imbalance(busiest, idlest)
	case idlest.Load() >= saturated, busiest.Load() >= saturated && (!chained || v.callsSplit() || v.Bounds != nil && v.Bounds.Area >= v.Bounds.CriticalPath):
		found = v.computing(slices.DeleteFunc(used, func(d *device) bool { return d.Load() < saturated }))
	case chained && v.callsSplit():
		found = v.shortCalls()
	case chained:
		found = v.chain()
	case v.onPath(trace.Copying) >= noticeable:
		found = v.copies()
	default:
		found = v.placement(busiest)
	}
	if v.Trace.Truncated {
		found.Evidence += " This covers only the start, since " + trace.TruncationNote + "."
	}
	found.Advice = slices.Concat(v.betterWay(), found.Advice, v.remedies())
	return found
}

func (v *view) failed() verdict {
	const partial = "The page shows only what ran until then."
	if errors.Is(v.Failure, context.Canceled) {
		return verdict{Limit: "This run was interrupted", Evidence: partial}
	}
	return verdict{Limit: "This run failed", Evidence: trace.Printable(v.Failure.Error(), 500) + ". " + partial}
}

func (v *view) hasWholeCall() bool { return v.Plan != nil && len(v.Plan.Unsplit) > 0 }

// callsSplit reports whether the program is a line of calls, each of which workers can share.
func (v *view) callsSplit() bool {
	return v.Plan != nil && v.Plan.Class != analyze.MKDAG && v.Plan.Scheduler == "" && !v.hasWholeCall()
}

func (v *view) onPath(cause trace.Cause) float64 { return ratio(v.OnPath[cause], v.End) }

// inChain is the part of the time that tasks took which had to follow one another.
func (v *view) inChain() float64 {
	if v.Bounds != nil && v.Bounds.CriticalPath <= v.Time {
		return max(v.onPath(trace.Computing), ratio(v.Bounds.CriticalPath, v.Time))
	}
	return v.onPath(trace.Computing)
}

// isSplit reports whether the plan gave fixed shares to several devices.
func (v *view) isSplit() bool {
	taken := 0
	for i := 0; v.Plan != nil && i < len(v.Plan.Shares); i++ {
		if v.Plan.Shares[i].Fraction > 0 {
			taken++
		}
	}
	return taken > 1
}

func (v *view) heaviest() (name string, part float64) {
	most := slices.Max(v.kernels)
	return short(v.Trace.Names[slices.Index(v.kernels, most)]), ratio(most, v.Busy)
}

func (v *view) copies() verdict {
	l := v.Links[0]
	found := verdict{
		Limit: "Copies limited this run",
		Evidence: fmt.Sprintf("%s of the critical path went to waiting for data. The busiest link, %s, carried %s in %s of the time.",
			percent(v.onPath(trace.Copying)), short(l.Name), units.Bytes(float64(l.Bytes)), percent(l.Load)),
		Advice: []advice{{Text: "Do more with the data while it is there: run more steps on it before the host reads it, and bring back only what the host needs."}},
	}
	if strings.Contains(l.Name, "disk") {
		found.Advice = []advice{{"Let the host hold more, or work on each part of the data for longer before the next.", "--host-memory SIZE"}}
	} else if strings.Contains(l.Name, "→ rank") {
		found.Advice = []advice{{Text: "Give each rank more work for what it sends: a larger problem, larger tiles, or fewer ranks."}}
	}
	if v.Plan != nil && v.Plan.HostSyncs > 1 {
		found.Advice = append(found.Advice, advice{Text: fmt.Sprintf("The host asks for results %s times. Ask less often.", count(v.Plan.HostSyncs))})
	}
	const latencyBound = 64 << 10
	if each := l.Bytes / int64(l.Copies); each < latencyBound {
		found.Advice = append(found.Advice, advice{Text: fmt.Sprintf("A copy has only %s on average, so latency counts for much. A larger problem, or larger tiles if it has any, would make it count for less.", units.Bytes(float64(each)))})
	}
	return found
}

func (v *view) smallTasks(overhead float64) verdict {
	return verdict{
		Limit: "The tasks were too small",
		Evidence: fmt.Sprintf("%s tasks took %s each on average, and %s of the critical path went to submitting and scheduling them.",
			count(v.Tasks), units.Duration(v.Busy/time.Duration(v.Tasks)), percent(overhead)),
		Advice: []advice{{Text: "Give each task more work, some tens of microseconds at least: larger tiles, a larger problem, or one kernel in place of several."}},
	}
}

func (v *view) program() verdict {
	return verdict{
		Limit:    "The program on the host limited this run",
		Evidence: fmt.Sprintf("For %s of the critical path, the next task had yet to be submitted.", percent(v.onPath(trace.Submitting))),
		Advice: []advice{
			{Text: "Move the work of Host steps into kernels, and test a loop's condition only every few rounds."},
			{Text: "Submit the next steps before waiting for the last, so that the devices always have work."},
		},
	}
}

func (v *view) scheduling() verdict {
	found := verdict{
		Limit:    "Starting the tasks limited this run",
		Evidence: fmt.Sprintf("For %s of the critical path, a task was ready and had yet to start.", percent(v.onPath(trace.Scheduling))),
		Advice:   []advice{{Text: "Give the run more work, or fewer and larger tasks: waking a worker and allocating on a device take a fixed time."}},
	}
	if !v.Trace.Simulated() {
		found.Advice = append(found.Advice, advice{"If other processes want the same cores, use fewer workers.", "--cpus N"})
	}
	return found
}

func (v *view) computing(busy []*device) verdict {
	kernel, part := v.heaviest()
	var names []string
	for _, d := range busy {
		names = append(names, short(d.Name))
	}
	who, load := strings.Join(names, " and "), percent(busy[len(busy)-1].Load())
	if len(names) > 1 {
		load = "at least " + load
	}
	if len(names) > 2 {
		who = fmt.Sprintf("Each of %d devices", len(names))
	}
	found := verdict{
		Limit:    "The speed of the kernels limited this run",
		Evidence: fmt.Sprintf("%s ran tasks for %s of the time, and %s of all the work was in %s.", who, load, percent(part), kernel),
		Advice:   []advice{{fmt.Sprintf("Make %s faster. For a kernel in Go, see whether it is vectorised, and if not, why.", kernel), explainCommand}},
	}
	if len(v.Devices) == 1 && !v.Trace.Simulated() {
		found.Advice = append(found.Advice, advice{"Only the CPU took part. See which accelerators this machine has.", "tandem devices"})
	}
	return found
}

func (v *view) imbalance(busiest, idlest *device) verdict {
	return verdict{
		Limit: "An uneven split limited this run",
		Evidence: fmt.Sprintf("%s was busy for %s of the time, and %s for only %s.",
			short(busiest.Name), percent(busiest.Load()), short(idlest.Name), percent(idlest.Load())),
		Advice: []advice{{fmt.Sprintf("Move work from %s to %s. A sweep of splits finds how much.", short(busiest.Name), short(idlest.Name)), compareCommand}},
	}
}

func (v *view) workers() (workers int) {
	for _, d := range v.Devices {
		workers += d.Workers
	}
	return workers
}

func (v *view) shortCalls() verdict {
	return verdict{
		Limit: "Waiting between calls limited this run",
		Evidence: fmt.Sprintf("Each call waits for the parts of the one before, which took %s on average. Meanwhile, %s of %d workers were busy.",
			units.Duration(v.Busy/time.Duration(v.Tasks)), units.ThreeDigits(ratio(v.Busy, v.End)), v.workers()),
		Advice: []advice{{Text: "Give each call more work: a larger problem, or one kernel in place of several."}},
	}
}

func (v *view) chain() verdict {
	found := verdict{
		Limit: "A chain of dependent tasks limited this run",
		Evidence: fmt.Sprintf("Tasks that had to follow one another took %s of the time. On average, %s of %d workers were busy.",
			percent(v.inChain()), units.ThreeDigits(ratio(v.Busy, v.End)), v.workers()),
		Advice: []advice{{Text: "Give the graph more width, with smaller tiles or a larger problem. More devices would not help."}},
	}
	if v.hasWholeCall() {
		found.Advice = []advice{{"A call was not split, and the notes of the decision say why. See what to change in it.", explainCommand}}
	}
	return found
}

func (v *view) placement(busiest *device) verdict {
	return verdict{
		Limit: "The order and placing of the tasks limited this run",
		Evidence: fmt.Sprintf("For %s of the critical path a task waited for its worker, and yet the busiest device, %s, worked for only %s of the time.",
			percent(v.onPath(trace.Queued)), short(busiest.Name), percent(busiest.Load())),
		Advice: []advice{{"Try a policy that plans ahead, or give the tasks of the critical path a higher priority.", "--sched lookahead"}},
	}
}

// betterWay names the strategy or split that is predicted to be fastest, if it clearly beats the run's.
func (v *view) betterWay() (better []advice) {
	p := v.Plan
	if p == nil || p.Predicted == 0 {
		return nil
	}
	const worthwhile = 0.95
	least := time.Duration(worthwhile * float64(min(p.Predicted, v.Time)))
	for _, c := range p.Candidates {
		if c.Predicted > 0 && c.Predicted < least && c.Strategy != p.Strategy {
			least, better = c.Predicted, []advice{{fmt.Sprintf("Another strategy is predicted to take %s.", units.Duration(c.Predicted)), "--strategy " + string(c.Strategy)}}
		}
	}
	for _, s := range v.Sweep {
		if s.Predicted < least {
			least, better = s.Predicted, []advice{{fmt.Sprintf("A split with β = %.2f is predicted to take %s. Time the splits to see.", s.Beta, units.Duration(s.Predicted)), compareCommand}}
		}
	}
	return better
}

// remedies is the advice that holds whatever the limit is.
func (v *view) remedies() (all []advice) {
	if at := slices.IndexFunc(v.Fits, func(f *fit) bool { return f.Poor() && f.Busy >= v.Busy/10 && f.Mean() >= smallTask }); at >= 0 && len(v.Devices) > 1 {
		f := v.Fits[at]
		a := advice{Text: fmt.Sprintf("%s on %s took %s on its prediction, which may have misled the plan.", short(f.Kernel), short(f.Device), f.Bias())}
		if !v.Trace.Simulated() {
			a.Text, a.Command = a.Text+" Run again, as the model learns, or time it afresh.", "tandem profile, or rt.Profile"
		}
		all = append(all, a)
	}
	if of := v.OfBound(); of >= 0.99 && of < 1.1 {
		all = append(all, advice{Text: fmt.Sprintf("Leave the scheduling as it is: no schedule of these tasks can save more than %s.", percent(max(0.01, 1-1/of)))})
	}
	return all
}
