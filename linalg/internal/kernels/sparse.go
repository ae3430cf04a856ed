package kernels

import "github.com/tandemrt/tandem/array"

// In these kernels, multiply is clear if alpha is 0 and add if beta is, so that what
// those would scale need not travel, and may hold NaNs.
// long is set if some row needs a compensated sum. It is compiled in, since even a test of
// each row's length made spmv 1.4 times slower.

// MaxPlainTerms is the length of row up to which a plain float32 sum is typically within 1e-5 of
// its terms' magnitudes. A compensated sum takes 4 to 6 times as long.
const MaxPlainTerms = 4096

//tandem:kernel
//tandem:constant long
func spmv[T float32 | float64](i int, y []T, rowptr, col []int32, val, x []T, alpha, beta T, multiply, add, long bool) {
	var sum T
	if multiply && long && rowptr[i+1]-rowptr[i] > MaxPlainTerms {
		var lost T
		for p := rowptr[i]; p < rowptr[i+1]; p++ {
			sum, lost = added(sum, lost, val[p]*x[col[p]])
		}
	} else if multiply {
		for p := rowptr[i]; p < rowptr[i+1]; p++ {
			sum += val[p] * x[col[p]]
		}
	}
	if sum *= alpha; add {
		sum += beta * y[i]
	}
	y[i] = sum
}

//tandem:kernel
//tandem:constant long, height, width
func spmvBlocks[T float32 | float64](i int, y []T, rowptr, col []int32, val array.Cube[T], x []T, alpha, beta T, multiply, add, long bool, height, width int) {
	var sum T
	if multiply && long && int(rowptr[i/height+1]-rowptr[i/height])*width > MaxPlainTerms {
		var lost T
		for p := int(rowptr[i/height]); p < int(rowptr[i/height+1]); p++ {
			left := int(col[p]) * width
			for k := range width {
				if k == 0 || left+k < len(x) { // only a block's first column must exist
					sum, lost = added(sum, lost, val.At(p, i%height, k)*x[left+k])
				}
			}
		}
	} else if multiply {
		for p := int(rowptr[i/height]); p < int(rowptr[i/height+1]); p++ {
			left := int(col[p]) * width
			for k := range width {
				if k == 0 || left+k < len(x) { // only a block's first column must exist
					sum += val.At(p, i%height, k) * x[left+k]
				}
			}
		}
	}
	if sum *= alpha; add {
		sum += beta * y[i]
	}
	y[i] = sum
}

//tandem:kernel
//tandem:constant long
func spmm[T float32 | float64](i, j int, c array.Grid[T], rowptr, col []int32, val []T, b array.Grid[T], alpha, beta T, multiply, add, long bool) {
	var sum T
	if multiply && long && rowptr[i+1]-rowptr[i] > MaxPlainTerms {
		var lost T
		for p := rowptr[i]; p < rowptr[i+1]; p++ {
			sum, lost = added(sum, lost, val[p]*b.At(int(col[p]), j))
		}
	} else if multiply {
		for p := rowptr[i]; p < rowptr[i+1]; p++ {
			sum += val[p] * b.At(int(col[p]), j)
		}
	}
	if sum *= alpha; add {
		sum += beta * c.At(i, j)
	}
	c.Set(i, j, sum)
}

//tandem:kernel
//tandem:constant long, height, width
func spmmBlocks[T float32 | float64](i, j int, c array.Grid[T], rowptr, col []int32, val array.Cube[T], b array.Grid[T], alpha, beta T, multiply, add, long bool, height, width int) {
	var sum T
	if multiply && long && int(rowptr[i/height+1]-rowptr[i/height])*width > MaxPlainTerms {
		var lost T
		for p := int(rowptr[i/height]); p < int(rowptr[i/height+1]); p++ {
			left := int(col[p]) * width
			for k := range width {
				if k == 0 || left+k < b.Rows() {
					sum, lost = added(sum, lost, val.At(p, i%height, k)*b.At(left+k, j))
				}
			}
		}
	} else if multiply {
		for p := int(rowptr[i/height]); p < int(rowptr[i/height+1]); p++ {
			left := int(col[p]) * width
			for k := range width {
				if k == 0 || left+k < b.Rows() {
					sum += val.At(p, i%height, k) * b.At(left+k, j)
				}
			}
		}
	}
	if sum *= alpha; add {
		sum += beta * c.At(i, j)
	}
	c.Set(i, j, sum)
}
