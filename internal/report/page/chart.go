package page

import (
	"fmt"
	"math"
	"time"

	"github.com/tandemrt/tandem/internal/units"
)

// The frame of a chart, in the units of its view box, which page.html repeats.
const frameLeft, frameRight, frameTop, frameBottom = 62, 500, 14, 250

// chart has all in the units of its view box.
type chart struct {
	XTitle, YTitle string
	XTicks, YTicks []mark
	// Line has the points of a polyline.
	Line string
	// Levels are lines across, at their Y.
	Dots, Levels []mark
}

type mark struct {
	X, Y               float64
	Label, Class, Fill string
}

// across and up place a fraction of an axis.
func across(f float64) float64 { return math.Round(10*(frameLeft+f*(frameRight-frameLeft))) / 10 }
func up(f float64) float64     { return math.Round(10*(frameBottom-f*(frameBottom-frameTop))) / 10 }

// Beta returns the share of all accelerators under a static plan, and else -1.
func (v *view) Beta() float64 {
	if v.Plan == nil || len(v.Plan.Shares) == 0 {
		return -1
	}
	return max(0, 1-v.Plan.Shares[len(v.Plan.Shares)-1].Fraction)
}

// curve draws the time against β, up to four times the run's, so that its valley can be seen.
func (v *view) curve() *chart {
	if len(v.Sweep) < 2 || v.Plan == nil {
		return nil
	}
	own := max(v.Time, v.Plan.Predicted, 1)
	top, least := own, v.Sweep[0].Predicted
	for _, s := range v.Sweep {
		top, least = max(top, s.Predicted), min(least, s.Predicted)
	}
	height := 1.05 * float64(min(top, 4*max(own, least)))
	step := roundUp(height / 6)
	steps := math.Ceil(height / step)
	y := func(d time.Duration) float64 { return up(float64(d) / (step * steps)) }

	c := &chart{XTitle: "β, the accelerators' share of the work", YTitle: "time"}
	for i := range 6 {
		c.XTicks = append(c.XTicks, mark{X: across(float64(i) / 5), Label: units.ThreeDigits(float64(i) / 5)})
	}
	c.YTicks = []mark{{Y: up(0), Label: "0"}}
	for i := 1.0; i <= steps; i++ {
		c.YTicks = append(c.YTicks, mark{Y: up(i / steps), Label: units.Duration(time.Duration(i * step))})
	}
	for _, s := range v.Sweep {
		c.Line += fmt.Sprintf("%v,%v ", across(s.Beta), y(s.Predicted))
		c.Dots = append(c.Dots, mark{X: across(s.Beta), Y: y(s.Predicted), Class: "sample", Label: fmt.Sprintf("β = %.2f: %s", s.Beta, units.Duration(s.Predicted))})
	}
	ours := []mark{
		{X: across(v.Beta()), Y: y(v.Plan.Predicted), Class: "chosen", Label: "the choice, predicted: " + units.Duration(v.Plan.Predicted)},
		{X: across(v.Beta()), Y: y(v.Time), Class: "actual", Label: "the choice, " + v.How() + ": " + units.Duration(v.Time)},
	}
	if v.Beta() < 0 {
		c.Levels = ours
	} else {
		c.Dots = append(c.Dots, ours...)
	}
	return c
}

// roundUp returns 1, 2 or 5 times a power of ten.
func roundUp(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= x {
			return factor * power
		}
	}
	return 10 * power
}

// scatter draws some of each kernel's tasks, by their predicted and real times, on scales of decades.
func (v *view) scatter() *chart {
	const maxDots = 1200
	var dots []mark
	low, high := math.Inf(1), math.Inf(-1)
	for _, f := range v.MainFits() {
		for i := 0; i < len(f.samples); i += 1 + len(f.samples)*len(v.MainFits())/maxDots {
			s := f.samples[i]
			dot := mark{X: math.Log10(float64(s.Predicted)), Y: math.Log10(float64(s.Took())), Class: "task", Fill: color(f.Color)}
			dot.Label = fmt.Sprintf("%s on %s: %s, predicted %s", short(f.Kernel), short(f.Device), units.Duration(s.Took()), units.Duration(s.Predicted))
			dots, low, high = append(dots, dot), min(low, dot.X, dot.Y), max(high, dot.X, dot.Y)
		}
	}
	if dots == nil {
		return nil
	}
	low, high = math.Floor(low-0.05), math.Ceil(high+0.05)
	part := func(decade float64) float64 { return (decade - low) / (high - low) }
	c := &chart{XTitle: "predicted", YTitle: v.How(), Dots: dots, Line: fmt.Sprintf("%v,%v %v,%v", across(0), up(0), across(1), up(1))}
	for i := range dots {
		dots[i].X, dots[i].Y = across(part(dots[i].X)), up(part(dots[i].Y))
	}
	for decade := max(0, low); decade <= high; decade++ {
		tick := mark{X: across(part(decade)), Y: up(part(decade)), Label: units.Duration(time.Duration(math.Pow(10, decade)))}
		c.XTicks, c.YTicks = append(c.XTicks, tick), append(c.YTicks, tick)
	}
	return c
}
