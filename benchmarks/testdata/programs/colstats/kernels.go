package colstats

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func describe(j int, mean, variance []float64, x array.Grid[float64]) {
	n := x.Rows()
	sum := 0.0
	for i := range n {
		sum += x.At(i, j)
	}
	mean[j] = sum / float64(n)
	squares := 0.0
	for i := range n {
		d := x.At(i, j) - mean[j]
		squares += d * d
	}
	variance[j] = squares / float64(n-1)
}
