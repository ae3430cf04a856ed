package report

import (
	"errors"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/devices/discover"
)

func TestDevicesShowReadingsAndFailures(t *testing.T) {
	r := NewDevices(discover.Inventory{Devices: []discover.Listed{
		{
			Info: devices.Info{ID: "cuda:0", Name: "Big", Vendor: "NVIDIA", Kind: devices.GPU}, Also: []string{"opencl:1"},
			Reading: &devices.Reading{Model: "Big 80", MemoryBytes: 80e9, UsedBytes: 2e9, LinkGeneration: 5, LinkLanes: 16, Load: 0.9, OthersLoad: 0.6, Watts: 310.2},
		},
		{Info: devices.Info{ID: "opencl:0", Vendor: "AMD", Driver: "ROCm 7", Kind: devices.GPU}},
	}})
	r.DescribeProcess()
	outcomes := []devicetest.Outcome{{Name: "Ranges"}, {Name: "Faults", Failures: []string{"none came"}}}
	if !r.AddTest("cuda:0", outcomes[:1], devicetest.Speeds{ToHost: 12e9}, nil) || r.AddTest("opencl:1", outcomes, devicetest.Speeds{}, nil) ||
		r.AddTest("opencl:0", nil, devicetest.Speeds{}, errors.New("it does not open")) {
		t.Error("the wrong tests passed")
	}
	var text strings.Builder
	if err := WriteText(&text, r); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(text.String()), " ")
	for _, want := range []string{
		"Big (also opencl:1)", "cuda:0 Big 80 2 GB of 80 GB PCIe 5 x16 90% 60% 310 W -", "the driver of opencl:0, ROCm 7",
		"cuda:0 1 of 1 - - 12 GB/s", "opencl:1 1 of 2", "FAILED opencl:1, Faults: none came", "FAILED opencl:0: it does not open",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, text.String())
		}
	}
}
