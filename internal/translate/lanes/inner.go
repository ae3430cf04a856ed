package lanes

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// This file gives the lanes to the rounds of a kernel's own loops, which walk along rows.

// innerLanes is the length of a set of rounds with a serial part, which then overlaps the next set's parallel one.
const innerLanes = 64

// innerLoops vectorises the innermost loops that are left in some code: all that allow it
// if always is set, and else those that seem to gain.
func (n *nest) innerLoops(code []ir.Stmt, always bool) []ir.Stmt {
	if !ir.Has(code, isSimpleLoop) {
		return code
	}
	live := liveAcross(code)
	var visit func(list []ir.Stmt) []ir.Stmt
	visit = func(list []ir.Stmt) (out []ir.Stmt) {
		for _, s := range list {
			if isTransposing(s) {
				out = append(out, s)
			} else if !isSimpleLoop(s) {
				out = append(out, ir.MapLists(s, visit))
			} else if vectors := n.innerLoop(s.(*ir.Count), live); vectors != nil && (always || n.cost(vectors) < n.cost([]ir.Stmt{s})) {
				out = append(out, vectors...)
			} else {
				out = append(out, s)
			}
		}
		return out
	}
	return visit(code)
}

func isSimpleLoop(s ir.Stmt) bool {
	loop, ok := s.(*ir.Count)
	return ok && isSimple(loop)
}

func (n *nest) innerLoop(loop *ir.Count, live ir.VarSet) []ir.Stmt {
	f := n.split(loop, live, atSums, func(*ir.Element) bool { return false })
	if f == nil || typicalTrips(loop) <= maxFoldedRow || !ir.Touches(f.parallel, func(*ir.Element, bool) bool { return true }) && operationsOf(f.parallel) < lightBody {
		return nil
	}
	own := *n
	own.verdict = Verdict{}
	own.Limit = func(ir.Expr) (lo, hi int64) { return 0, 0 } // it is narrowed already
	v := own.bareVectoriser(loop, f.parallel)
	v.inner, v.carried, v.partials = true, f.carried, f.partials
	lanes := stripLanes
	if f.serial != nil {
		lanes = innerLanes
		v.serial = []ir.Label{n.NewLabel()}
		v.body = append(v.body, &ir.Block{Label: v.serial[0], Body: f.serial})
	}
	if code := v.segments(lanes); code != nil {
		return code
	}
	return v.strips(v.body, lanes, n.NewVar("count", ir.Int))
}

// hasRows reports whether each work-item walks along a row of its own, in some loop.
func (v *vectoriser) hasRows(body []ir.Stmt) bool {
	across := slopesOf(body, v.loop.Var)
	return ir.Has(body, func(s ir.Stmt) bool { return walksRows(s, across) })
}

func walksRows(s ir.Stmt, across slopes) bool {
	if !isSimpleLoop(s) {
		return false
	}
	loop := s.(*ir.Count)
	along := slopesOf(loop.Body, loop.Var)
	return ir.Touches(loop.Body, func(e *ir.Element, _ bool) bool {
		return !e.Array.Local() && !across.element(e).interleaved() && along.element(e).interleaved() && along.element(e) != 0
	})
}

func isTransposing(s ir.Stmt) bool { return ir.HasRole(s, ir.Transposing) }

// transposed rewrites the loops in which each of so many lanes walks along a row of its own.
// Each lane computes the terms of a strip of rounds as one vector. Those are transposed, and
// the serial part then runs for all lanes at once. A loop with no serial part is left to
// each lane by itself.
func (v *vectoriser) transposed(body []ir.Stmt, lanes int) []ir.Stmt {
	across, live := slopesOf(body, v.loop.Var), liveAcross(body)
	v.apart = ir.VarSet{}
	var visit func(list []ir.Stmt) []ir.Stmt
	visit = func(list []ir.Stmt) (out []ir.Stmt) {
		for _, s := range list {
			if !walksRows(s, across) {
				out = append(out, ir.MapLists(s, visit))
				continue
			}
			loop := s.(*ir.Count)
			along := slopesOf(loop.Body, loop.Var)
			isSerial := func(e *ir.Element) bool {
				return isPrivate(e.Array) || across.element(e).interleaved() && !along.element(e).interleaved()
			}
			if whole := v.split(loop, live, atSums, isSerial); whole != nil && whole.serial == nil && (whole.partials == nil || typicalTrips(loop) > 4*shortTrips) {
				v.apart[loop.Var], out = true, append(out, s)
			} else if f := v.splitForTiles(loop, live, across, isSerial); f == nil || f.terms == nil || across.dependent.ReadBy(s) || v.isOrdered(loop.Body) || ir.Contains[*ir.Check](f.serial) || ir.Contains[*ir.Check](f.parallel) {
				out = append(out, s)
			} else {
				out = append(out, v.inTiles(f, lanes, along)...)
			}
		}
		return out
	}
	return visit(body)
}

// splitForTiles cuts a loop where the fewest bytes need transposing: at its terms or, as
// where several sums are taken of one row, at its loads.
func (v *vectoriser) splitForTiles(loop *ir.Count, live ir.VarSet, across slopes, isSerial func(*ir.Element) bool) *fission {
	bits := func(f *fission) (sum int) {
		for _, term := range f.terms {
			sum += max(32, term.T.Bits())
		}
		return sum
	}
	f := v.split(loop, live, atTerms, isSerial)
	if f == nil || len(f.terms) < 2 {
		return f
	}
	loads := v.split(loop, live, atLoads, func(e *ir.Element) bool { return isSerial(e) || across.element(e) == 0 })
	if loads.terms != nil && bits(loads) < bits(f) && !ir.Contains[*ir.Check](loads.serial) &&
		!ir.Touches(loads.serial, func(e *ir.Element, _ bool) bool { return !isPrivate(e.Array) && !across.element(e).interleaved() }) {
		return loads
	}
	return f
}

// inTiles returns a loop that runs in strips of rounds, with its terms transposed.
func (v *vectoriser) inTiles(f *fission, lanes int, along slopes) []ir.Stmt {
	rounds := min(v.fullLanes(f.parallel), v.Vectors.Bytes/4)
	code := v.stripMine(f.loop, rounds, func(first ir.Expr) []ir.Stmt {
		t := v.NewVar("round", ir.Int)
		// buffers returns an element in an array by rows of lanes, the same in one by rounds,
		// and the code that makes the second of the first or, with back set, the first of the second.
		buffers := func(of ir.Type, back bool) (row, column ir.Element, transpose ir.Stmt) {
			if of.Bits() < 32 {
				of = ir.Int32
			}
			rows, columns := v.NewLocal("rows", of, lanes*rounds), v.NewLocal("columns", of, lanes*rounds)
			rows.Shared, columns.Shared = true, true
			if transpose = v.transpose(columns, rows, lanes, rounds); back {
				transpose = v.transpose(rows, columns, rounds, lanes)
			}
			return rows.At(position(v.lane, rounds, t)), columns.At(position(t, lanes, v.lane)), transpose
		}
		// A short integer is widened from its 32 bits in the buffer, or compilers would use short vectors.
		widened := map[ir.Expr]*ir.Var{}
		fromWide := func(e ir.Expr) ir.Expr {
			if c, ok := e.(*ir.Convert); ok && widened[c.X] != nil && c.X.Type().IsInteger() {
				return ir.As(c.T, widened[c.X])
			}
			return e
		}
		load := func(to *ir.Var, from ir.Element) []ir.Stmt {
			wide := v.NewVar(to.Name, from.Array.T)
			widened[to] = wide
			if to.T == ir.Bool {
				return []ir.Stmt{&ir.Load{Var: wide, Element: from}, &ir.Assign{Var: to, Value: ir.Apply(wide, token.NEQ, word(0))}}
			}
			return []ir.Stmt{&ir.Load{Var: wide, Element: from}, &ir.Assign{Var: to, Value: ir.As(to.T, wide)}}
		}
		parallel, renamed := slices.Clone(f.parallel), map[*ir.Var]*ir.Var{}
		var in, serial, out, stores []ir.Stmt
		for _, term := range f.terms {
			row, column, transpose := buffers(term.T, false)
			renamed[term] = v.NewVar(term.Name, term.T)
			parallel = append(parallel, &ir.Store{Element: row, Value: ir.As(row.Array.T, term)})
			in, serial = append(in, transpose), append(serial, load(renamed[term], column)...)
		}
		for _, s := range ir.RewriteExprs(ir.Rename(f.serial, renamed), fromWide) {
			store, ok := s.(*ir.Store)
			if ok && !store.Array.Local() && along.element(&store.Element) == 1 && f.storesOnce(store) {
				row, column, transpose := buffers(store.Value.Type(), true)
				value := v.NewVar(store.Array.Name, store.Value.Type())
				out, stores = append(out, transpose), append(append(stores, load(value, row)...), &ir.Store{Element: store.Element, Value: value})
				s = &ir.Store{Element: column, Value: ir.As(column.Array.T, store.Value)}
			}
			serial = append(serial, s)
		}
		strip := func(role ir.Role, body []ir.Stmt) []ir.Stmt {
			if body == nil {
				return nil
			}
			own := v.NewVar(t.Name, ir.Int)
			body = ir.Substitute(v.Relabel(body), map[*ir.Var]ir.Expr{t: own, f.loop.Var: ir.Apply(first, token.ADD, own)})
			return []ir.Stmt{ir.Range(own, ir.IntConst(rounds), role, body...)}
		}
		return slices.Concat(strip(ir.Lanes, parallel), in, strip(ir.Plain, serial), out, strip(ir.Lanes, stores))
	})
	// The strips get variables of their own, so that those need no array with an element for each lane.
	own := map[*ir.Var]*ir.Var{}
	for _, variable := range f.assigned.Sorted() {
		if !f.carried[variable] {
			own[variable] = v.NewVar(variable.Name, variable.T)
		}
	}
	strips := code[1].(*ir.Count)
	strips.Body = ir.Rename(strips.Body, own)
	return code
}

// storesOnce reports whether a store is the serial part's only access to its array, at an
// index that it does not compute.
func (f *fission) storesOnce(store *ir.Store) bool {
	accesses := 0
	ir.Walk(f.serial, func(s ir.Stmt) {
		if e, _ := ir.Touched(s); e != nil && (e.Array == store.Array || f.Overlap) {
			accesses++
		}
	})
	computed := ir.Assigned(f.serial)
	return accesses == 1 && !slices.ContainsFunc(store.Operands(), computed.In) && !slices.ContainsFunc(store.Operands(), f.assigned.In)
}

func position(row ir.Expr, columns int, column ir.Expr) ir.Expr {
	return ir.Apply(ir.Apply(row, token.MUL, ir.IntConst(columns)), token.ADD, column)
}

func (n *nest) transpose(to, from *ir.Param, rows, columns int) ir.Stmt {
	row, column, x := n.NewVar("row", ir.Int), n.NewVar("column", ir.Int), n.NewVar("x", from.T)
	return ir.Range(row, ir.IntConst(rows), ir.Transposing, ir.Range(column, ir.IntConst(columns), ir.InTurn,
		&ir.Load{Var: x, Element: from.At(position(row, columns, column))}, &ir.Store{Element: to.At(position(column, rows, row)), Value: x}))
}

// checkedFirst gives the checks of a loop along a row a loop of their own, if they need only
// what the loop does not change. A work-item that would fail one fails either way.
func (v *vectoriser) checkedFirst(body []ir.Stmt) []ir.Stmt {
	across, confined := slopesOf(body, v.loop.Var), ir.Confined(body)
	return ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		if !walksRows(s, across) || !ir.Contains[*ir.Check]([]ir.Stmt{s}) || v.Overlap || !confined[ir.Target(s)] {
			return []ir.Stmt{s}
		}
		loop := s.(*ir.Count)
		written, unknown := writtenBy(loop.Body), ir.Assigned(loop.Body)
		checks, rest := around(loop), around(loop)
		for _, s := range loop.Body {
			e, _ := ir.Touched(s)
			_, isCheck := s.(*ir.Check)
			if !unknown.ReadBy(s) && (isCheck || confined[ir.Target(s)] && (e == nil || !written[e.Array])) {
				checks.Body = append(checks.Body, s)
				if delete(unknown, ir.Target(s)); isCheck {
					continue
				}
			}
			rest.Body = append(rest.Body, s)
		}
		if ir.Contains[*ir.Check](rest.Body) || unknown.ReadBy(loop) {
			return []ir.Stmt{s}
		}
		return append(v.Separate(opt.Simplify([]ir.Stmt{checks})), rest)
	})
}
