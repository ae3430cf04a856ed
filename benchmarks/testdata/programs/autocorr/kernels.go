package autocorr

import "github.com/tandemrt/tandem/array"

func dot(a, b []float32) (sum float32) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

//tandem:kernel
func correlate(f, lag int, r array.Grid[float32], sound []float32, size, hop int) {
	frame := sound[f*hop : f*hop+size]
	r.Set(f, lag, dot(frame[lag:], frame)/float32(size-lag))
}
