package wavelet

import "github.com/tandemrt/tandem/array"

// analyse puts a channel's smooth part in the first half of its row, and the detail in the second.
//
//tandem:kernel
func analyse(channel, k int, bands, signal array.Grid[float32]) {
	low := [8]float32{0.23037781, 0.71484657, 0.63088077, -0.02798377, -0.18703481, 0.03084138, 0.03288301, -0.01059740}
	high := [8]float32{-0.01059740, -0.03288301, 0.03084138, 0.18703481, -0.02798377, -0.63088077, 0.71484657, -0.23037781}
	x, out := signal.Row(channel), bands.Row(channel)
	var smooth, detail float32
	for t := range low {
		v := x[(2*k+t)%len(x)]
		smooth += low[t] * v
		detail += high[t] * v
	}
	out[k], out[len(x)/2+k] = smooth, detail
}
