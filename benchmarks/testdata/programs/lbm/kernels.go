package lbm

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func step(y, x int, dst, src array.Cube[float32], omega float32) {
	dx := [9]int{0, 1, 0, -1, 0, 1, -1, -1, 1}
	dy := [9]int{0, 0, 1, 0, -1, 1, 1, -1, -1}
	weight := [9]float32{4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36}
	ny, nx := src.Rows(), src.Cols()

	var f [9]float32
	var rho, ux, uy float32
	for q := range 9 {
		f[q] = src.At(q, (y-dy[q]+ny)%ny, (x-dx[q]+nx)%nx)
		rho += f[q]
		ux += float32(dx[q]) * f[q]
		uy += float32(dy[q]) * f[q]
	}
	ux /= rho
	uy /= rho
	for q := range 9 {
		cu := float32(dx[q])*ux + float32(dy[q])*uy
		equilibrium := weight[q] * rho * (1 + 3*cu + 4.5*cu*cu - 1.5*(ux*ux+uy*uy))
		dst.Set(q, y, x, f[q]+omega*(equilibrium-f[q]))
	}
}
