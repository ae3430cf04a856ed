package deposit

import "github.com/tandemrt/tandem/array"

//tandem:kernel
//tandem:reduce rho: sum
func deposit(p int, x, y, charge []float64, rho array.Grid[float64]) {
	i, j := int(y[p]), int(x[p])
	fy, fx := y[p]-float64(i), x[p]-float64(j)
	i1, j1 := (i+1)%rho.Rows(), (j+1)%rho.Cols()
	q := charge[p]
	*rho.Ref(i, j) += q * (1 - fy) * (1 - fx)
	*rho.Ref(i, j1) += q * (1 - fy) * fx
	*rho.Ref(i1, j) += q * fy * (1 - fx)
	*rho.Ref(i1, j1) += q * fy * fx
}
