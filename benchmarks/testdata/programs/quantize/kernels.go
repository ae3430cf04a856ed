package quantize

import (
	"math"

	"github.com/tandemrt/tandem/array"
)

func maxAbs(values []float32) float32 {
	var largest float32
	for _, v := range values {
		largest = max(largest, float32(math.Abs(float64(v))))
	}
	return largest
}

//tandem:kernel
func encode(g int, scales []float32, codes array.Grid[int8], weights array.Grid[float32]) {
	in, out := weights.Row(g), codes.Row(g)
	scale := maxAbs(in) / 127
	if scale == 0 {
		scale = 1
	}
	scales[g] = scale
	for k, v := range in {
		out[k] = int8(math.RoundToEven(float64(v / scale)))
	}
}
