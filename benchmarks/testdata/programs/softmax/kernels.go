package softmax

import (
	"math"

	"github.com/tandemrt/tandem/array"
)

//tandem:kernel
func softmax(i int, y, x array.Grid[float32]) {
	in, out := x.Row(i), y.Row(i)
	top := in[0]
	for _, v := range in {
		top = max(top, v)
	}
	var sum float32
	for j, v := range in {
		out[j] = float32(math.Exp(float64(v - top)))
		sum += out[j]
	}
	for j := range out {
		out[j] /= sum
	}
}
