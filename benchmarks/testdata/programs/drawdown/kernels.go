package drawdown

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func maxDrawdown(asset int, worst []float32, returns array.Grid[float32]) {
	var wealth, peak, deepest float32 = 1, 1, 0
	for day := 0; day < returns.Rows(); day++ {
		wealth *= 1 + returns.At(day, asset)
		if wealth > peak {
			peak = wealth
			continue
		}
		if fall := 1 - wealth/peak; fall > deepest {
			deepest = fall
		}
	}
	worst[asset] = deepest
}
