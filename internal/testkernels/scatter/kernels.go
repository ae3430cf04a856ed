// Package scatter holds kernels that fold values into large arrays, for tests and benchmarks.
package scatter

import (
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/kernel"
)

//go:generate go tool tandem gen

//tandem:kernel
//tandem:reduce rho: sum
func deposit(i int, cell []int32, rho []float32) { rho[cell[i]]++ }

//tandem:kernel
func depositAtomically(i int, cell []int32, rho []float32) { kernel.AtomicAdd(&rho[cell[i]], 1) }

// DepositLoop is deposit in a plain loop.
func DepositLoop(cell []int32, rho []float32) {
	for i := range cell {
		deposit(i, cell, rho)
	}
}

// cloud shares each particle among the eight corners of its cell, in a grid of n³ points.
//
//tandem:kernel
//tandem:reduce rho: sum
func cloud(p int, x, y, z, rho []float32, n int) {
	i, j, k := int(x[p]), int(y[p]), int(z[p])
	u, v, w := x[p]-float32(i), y[p]-float32(j), z[p]-float32(k)
	at := (i*n+j)*n + k
	rho[at] += (1 - u) * (1 - v) * (1 - w)
	rho[at+1] += (1 - u) * (1 - v) * w
	rho[at+n] += (1 - u) * v * (1 - w)
	rho[at+n+1] += (1 - u) * v * w
	at += n * n
	rho[at] += u * (1 - v) * (1 - w)
	rho[at+1] += u * (1 - v) * w
	rho[at+n] += u * v * (1 - w)
	rho[at+n+1] += u * v * w
}

// CloudLoop is cloud in a plain loop.
func CloudLoop(x, y, z, rho []float32, n int) {
	for p := range x {
		cloud(p, x, y, z, rho, n)
	}
}

// Hit is a depth, and the item that has it.
type Hit struct {
	Depth float32
	Item  int32
}

func nearer(a, b Hit) Hit {
	if b.Depth < a.Depth || b.Depth == a.Depth && b.Item < a.Item {
		return b
	}
	return a
}

func miss() Hit { return Hit{1 << 30, 0} }

//tandem:kernel
//tandem:reduce front: nearer from miss
func depthTest(i int, cell []int32, front []Hit) {
	front[cell[i]] = nearer(front[cell[i]], Hit{float32(i * 37 % 101), int32(i)})
}

// DepthTestLoop is depthTest in a plain loop.
func DepthTestLoop(cell []int32, front []Hit) {
	for i := range cell {
		depthTest(i, cell, front)
	}
}

type moments struct {
	count int32
	sum   float64
}

// survey has several operators and types at once, and a small reduction beside them.
//
//tandem:kernel
//tandem:reduce low: min
//tandem:reduce stats, total: sum
func survey(i, j int, cell array.Grid[int32], low array.Grid[int32], high []float64, stats []moments, total []int64) {
	c, v := int(cell.At(i, j)), (i*31+j*17)%97-40
	low.Set(c, j&1, min(low.At(c, j&1), int32(v)))
	kernel.AtomicMax(&high[c], float64(v))
	stats[c].count++
	stats[c].sum += float64(v)
	total[0] += int64(v)
}

// weigh has the float32 sums that may be long: of a computed bin, of one element, and of a record's fields.
//
//tandem:kernel
//tandem:reduce bins, total, pairs: sum
func weigh(i int, cell []int32, weight, bins, atomic, total []float32, pairs []pair) {
	c, w := cell[i%len(cell)], weight[i%len(weight)]
	bins[c] += w
	kernel.AtomicAdd(&atomic[c], w)
	total[len(total)-1] += w
	pairs[c].sum[i&1] += w
	pairs[c].count++
}

type pair struct {
	count int32
	sum   [2]float32
}

type extent struct{ sum, largest float32 }

func joined(a, b extent) extent {
	if b.largest > a.largest {
		a.largest = b.largest
	}
	return extent{a.sum + b.sum, a.largest}
}

func plus(a, b float32) float32 { return a + b }

func nothing() extent { return extent{} }

const zero = 0

// measure sums by operators of its own.
//
//tandem:kernel
//tandem:reduce all: joined from nothing
//tandem:reduce bins: plus from zero
func measure(i int, weight, bins []float32, all []extent) {
	w := weight[i%len(weight)]
	all[0] = joined(all[0], extent{w, w})
	bins[i%len(weight)] = plus(bins[i%len(weight)], w)
}

// margins sums the rows and the columns of a matrix whose elements repeat.
//
//tandem:kernel
//tandem:reduce rows, columns: sum
func margins(i, j int, weight, rows []float32, columns array.Grid[float32]) {
	w := weight[(i+j)%len(weight)]
	rows[i] += w
	*columns.Ref(j, 0) += w
}

// series has each item add many terms, to an element of its own and to one that all share.
//
//tandem:kernel
//tandem:reduce own, total: sum
func series(i int, own, weight, total []float32, terms int) {
	for k := range terms {
		own[i] += weight[k%len(weight)]
		total[0] += weight[k%len(weight)]
	}
}

// record sums into one element of a long array.
//
//tandem:kernel
//tandem:reduce history: sum
func record(i int, cell []int32, history []int64, step int) { history[step] += int64(cell[i]) }
