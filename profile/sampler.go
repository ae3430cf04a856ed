package profile

import (
	"slices"
	"time"
)

// Sample is a timed launch.
type Sample struct {
	Work    float64
	Seconds float64
}

// Sampler finds the speed of a kernel from launches on ever more of its work.
type Sampler struct {
	// Min and Max bound the size of a launch, in whatever unit Run takes.
	// Min should fill the device.
	Min, Max int
	// Exhaustive makes it go on to Max even when smaller launches say enough.
	Exhaustive bool
	// Proportional says that a launch has no fixed cost worth finding.
	Proportional bool
	// Frugal makes it launch each size twice rather than three times, for work that
	// is used up.
	Frugal bool
	// Run times a launch of a size.
	Run func(size int) (Sample, error)
}

const (
	growth = 4
	// longEnough is a launch in which timer noise and start-up no longer show.
	longEnough = 3 * time.Millisecond
	// tooLongToRepeat is one that averages out the noise by itself.
	tooLongToRepeat = 30 * time.Millisecond
)

// Measure runs the launches and returns the speed.
func (s Sampler) Measure() (Speed, error) {
	// The first launch pays for what the driver put off.
	if _, err := s.Run(1); err != nil {
		return Speed{}, err
	}
	var smaller, larger Sample
	for size := max(1, min(s.Min, s.Max/growth)); ; size = s.next(size, larger) {
		if s.Exhaustive && larger.Work > 0 {
			size = s.Max
		}
		sample, err := s.median(size)
		if err != nil {
			return Speed{}, err
		}
		smaller, larger = larger, sample
		settled := larger.Seconds >= longEnough.Seconds() && (s.Proportional || smaller.Work > 0)
		// So long a launch has no fixed cost that would repay another to find it.
		if size >= s.Max || larger.Seconds > tooLongToRepeat.Seconds() && !s.Exhaustive || settled && !s.Exhaustive {
			break
		}
	}
	if s.Proportional {
		smaller = Sample{}
	}
	return line(smaller, larger), nil
}

// next aims a little beyond longEnough, as far as the last sample tells.
func (s Sampler) next(size int, last Sample) int {
	factor := max(2, min(growth, 1.25*longEnough.Seconds()/last.Seconds))
	return min(s.Max, int(float64(size)*factor))
}

func (s Sampler) median(size int) (Sample, error) {
	var sample Sample
	var times []float64
	for len(times) < 2 || len(times) < 3 && !s.Frugal {
		var err error
		if sample, err = s.Run(size); err != nil || sample.Seconds > tooLongToRepeat.Seconds() && len(times) == 0 {
			return sample, err
		}
		times = append(times, sample.Seconds)
	}
	slices.Sort(times)
	sample.Seconds = times[len(times)-2]
	return sample, nil
}

// line returns the speed through two samples, or the nearest that passes through
// the larger and has neither a negative fixed cost nor work for free.
func line(smaller, larger Sample) Speed {
	const minShare, nanosecond = 0.02, 1e-9
	seconds, work := max(larger.Seconds, nanosecond), max(larger.Work, 1)
	perWork := seconds / work
	if smaller.Work < work {
		slope := (seconds - smaller.Seconds) / (work - smaller.Work)
		perWork = min(perWork, max(slope, minShare*perWork))
	}
	return Speed{Fixed: max(0, seconds-perWork*work), PerWork: perWork}
}
