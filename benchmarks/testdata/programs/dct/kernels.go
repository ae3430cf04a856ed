package dct

import "github.com/tandemrt/tandem/array"

// cN is cos(Nπ/16) / 2.
const c1, c2, c3, c4, c5, c6, c7 = 0.49039264, 0.46193977, 0.41573481, 0.35355339, 0.27778512, 0.19134172, 0.09754516

//tandem:kernel
func transform(i, j int, spectrum array.Grid[float32], picture array.Grid[uint8]) {
	basis := [8][8]float32{
		{c4, c4, c4, c4, c4, c4, c4, c4},
		{c1, c3, c5, c7, -c7, -c5, -c3, -c1},
		{c2, c6, -c6, -c2, -c2, -c6, c6, c2},
		{c3, -c7, -c1, -c5, c5, c1, c7, -c3},
		{c4, -c4, -c4, c4, c4, -c4, -c4, c4},
		{c5, -c1, c7, c3, -c3, -c7, c1, -c5},
		{c6, -c2, c2, -c6, -c6, c2, -c2, c6},
		{c7, -c5, c3, -c1, c1, -c3, c5, -c7},
	}
	var rows [8][8]float32
	for y := range 8 {
		for v := range 8 {
			for x := range 8 {
				rows[y][v] += basis[v][x] * float32(int(picture.At(8*i+y, 8*j+x))-128)
			}
		}
	}
	for u := range 8 {
		for v := range 8 {
			var sum float32
			for y := range 8 {
				sum += basis[u][y] * rows[y][v]
			}
			spectrum.Set(8*i+u, 8*j+v, sum)
		}
	}
}
