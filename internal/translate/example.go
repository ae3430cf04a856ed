package translate

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// exampleSide is the range of an example along each index, and the side of its arrays.
const exampleSide = 1024

// The values that an example tries for an integer, by what the kernel does with it, the likeliest first.
var (
	sizeValues   = []int{exampleSide, 32, 4}
	radiusValues = []int{4, 1, exampleSide}
	otherValues  = []int{1, 0, 4, exampleSide}
	// exampleSides allow for a halo, for twice the range, and for flat grids and cubes.
	exampleSides = []int{exampleSide, exampleSide + 8, 2*exampleSide + 8, exampleSide * exampleSide, exampleSide * exampleSide * exampleSide}
)

// Example returns a typical call. given has the bits of some scalars. For the others, and for
// the arrays' shapes, it takes the first values under which the call has the fewest defects.
func (k *Kernel) Example(given map[string]uint64) *Call {
	e := example{k, Binding{Over: region.Whole(region.Pad(slices.Repeat([]int{exampleSide}, k.Rank)))}}
	scalars, arrays := make([][]Arg, len(k.Params)), make([][]Arg, len(k.Params))
	for i, p := range k.Params {
		if bits, ok := given[p.Name]; ok && p.Rank == 0 {
			scalars[i] = []Arg{{Same: i, Bits: ir.Wrap(p.Elem.T, bits).Bits}}
		} else if p.Rank == 0 {
			scalars[i] = k.exampleScalars(i)
		}
		for _, side := range exampleSides {
			if p.Rank == 1 || p.Rank > 1 && side < exampleSide*exampleSide {
				arrays[i] = append(arrays[i], Arg{Same: i, Shape: region.Pad(slices.Repeat([]int{side}, p.Rank))})
			}
		}
		e.Args = append(e.Args, slices.Concat(scalars[i], arrays[i])[0])
	}
	// Slices start long, so that scalars are judged by themselves.
	small := slices.Clone(e.Args)
	e.enlarge(arrays, 1)
	e.improve(scalars)
	for i, choices := range scalars {
		if choices != nil {
			small[i] = e.Args[i]
		}
	}
	e.enlarge(arrays, region.MaxRank)
	if slices.Compare(e.defects(small), e.defects(e.Args)) <= 0 {
		e.Args = small
	} else {
		e.improve(arrays)
	}
	return k.Bind(e.Binding)
}

// exampleScalars returns the values to try for a scalar.
func (k *Kernel) exampleScalars(param int) (choices []Arg) {
	p, values := k.code.Params[param], otherValues
	switch size, radius := rolesOf(k.code, p.Var); {
	case p.T.IsFloat() && p.Constant:
		values = radiusValues[:1] // not 0 or 1, by which code would fold away
	case p.T.IsFloat():
		values = otherValues[:1]
	case radius || p.Constant:
		values = radiusValues
	case size:
		values = sizeValues
	}
	for _, v := range values {
		value := ir.As(p.T, ir.IntConst(v)).(*ir.Const)
		if p.T == ir.Bool {
			value = ir.BoolConst(v != 0)
		} else if _, greatest := p.T.Limits(); p.T.IsInteger() && uint64(v) > greatest {
			continue
		}
		choices = append(choices, Arg{Same: param, Bits: value.Bits})
	}
	return choices
}

// rolesOf guesses what an integer is for. A size divides, scales or bounds something that
// varies. A loop starts from a radius, or from a pivot.
func rolesOf(k *ir.Kernel, v *ir.Var) (size, radius bool) {
	// same holds v, and what is computed from the scalars alone with its help.
	same, fixed := ir.VarSet{v: true}, ir.VarSet{}
	for _, p := range k.Params {
		fixed[p.Var] = true
	}
	varies := func(e ir.Expr) (found bool) {
		ir.WalkExpr(e, ir.Vars(func(v *ir.Var) { found = found || !fixed[v] }))
		return found
	}
	ir.Walk(k.Body, func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.Assign:
			if !varies(s.Value) && s.Var.T.IsInteger() {
				fixed[s.Var], same[s.Var] = true, same.In(s.Value)
			}
		case *ir.Count:
			size, radius = size || same.In(s.Limit), radius || same.In(s.From) && !s.Down()
		}
		ir.WalkOperands(s, func(e ir.Expr) {
			b, ok := e.(*ir.Binary)
			if !ok || !b.X.Type().IsInteger() {
				return
			}
			right, left := same.In(b.Y) && !varies(b.Y) && varies(b.X), same.In(b.X) && !varies(b.X) && varies(b.Y)
			switch b.Op {
			case token.QUO, token.REM, token.AND:
				size = size || right
			case token.MUL, token.LSS, token.LEQ, token.GTR, token.GEQ:
				size = size || right || left
			}
		})
	})
	return size, radius
}

// example is a call whose arguments are being chosen.
type example struct {
	kernel *Kernel
	Binding
}

// enlarge gives the arrays up to some rank the last of their choices.
func (e *example) enlarge(choices [][]Arg, maxRank int) {
	for i, p := range e.kernel.Params {
		if p.Rank > 0 && p.Rank <= maxRank {
			e.Args[i] = choices[i][len(choices[i])-1]
		}
	}
}

// improve gives each argument in turn the first of its best choices.
func (e *example) improve(choices [][]Arg) {
	for range 2 { // one's best may depend on another's
		for i, all := range choices {
			var fewest []int
			trial := slices.Clone(e.Args)
			for _, trial[i] = range all {
				if defects := e.defects(trial); fewest == nil || slices.Compare(defects, fewest) < 0 {
					e.Args[i], fewest = trial[i], defects
				}
			}
		}
	}
}

// defects counts what is wrong with a call, the worst first: accesses that no work-item makes,
// the lack of work-items that cannot fault, a dependence, and checks that may fail.
func (e *example) defects(args []Arg) []int {
	k := e.kernel
	r := k.analyzer.Run(inferArgs(args), k.code.GroupsOf(e.Over))
	defects := []int{-len(r.Uses()), 0, 0, 0}
	if k.analyzer.Interior(r) == nil {
		defects[1]++
	}
	if r.Conflicts().Dependence != "" {
		defects[2]++
	}
	for _, site := range k.analyzer.Checks() {
		if r.Outcomes[site]&ir.MayBeTrue != 0 {
			defects[3]++
		}
	}
	return defects
}
