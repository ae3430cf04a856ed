package sph

import "math"

type vec3 struct{ x, y, z float32 }

// The cells are as wide as the smoothing length, which is 1, and there are side of them along each axis.
//
//tandem:kernel
func smooth(i int, density []float32, pos []vec3, first []int32, side int) {
	p := pos[i]
	cx, cy, cz := int(p.x), int(p.y), int(p.z)
	var sum float32
	for z := max(cz-1, 0); z <= min(cz+1, side-1); z++ {
		for y := max(cy-1, 0); y <= min(cy+1, side-1); y++ {
			for x := max(cx-1, 0); x <= min(cx+1, side-1); x++ {
				cell := (z*side+y)*side + x
				for j := first[cell]; j < first[cell+1]; j++ {
					dx, dy, dz := p.x-pos[j].x, p.y-pos[j].y, p.z-pos[j].z
					if r2 := dx*dx + dy*dy + dz*dz; r2 < 1 {
						sum += (1 - r2) * (1 - r2) * (1 - r2)
					}
				}
			}
		}
	}
	density[i] = 315 / (64 * math.Pi) * sum
}
