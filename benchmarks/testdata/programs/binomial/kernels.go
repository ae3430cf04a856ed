package binomial

import "math"

const levels = 256

//tandem:kernel
func americanPut(i int, price, spot, strike, years []float64, rate, volatility float64) {
	dt := years[i] / levels
	move := volatility * math.Sqrt(dt)
	up, growth := math.Exp(move), math.Exp(rate*dt)
	p := (growth - 1/up) / (up - 1/up)
	pUp, pDown := p/growth, (1-p)/growth

	var stock, value [levels + 1]float64
	for j := range stock {
		stock[j] = spot[i] * math.Exp(move*float64(2*j-levels))
		value[j] = max(strike[i]-stock[j], 0)
	}
	for level := levels - 1; level >= 0; level-- {
		for j := 0; j <= level; j++ {
			stock[j] *= up
			value[j] = max(pUp*value[j+1]+pDown*value[j], strike[i]-stock[j])
		}
	}
	price[i] = value[0]
}
