package corpus

import (
	"math"
	"sync/atomic"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/kernel"
)

//tandem:kernel
//tandem:reduce total, count: sum
//tandem:reduce least: min
//tandem:reduce most: max
func statistics(i int, x, total, least []float32, most []int32, count []int) {
	total[0] = total[0] + x[i] - 1
	least[0] = min(x[i], least[0])
	most[1] = max(most[1], int32(x[i]), 3)
	if x[i] > 9 {
		count[0]++
	} else if x[i] < -999 {
		count[5]-- // no item gets here, and there is no such element
	}
}

//tandem:kernel
//tandem:reduce rows, bins: sum
func marginals(i, j int, x array.Grid[int32], rows []float64, bins array.Grid[uint32]) {
	rows[i] += float64(x.At(i, j))
	bins.Set(j%2, int(x.At(i, j)), 1+bins.At(j%2, int(x.At(i, j))))
}

type candidate struct {
	distance float32
	index    int
}

func nowhere() candidate { return candidate{float32(math.Inf(1)), -1} }

func closer(a, b candidate) candidate {
	if b.distance < a.distance || b.distance == a.distance && b.index < a.index {
		return b
	}
	return a
}

const noBits = 0

func toggled(a, b uint32) uint32 { return a ^ b }

//tandem:kernel
//tandem:reduce best: closer from nowhere
//tandem:reduce parity: toggled from noBits
func nearest(i int, x []float32, best []candidate, parity []uint32) {
	best[0] = closer(best[0], candidate{x[i], i})
	parity[i%3] = toggled(uint32(i*i), parity[i%3])
}

// atomics leaves results that do not depend on the order of its items.
//
//tandem:kernel
func atomics(i int, x, words []int32, longs []uint64, floats []float32, doubles []float64, winners []int32) {
	if atomic.CompareAndSwapInt32(&words[x[i]&3], 0, 1) {
		atomic.AddInt32(&winners[0], 1)
	}
	kernel.AtomicMax(&words[4], atomic.AddInt32(&words[5], 2))
	kernel.AtomicMin(&words[6], -x[i])
	atomic.StoreInt32(&words[7], 8+atomic.LoadInt32(&words[8]))
	atomic.OrUint64(&longs[0], 1<<(i%64))
	atomic.AndUint64(&longs[1], ^uint64(x[i]))
	atomic.AddUint64(&longs[2], atomic.SwapUint64(&longs[3], 5))
	kernel.AtomicAdd(&floats[x[i]&1], 0.5)
	kernel.AtomicMax(&doubles[0], kernel.AtomicAdd(&doubles[1], 1))
}

const side = 8

// tiled multiplies matrices through tiles in local memory.
//
//tandem:kernel
//tandem:group side, side
func tiled(g kernel.Group, c, a, b array.Grid[float32]) {
	var sum [side][side]float32
	for t := 0; t < a.Cols(); t += side {
		var left, right [side][side]float32
		for it := range g.Items() {
			i, j := it.Local[0], it.Local[1]
			if it.Global[0] < a.Rows() && t+j < a.Cols() {
				left[i][j] = a.At(it.Global[0], t+j)
			}
			if t+i < b.Rows() && it.Global[1] < b.Cols() {
				right[i][j] = b.At(t+i, it.Global[1])
			}
		}
		for it := range g.Items() {
			i, j := it.Local[0], it.Local[1]
			for k := range side {
				sum[i][j] += left[i][k] * right[k][j]
			}
		}
	}
	for it := range g.Items() {
		if i, j := it.Global[0], it.Global[1]; i < c.Rows() && j < c.Cols() {
			c.Set(i, j, sum[it.Local[0]][it.Local[1]])
		}
	}
}

//tandem:kernel
//tandem:group 32
//tandem:reduce total: sum
func dot(g kernel.Group, x, y, total []int32) {
	var part [32]int32
	for it := range g.Items() {
		if i := it.Global[0]; i < len(x) {
			part[it.Local[0]] = x[i] * y[i]
		}
	}
	for half := g.Size(0) / 2; half > 0; half /= 2 {
		for it := range g.Items() {
			if l := it.Local[0]; l < half {
				part[l] += part[l+half]
			}
		}
	}
	total[0] += part[0]
}

// census has local atomics, and a group that itself loads, stores and updates.
//
//tandem:kernel
//tandem:group 2, 3, 4
func census(g kernel.Group, x array.Cube[int32], out []int32, ticket []uint32, width int) {
	var bins [4]int32
	for it := range g.Items() {
		if it.Global[2] >= x.Cols() {
			continue
		}
		atomic.AddInt32(&bins[x.At(it.Global[0], it.Global[1], it.Global[2])&3], 1)
	}
	if atomic.AddUint32(&ticket[0], 1) == 1 {
		atomic.AddUint32(&ticket[1], 1)
	}
	for half := width; half > 0; half /= 2 {
		for it := range g.Items() {
			if l := it.Local[2]; it.Local[0]+it.Local[1] == 0 && l < half {
				bins[l] = 3*bins[l] + bins[l+half]
			}
		}
	}
	for k := 1; k < width; k++ {
		bins[0] += bins[k]
	}
	out[(g.Index(0)*2+g.Index(1))*3+g.Index(2)] = bins[0]
}

// prefix has items that depend on each other, so they must take turns.
//
//tandem:kernel
//tandem:group 16
func prefix(g kernel.Group, y []int32) {
	var sums [17]int32
	for it := range g.Items() {
		sums[it.Local[0]+1] = sums[it.Local[0]] + y[it.Global[0]]
		y[it.Global[0]] = sums[it.Local[0]+1]
	}
}

//tandem:kernel
//tandem:group 8
func groupFault(g kernel.Group, y, at []int32) {
	var tile [8]int32
	for it := range g.Items() {
		tile[it.Local[0]] = y[it.Global[0]]
	}
	for it := range g.Items() {
		y[it.Global[0]] = tile[at[it.Global[0]]]
	}
	for it := range g.Items() {
		tile[it.Local[0]] = 1
	}
	y[g.First(0)] += tile[3]
}
