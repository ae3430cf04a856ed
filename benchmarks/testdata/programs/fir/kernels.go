package fir

//tandem:kernel
func filter(i int, y, x, taps []float32) {
	var sum float32
	for k, tap := range taps {
		if i-k >= 0 {
			sum += tap * x[i-k]
		}
	}
	y[i] = sum
}
