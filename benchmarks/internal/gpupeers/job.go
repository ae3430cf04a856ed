// Package gpupeers does the work of six bundled apps without Tandem, as yardsticks for a
// card: in CUDA C through the driver's own calls, and in CuPy.
package gpupeers

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/appfile"
)

// Array is a packed copy of an app's array.
type Array struct {
	Shape []int  `json:"shape"`
	Type  string `json:"type"` // float32 or float64
	Bytes []byte `json:"-"`
}

// Job is an app as it is before a run.
type Job struct {
	App     string             `json:"app"`
	Params  map[string]float64 `json:"params"`
	Arrays  map[string]Array   `json:"arrays"`
	Outputs []string           `json:"outputs"`
	// Runs is how often a peer is timed, after a run that warms it up.
	Runs int `json:"runs"`
}

// Result is what a peer did.
type Result struct {
	// Seconds is the median time from inputs on the host to outputs on the host.
	// KernelSeconds leaves out the copies at either end.
	Seconds, KernelSeconds float64
	Outputs                map[string][]byte
}

// NewJob copies an app that has not run.
func NewJob(ctx context.Context, app *appfile.App, runs int) (job Job, err error) {
	job = Job{App: app.Name(), Params: app.Params(), Arrays: map[string]Array{}, Runs: runs}
	for name, a := range app.Arrays() {
		if job.Arrays[name], err = copyOf(ctx, a); err != nil {
			return Job{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, output := range app.Outputs() {
		job.Outputs = append(job.Outputs, output.Name)
	}
	return job, nil
}

func copyOf(ctx context.Context, a array.Any) (Array, error) {
	switch a := a.(type) {
	case *array.Array[float32]:
		elems, err := a.Read(ctx)
		return Array{a.Shape(), "float32", cast[byte](elems)}, err
	case *array.Array[float64]:
		elems, err := a.Read(ctx)
		return Array{a.Shape(), "float64", cast[byte](elems)}, err
	}
	return Array{}, fmt.Errorf("the peers take floats, and not a %T", a)
}

func cast[To, From any](elems []From) []To {
	length := uintptr(len(elems)) * unsafe.Sizeof(*new(From)) / unsafe.Sizeof(*new(To))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(elems))), length)
}

// Median returns the middle one of some times.
func Median(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }
