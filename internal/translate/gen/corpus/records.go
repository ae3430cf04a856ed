package corpus

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/kernel"
)

type vec[T float32 | float64] struct{ x, y, z T }

func (v vec[T]) minus(w vec[T]) vec[T] { return vec[T]{v.x - w.x, v.y - w.y, v.z - w.z} }
func (v vec[T]) weight() T             { return v.x + v.y + v.z }
func (v *vec[T]) add(w vec[T])         { v.x, v.y, v.z = v.x+w.x, v.y+w.y, v.z+w.z }

// particle has padding, an embedded struct, a bool and a fixed array.
type particle struct {
	alive bool
	vec[float32]
	speed vec[float64]
	hits  [3]int16 `unit:"count"`
}

type weighed[T any] interface{ weight() T }

func heavier[T cmp.Ordered, W weighed[T]](a, b W) W {
	if b.weight() > a.weight() {
		return b
	}
	return a
}

// particles reads the positions of all, while it changes other fields of its own.
//
//tandem:kernel
func particles(i int, ps []particle, out []vec[float32], origin vec[float32]) {
	p, best := &ps[i], vec[float32]{y: -9}
	for j := range ps {
		best = heavier[float32](best, ps[j].minus(origin))
	}
	if p.alive {
		p.speed.add(vec[float64]{z: float64(p.x), x: 2})
		p.hits[i%3]++
	}
	best.add(p.vec)
	if out[i] = best; best == origin || p.hits != [3]int16{1: 5} {
		out[i].z = 7
	}
}

// fixedArrays would see the previous item's values if a local did not start at zero.
//
//tandem:kernel
func fixedArrays(i int, out [][4]int32, x []int32) {
	var a [8]float32
	var grid [3][40]int32
	table := [...]int32{5, 3: 7, 9}
	a[x[i]&7]++
	grid[i%3][x[i]&31] = table[i%len(table)]
	for k, v := range table { // over a copy
		table[len(table)-1-k] += v
	}
	before := table
	rotate(&table)
	out[i] = [4]int32{int32(a[i&7] + a[0]), grid[1][i%40] + sumOf(grid[i%3][:32]), table[i%5], before[4]}
}

func rotate(a *[5]int32) { a[0], a[1], a[2], a[3], a[4] = a[1], a[2], a[3], a[4], a[0] }

func sumOf[T int32 | float32](list []T) (sum T) {
	for _, v := range list {
		sum += v
	}
	return sum
}

//tandem:kernel
func slicing(i int, out array.Grid[float32], flat []float32, starts []int32, n int) {
	row, own := flat[i*n:(i+1)*n], out.Row(i)
	own[0], own[1] = sumOf(row[1:]), sumOf(flat[starts[i]:starts[i+1]])
	*out.Ref(i, 2) += float32(len(row[:n-1][1:]))
}

type real interface {
	~float32 | ~float64 | ~int
}

//tandem:kernel
func generic[T real](i int, y, x []T, a T) { y[i] = max(y[i]+a, x[i]/2, T(7)/T(2)) }

//tandem:kernel
//tandem:constant radius, scale, mirror
func specialised(i int, y, x []float32, radius int, scale float32, mirror bool) {
	var sum float32
	for d := -radius; d <= radius; d++ {
		if mirror {
			sum -= x[clamp(i-d, len(x))]
		} else {
			sum += x[clamp(i+d, len(x))]
		}
	}
	y[i] = sum / (scale - 1)
}

//tandem:kernel
//tandem:region x[i-2 : i+3], y[4*i : 4*i+4]
func annotated(i int, y, x []float32, shift []int32) {
	y[4*i+int(shift[i])] = x[clamp(i+int(shift[i])-1, len(x))]
}

//tandem:kernel
func wideBits(i int, out array.Grid[uint64], x, y []uint64) {
	high, low := bits.Mul64(x[i], y[i])
	sum, carry := bits.Add64(x[i], y[i], x[i]&1)
	difference, borrow := bits.Sub64(x[i], y[i], y[i]&1)
	a, b := bits.Mul32(uint32(x[i]), uint32(y[i]))
	c, d := bits.Sub32(uint32(x[i]), uint32(y[i]), 1)
	e, f := bits.Add32(uint32(x[i]), uint32(y[i]), 1)
	whole, fraction := math.Modf(float64(int32(x[i])) / 8)
	for k, v := range [...]uint64{
		high, low, sum, difference, 2*carry + borrow, uint64(a ^ b + c ^ d + e ^ f), bits.Reverse64(x[i]), bits.ReverseBytes64(x[i]),
		uint64(bits.Reverse8(uint8(y[i]))) + uint64(bits.Reverse16(uint16(y[i]))^bits.ReverseBytes16(uint16(y[i]))) + uint64(bits.Reverse32(uint32(y[i]))^bits.ReverseBytes32(uint32(y[i]))),
		math.Float64bits(math.Dim(whole, 3)) ^ math.Float64bits(fraction) ^ math.Float64bits(math.Remainder(whole, 7)),
	} {
		out.Set(k, i, v)
	}
}

//tandem:kernel
func uniforms(i int, out array.Grid[float64], seed uint64) {
	r := kernel.NewRandom(seed, i)
	for k := range 1 + i%3 {
		out.Set(k, i, r.Float64())
	}
	out.Set(3, i, float64(r.Float32())+float64(r.IntN(10))+float64(r.Uint32()))
}

//tandem:kernel
func normals(i int, narrow []float32, wide []float64) {
	r := kernel.NewRandom(7, i)
	narrow[i], wide[i] = r.NormFloat32(), r.NormFloat64()
}

// divergent has loops within loops that each work-item leaves at its own time.
//
//tandem:kernel
func divergent(i int, out []int32, x []int32, n int) {
	v, steps := x[i], int32(0)
rounds:
	for round := range n {
		if v&3 == 1 {
			for _, w := range x {
				steps += w & 1
			}
		}
		for k := v & 7; k > 0; k-- {
			if v = v*3 + int32(round); v&15 == 0 {
				continue rounds
			} else if v&31 == 7 {
				break rounds
			}
			steps++
		}
		if steps%11 == 10 {
			return
		}
	}
	out[i] = v + steps
}

//tandem:kernel
func lookup(i int, y, table []float32, at []int32) {
	y[i] = float32(math.Sqrt(math.Sqrt(float64(table[at[i]])))) + float32(math.Exp(float64(y[i])))
}

//tandem:kernel
func positions(i int, y []int) { y[i] = i }
