package partition

import (
	"math"
	"strings"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/suggest"
)

// Transfer tells how the data that a GPU needs depends on its share.
type Transfer string

// The kinds of transfer, one for each of Glinda's predictors.
const (
	NoTransfer      Transfer = "none"
	PartialTransfer Transfer = "partial" // in proportion to the share
	FullTransfer    Transfer = "full"    // all of it, whatever the share
)

// ParseTransfer returns the kind of transfer with the given name, in any case.
func ParseTransfer(name string) (Transfer, error) {
	switch t := Transfer(strings.ToLower(name)); t {
	case NoTransfer, PartialTransfer, FullTransfer:
		return t, nil
	}
	return "", invalid.Errorf("%w", suggest.Unknown("transfer", name, []string{"none", "partial", "full"}))
}

// Ratios are the results of a profiling run.
type Ratios struct {
	// RGC is the CPU's kernel time over the GPU's.
	RGC float64
	// RGD is the transfer time over the GPU's kernel time.
	RGD float64
	// VW is the fraction of each item's work that the run did. Zero stands for 1.
	VW float64
}

// Beta returns the fraction of the items that the GPU must take for it to end
// together with the CPU, clamped to [0, 1].
func Beta(r Ratios, transfer Transfer) (float64, error) {
	switch {
	case !(r.RGC >= 0) || math.IsInf(r.RGC, 0):
		return 0, invalid.Errorf("RGC is %v, but a ratio of times is finite and not negative", r.RGC)
	case !(r.RGD >= 0) || math.IsInf(r.RGD, 0):
		return 0, invalid.Errorf("RGD is %v, but a ratio of times is finite and not negative", r.RGD)
	case !(r.VW >= 0 && r.VW <= 1):
		return 0, invalid.Errorf("v/w is %v, but the profiled fraction of the work is above 0 and at most 1", r.VW)
	}
	transfer, err := ParseTransfer(string(transfer))
	if err != nil {
		return 0, err
	}
	moving := r.RGD
	if r.VW > 0 {
		moving *= r.VW
	}
	switch transfer {
	case PartialTransfer:
		return r.RGC / (1 + moving + r.RGC), nil
	case FullTransfer:
		return max(0, (r.RGC-moving)/(1+r.RGC)), nil
	default:
		return r.RGC / (1 + r.RGC), nil
	}
}

// Choice is a hardware configuration.
type Choice string

// The hardware configurations.
const (
	OnlyCPU   Choice = "only-cpu"
	OnlyGPU   Choice = "only-gpu"
	CPUAndGPU Choice = "cpu+gpu"
)

// Bounds are the least items worth giving to each side, and the size of the
// GPU's work-groups. A field below 1 counts as 1.
type Bounds struct{ MinGPU, MinCPU, Group int }

// Decision is a configuration and the number of items on each side.
type Decision struct {
	Choice             Choice
	GPUItems, CPUItems int
}

// Decide turns a fraction of n items into a configuration. The GPU's items are
// rounded up to whole work-groups.
func Decide(beta float64, n int, b Bounds) Decision {
	gpu := items(beta, n)
	switch {
	case !(gpu >= float64(max(1, b.MinGPU))):
		return Decision{OnlyCPU, 0, n}
	case float64(n)-gpu < float64(max(1, b.MinCPU)):
		return Decision{OnlyGPU, n, 0}
	}
	rounded := roundUp(gpu, b.Group, n)
	if rounded == n {
		return Decision{OnlyGPU, n, 0}
	}
	return Decision{CPUAndGPU, rounded, n - rounded}
}

// items returns fraction × n. A product that is whole but for rounding, such as
// 0.07 × 100, is made whole, lest it be rounded up to a further work-group.
func items(fraction float64, n int) float64 {
	product := fraction * float64(n)
	if whole := math.Round(product); math.Abs(product-whole) <= 1e-14*whole {
		return whole
	}
	return product
}

// roundUp returns count rounded up to whole groups, but no more than limit.
func roundUp(count float64, group, limit int) int {
	size := float64(max(1, group))
	if rounded := math.Ceil(count/size) * size; rounded < float64(limit) {
		return int(rounded)
	}
	return limit
}
