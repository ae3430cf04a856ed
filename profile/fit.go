package profile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// point is a footprint's mean time in nanoseconds.
type point struct {
	Footprint
	time       float64
	calibrated bool
}

// curve is a regression of time on footprints. Curves minimise relative errors,
// so that small tasks count as much as large, and a slow outlier pulls little.
// They take footprints by value: a pointer would move the caller's to the heap.
type curve interface {
	fmt.Stringer
	// at returns nanoseconds.
	at(Footprint) float64
	// covers reports whether a footprint is near enough to those measured.
	covers(Footprint) bool
}

// fit is a curve, or nil, and how well it does.
type fit struct {
	curve
	// misfit is the root mean square of the relative errors, without outliers.
	misfit float64
}

// worstMisfit is where measuring a footprint beats guessing it.
const worstMisfit = 0.25

func (f fit) usable() bool { return f.curve != nil && f.misfit <= worstMisfit }

// fits holds a model's regressions. It does not change.
type fits struct {
	onSize, onTerms fit
	sources         int
}

func (all *fits) predict(f *Footprint) (nanoseconds float64, ok bool) {
	if all == nil {
		return 0, false
	}
	chosen := all.onSize
	if f.hasTerms() {
		chosen = all.onTerms
	}
	if !chosen.usable() || !chosen.covers(*f) {
		return 0, false
	}
	nanoseconds = chosen.at(*f)
	return nanoseconds, nanoseconds > 0
}

func fitAll(points []point) *fits {
	var sized, termed []point
	for _, p := range points {
		if p.hasTerms() {
			termed = append(termed, p)
		} else if p.Bytes > 0 {
			sized = append(sized, p)
		}
	}
	return &fits{fitRobustly(thin(sized), fitPowerLaw), fitRobustly(thin(termed), fitLinear), len(points)}
}

// thin bounds the cost of a fit, by keeping points from all over the range.
func thin(points []point) []point {
	const most = 48
	if len(points) <= most {
		return points
	}
	slices.SortFunc(points, compareFootprints)
	kept := make([]point, most)
	for i := range kept {
		kept[i] = points[i*(len(points)-1)/(most-1)]
	}
	return kept
}

func compareFootprints(a, b point) int {
	return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), slices.Compare(a.Terms[:], b.Terms[:]), cmp.Compare(a.Shapes, b.Shapes))
}

// fitRobustly fits the points but for outliers, which may be a third of them. An
// outlier bends the curve, so the point furthest from it may be a good one:
// several guesses are tried, and judged by how well they fit most of all points.
func fitRobustly(all []point, solve func([]point) curve) fit {
	least := (2*len(all) + 2) / 3
	attempt := func(points []point) trial {
		t := trial{points: points, worstOfMost: math.Inf(1)}
		if len(points) >= least && enough(points) {
			t.curve = solve(points)
		}
		if t.curve != nil {
			t.judge(all, least)
		}
		return t
	}
	best := attempt(all)
	const rounds, noWorse = 4, 1.1
	for round := 0; round < rounds && best.curve != nil; round++ {
		next := trial{worstOfMost: math.Inf(1)}
		for _, rest := range best.withoutSuspects() {
			if t := attempt(rest); noWorse*t.worstOfMost < next.worstOfMost {
				next = t
			}
		}
		// An outlier that bent nothing goes too, as it would spoil the misfit.
		if next.curve == nil || next.worstOfMost > noWorse*best.worstOfMost {
			break
		}
		best = next
	}
	return best.fit
}

// trial is a fit of some of the points.
type trial struct {
	fit
	points []point
	// worstOfMost is the factor within which the curve meets most of all points.
	worstOfMost float64
}

// share returns the prediction for a point over its time.
func (t *trial) share(p point) float64 { return t.at(p.Footprint) / p.time }

func (t *trial) judge(all []point, most int) {
	var squares float64
	for _, p := range t.points {
		miss := t.share(p) - 1
		squares += miss * miss
	}
	t.misfit = math.Sqrt(squares / float64(len(t.points)))
	factors := make([]float64, len(all))
	for i, p := range all {
		factors[i] = apart(t.share(p))
	}
	slices.Sort(factors)
	t.worstOfMost = factors[most-1]
}

// withoutSuspects returns smaller sets of points to try, the likeliest first, or
// none if all are near the curve.
func (t *trial) withoutSuspects() [][]point {
	without := func(suspect func(point) bool) []point { return slices.DeleteFunc(slices.Clone(t.points), suspect) }
	const outlying = 1.5
	near := without(func(p point) bool { return apart(t.share(p)) > outlying })
	if len(near) == len(t.points) {
		return nil
	}
	sets := [][]point{near}
	// A fast outlier weighs so much that the curve passes close to it, and below
	// most of the others.
	fastestFirst := slices.SortedFunc(slices.Values(t.points), func(a, b point) int { return cmp.Compare(t.share(b), t.share(a)) })
	for _, suspect := range []point{fastestFirst[0], fastestFirst[1], fastestFirst[len(fastestFirst)-1]} {
		sets = append(sets, without(func(p point) bool { return p == suspect }))
	}
	return sets
}

// enough asks for three calibrated footprints, or twice as many that are not.
func enough(points []point) bool {
	evidence := len(points)
	for _, p := range points {
		if p.calibrated {
			evidence++
		}
	}
	return evidence >= 6
}
