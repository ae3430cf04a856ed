package conv2d

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func convolve(i, j int, dst, src, filter array.Grid[float32]) {
	var sum float32
	for p := range filter.Rows() {
		for q := range filter.Cols() {
			sum += filter.At(p, q) * src.At(i+p, j+q)
		}
	}
	dst.Set(i, j, sum)
}
