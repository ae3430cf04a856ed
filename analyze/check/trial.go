package check

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/access"
)

// trial tests the declarations of one call, in one implementation.
type trial struct {
	*sandbox
	grid grid
	seed uint64
	// regions has, for each array, those that are being tested. With none, it may be used at will.
	regions [][]*access.Region

	problems []Problem
	// blamed marks the arrays that have a problem, and are tested no further.
	blamed, written []bool
	// shared has, for each array, an element that two parts wrote, or nil.
	shared  []*sharing
	strayed bool // outside an array, which a real run might not survive
	erratic bool // the same part gave different results
	parts   int
}

func newTrial(s *sandbox, seed uint64, regions [][]*access.Region) *trial {
	n := len(s.arrays)
	return &trial{sandbox: s, grid: gridOf(s.call), seed: seed, regions: regions, blamed: make([]bool, n), written: make([]bool, n), shared: make([]*sharing, n)}
}

// permit is what some items may do with an array.
type permit struct{ read, write, overwrite runs }

// exactItems is the most items whose regions are listed one by one, steps and all.
const exactItems, exactRuns = 1024, 1 << 20

func (t *trial) permit(i int, items region.Box) (p permit) {
	a := t.arrays[i]
	if t.regions[i] == nil || t.blamed[i] {
		return permit{read: runs{a.inside()}, write: runs{a.inside()}}
	}
	for _, r := range t.regions[i] {
		set, exact := r.Elements(items, t.call.Group)
		given := runsOf(set, a.view.Shape)
		if !exact && items.Size() <= exactItems && items.Size()*r.PerItem(items, t.call.Group) <= exactRuns {
			var each runs
			eachPoint(items, func(item point) {
				r.Runs(item, t.call.Group, func(from, to int) { each = append(each, run{from, to}) })
			})
			given, exact = merge(each), r.IsFollowed()
		}
		if r.Mode.Writes() {
			p.write = merge(p.write, given)
		}
		if r.Mode == access.Overwrite && exact {
			p.overwrite = merge(p.overwrite, given)
		} else {
			p.read = merge(p.read, given)
		}
	}
	p.overwrite = p.overwrite.minus(p.read)
	return p
}

func (t *trial) testAll(families [][]region.Box) {
	for _, family := range families {
		owners := make([][]writer, len(t.arrays))
		for _, items := range family {
			if !t.strayed && t.runBaseline(items) {
				t.parts++
				t.noteWrites(items, owners)
				for t.testPart(items) && !t.strayed && t.runBaseline(items) { // for the other arrays
				}
			}
		}
	}
}

// testPart follows the baseline of some items. It reports whether it found a problem.
func (t *trial) testPart(items region.Box) bool {
	permits, hidden := make([]permit, len(t.arrays)), make([]runs, len(t.arrays))
	for i, a := range t.arrays {
		permits[i] = t.permit(i, items)
		hidden[i] = runs{a.all}.minus(permits[i].read)
	}
	if t.findStrayWrite(items, permits) {
		return true
	}
	for how := range poisons {
		faulted := !t.run(items, hidden, how)
		if !faulted && (t.findStrayWrite(items, permits) || how == lowest && t.findUnwritten(items, permits, hidden)) {
			return true
		}
		if (faulted || t.departs()) && !t.erratic {
			return t.findRead(items, permits, hidden, how)
		}
	}
	return false
}

func (t *trial) findStrayWrite(items region.Box, permits []permit) bool {
	for i, a := range t.arrays {
		if stray := a.changed.minus(permits[i].write); len(stray) > 0 && t.err == nil {
			t.blame(i, stray[0].from, items, "writes", t.outside(i))
			return true
		}
	}
	return false
}

// findUnwritten looks for an element that kept whichever value it began with.
func (t *trial) findUnwritten(items region.Box, permits []permit, hidden []runs) bool {
	for i, a := range t.arrays {
		left := permits[i].overwrite.minus(a.changed).minus(a.baselineChanged)
		if len(left) == 0 || t.err != nil {
			continue
		}
		// Poison in one element alone tells what is left from what is read and put back.
		clear(hidden)
		hidden[i] = runs{{left[0].from, left[0].from + 1}}
		verb := "leaves"
		if t.run(items, hidden, highest); a.changed.has(left[0].from) {
			verb = "reads"
		}
		t.blame(i, left[0].from, items, verb, t.unwritten(i, verb))
		return true
	}
	return false
}

// findRead names an element whose poison changes the result.
func (t *trial) findRead(items region.Box, permits []permit, hidden []runs, how poison) bool {
	// The arrays are laid end to end, and ever more of them is poisoned.
	total := 0
	for _, a := range t.arrays {
		total += a.all.to - a.all.from
	}
	firstOf := func(n int) (some []runs, last, at int) {
		for i, a := range t.arrays {
			if some = append(some, hidden[i].intersect(runs{}.add(run{a.all.from, a.all.from + n}))); n > 0 {
				last, at = i, a.all.from+n-1
			}
			n -= a.all.to - a.all.from
		}
		return some, last, at
	}
	matters := func(n int) bool {
		some, _, _ := firstOf(n)
		return t.matters(items, some, how)
	}
	n := sort.Search(total, matters)
	// Atomic operations may well give another result each time.
	for range 4 {
		if n == 0 || !matters(n) || matters(n-1) {
			t.erratic = true
			return false
		}
	}
	_, i, at := firstOf(n)
	switch {
	case !hidden[i].has(at):
		t.erratic = true
	case permits[i].overwrite.has(at):
		t.blame(i, at, items, "reads", t.unwritten(i, "reads"))
	default:
		t.blame(i, at, items, "reads", t.outside(i))
	}
	return !t.erratic
}

func (t *trial) declared(i int) string {
	var texts []string
	for _, r := range t.regions[i] {
		texts = append(texts, r.Text)
	}
	return fmt.Sprintf("%q", strings.Join(texts, ", "))
}

func (t *trial) outside(i int) string {
	if t.call.Declared != nil && !t.call.Declared[t.arrays[i].param].Given {
		return ", though it is const"
	}
	return ", outside what " + t.declared(i) + " allows"
}

func (t *trial) unwritten(i int, verb string) string {
	if verb == "leaves" {
		return " unwritten, though " + t.declared(i) + " promises to write it; declare write"
	}
	return " before it writes it, though " + t.declared(i) + " says that its old value is not needed; declare write"
}

func (t *trial) blame(i, at int, items region.Box, verb, rest string) {
	a := t.arrays[i]
	if at < 0 || at >= a.view.Len() {
		t.strayed, rest = true, fmt.Sprintf(", outside the array, whose shape is %v", a.view.Shape[:a.view.Rank])
	}
	t.report(i, at, fmt.Sprintf("%s %s %s%s", describeItems(items, t.call.Rank), verb, a.element(at), rest))
}

func (t *trial) report(i, at int, text string) {
	a := t.arrays[i]
	t.blamed[i], t.problems = true, append(t.problems, Problem{Kernel: t.call.Kernel.Name, Param: a.name, Index: a.index(at), Text: text})
}

func (a *array) element(at int) string { return a.name + formatIndex(a.index(at)) }

func formatIndex(index []int) string { return strings.ReplaceAll(fmt.Sprint(index), " ", ", ") }

// writer is what a part wrote of an array.
type writer struct {
	items   region.Box
	changed runs
	values  [][]byte // for each run
}

// sharing is an element that two parts wrote.
type sharing struct {
	first, second region.Box
	at            int
	differ        bool // in the values that they wrote
}

// noteWrites holds the baseline of some items against those of the earlier parts of a family.
func (t *trial) noteWrites(items region.Box, writers [][]writer) {
	for i, a := range t.arrays {
		w := writer{items: items, changed: a.changed.intersect(runs{a.inside()})}
		if t.written[i] = t.written[i] || w.changed != nil; w.changed == nil || t.shared[i] != nil && t.shared[i].differ {
			continue
		}
		for _, r := range w.changed {
			w.values = append(w.values, slices.Clone(a.part(a.work, r)))
		}
		elem := a.view.Datum.ElemBytes
		for _, earlier := range writers[i] {
			for k, r := range earlier.changed {
				for _, both := range w.changed.within(r) {
					for at := max(r.from, both.from); at < min(r.to, both.to); at++ {
						differ := !bytes.Equal(earlier.values[k][(at-r.from)*elem:][:elem], a.part(a.work, run{at, at + 1}))
						if old := t.shared[i]; old == nil || differ && !old.differ {
							t.shared[i] = &sharing{earlier.items, items, at, differ}
						}
					}
				}
			}
		}
		writers[i] = append(writers[i], w)
	}
}

func (t *trial) describeSharing(i int) string {
	s := t.shared[i]
	return fmt.Sprintf("%s and %s write the same element, %s", describeItems(s.first, t.call.Rank), describeItems(s.second, t.call.Rank), t.arrays[i].element(s.at))
}

// misfold returns where the results of two halves, each begun at the identity and then
// folded into the array, are not those of running one after the other. It is -1 if they are.
func (t *trial) misfold(i int, op *data.Operator) int {
	a := t.arrays[i]
	halves := t.grid.slabs(slices.Index(t.grid.count[:], slices.Max(t.grid.count[:])), 2)
	start := slices.Clone(a.own(a.start))
	folded := slices.Clone(start)
	op.Identity(a.own(a.start))
	for _, half := range halves {
		t.run(half, nil, lowest)
		op.Fold(folded, a.own(a.work))
	}
	a.begin(start)
	t.run(halves[0], nil, lowest)
	for _, half := range halves[1:] {
		t.launch(half)
	}
	return a.values.mismatch(a.own(a.work), folded)
}
