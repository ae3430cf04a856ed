package corpus

import (
	"math"

	"github.com/tandemrt/tandem/array"
)

// saxpy adds a multiple of x to y.
//
//tandem:kernel
func saxpy(i int, y, x []float32, a float32) { y[i] += a * x[i] }

//tandem:kernel
func heat(i, j int, dst, src array.Grid[float32]) {
	if i > 0 && j > 0 && i < src.Rows()-1 && j < src.Cols()-1 {
		dst.Set(i, j, 0.25*(src.At(i-1, j)+src.At(i+1, j)+src.At(i, j-1)+src.At(i, j+1)))
	}
}

//tandem:kernel
func blur(i, j, k int, dst, src array.Cube[float64]) {
	sum := 0.0
	for d := -1; d <= 1; d++ {
		sum += src.At(clamp(i+d, src.Planes()), clamp(j-d, src.Rows()), clamp(k+d, src.Cols()))
	}
	dst.Set(i, j, k, sum/3)
}

func clamp(i, n int) int { return min(max(i, 0), n-1) }

//tandem:kernel
func nbody(i int, ax, ay, az, x, y, z, mass []float32, softening float32) {
	var sx, sy, sz float32
	for j, m := range mass {
		dx, dy, dz := x[j]-x[i], y[j]-y[i], z[j]-z[i]
		r2 := dx*dx + dy*dy + dz*dz + softening
		w := m / (r2 * sqrt(r2))
		sx += dx * w
		sy += dy * w
		sz += dz * w
	}
	ax[i], ay[i], az[i] = sx, sy, sz
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

//tandem:kernel
func blackScholes(i int, call, spot, strike, years []float32, rate, volatility float32) {
	s, k, t := spot[i], strike[i], years[i]
	spread := volatility * sqrt(t)
	d := (float32(math.Log(float64(s/k))) + (rate+volatility*volatility/2)*t) / spread
	call[i] = s*normal(d) - k*float32(math.Exp(float64(-rate*t)))*normal(d-spread)
}

func normal(d float32) float32 {
	k := 1 / (1 + 0.2316419*float32(math.Abs(float64(d))))
	series := k * (0.31938153 + k*(-0.356563782+k*(1.781477937+k*(-1.821255978+k*1.330274429))))
	tail := float32(math.Exp(float64(-d*d/2))) * series / (math.Sqrt2 * math.SqrtPi)
	if d > 0 {
		return 1 - tail
	}
	return tail
}

//tandem:kernel
func matmul(i, j int, c, a, b []float64, n, m int) {
	if j >= n {
		return
	}
	at := i*n + j
	c[at] = 0
	for k := range m {
		if k != j {
			c[at] += a[i*m+k] * b[k*n+j]
		}
	}
}

//tandem:kernel
func mandelbrot(i, j int, counts array.Grid[uint8], limit uint8) {
	cx, cy := 3*float32(j)/float32(counts.Cols())-2, 2*float32(i)/float32(counts.Rows())-1
	var x, y float32
	var n uint8
	for n < limit && x*x+y*y <= 4 {
		x, y = x*x-y*y+cx, 2*x*y+cy
		n++
	}
	counts.Set(i, j, n)
}

//tandem:kernel
func sparse(i int, y []float32, rows, cols []int32, values, x []float32) {
	var sum float32
	for k := rows[i]; k < rows[i+1]; k++ {
		sum += values[k] * x[cols[k]]
	}
	y[i] = sum
}

//tandem:kernel
//tandem:independent
func scatter(i int, dst, src []int16, to []uint32) { dst[to[i]] = src[i] }

//tandem:kernel
func wavefront(i, j int, g array.Grid[int]) {
	if i == 0 || j == 0 {
		return
	}
	g.Set(i, j, g.At(i-1, j)*3+g.At(i, j-1))
}

//tandem:kernel
func total(sum []float64, x []float32) {
	for _, v := range x {
		sum[0] += float64(v)
	}
}
