package cfamily

import (
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/group"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// Needs is what a program asks of an accelerator, as in devices.Program.
type Needs struct {
	Group, Tile   [3]int
	LocalBytes    int
	PrivateBytes  int
	ConstantBytes int
	Atomics64     bool
	// Residuals is nil, or marks the parameters that have them.
	Residuals []bool
	// Obstacle, if not empty, says why no accelerator can run it.
	Obstacle string
}

// NeedsOf returns the needs of a kernel in OpenCL and CUDA.
func NeedsOf(k *ir.Kernel, f Facts) Needs {
	if !k.Grouped() && !ir.Contains[*ir.Update](k.Body) {
		return memoryNeeds(Needs{}, k.Body, false)
	}
	return newAccelerated(openCL, k, f).needs
}

// memoryNeeds adds those of the arrays that a body declares. shares is set if a group's arrays are in local memory.
func memoryNeeds(needs Needs, body []ir.Stmt, shares bool) Needs {
	arrays := ir.Locals(body)
	needs.ConstantBytes = tableBytes(arrays)
	for _, array := range arrays {
		if array.Shared && shares {
			needs.LocalBytes += array.Len * storedSize(array)
		} else if array.Table == nil {
			needs.PrivateBytes += array.Len * storedSize(array)
		}
	}
	return needs
}

// accelerated is a program for OpenCL or CUDA. It has no fast path: where the rim
// is a few lanes of a GPU, a second copy of the body gains nothing.
type accelerated struct {
	*printer
	needs Needs
	// locals holds a thread's position in its group, by index, and number counts the group's threads.
	locals []*ir.Var
	number *ir.Var
	// corners and ends hold, where groups reduce, the start of the tile and the end of the range.
	corners, ends []*ir.Var
	body          []ir.Stmt
	// locked holds what the first thread of a group does last, while no other group does.
	locked []ir.Stmt
	// residuals holds, by parameter, the array of its residuals or nil.
	residuals []*ir.Param
}

// reducingThreads make a group that reduces. Every GPU allows so many.
const reducingThreads = 256

func newAccelerated(d *dialect, k *ir.Kernel, f Facts) *accelerated {
	a := &accelerated{printer: newPrinter(d, k, f)}
	a.body, a.number = a.specialize(f.Anywhere, opt.Short), a.NewVar("thread", ir.Int)
	for range k.Indices {
		a.locals = append(a.locals, a.NewVar("local", ir.Int))
	}
	together := k.Grouped() && !f.Serial && !f.Racy
	atomic := func(array *ir.Param) bool { return f.sharing(array) != Nobody || array.Shared && together }
	switch {
	case f.Serial:
	case together:
		a.needs.Group, a.needs.Tile = k.Group, k.Group
		a.body = group.ForThreads(&a.Names, k, a.body, a.locals, a.number, f.Overlap)
	case k.Grouped():
		a.needs.Group, a.needs.Tile = region.Pad(nil), k.Group
	default:
		a.reduce()
	}
	a.compensate(atomic)
	ir.Walk(slices.Concat(a.body, a.locked), func(s ir.Stmt) {
		if u, ok := s.(*ir.Update); ok && atomic(u.Array) {
			a.needs.Atomics64 = a.needs.Atomics64 || slices.ContainsFunc(u.Layout().Columns(), func(t ir.Type) bool { return t.Bits() == 64 })
			if len(u.Values) > 1 && u.Op == ir.Own {
				a.needs.Obstacle = fmt.Sprintf("no device can update all of %s in one step: reduce into an element that is the same for all work-items", u.Text)
			}
		}
	})
	if a.needs.Obstacle == "" {
		a.body = a.lowerUpdates(a.body, atomic)
	}
	for _, residuals := range a.residuals {
		a.needs.Residuals = append(a.needs.Residuals, residuals != nil)
	}
	a.needs = memoryNeeds(a.needs, a.body, a.sharesArrays())
	return a
}

// sharesArrays is false where one thread runs a whole group, whose arrays are then its own.
func (a *accelerated) sharesArrays() bool { return !a.facts.Serial && !a.facts.Racy }

// reduce has each thread collect its contributions to an element, and its group
// combine them in a tree, so that one atomic operation serves a whole tile.
func (a *accelerated) reduce() {
	k, last := a.kernel, len(a.kernel.Indices)-1
	body, sums := a.Accumulate(a.body, func(array *ir.Param) bool { return a.facts.sharing(array) == Launch }, false, k.Indices...)
	if len(sums) == 0 {
		return
	}
	a.needs.Group = region.Pad(nil)
	if a.needs.Group[last] = reducingThreads; last > 0 {
		a.needs.Group[last-1], a.needs.Group[last] = reducingThreads/a.facts.Width, a.facts.Width
	}
	a.needs.Tile = a.needs.Group
	a.needs.Tile[0] *= a.facts.Batch

	round, next := a.NewVar("round", ir.Int), a.NewLabel()
	var start, place []ir.Stmt
	var inside ir.Expr = ir.BoolConst(true)
	for d, index := range k.Indices {
		a.corners, a.ends = append(a.corners, a.NewVar("corner", ir.Int)), append(a.ends, a.NewVar("end", ir.Int))
		position := ir.Apply(a.corners[d], token.ADD, a.locals[d])
		if d == 0 {
			position = ir.Apply(position, token.ADD, ir.Apply(round, token.MUL, ir.IntConst(a.needs.Group[0])))
		}
		place, inside = append(place, &ir.Assign{Var: index, Value: position}), ir.Apply(inside, token.LAND, ir.Apply(index, token.LSS, a.ends[d]))
	}
	for _, sum := range sums {
		start = append(start, sum.Start()...)
	}
	item := ir.When(inside, &ir.Block{Label: next, Body: group.LeaveOnFault(body, next)})
	a.body = slices.Concat(start, []ir.Stmt{ir.Range(round, ir.IntConst(a.facts.Batch), ir.Plain, append(place, item)...)})
	a.body = append(a.body, group.Tree(&a.Names, sums, a.number, reducingThreads)...)

	first := ir.Apply(a.number, token.EQL, ir.IntConst(0))
	var kept []*ir.Var
	for _, sum := range sums {
		if kept = append(kept, sum.Vars...); len(sum.Vars) == 1 {
			a.body = append(a.body, ir.When(ir.Apply(first, token.LAND, sum.Exists()), sum.Update))
			continue
		}
		// Atomics pass a GPU's caches, which need not agree between groups.
		a.locked = append(a.locked, ir.When(sum.Exists(), ir.Rewrite(a.Expand(sum.Update), func(s ir.Stmt) []ir.Stmt {
			switch s := s.(type) {
			case *ir.Load:
				return []ir.Stmt{&ir.Update{Element: s.Element, Op: ir.Get, Old: s.Var}}
			case *ir.Store:
				return []ir.Stmt{&ir.Update{Element: s.Element, Op: ir.Swap, Values: []ir.Expr{s.Value}}}
			}
			return []ir.Stmt{s}
		})...))
	}
	a.body = opt.Simplify(a.body, kept...)
}

func (a *accelerated) print(pragmas string) string {
	if a.needs.Obstacle != "" {
		return ""
	}
	k, all := a.kernel, slices.Concat(a.body, a.locked)
	params := []string{a.global + "i64 *fault", "i64 lo0, i64 lo1, i64 lo2, i64 hi0, i64 hi1, i64 hi2"}
	for _, param := range k.Params {
		if param.Rank == 0 {
			params = append(params, "i64 "+param.Ident()+"_bits")
		} else {
			params = append(params, a.pointer(param)+", i64 "+strings.Join(layout(param), ", i64 "))
		}
		if a.facts.Params[param.Position].Columns {
			params = append(params, "i64 "+records(param))
		}
	}
	for _, residuals := range a.residuals {
		if residuals != nil {
			params = append(params, a.pointer(residuals)+", i64 "+strings.Join(layout(residuals), ", i64 "))
		}
	}
	entry := a.entry
	if sides := [...]int{1, 1, 1}; a.needs.Group != [3]int{} {
		for d := range k.Indices {
			sides[a.dimension(d)] = a.needs.Group[d]
		}
		entry += a.required(sides[0], sides[1], sides[2])
	}
	a.line("%s %s(%s) {", entry, devices.Entry, strings.Join(params, ",\n\t\t"))
	a.arrays(all, map[bool]string{true: a.shared}[a.sharesArrays()])
	read := ir.Read(all)
	for _, param := range k.Params {
		if read[param.Var] {
			a.scalar(param.Var, param.Ident()+"_bits")
		}
	}
	a.onStop = "return;"
	a.locate()
	a.scope(a.body)
	a.underLock()
	a.close(a.depth)
	return a.program(pragmas)
}

// dimension returns the device's dimension for an index.
func (a *accelerated) dimension(d int) int { return len(a.kernel.Indices) - 1 - d }

// locate tells a thread what is its work.
func (a *accelerated) locate() {
	if a.facts.Serial {
		a.line("if (%s != 0 || lo0 >= hi0) return;", a.thread(0)) // a driver may warm up on an empty range
	}
	var number ir.Expr = ir.IntConst(0)
	for d, index := range a.kernel.Indices {
		lo, hi := a.groupsUpTo(d, fmt.Sprint("lo", d)), a.groupsUpTo(d, fmt.Sprint("hi", d))
		switch dim := a.dimension(d); {
		case a.facts.Serial:
			a.indexLoop(index, lo, hi)
		case a.needs.Group == [3]int{}:
			a.line("const i64 %s = %s + %s;", index.Ident(), lo, a.thread(dim))
			a.line("if (%s >= %s) return;", index.Ident(), hi)
		case a.kernel.Grouped():
			a.line("const i64 %s = %s + %s, %s = %s;", index.Ident(), lo, a.group(dim), a.locals[d].Ident(), a.inGroup(dim))
			a.line("if (%s >= %s) return;", index.Ident(), hi)
		default:
			a.line("const i64 %s = %s + %s * %d, %s = %s, %s = %s;", a.corners[d].Ident(), lo, a.group(dim), a.needs.Tile[d],
				a.ends[d].Ident(), hi, a.locals[d].Ident(), a.inGroup(dim))
		}
		number = ir.Apply(ir.Apply(number, token.MUL, ir.IntConst(a.needs.Group[d])), token.ADD, a.locals[d])
	}
	if a.needs.Group != [3]int{} {
		a.line("const i64 %s = %s;", a.number.Ident(), a.bare(number))
	}
}

// underLock takes the high half of the fault record's first word for a lock. Only
// one thread of a group asks for it, so none waits for another of its own warp.
func (a *accelerated) underLock() {
	if len(a.locked) == 0 {
		return
	}
	lock := fmt.Sprintf("((%su32 *)fault + 1)", a.global)
	a.line("if (%s == 0) {", a.number.Ident())
	a.line("while (%s != 0) {}", fmt.Sprintf(a.atomic(ir.CompareSwap, ir.Uint32, false), lock, "0", "1"))
	a.line("%s;", a.fence)
	a.scope(a.locked, slices.Collect(maps.Keys(ir.Assigned(a.body)))...)
	a.line("%s;", a.fence)
	a.line("%s;", fmt.Sprintf(a.atomic(ir.Swap, ir.Uint32, false), lock, "0"))
}

// groupsUpTo returns the text of a position, or in a kernel of groups the number of
// groups that start before it. A group thus belongs to the part that has its first item.
func (p *printer) groupsUpTo(d int, position string) string {
	if side := p.kernel.Group[d]; side > 1 {
		return fmt.Sprintf("(%s + %d) / %d", position, side-1, side)
	}
	return position
}

func (p *printer) indexLoop(index *ir.Var, from, to string) {
	p.line("for (i64 %[1]s = %[2]s; %[1]s < %[3]s; %[1]s++) {", index.Ident(), from, to)
}
