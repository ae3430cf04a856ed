package corpus

import (
	"math"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/kernel"
)

type direction struct {
	step   [3]int
	weight float32
}

// directions computes the 27 neighbours of a cell, from constants alone.
func directions() (all [27]direction) {
	for q := range all {
		all[q] = direction{[3]int{q/9 - 1, q/3%3 - 1, q%3 - 1}, float32(1 + q%4)}
	}
	return all
}

//tandem:kernel
func lattice(i int, y, x []float32) {
	var sum float32
	for _, d := range directions() {
		sum += d.weight * x[i+13+9*d.step[0]+3*d.step[1]+d.step[2]]
	}
	y[i] = sum
}

func primes() [70]uint16 {
	return [...]uint16{
		2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97, 101, 103, 107, 109, 113, 127, 131, 137, 139, 149,
		151, 157, 163, 167, 173, 179, 181, 191, 193, 197, 199, 211, 223, 227, 229, 233, 239, 241, 251, 257, 263, 269, 271, 277, 281, 283, 293, 307, 69: 349,
	}
}

func pick[T any](table [4]T, k int32) T { return table[k&3] }

// lookups indexes tables by data. Only the last array is no table.
//
//tandem:kernel
func lookups(i int, out array.Grid[float64], x []int32) {
	k, table := uint32(x[i]), primes()
	copied := table
	out.Set(0, i, float64(table[k%70])+float64(copied[k/7%70]))
	out.Set(1, i, pick([4]float64{math.Inf(-1), 0.1, math.Copysign(0, -1), math.NaN()}, x[i]))
	out.Set(2, i, float64(pick([4]int64{math.MinInt64, -1, 3: math.MaxInt64}, x[i])))
	pairs := [40][2]struct {
		odd bool
		v   float32
	}{{{true, 1.5}, {v: -2}}, 7: {1: {true, float32(math.Inf(1))}}, 39: {{v: 1e-3}}}
	if p := pairs[k%40][k>>6&1]; p.odd || k&1 == 0 {
		out.Set(3, i, float64(p.v))
	}
	var crc [256]uint32
	for n := range crc {
		c := uint32(n)
		for range 8 {
			c = c>>1 ^ 0xedb88320&-(c&1)
		}
		crc[n] = c
	}
	out.Set(4, i, float64(crc[k&255]))
	changed := primes()
	changed[k%70] = 0
	out.Set(5, i, float64(changed[i%70]))
}

//tandem:kernel
//tandem:group 8
func groupTable(g kernel.Group, x []int32) {
	table := primes()
	for it := range g.Items() {
		x[it.Global[0]] += int32(table[uint32(x[it.Global[0]])%70])
	}
}

type ledger struct {
	at      int32
	entries [130]int32
	pairs   [33][2]int8
}

func (l ledger) shifted(by int32) ledger {
	l.entries[l.at] += by
	return l
}

func (l *ledger) advance() [130]int32 {
	l.at++
	l.entries[l.at]--
	return l.entries
}

func swapped(a, b [130]int32) (c, d [130]int32) {
	c, d = a, b
	return d, c
}

// largeValues copies, compares, passes and returns values that are handled by loops.
//
//tandem:kernel
func largeValues(i int, out []ledger, x, flags []int32) {
	a := ledger{at: x[i] & 63, entries: [130]int32{3, x[i], 129: 5}, pairs: [33][2]int8{32: {1, int8(i)}}}
	both := [2]ledger{a.shifted(x[i] & 1), a}
	first, second := swapped(a.advance(), a.advance())
	k := i & 1
	k, both[k].entries, first = 1-k, first, both[k].entries
	a = both[a.at&1]
	flags[i] = first[a.at] + 3*second[a.at+1] + 9*second[a.at+2]
	if a == both[k] {
		flags[i] += 100
	}
	if first != a.entries {
		flags[i] += 1000
	}
	switch first {
	case second, both[k].entries:
		flags[i] += 10000
	}
	out[i] = a
}
