package opt

import (
	"go/token"
	"math"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// sumDrift is the share of its terms' magnitudes by which a perturbed sum moves.
var sumDrift = map[ir.Type]float64{ir.Float32: 1e-5, ir.Float64: 1e-11}

// noiseGain is how much larger the perturbations are than the errors that they stand for.
const noiseGain = 8

// Perturb returns the body of a relaxed kernel with errors wherever the directive allows
// some. Runs with several seeds show how far each result may rightly move, by Monte Carlo
// arithmetic. The work-items must run one after another.
//
// Products that may be fused, quotients by roots, Exp and Log get random errors. The sums
// of loops and of reductions round at random, which removes the bias of their order, and
// drift by the magnitudes of their terms: up if the seed is even, and else down.
func Perturb(names *ir.Names, k *ir.Kernel, seed uint64) []ir.Stmt {
	p := &perturber{Names: names, state: names.NewVar("noise", ir.Uint64), direction: 1 - 2*float64(seed%2), loaded: map[*ir.Var]ir.Element{}}
	p.emit(&ir.Assign{Var: p.state, Value: word(seed)})
	for _, index := range k.Indices {
		p.emit(&ir.Assign{Var: p.state, Value: ir.Apply(p.scrambled(), token.ADD, ir.As(ir.Uint64, index))})
	}
	body := p.list(k.Body)
	return Simplify(append(p.out, body...))
}

type perturber struct {
	*ir.Names
	state     *ir.Var // of the random numbers
	direction float64
	loaded    map[*ir.Var]ir.Element // from where each variable was last loaded
	inLoop    bool
	out       []ir.Stmt
}

func word(bits uint64) ir.Expr { return &ir.Const{T: ir.Uint64, Bits: bits} }

func add(x, y ir.Expr) ir.Expr      { return ir.Apply(x, token.ADD, y) }
func subtract(x, y ir.Expr) ir.Expr { return ir.Apply(x, token.SUB, y) }
func multiply(x, y ir.Expr) ir.Expr { return ir.Apply(x, token.MUL, y) }

func scale(x ir.Expr, by float64) ir.Expr { return multiply(x, ir.FloatConst(x.Type(), by)) }

func (p *perturber) emit(s ir.Stmt) { p.out = append(p.out, s) }

func (p *perturber) hold(e ir.Expr) *ir.Var {
	v := p.NewVar("t", e.Type())
	p.emit(&ir.Assign{Var: v, Value: e})
	return v
}

// scrambled advances the state, and returns a hash of it.
func (p *perturber) scrambled() ir.Expr {
	const odd = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	p.emit(&ir.Assign{Var: p.state, Value: add(p.state, word(odd))})
	hash := p.state
	for range 2 {
		hash = p.hold(multiply(ir.Apply(hash, token.XOR, ir.Apply(hash, token.SHR, word(32))), word(odd)))
	}
	return hash
}

// random returns a number between -1/2 and 1/2.
func (p *perturber) random(t ir.Type) ir.Expr {
	return scale(ir.As(t, ir.As(ir.Int64, p.scrambled())), 0x1p-64)
}

// ulp returns the distance between the floats around x.
func ulp(x ir.Expr) ir.Expr {
	t := x.Type()
	exponent := ir.Apply(ir.BitsOf(x), token.AND, &ir.Const{T: ir.BitsOf(x).Type(), Bits: ir.FloatConst(t, math.Inf(1)).Bits})
	return scale(ir.FromBits(t, exponent), map[ir.Type]float64{ir.Float32: 0x1p-23, ir.Float64: 0x1p-52}[t])
}

// shifted adds an error to v, unless the error is not finite.
func (p *perturber) shifted(v *ir.Var, by ir.Expr) *ir.Var {
	by = p.hold(by)
	p.emit(ir.When(ir.Apply(subtract(by, by), token.EQL, &ir.Const{T: v.T}), &ir.Assign{Var: v, Value: add(v, by)}))
	return v
}

func (p *perturber) list(list []ir.Stmt) []ir.Stmt {
	outer, inLoop := p.out, p.inLoop
	p.out = nil
	for _, s := range list {
		p.inLoop = inLoop || ir.IsLoop(s) && !ir.IsItems(s)
		p.stmt(s)
	}
	list, p.out, p.inLoop = p.out, outer, inLoop
	return list
}

func (p *perturber) stmt(s ir.Stmt) {
	var running *ir.Var // the old value of a sum that s adds to
	switch s := s.(type) {
	case *ir.Load:
		p.loaded[s.Var] = s.Element
	case *ir.Assign:
		running = s.Var
	case *ir.Store:
		for _, v := range ir.Read([]ir.Stmt{s}).Sorted() {
			if p.loaded[v].Array != nil && p.loaded[v].Same(s.Element) {
				running = v
			}
		}
	case *ir.Update:
		if s.Op == ir.Add && s.Values[0].Type().IsFloat() || s.Op == ir.Own {
			inLoop := p.inLoop
			p.inLoop = true
			for _, part := range p.Expand(s) {
				p.stmt(part)
			}
			p.inLoop = inLoop
			return
		}
	}
	if !p.inLoop {
		running = nil
	}
	s = ir.MapOperands(s, func(e ir.Expr) ir.Expr { return p.sum(e, running) })
	p.emit(ir.MapLists(s, p.list))
}

// sum perturbs e, which may add some terms to a running sum.
func (p *perturber) sum(e ir.Expr, running *ir.Var) ir.Expr {
	if !addsTo(e, running) {
		return ir.Map(e, p.operation)
	}
	b, ok := e.(*ir.Binary)
	if !ok {
		return e
	}
	total, term := b.X, b.Y
	if !addsTo(total, running) {
		total, term = term, total
	} else if b.Op == token.SUB {
		term = ir.Fold(&ir.Unary{Op: token.SUB, X: term})
	}
	term = p.hold(ir.Map(term, p.operation))
	sum, lost := p.twoSum(p.sum(total, running), term)
	magnitude := &ir.Call{T: b.T, Func: ir.Lookup("math", "Abs"), Args: []ir.Expr{term}, Narrow: b.T == ir.Float32}
	return p.shifted(sum, add(add(lost, scale(magnitude, p.direction*sumDrift[b.T])), multiply(p.random(b.T), ulp(sum))))
}

// twoSum returns x + y, and what its rounding lost, by Knuth's method.
func (p *perturber) twoSum(x, y ir.Expr) (sum *ir.Var, lost ir.Expr) {
	x, y = p.hold(x), p.hold(y)
	sum = p.hold(add(x, y))
	kept := p.hold(subtract(sum, x))
	return sum, add(subtract(x, subtract(sum, kept)), subtract(y, kept))
}

// addsTo reports whether e is a float variable, plus or minus any terms.
func addsTo(e ir.Expr, v *ir.Var) bool {
	if b, ok := e.(*ir.Binary); ok {
		return (b.Op == token.ADD || b.Op == token.SUB) && addsTo(b.X, v) || b.Op == token.ADD && addsTo(b.Y, v)
	}
	return e == ir.Expr(v) && v.T.IsFloat()
}

// operation perturbs one operation, whose operands have been seen to.
func (p *perturber) operation(e ir.Expr) ir.Expr {
	t := e.Type()
	if a, b, c, ok := ir.MultiplyAdd(e); ok {
		a, b = p.hold(a), p.hold(b)
		product := p.hold(multiply(a, b))
		wide := []ir.Expr{ir.As(ir.Float64, a), ir.As(ir.Float64, b), scale(ir.As(ir.Float64, product), -1)}
		lost := ir.As(t, &ir.Call{T: ir.Float64, Func: ir.Lookup("math", "FMA"), Args: wide}) // 0 if fusing changes nothing
		sum, alsoLost := p.twoSum(product, c)
		return p.shifted(sum, add(alsoLost, multiply(lost, scale(p.random(t), 4*noiseGain))))
	}
	call, calls := e.(*ir.Call)
	if _, _, divides := ir.OverRoot(e); divides || calls && slices.Contains([]string{"Exp", "Log"}, call.Func.Name) {
		v := p.hold(e)
		return p.shifted(v, multiply(ulp(v), scale(p.random(t), 2*noiseGain)))
	}
	return e
}
