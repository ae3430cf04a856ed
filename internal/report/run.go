package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/units"
)

// Run is the report of tandem run and tandem simulate.
type Run struct {
	*Plan
	Time     millis     `json:"time_ms"`
	Setup    millis     `json:"setup_ms"`
	Planning millis     `json:"planning_ms,omitempty"`
	Rounds   []int      `json:"rounds,omitempty"`
	Devices  []usage    `json:"devices"`
	Used     number     `json:"joules,omitempty"`
	Ranks    []rank     `json:"ranks,omitempty"`
	Host     *hostUsage `json:"host,omitempty"`
	*bounds
	// AllNotes adds the run's notes, which the text leaves to standard error, to the plan's.
	AllNotes []string `json:"notes"`
	Files    []string `json:"files,omitempty"` // the outputs that were saved

	Verification *Verification `json:"verification,omitempty"`
	// Failure is set if the run ended well, and what followed it did not.
	*Failure
}

type usage struct {
	ID       string `json:"id"`
	Tasks    int64  `json:"tasks"`
	Items    int64  `json:"items"`
	Busy     millis `json:"busy_ms"`
	BytesIn  int64  `json:"bytes_in"`
	BytesOut int64  `json:"bytes_out"`
	Joules   number `json:"joules,omitempty"`
}

type hostUsage struct {
	Limit        int64 `json:"limit_bytes"`
	Peak         int64 `json:"peak_bytes"`
	BytesRead    int64 `json:"bytes_read"`
	BytesWritten int64 `json:"bytes_written"`
}

type bounds struct {
	Bound        millis `json:"bound_ms"`
	Area         millis `json:"area_ms"`
	CriticalPath millis `json:"critical_path_ms"`
}

// Verification is a check of the outputs that they passed.
type Verification struct {
	Against   string  `json:"against"`   // "serial" or "reference"
	Tolerance float64 `json:"tolerance"` // relative; 0 if all bits agree
	Relaxed   bool    `json:"relaxed,omitempty"`
	Unstable  int     `json:"unstable,omitempty"` // elements that rounding decides
}

// NewRun returns the report of a run, which was preceded by loading.
func NewRun(app string, result *tandem.Result, loading time.Duration) *Run {
	r := &Run{
		Plan: NewPlan(app, result.Plan),
		Time: millis(result.Time), Setup: millis(loading + result.Setup), Planning: millis(result.Planning), Rounds: result.Rounds,
		Devices: usagesOf(result.Devices), Ranks: ranksOf(result.Ranks), Used: number(result.Joules), Host: (*hostUsage)(result.Host),
	}
	if b := result.Bounds; b != nil {
		r.bounds = &bounds{millis(b.Mixed), millis(b.Area), millis(b.CriticalPath)}
	}
	r.AllNotes = append(list(r.Notes), result.Notes...)
	return r
}

func usagesOf(all []tandem.Usage) []usage {
	usages := []usage{}
	for _, d := range all {
		usages = append(usages, usage{d.ID, d.Tasks, d.Items, millis(d.Busy), d.BytesIn, d.BytesOut, number(d.Joules)})
	}
	return usages
}

func (r *Run) print(p *page) {
	r.printChoice(p)
	p.field("time", "%v (predicted %s; setup %v)", r.Time, prediction(r.Predicted), r.Setup)
	if r.Rounds != nil {
		p.field("rounds", "%s", strings.Trim(fmt.Sprint(r.Rounds), "[]"))
	}
	if r.Planning > 0 {
		p.field("planning", "%v (real time, spent by the scheduler)", r.Planning)
	}
	if r.bounds != nil {
		p.field("bound", "%v (area %v, critical path %v)", r.Bound, r.Area, r.CriticalPath)
	}
	if h := r.Host; h != nil {
		p.field("memory", "%s of %s at most; %s read from disk, %s written", units.Bytes(float64(h.Peak)), units.Bytes(float64(h.Limit)),
			units.Bytes(float64(h.BytesRead)), units.Bytes(float64(h.BytesWritten)))
	}
	if v := r.Verification; v != nil {
		p.field("verified", "%v", v)
	}
	if len(r.Files) > 0 {
		p.field("wrote", "%s", strings.Join(r.Files, ", "))
	}
	rows := []string{"device\ttasks\titems\tbusy\tin\tout"}
	if r.Used > 0 {
		rows[0] += "\tenergy"
	}
	for _, d := range r.Devices {
		rows = append(rows, fmt.Sprintf("%s\t%d\t%d\t%v\t%s\t%s\t%s",
			d.ID, d.Tasks, d.Items, d.Busy, units.Bytes(float64(d.BytesIn)), units.Bytes(float64(d.BytesOut)), energy(d.Joules)))
	}
	p.line("")
	p.table(rows)
	printRanks(p, r.Ranks)
}

// String implements fmt.Stringer.
func (v Verification) String() string {
	switch {
	case v.Against != "serial" && v.Tolerance == 0:
		return "exactly, by the app's own reference"
	case v.Against != "serial":
		return fmt.Sprintf("within %.2g of the app's own reference", v.Tolerance)
	case v.Unstable > 0:
		return fmt.Sprintf("within each element's own tolerance of a serial run, but %d are hardly checked: rounding decides them, by cancellation or by a branch", v.Unstable)
	case v.Tolerance > 0:
		return fmt.Sprintf("within %.2g of a serial run, but not bit-equal: sums, maths functions and relaxed kernels may round differently", v.Tolerance)
	default:
		return "bit-equal to a serial run"
	}
}
