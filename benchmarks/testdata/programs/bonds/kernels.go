package bonds

import "math"

type bond struct {
	face, rate float64
	maturity   float64 // in years
}

func (b bond) coupon() float64 { return b.face * b.rate / 2 }

func discount(curve []float64, years float64) float64 {
	month := int(12 * years)
	part := 12*years - float64(month)
	return curve[month] + part*(curve[month+1]-curve[month])
}

//tandem:kernel
func price(i int, value []float64, book []bond, curve []float64) {
	b := book[i]
	total := b.face * discount(curve, b.maturity)
	for k := range int(math.Ceil(2 * b.maturity)) {
		total += b.coupon() * discount(curve, b.maturity-0.5*float64(k))
	}
	value[i] = total
}
