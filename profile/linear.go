package profile

import (
	"fmt"

	"gonum.org/v1/gonum/mat"
)

// linear is the curve constant + Σ slopes[i]·terms[i].
type linear struct {
	constant        float64
	slopes          [4]float64
	lowest, highest [4]float64
}

func (c *linear) at(f Footprint) float64 {
	sum := c.constant
	for i, term := range f.Terms {
		sum += c.slopes[i] * term
	}
	return sum
}

// covers is false where a term differs that never did, as its slope is unknown.
func (c *linear) covers(f Footprint) bool {
	// A term is often a cube, which a size twice as large makes eight times larger.
	const spans = 2 * furthest
	for i, term := range f.Terms {
		margin := spans * (c.highest[i] - c.lowest[i])
		if !(term >= c.lowest[i]-margin && term <= c.highest[i]+margin) {
			return false
		}
	}
	return true
}

func (c *linear) String() string {
	words := fmt.Sprintf("%.3g s", c.constant/1e9)
	for i, slope := range c.slopes {
		if slope > 0 {
			words += fmt.Sprintf(" + %.3g s × term %d", slope/1e9, i+1)
		} else if slope < 0 {
			words += fmt.Sprintf(" − %.3g s × term %d", -slope/1e9, i+1)
		}
	}
	return words
}

// fitLinear solves by singular values, since users' terms often rise in step.
func fitLinear(points []point) curve {
	c := &linear{lowest: points[0].Terms, highest: points[0].Terms}
	for _, p := range points {
		for i, term := range p.Terms {
			c.lowest[i], c.highest[i] = min(c.lowest[i], term), max(c.highest[i], term)
		}
	}
	var varying []int
	for i := range c.slopes {
		if c.lowest[i] < c.highest[i] {
			varying = append(varying, i)
		}
	}
	if len(varying) == 0 {
		return nil
	}
	// Each equation is divided by its time, and each column by its length.
	a, ones := mat.NewDense(len(points), 1+len(varying), nil), mat.NewVecDense(len(points), nil)
	for row, p := range points {
		ones.SetVec(row, 1)
		a.Set(row, 0, 1/p.time)
		for column, i := range varying {
			a.Set(row, 1+column, p.Terms[i]/p.time)
		}
	}
	lengths := make([]float64, 1+len(varying))
	for column := range lengths {
		if lengths[column] = mat.Norm(a.ColView(column), 2); lengths[column] == 0 {
			return nil // the terms are too small for floating point
		}
	}
	a.Apply(func(_, column int, v float64) float64 { return v / lengths[column] }, a)

	var svd mat.SVD
	if !svd.Factorize(a, mat.SVDThin) {
		return nil
	}
	const negligible = 1e-6
	rank := svd.Rank(negligible)
	if rank < 2 || rank >= len(points) { // with no point to spare, any curve fits
		return nil
	}
	var x mat.VecDense
	svd.SolveVecTo(&x, ones, rank)
	c.constant = x.AtVec(0) / lengths[0]
	for column, i := range varying {
		c.slopes[i] = x.AtVec(1+column) / lengths[1+column]
	}
	return c
}
