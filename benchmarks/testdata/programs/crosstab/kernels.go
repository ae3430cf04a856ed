package crosstab

import "github.com/tandemrt/tandem/array"

// tabulate has groups of five years, of which the last takes all who are older.
//
//tandem:kernel
//tandem:reduce table: sum
func tabulate(i int, district []int16, age []int8, weight []float64, table array.Grid[float64]) {
	if age[i] < 0 {
		return
	}
	group := min(int(age[i])/5, table.Cols()-1)
	*table.Ref(int(district[i]), group) += weight[i]
}
