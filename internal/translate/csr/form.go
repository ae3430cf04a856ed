package csr

import (
	"math"
	"slices"
)

// form is an affine expression over the true integers: a constant, and then a coefficient
// for each symbol. It has no zeros at the end, and is never modified. The numbers are
// floats so that one which is too large stays so.
type form []float64

// maxNumber bounds the numbers of a form, so that arithmetic on them is exact.
const maxNumber = 1 << 50

func constant(v int) form { return form{float64(v)} }

// plus returns f + scale*g. A number that grows too large becomes NaN, of which nothing can be proven.
func (f form) plus(scale float64, g form) form {
	sum := make(form, max(len(f), len(g)))
	copy(sum, f)
	for i, v := range g {
		if sum[i] += scale * v; math.Abs(sum[i]) > maxNumber {
			sum[i] = math.NaN()
		}
	}
	for len(sum) > 1 && sum[len(sum)-1] == 0 {
		sum = sum[:len(sum)-1]
	}
	return sum
}

func (f form) minus(g form) form        { return f.plus(-1, g) }
func (f form) add(v int) form           { return f.plus(1, constant(v)) }
func (f form) times(scale float64) form { return constant(0).plus(scale, f) }

// facts lists forms that are not negative.
type facts []form

func (known facts) and(more ...form) facts { return append(slices.Clip(known), more...) }

// maxSteps bounds the search for one proof. To give up is always sound.
const maxSteps = 200

// ordered reports whether low <= high follows. It eliminates the newest symbol first, by
// each of the facts that bound it from the right side in terms of older ones.
func (known facts) ordered(low, high form) bool {
	steps := 0
	var prove func(f form) bool
	prove = func(f form) bool {
		last := len(f) - 1
		if steps++; last == 0 || steps > maxSteps {
			return last == 0 && f[0] >= 0
		}
		for _, g := range slices.Backward(known) {
			if len(g) == len(f) && math.Abs(g[last]) == 1 && f[last]*g[last] > 0 && prove(f.plus(-f[last]*g[last], g)) {
				return true
			}
		}
		return false
	}
	return prove(high.minus(low))
}
