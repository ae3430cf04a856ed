package affine_test

import (
	"go/token"
	"math/rand/v2"
	"testing"

	"github.com/tandemrt/tandem/internal/translate/affine"
)

// sample is an expression over two symbols: its form, and its value by plain evaluation.
type sample struct {
	form  affine.Form
	value func(i, j int64) int64
}

func randomSample(r *rand.Rand, d *affine.Domain, depth int) sample {
	if depth == 0 {
		if r.IntN(2) == 0 {
			return sample{affine.FormOf(0), func(i, _ int64) int64 { return i }}
		}
		return sample{affine.FormOf(1), func(_, j int64) int64 { return j }}
	}
	c := 1 + r.Int64N(8)
	x, y := randomSample(r, d, depth-1), sample{affine.Constant(c), func(_, _ int64) int64 { return c }}
	ops := []token.Token{token.ADD, token.SUB, token.MUL, token.AND, token.LSS, token.QUO, token.REM, token.SHR}
	op := ops[r.IntN(len(ops))]
	if r.IntN(2) == 0 {
		op, y = ops[r.IntN(5)], randomSample(r, d, r.IntN(depth))
	}
	form, _ := d.Extreme(false, x.form, y.form)
	if op != token.LSS {
		form = d.Apply(affine.Everything, op, x.form, y.form)
	}
	return sample{form, func(i, j int64) int64 {
		a, b := x.value(i, j), y.value(i, j)
		switch op {
		case token.QUO:
			return a / b
		case token.REM:
			return a % b
		case token.SHR:
			return a >> b
		}
		return map[token.Token]int64{token.ADD: a + b, token.SUB: a - b, token.MUL: a * b, token.AND: a & b, token.LSS: min(a, b)}[op]
	}}
}

func TestAnswersHoldForEveryValue(t *testing.T) {
	const side = 4
	var apart, dense int
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		d := affine.NewDomain(affine.Between(0, side-1), affine.Between(0, side-1))
		x := randomSample(r, &d, 1+r.IntN(3))
		bounds, forms := d.Bounds(x.form), []affine.Form{x.form}
		mayMeet, firstAt := affine.MayMeet(&d, &d, forms, forms, []affine.Symbol{0}, 0), map[int64]int64{}
		for at := range int64(side * side) {
			i, v := at/side, x.value(at/side, at%side)
			if other, seen := firstAt[v]; !affine.Point(v).Within(bounds) || seen && other != i && !mayMeet {
				t.Fatalf("seed %d: item %d has the value %d; the bounds are %v, and MayMeet is %t", seed, at, v, bounds, mayMeet)
			}
			firstAt[v] = i
		}
		if d.Dense(x.form, 1) {
			if dense++; int64(len(firstAt)) != bounds.Width()+1 {
				t.Fatalf("seed %d: %d values do not fill %v", seed, len(firstAt), bounds)
			}
		}
		if !mayMeet {
			apart++
		}
	}
	if apart < 300 || dense < 300 {
		t.Errorf("only %d indices were found apart and %d dense, which tests little", apart, dense)
	}
}
