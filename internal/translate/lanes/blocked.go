package lanes

import (
	"cmp"
	"fmt"
	"go/token"
	"math/bits"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file blocks products of matrices, and whatever else has their shape: a loop in which
// all rows of work-items load the same. A set of columns goes down all the rows, a few at
// a time, whose sums stay in registers. What the rows share is first copied to a panel,
// where it is adjacent, aligned and stays in the cache.

const (
	blockRows = 4
	// maxPanelRounds keeps a panel of four vectors within a second-level cache.
	maxPanelRounds = 4096
)

// blocked returns the code, or nil, and the loops that go around it.
func (n *nest) blocked(body []ir.Stmt) (outer []*ir.Count, code []ir.Stmt) {
	last := len(n.loops) - 1
	if n.Overlap || privateBytes(body) > 0 || ir.Contains[*ir.Update](body) || ir.Contains[*ir.Check](body) {
		return nil, nil
	}
	for d, rows := range slices.Backward(n.loops[:last]) {
		columns, t, inside := n.loops[last], triangleOf(body, n.loops[last].Var), body
		if t != nil {
			if inside = t.speculated(rows.Var, columns.Var); inside == nil {
				continue
			}
			columns, code = n.held(t.columnsOf(columns, rows))
		}
		v := n.newVectoriser(columns, []ir.Stmt{around(rows, body...)})
		idempotent := v.isIdempotent(body)
		if typicalTrips(rows) < blockRows || !v.shares(inside, rows.Var) || !idempotent && !v.isPredictable(body) {
			continue
		}
		narrow := n.narrow(inside, nil)
		vector, sums := n.carriedLanes(narrow), 1
		ir.Walk(narrow, func(s ir.Stmt) {
			if isInnermost(s) {
				// A long body has work enough for each vector, and needs its registers for what it loads.
				sums = max(sums, len(carriedBy(s)), operationsOf(ir.Lists(s)[0])/lightBody)
			}
		})
		lanes := cmp.Or(n.Lanes, vector<<bits.Len(uint(n.Vectors.Registers/4/blockRows/sums)))
		blocks := func(lanes int) []ir.Stmt {
			own, bounds := rows, []ir.Stmt(nil)
			if t != nil {
				own, bounds = n.held(t.rowsOf(rows, v.base, ir.Apply(v.base, token.ADD, ir.IntConst(lanes-1))))
			}
			pack, packed := v.panels(narrow, rows.Var)
			n.verdict.packs = ir.Contains[*ir.Count](pack)
			return slices.Concat(bounds, pack, []ir.Stmt{v.jam(packed, own, idempotent)})
		}
		if v.jam(narrow, rows, idempotent) == nil {
			continue
		}
		code = append(code, v.cascade(lanes, vector, blocks)...)
		n.verdict.Vectorised = true
		n.verdict.Form = fmt.Sprintf("along %s, %d items in step in each of %d rows", v.loop.Var.Name, n.verdict.Lanes, blockRows)
		return slices.Delete(slices.Clone(n.loops[:last]), d, d+1), code
	}
	return nil, nil
}

// shares reports whether some loop loads what differs from lane to lane, but not from row to row.
func (v *vectoriser) shares(body []ir.Stmt, row *ir.Var) bool {
	across, down := slopesOf(body, v.loop.Var), slopesOf(body, row)
	return ir.Has(body, func(s ir.Stmt) bool {
		return isInnermost(s) && !down.dependent.ReadBy(s) && !across.dependent.ReadBy(s) && ir.Touches([]ir.Stmt{s}, func(e *ir.Element, writes bool) bool {
			return !writes && across.element(e) != 0 && down.element(e) == 0
		})
	})
}

// panels returns the code that copies what all rows load in their loops to private arrays,
// and the body that loads from those.
func (v *vectoriser) panels(body []ir.Stmt, row *ir.Var) (pack, packed []ir.Stmt) {
	changing, written, lane := ir.Assigned(body), writtenBy(body), ir.VarSet{v.loop.Var: true}
	changing[row] = true
	var visit func(list []ir.Stmt) (pack, out []ir.Stmt)
	visit = func(list []ir.Stmt) (pack, out []ir.Stmt) {
		for i, s := range list {
			if len(ir.Escapes(list[i:i+1])) > 0 {
				return pack, append(out, list[i:]...)
			} else if changing.ReadBy(s) || lane.ReadBy(s) {
				out = append(out, s)
				continue
			}
			if branch, ok := s.(*ir.If); ok {
				copies, then := visit(branch.Then)
				pack, s = append(pack, ir.When(branch.Cond, copies...)), &ir.If{Site: ir.NoSite, Cond: branch.Cond, Then: then, Else: branch.Else}
			} else if loop, ok := s.(*ir.Count); ok && isSimple(loop) && 0 < loop.Trips.Max && loop.Trips.Max <= maxPanelRounds {
				copies, reader := around(loop), around(loop)
				delete(changing, loop.Var)
				for _, s := range loop.Body {
					if load, ok := s.(*ir.Load); ok && !written[load.Array] && lane.ReadBy(s) && !changing.ReadBy(s) {
						element := v.NewLocal("panel", load.Var.T, loop.Trips.Max).At(ir.Apply(loop.Var, token.SUB, loop.From))
						copies.Body, s = append(copies.Body, s, &ir.Store{Element: element, Value: load.Var}), &ir.Load{Var: load.Var, Element: element}
					}
					reader.Body = append(reader.Body, s)
				}
				if changing[loop.Var], s = true, reader; copies.Body != nil {
					pack = append(pack, v.Separate([]ir.Stmt{copies})...)
				}
			}
			out = append(out, s)
		}
		return pack, out
	}
	return visit(body)
}

// jam returns the loop over the rows with several at a time, whose own loops are fused; or
// nil if none can be. Where too few rows are left, the last is repeated.
func (v *vectoriser) jam(body []ir.Stmt, rows *ir.Count, idempotent bool) ir.Stmt {
	dependent, first := slopesOf(body, rows.Var).dependent, v.NewVar(rows.Var.Name, ir.Int)
	isFused := func(s ir.Stmt) bool {
		_, block := s.(*ir.Block)
		return !block && !dependent.ReadBy(s) && !dependent[ir.Target(s)] && !ir.Contains[*ir.Exit]([]ir.Stmt{s})
	}
	// All that a repeated statement assigns is its row's own.
	var claim func(list []ir.Stmt)
	claim = func(list []ir.Stmt) {
		for _, s := range list {
			if !isFused(s) {
				for variable := range ir.Assigned([]ir.Stmt{s}) {
					dependent[variable] = true
				}
				continue
			}
			for _, inner := range ir.Lists(s) {
				claim(inner)
			}
		}
	}
	for size := -1; size != len(dependent); {
		size = len(dependent)
		claim(body)
	}
	var names [blockRows]map[*ir.Var]*ir.Var
	var jammed []ir.Stmt
	for r := range names {
		names[r] = map[*ir.Var]*ir.Var{}
		for _, variable := range dependent.Sorted() {
			names[r][variable] = v.NewVar(variable.Name, variable.T)
		}
		row := ir.Minimum.Combine(ir.Apply(first, token.ADD, ir.IntConst(r)), ir.Apply(rows.Limit, token.SUB, ir.IntConst(1)))
		jammed = append(jammed, &ir.Assign{Var: names[r][rows.Var], Value: row})
	}
	fusesLoop := false
	var visit func(list []ir.Stmt) []ir.Stmt
	visit = func(list []ir.Stmt) (out []ir.Stmt) {
		for len(list) > 0 {
			if s := list[0]; isFused(s) {
				out, list, fusesLoop = append(out, ir.MapLists(s, visit)), list[1:], fusesLoop || isInnermost(s)
				continue
			}
			end := slices.IndexFunc(list, isFused)
			if end < 0 {
				end = len(list)
			}
			for r := range names {
				own := ir.Rename(v.Relabel(list[:end]), names[r])
				if r > 0 && !idempotent {
					own = onlyIf(ir.Apply(ir.Apply(first, token.ADD, ir.IntConst(r)), token.LSS, rows.Limit), own)
				}
				out = append(out, own...)
			}
			list = list[end:]
		}
		return out
	}
	if jammed = append(jammed, visit(body)...); !fusesLoop {
		return nil
	}
	return &ir.Count{
		Var: first, Op: token.LSS, From: rows.From, Limit: rows.Limit, Step: ir.IntConst(blockRows), Body: jammed,
		Trips: ir.Trips{Typical: (typicalTrips(rows) + blockRows - 1) / blockRows},
	}
}
