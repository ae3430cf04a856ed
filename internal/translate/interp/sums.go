package interp

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file keeps the float sums of a launch's reductions apart, and rounds them once, at its end.

// sum is the old value of one number and the terms that it gets, with twice the digits of a float64.
type sum struct {
	high, low float64
	magnitude float64 // of all the addends
	addends   uint32  // it stays at its largest value
	// quantum is the exponent of a power of two of which all the addends are multiples.
	quantum int16
	wide    bool // it is a float64
}

// sumPage has a sum for each 4 bytes of some memory.
type sumPage [64]sum

const pageBytes = 4 * uint64(len(sumPage{}))

func (a *array) sumAt(offset uint64, t ir.Type) *sum {
	if a.sums == nil {
		a.sums = make([]*sumPage, uint64(len(a.memory))/pageBytes+1)
	}
	page := &a.sums[offset/pageBytes]
	if *page == nil {
		*page = new(sumPage)
	}
	s := &(*page)[offset%pageBytes/4]
	if s.addends == 0 {
		old := float64(f32(uint64(binary.LittleEndian.Uint32(a.memory[offset:]))))
		if t == ir.Float64 {
			old = f64(binary.LittleEndian.Uint64(a.memory[offset:]))
		}
		*s = sum{high: old, magnitude: math.Abs(old), addends: 1, quantum: quantumOf(old), wide: t == ir.Float64}
	}
	return s
}

func quantumOf(x float64) int16 {
	if x == 0 {
		return math.MaxInt16
	}
	return int16(max(int(of64(x)>>52&0x7ff), 1) - 1075 + bits.TrailingZeros64(of64(x)|1<<52))
}

// twoSum returns x + y, and what its rounding lost, by Knuth's method.
func twoSum(x, y float64) (sum, lost float64) {
	sum = x + y
	kept := sum - x
	return sum, (x - (sum - kept)) + (y - kept)
}

func (s *sum) add(term float64) {
	var lost float64
	s.high, lost = twoSum(s.high, term)
	s.low, s.magnitude, s.addends, s.quantum = s.low+lost, s.magnitude+math.Abs(term), max(s.addends, s.addends+1), min(s.quantum, quantumOf(term))
}

// maxRoundings32 is the bound of the manual for a float32 sum of any length, in roundoffs.
const maxRoundings32 = 4e-5 / 0x1p-24

// bound returns how far a device's result may be from the exact sum. It is 0 where no order rounds,
// and otherwise large enough that its share for a perturbed run changes the result.
func (s *sum) bound() float64 {
	u, roundings := Roundoff(ir.Float64), float64(max(s.addends, 4*Margin))
	if !s.wide {
		u, roundings = Roundoff(ir.Float32), min(roundings, maxRoundings32)
	}
	if s.addends <= 2 || s.magnitude*u < math.Ldexp(1, int(s.quantum)) {
		return 0
	}
	return u * roundings * s.magnitude
}

// finishSums stores the sums of all the arrays.
func (m *machine) finishSums() {
	for p, a := range m.arrays {
		for number, page := range a.sums {
			for i := 0; page != nil && i < len(page); i++ {
				if offset := uint64(number)*pageBytes + 4*uint64(i); page[i].addends > 0 {
					page[i].store(a.memory[offset:], m.noise.seed, offset<<8+uint64(p.Position))
				}
			}
		}
		a.sums = nil
	}
}

// store rounds the sum. key names it alike in every run.
func (s *sum) store(to []byte, seed, key uint64) {
	result := shifted(s.high, s.low)
	if seed != 0 {
		result = shifted(result, Error(seed, key)*s.bound()/Margin)
	}
	if s.wide {
		binary.LittleEndian.PutUint64(to, of64(result))
	} else {
		binary.LittleEndian.PutUint32(to, uint32(of32(float32(result))))
	}
}
