package analyze

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/partition"
)

// Strategy is a way to spread a program over the devices.
type Strategy string

// The strategies.
const (
	Auto      Strategy = "auto"       // whichever is predicted to end first
	OnlyCPU   Strategy = "only-cpu"   // the CPU workers alone
	OnlyGPU   Strategy = "only-gpu"   // the accelerators alone
	SPSingle  Strategy = "sp-single"  // one static split of one kernel
	SPUnified Strategy = "sp-unified" // one static split for all kernels
	SPVaried  Strategy = "sp-varied"  // a static split for each kernel
	DPDep     Strategy = "dp-dep"     // chunks and tasks, placed as they become ready, with chains kept on one device
	DPPerf    Strategy = "dp-perf"    // the same, placed by the runtime's policy
)

// Dynamic reports whether the strategy leaves the placing of calls to a scheduler.
func (s Strategy) Dynamic() bool { return s == DPDep || s == DPPerf }

func (s Strategy) splits() bool { return s == SPSingle || s == SPUnified || s == SPVaried }

// layoutOf returns the layout of a strategy with the accelerators' shares.
func layoutOf(s Strategy, shares []float64) *partition.Layout {
	l := &partition.Layout{Shares: shares, Dynamic: s.Dynamic()}
	switch s {
	case OnlyCPU:
		l.Only = partition.CPUOnly
	case OnlyGPU:
		l.Only = ^partition.CPUOnly
	case DPDep:
		l.Policy = partition.DepPolicy
	}
	return l
}

var strategies = []Strategy{Auto, OnlyCPU, OnlyGPU, SPSingle, SPUnified, SPVaried, DPDep, DPPerf}

// ParseStrategy returns the strategy with the given name, in any case.
func ParseStrategy(name string) (Strategy, error) { return parse("strategy", name, strategies) }

func parse[T ~string](what, name string, valid []T) (T, error) {
	if lower := T(strings.ToLower(strings.TrimSpace(name))); slices.Contains(valid, lower) {
		return lower, nil
	}
	return "", invalid.Errorf("%w", suggest.Unknown(what, name, names(valid)))
}

func names[T ~string](list []T) (names []string) {
	for _, name := range list {
		names = append(names, string(name))
	}
	return names
}

// Objective is what a plan tries to save.
type Objective string

// The objectives. The empty one is Time.
const (
	Time   Objective = "time"
	Energy Objective = "energy"
)

// ParseObjective returns the objective with the given name, in any case.
func ParseObjective(name string) (Objective, error) {
	return parse("objective", name, []Objective{Time, Energy})
}

// Plan says how a program is to run, and why.
type Plan struct {
	Class Class
	// HostSyncs counts the times that the host needs results before the program ends.
	HostSyncs int
	// Phase is the layout of the whole program or, if there are Phases, of the longest.
	Phase
	// Phases is empty unless the program's loops, and what lies between them, are laid out differently.
	Phases []Phase
	Reason string
	Forecast
	// RGC is the CPU's kernel time over the first accelerator's, RGD that one's
	// transfer time over its kernel time, and Beta the share with which it would
	// end together with the other devices. They are 0 without an accelerator.
	RGC, RGD, Beta float64
	Candidates     []Candidate
	// Unsplit names the kernels with a call that cannot be split. The Notes say why.
	Unsplit []string
	// Notes tells of calls that do not follow the shares, and of guesses.
	Notes []string
}

// Phase is how a stretch of a program is spread over the devices.
type Phase struct {
	Kernels  []string
	Strategy Strategy // never Auto
	// Scheduler names the policy that places tasks and chunks. It is empty if there
	// is no task and the strategy is static.
	Scheduler string
	// Shares has each accelerator's fraction of the work of the calls that can be split,
	// and then the CPU's. It is empty under a dynamic strategy.
	Shares []Share
	// Varied has, under sp-varied, the Shares of each kernel by its name.
	Varied map[string][]Share
	// Slices is the number of tasks in each accelerator's part of a call. With several,
	// the copies of one overlap the kernel of another.
	Slices int
}

// Share is a device's fraction of the work.
type Share struct {
	Device   string
	Fraction float64
}

// Forecast is what a simulation expects.
type Forecast struct {
	// Predicted is the time until the results are on the host, or 0 if nothing is known.
	Predicted time.Duration
	// Bytes are those to move from one memory to another.
	Bytes int64
	// Joules is 0 unless the machine's power is known.
	Joules float64
}

// Candidate is a strategy that was considered.
type Candidate struct {
	Strategy Strategy
	// Scheduler is as in Phase.
	Scheduler string
	Forecast
	// Skipped says why the strategy is not used. There is then no Forecast.
	Skipped string
}

// Note adds to a plan's Notes, unless they say so already.
func Note(p *Plan, format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}
