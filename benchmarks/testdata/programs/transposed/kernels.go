package transposed

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func multiply(j int, y []float32, a array.Grid[float32], x []float32) {
	var sum float32
	for i, v := range x {
		sum += a.At(i, j) * v
	}
	y[j] = sum
}
