package doitgen

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func contract(r, q, p int, out, a array.Cube[float64], c array.Grid[float64]) {
	out.Set(r, q, p, 0)
	for s := 0; s < c.Rows(); s++ {
		*out.Ref(r, q, p) += a.At(r, q, s) * c.At(s, p)
	}
}
