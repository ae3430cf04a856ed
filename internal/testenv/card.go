package testenv

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/opencl"
)

// Rehearsing reports whether TANDEM_TEST_REHEARSE is set. The benchmarks of a card then
// take any device, and should use small sizes.
func Rehearsing() bool { return os.Getenv("TANDEM_TEST_REHEARSE") != "" }

func isCard(info devices.Info) bool {
	return info.Kind == devices.GPU && !strings.HasPrefix(info.Name, "Stand-in")
}

// OnCard runs a sub-benchmark, named "cuda" or "opencl", with the id of that driver's first
// real card. It skips if there is none. A rehearsal has another name, as in "rehearsal-cuda",
// so that no page of results can take its figures for a card's.
func OnCard(b *testing.B, driver string, benchmark func(b *testing.B, id string)) {
	name := driver
	if Rehearsing() {
		name = "rehearsal-" + driver
	}
	b.Run(name, func(b *testing.B) {
		list := cuda.List
		if driver == "opencl" {
			list = func() ([]devices.Info, error) { return opencl.List(opencl.Config{}) }
		}
		infos, err := list()
		if err != nil {
			b.Skip(err)
		}
		at := slices.IndexFunc(infos, isCard)
		if !Rehearsing() {
			if at < 0 {
				b.Skipf("no device of %s is a real card", driver)
			}
			fmt.Printf("gpu: %s (%s)\n", infos[at].Name, infos[at].Driver) // as go test names the CPU
		}
		benchmark(b, infos[max(at, 0)].ID)
	})
}
