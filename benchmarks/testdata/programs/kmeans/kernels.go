package kmeans

import (
	"math"

	"github.com/tandemrt/tandem/array"
)

func squaredDistance(a, b []float32) float32 {
	var sum float32
	for d := range a {
		sum += (a[d] - b[d]) * (a[d] - b[d])
	}
	return sum
}

//tandem:kernel
func assign(i int, label []int32, points, centres array.Grid[float32]) {
	best, nearest := float32(math.MaxFloat32), 0
	for c := range centres.Rows() {
		if d := squaredDistance(points.Row(i), centres.Row(c)); d < best {
			best, nearest = d, c
		}
	}
	label[i] = int32(nearest)
}
