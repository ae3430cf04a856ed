package motion

import (
	"math"

	"github.com/tandemrt/tandem/array"
)

const block = 16

type shift struct{ dy, dx int32 }

func abs(v int) int {
	if v < 0 {
		return -v
	}
	return v
}

func difference(a, b array.Grid[uint8], ay, ax, by, bx int) int {
	sum := 0
	for y := range block {
		for x := range block {
			sum += abs(int(a.At(ay+y, ax+x)) - int(b.At(by+y, bx+x)))
		}
	}
	return sum
}

//tandem:kernel
func match(i, j int, vectors array.Grid[shift], frame, before array.Grid[uint8], reach int) {
	top, left := i*block, j*block
	best, lowest := shift{}, math.MaxInt
	for dy := -reach; dy <= reach; dy++ {
		for dx := -reach; dx <= reach; dx++ {
			y, x := top+dy, left+dx
			if y < 0 || x < 0 || y+block > before.Rows() || x+block > before.Cols() {
				continue
			}
			if cost := difference(frame, before, top, left, y, x); cost < lowest {
				best, lowest = shift{int32(dy), int32(dx)}, cost
			}
		}
	}
	vectors.Set(i, j, best)
}
