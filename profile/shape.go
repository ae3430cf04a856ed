package profile

import "sort"

// Shape says how the cost of a call is spread along the dimension that is cut.
// The nil Shape is even.
type Shape struct {
	// upTo has the fraction of the cost that lies before each of equal steps, and 1.
	upTo []float64
}

// NewShape returns the shape with the given costs in strips of equal width. It is nil
// if no cut would move by more than the noise of a timing does.
func NewShape(costs []float64) *Shape {
	const minSkew = 0.02
	total := 0.0
	for _, c := range costs {
		total += c
	}
	if !(total > 0) {
		return nil
	}
	s, even := &Shape{upTo: make([]float64, len(costs)+1)}, true
	for i, c := range costs {
		// No strip is free, so that a cut is never ambiguous.
		const floor = 1e-4
		s.upTo[i+1] = s.upTo[i] + (1-floor)*c/total + floor/float64(len(costs))
		skew := s.upTo[i+1] - float64(i+1)/float64(len(costs))
		even = even && -minSkew < skew && skew < minSkew
	}
	if s.upTo[len(costs)] = 1; even {
		return nil
	}
	return s
}

// Cost returns the fraction of the cost that lies in the first fraction of the items.
func (s *Shape) Cost(items float64) float64 {
	if s == nil || items <= 0 || items >= 1 {
		return items
	}
	at := items * float64(len(s.upTo)-1)
	i := int(at)
	return s.upTo[i] + (at-float64(i))*(s.upTo[i+1]-s.upTo[i])
}

// Items is the inverse of Cost.
func (s *Shape) Items(cost float64) float64 {
	if s == nil || cost <= 0 || cost >= 1 {
		return cost
	}
	i := sort.SearchFloat64s(s.upTo, cost) - 1
	return (float64(i) + (cost-s.upTo[i])/(s.upTo[i+1]-s.upTo[i])) / float64(len(s.upTo)-1)
}

// Strips returns the cost of each strip, where the mean is 1. It is empty if the shape is even.
func (s *Shape) Strips() (costs []float64) {
	for i := 1; s != nil && i < len(s.upTo); i++ {
		costs = append(costs, (s.upTo[i]-s.upTo[i-1])*float64(len(s.upTo)-1))
	}
	return costs
}
