// Package calltest has calls and a machine for the tests of the packages that cut and lower them.
package calltest

import (
	"fmt"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile/platform"
)

// Machine returns one with so many workers, and GPUs with the given keys of a platform file.
// Each of its workers and GPUs takes 10 ns for an item of the package testkernels.
func Machine(t *testing.T, workers int, gpus ...string) *partition.Machine {
	t.Helper()
	text, cost := fmt.Sprintf("cpu: {workers: %d}\ngpus: [", workers), "{cpu: 10ns/item}"
	for _, keys := range gpus {
		text, cost = text+"{to_gpu: 1GB/s, to_host: 1GB/s, group: 64, "+keys+"},", "{cpu: 10ns/item, gpu: 10ns/item}"
	}
	text += "]\ncosts:\n"
	for _, kernel := range []string{"heat", "saxpy", "lastWins", "flatColumns"} {
		text += "  " + kernel + ": " + cost + "\n"
	}
	p, err := platform.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return &partition.Machine{Devices: p.Machine.Devices, Models: &platform.Models{Platform: p}, Cache: new(partition.Cache)}
}

// Bound returns the analysis of a step that is one call.
func Bound(call tandem.Step) *program.Bound {
	return program.Unwrap(call).Node.(*program.Call).Bind(false)
}
