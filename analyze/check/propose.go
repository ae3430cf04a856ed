package check

import (
	"fmt"
	"reflect"
	"slices"
	"sort"
	"strings"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/access"
)

// propose returns the best declaration for an array that passes the tests, or "".
func (t *trial) propose(i int) string {
	a := t.arrays[i]
	if t.shared[i] != nil {
		for _, name := range []string{"sum", "max", "min"} {
			if (t.call.Kernel.Atomic || !t.shared[i].differ) && t.passes(i, "reduce "+name) {
				return "reduce " + name
			}
		}
		return ""
	}
	text, even := t.fit(i, t.grid.inner())
	if !even { // as the array's end may have cut a neighbour short
		if first, even := t.fit(i, point{}); even && t.passes(i, first) {
			return first
		}
	}
	if t.passes(i, text) {
		return text
	}
	if !t.written[i] && (t.call.Kernel.Params[a.param].Written || t.blamed[i]) {
		return "read"
	}
	return ""
}

// passes tests a declaration of one array.
func (t *trial) passes(i int, text string) bool {
	k, err := t.call.Kernel.Declare(t.arrays[i].name, text)
	if err != nil {
		return false
	}
	c, err := t.call.Of(k)
	if err != nil {
		return false
	}
	regions := make([][]*access.Region, len(t.arrays))
	if regions[i] = c.Declared[t.arrays[i].param].Regions; regions[i][0].Mode == access.Reduce {
		return t.misfold(i, program.Operator(regions[i][0].Operator, t.arrays[i].view.Datum.Elem.Kind())) < 0
	}
	again := newTrial(t.sandbox, t.seed+1, regions)
	again.testAll(t.grid.families(again.seed))
	return again.problems == nil && !again.erratic
}

// fit watches a cell and its neighbours, and extends what they touch to all cells. even
// is set if they touch equally much.
func (t *trial) fit(i int, origin point) (text string, even bool) {
	even = true
	var reads, writes [1 + region.MaxRank]region.Box // of the cell, and of the next along each axis
	for k := range reads {
		p := origin
		if k > 0 {
			p[k-1]++
		}
		if items := t.grid.at(p); items.Empty() {
			reads[k], writes[k] = reads[0], writes[0]
		} else {
			reads[k], writes[k] = t.observe(i, items)
		}
		even = even && reads[k].Shape() == reads[0].Shape() && writes[k].Shape() == writes[0].Shape()
	}
	read, written := t.format(i, origin, reads), t.format(i, origin, writes)
	switch {
	case written == "" && read == "", written == "" && t.written[i]:
		return "", true
	case written == "":
		return "read " + read, even
	case read == "" || read == written:
		return "write " + written, even
	}
	return "read " + read + ", write " + written, even
}

// observe returns the boxes around what some items read and write of an array.
func (t *trial) observe(i int, items region.Box) (read, written region.Box) {
	a := t.arrays[i]
	if !t.runBaseline(items) {
		return read, written
	}
	whole := region.Whole(a.view.Shape)
	matters := func(b region.Box) bool {
		hidden := make([]runs, len(t.arrays))
		hidden[i] = runsOf(region.SetOf(b), a.view.Shape)
		return t.matters(items, hidden, lowest) || t.matters(items, hidden, highest)
	}
	// The run with poison also shows the writes that changed nothing before.
	reads := matters(whole)
	for _, r := range merge(a.changed, a.baselineChanged).intersect(runs{a.inside()}) {
		written = written.Hull(region.Flat(a.view.Shape, r.from, r.to).Hull())
	}
	if !reads {
		return read, written
	}
	read = whole
	for d, n := range a.view.Shape[:a.view.Rank] {
		read.Lo[d] = sort.Search(n, func(at int) bool { return matters(whole.With(d, 0, at+1)) })
		read.Hi[d] = sort.Search(n, func(at int) bool { return at > read.Lo[d] && !matters(whole.With(d, at, n)) })
	}
	return read, written
}

// format returns the region that gives a cell and its neighbours the boxes, or "".
func (t *trial) format(i int, origin point, boxes [1 + region.MaxRank]region.Box) string {
	a := t.arrays[i]
	if slices.ContainsFunc(boxes[:], region.Box.Empty) || a.view.Rank == 0 {
		return ""
	}
	var entries []string
	for d, length := range a.view.Shape[:a.view.Rank] {
		from, to := line{at: boxes[0].Lo[d]}, line{at: boxes[0].Hi[d]}
		for axis := range origin {
			from.slope[axis], to.slope[axis] = boxes[1+axis].Lo[d]-boxes[0].Lo[d], boxes[1+axis].Hi[d]-boxes[0].Hi[d]
			from.at, to.at = from.at-from.slope[axis]*origin[axis], to.at-to.slope[axis]*origin[axis]
		}
		id := "group"
		if itemFrom, itemTo, ok := perItem(from, to, t.grid.cell); ok {
			from, to, id = itemFrom, itemTo, "id"
		}
		switch {
		case from == line{} && to == line{at: length}:
			entries = append(entries, ":")
		case to == line{from.at + 1, from.slope}:
			entries = append(entries, t.formatLine(from, id))
		default:
			entries = append(entries, t.formatLine(from, id)+":"+t.formatLine(to, id))
		}
	}
	if !slices.ContainsFunc(entries, func(e string) bool { return e != ":" }) {
		return ""
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

// line is an index that moves with the ids: at + Σ slope[d]·id d.
type line struct {
	at    int
	slope point
}

// perItem shares out a cell's span among its items, if it moves by whole items.
func perItem(from, to line, cell point) (_, _ line, ok bool) {
	for d, n := range cell {
		if n == 1 {
			continue
		}
		if from.slope[d] != to.slope[d] || from.slope[d]%n != 0 {
			return from, to, false
		}
		step := from.slope[d] / n
		from.slope[d], to.slope[d] = step, step
		from.at, to.at = from.at-min(0, step*(n-1)), to.at-max(0, step*(n-1))
	}
	return from, to, from.slope != to.slope || to.at > from.at
}

func (t *trial) formatLine(l line, id string) string {
	var text string
	for d, slope := range slices.Backward(l.slope[:]) {
		switch name := fmt.Sprint(id, d); {
		case slope == 1:
			text += "+" + name
		case slope == -1:
			text += "-" + name
		case slope != 0:
			factor := t.formatNumber(slope, 0)
			text += factor[:1] + name + "*" + factor[1:]
		}
	}
	if l.at != 0 || text == "" {
		text += t.formatNumber(l.at, 2)
	}
	return strings.TrimPrefix(text, "+")
}

// formatNumber starts with a sign. It names a scalar argument that is near the number, so
// that the region may hold at other sizes.
func (t *trial) formatNumber(n, near int) string {
	const minNamed = 8
	sign, size := "+", n
	if n < 0 {
		sign, size = "-", -n
	}
	for i, a := range t.call.Args {
		value := int(a.Bits)
		if a.Kind < reflect.Int || a.Kind > reflect.Uint64 || value < minNamed || max(size-value, value-size) > near {
			continue
		}
		text := sign + t.call.Kernel.Params[i].Name
		if rest := (size - value) * n / size; rest != 0 {
			text += fmt.Sprintf("%+d", rest)
		}
		return text
	}
	return fmt.Sprintf("%+d", n)
}
