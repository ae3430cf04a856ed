package torus

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func torus(i, j int, dst, src array.Grid[float32]) {
	n, m := src.Rows(), src.Cols()
	dst.Set(i, j, 0.25*(src.At((i+n-1)%n, j)+src.At((i+1)%n, j)+src.At(i, (j+m-1)%m)+src.At(i, (j+1)%m)))
}

//tandem:kernel
func wall(i, j int, dst, src array.Grid[float32]) {
	n, m := src.Rows(), src.Cols()
	dst.Set(i, j, 0.25*(src.At(max(i-1, 0), j)+src.At(min(i+1, n-1), j)+src.At(i, max(j-1, 0))+src.At(i, min(j+1, m-1))))
}
