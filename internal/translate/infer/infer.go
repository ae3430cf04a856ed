// Package infer finds what the work-items of a call may do, from a kernel, the
// shapes of its arrays and the values of its integer and bool scalars.
//
// It is an abstract interpretation in one pass. Every integer is an affine form
// over symbols with known ranges, and an operation that may wrap yields a new
// symbol. A condition narrows the ranges. A loop's body is read once, with the
// variables that it assigns forgotten. Every answer errs on the safe side: more
// elements touched, fewer overwritten, more checks that may fail.
package infer

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/affine"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Arg is what the analysis uses of an argument.
type Arg struct {
	Bits  uint64
	Shape [region.MaxRank]int
	Same  int // equal for the parameters that are bound to one view
	// Trusted is set if the caller vouches that writes through the parameter meet nothing.
	Trusted bool
	// Values, if not nil, holds the least and the greatest integer in an array that the call does not change.
	Values *[2]int64
}

// Analyzer holds what is known of a kernel before any call. It is immutable.
type Analyzer struct {
	kernel *ir.Kernel
	// slots maps a Var.ID to its place in a state. Floats all have place 0,
	// which nothing reads.
	slots     []int
	slotCount int
	loops     map[ir.Stmt]loop
	costs     map[ir.Stmt]float64
	checks    []ir.Site
	// remainders holds the sites of %, and tables the range of each table of integers.
	remainders []ir.Site
	tables     map[*ir.Param]affine.Span
}

type loop struct {
	assigned  []int // slots
	shrinking []int // those of them that are only ever divided
	escapes   bool  // it may be left early
	measured  bool  // it has a count that no array's content decides
}

// New prepares the analysis of a kernel.
func New(k *ir.Kernel) *Analyzer {
	a := &Analyzer{kernel: k, slots: make([]int, k.Vars), slotCount: 1, loops: map[ir.Stmt]loop{}, costs: map[ir.Stmt]float64{}}
	for v := range ir.Read(k.Body) {
		if !v.T.IsFloat() {
			a.slots[v.ID] = a.slotCount
			a.slotCount++
		}
	}
	a.tables = map[*ir.Param]affine.Span{}
	for _, array := range ir.Locals(k.Body) {
		if array.Table != nil && array.T.IsInteger() {
			entries := spanOf(array.T, array.Table[0].Bits)
			for _, entry := range array.Table {
				entries = entries.Hull(spanOf(array.T, entry.Bits))
			}
			a.tables[array] = entries
		}
	}
	loaded := ir.Dependent(k.Body, ir.VarSet{}, ir.IsLoad)
	ir.Walk(k.Body, func(s ir.Stmt) {
		a.costs[s] = float64(ir.Cost(s))
		ir.WalkOperands(s, func(e ir.Expr) {
			if b, ok := e.(*ir.Binary); ok && b.Site > 0 && b.Op == token.REM {
				a.remainders = append(a.remainders, b.Site)
			}
		})
		switch s := s.(type) {
		case *ir.Check:
			a.checks = append(a.checks, s.Site)
		case *ir.Count:
			a.loops[s] = loop{a.assigned(s), nil, len(ir.Escapes(s.Body)) > 0, !loaded.ReadBy(s)}
		case *ir.Loop:
			a.loops[s] = loop{assigned: a.assigned(s), shrinking: a.shrinking(s.Body), escapes: true}
		}
	})
	return a
}

func (a *Analyzer) assigned(s ir.Stmt) (slots []int) {
	for v := range ir.Assigned([]ir.Stmt{s}) {
		slots = append(slots, a.slots[v.ID])
	}
	return slots
}

func (a *Analyzer) shrinking(body []ir.Stmt) (slots []int) {
	only := ir.Assigned(body)
	ir.Walk(body, func(s ir.Stmt) {
		v, divides := ir.Target(s), false
		if assign, ok := s.(*ir.Assign); ok && v.T.IsInteger() {
			if b, ok := assign.Value.(*ir.Binary); ok && b.X == ir.Expr(v) && (b.Op == token.QUO || b.Op == token.SHR) {
				by, constant := b.Y.(*ir.Const)
				divides = constant && int64(by.Bits) > 0
			}
		}
		only[v] = only[v] && divides
	})
	for v, shrinks := range only {
		if shrinks {
			slots = append(slots, a.slots[v.ID])
		}
	}
	slices.Sort(slots)
	return slots
}

// Checks returns the sites of the kernel's checks.
func (a *Analyzer) Checks() []ir.Site { return a.checks }

// Remainders returns the sites of the kernel's % operators.
func (a *Analyzer) Remainders() []ir.Site { return a.remainders }

// OpenEnded reports whether some loop's length depends on the content of an
// array, or is not a plain count.
func (a *Analyzer) OpenEnded() bool {
	for _, l := range a.loops {
		if l.escapes || !l.measured {
			return true
		}
	}
	return false
}

// Result is what the work-items of one box may do. It is immutable.
type Result struct {
	Items region.Box
	// Outcomes holds the ways in which each site may go.
	Outcomes []ir.Outcome
	// MayFault is set if some check may fail.
	MayFault bool
	// Work is a rough count of operations, and Bytes of what they load from the
	// parameters and store there.
	Work, Bytes float64

	kernel   *ir.Kernel
	args     []Arg
	accesses []access
	// interior is a candidate for the box in which branches go one way and checks pass.
	interior region.Box
	trips    map[*ir.Count]tripCount
}

type tripCount struct {
	affine.Span
	measured bool
}

// Trips returns the least and the greatest number of rounds that the bounds of a
// loop of Kernel.Body allow, each time that it is reached; an Exit may end it sooner.
// ok is false if the content of an array decides the number. If hi is 0 as well,
// no bound is known, or the loop is never reached.
func (r *Result) Trips(loop *ir.Count) (lo, hi int64, ok bool) {
	t := r.trips[loop]
	return t.Lo, t.Hi, t.measured
}

// Run analyses the work-items of a box.
func (a *Analyzer) Run(args []Arg, items region.Box) *Result {
	result := &Result{Items: items, Outcomes: make([]ir.Outcome, a.kernel.Sites), kernel: a.kernel, args: args}
	if items.Empty() {
		return result
	}
	s := &state{affine.NewDomain(sideOf(items, 0), sideOf(items, 1), sideOf(items, 2)), make([]value, a.slotCount), region.SetOf(items)}
	for d, v := range a.kernel.Indices {
		s.vars[a.slots[v.ID]] = value{known: true, form: affine.FormOf(affine.Symbol(d))}
	}
	for i, p := range a.kernel.Params {
		if v := &s.vars[a.slots[p.ID]]; p.Rank == 0 && p.T == ir.Bool {
			*v = value{known: true, cond: truthOf(args[i].Bits != 0)}
		} else if p.Rank == 0 && p.T.IsInteger() {
			*v = value{known: true, form: s.literal(p.T, args[i].Bits)}
		}
	}
	s.vars[0] = value{}
	result.interior, result.Work, result.trips = items, volume(items), map[*ir.Count]tripCount{}
	r := run{Analyzer: a, Result: result, repeats: 1, seeking: true}
	r.list(s, a.kernel.Body)
	for _, site := range a.checks {
		result.MayFault = result.MayFault || result.Outcomes[site]&ir.MayBeTrue != 0
	}
	return result
}

// Interior returns the analysis of a part of the work-items that cannot fault,
// and whose branches on their indices go one way where that costs only a rim.
// If all such parts may fault, it returns one that does. It returns nil if there are no work-items.
func (a *Analyzer) Interior(whole *Result) *Result {
	// A guess may rest on ranges that the smaller box sharpens, so it is refined.
	const rounds = 3
	var best *Result
	for round, r := 0, whole; !r.Items.Empty(); round++ {
		if !r.MayFault || best == nil || best.MayFault {
			best = r
		}
		if r.interior == r.Items || round == rounds {
			break
		}
		r = a.Run(r.args, r.interior)
	}
	return best
}

func volume(b region.Box) float64 {
	shape := b.Shape()
	return float64(shape[0]) * float64(shape[1]) * float64(shape[2])
}
