package logistic

import "math"

func sigmoid(z float32) float32 { return 1 / (1 + float32(math.Exp(float64(-z)))) }

//tandem:kernel
func predict(i int, miss, x, w []float32, label []uint8) {
	var z float32
	for j := range w {
		z += w[j] * x[i*len(w)+j]
	}
	miss[i] = sigmoid(z) - float32(label[i])
}

//tandem:kernel
func descend(j int, w, x, miss []float32, rate float32) {
	var slope float32
	for i, m := range miss {
		slope += m * x[i*len(w)+j]
	}
	w[j] -= rate * slope / float32(len(miss))
}
