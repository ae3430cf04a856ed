package profile

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tandemrt/tandem/devices"
)

// variant is one of the builds of a program.
type variant struct {
	name   string
	kernel devices.Kernel
}

// round holds, by name, how long each variant took for about the same work.
type round map[string]time.Duration

// comparison finds the fastest of some variants from their times. It runs nothing.
type comparison struct {
	// left holds those that may still be the fastest. The first wins a tie.
	left   []variant
	rounds []round
	// screening is set while the rounds only serve to drop the hopeless, and never the first.
	screening bool
}

const (
	// After minRounds, a variant is dropped that took hopeless times as long as another in each.
	// Before, that takes more than a disturbance usually adds.
	minRounds, hopeless, hopelessAtOnce = 3, 1.3, 5.0
	// maxRounds decide, and the first variant stays unless another gains minGain, which is
	// above the noise of their median on a quiet machine.
	maxRounds, minGain = 8, 0.04
)

// next picks at random among the variants that a round lacks, since a loop's launches may differ in a pattern.
func (c *comparison) next(begun round) variant {
	for _, i := range rand.Perm(len(c.left)) {
		if _, done := begun[c.left[i].name]; !done {
			return c.left[i]
		}
	}
	return c.left[0]
}

func (c *comparison) isComplete(r round) bool {
	return !slices.ContainsFunc(c.left, func(v variant) bool { _, done := r[v.name]; return !done })
}

// add takes a complete round, and reports whether only the fastest variant is left.
func (c *comparison) add(r round) bool {
	c.rounds = append(c.rounds, r)
	factor, all := hopeless, slices.Clone(c.left)
	if len(c.rounds) < minRounds {
		factor = hopelessAtOnce
	}
	c.left = slices.DeleteFunc(c.left, func(v variant) bool {
		spared := v.name == all[0].name && (c.screening || len(c.rounds) < minRounds)
		return !spared && slices.ContainsFunc(all, func(other variant) bool {
			return !slices.ContainsFunc(c.rounds, func(r round) bool { return r[v.name].Seconds() <= factor*r[other.name].Seconds() })
		})
	})
	if c.screening && len(c.rounds) >= minRounds && len(c.left) > 1 {
		c.screening, c.rounds = false, nil
	}
	if len(c.rounds) >= maxRounds {
		c.left = []variant{slices.MinFunc(c.left, func(a, b variant) int { return cmp.Compare(c.ratio(a), c.ratio(b)) })}
	}
	return len(c.left) == 1
}

// ratio returns the median of a variant's times over those of the first.
func (c *comparison) ratio(v variant) float64 {
	first := c.left[0].name
	if v.name == first {
		return 1 - minGain
	}
	var ratios []float64
	for _, r := range c.rounds {
		ratios = append(ratios, r[v.name].Seconds()/max(r[first], 1).Seconds())
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}
