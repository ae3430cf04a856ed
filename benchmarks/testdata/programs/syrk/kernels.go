package syrk

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func update(i, j int, c, a array.Grid[float64], alpha, beta float64) {
	if j > i {
		return
	}
	sum := 0.0
	for k := range a.Cols() {
		sum += a.At(i, k) * a.At(j, k)
	}
	c.Set(i, j, alpha*sum+beta*c.At(i, j))
}
