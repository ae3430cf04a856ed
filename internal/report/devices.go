package report

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/internal/units"
)

// Devices is the report of tandem devices.
type Devices struct {
	Devices   []discover.Listed  `json:"devices"`
	Libraries []discover.Library `json:"libraries"`
	// Untried names what this machine would use, and Tandem has never been run on.
	Untried []string `json:"not_run_on_hardware"`

	// Only with --test:
	Build       string       `json:"build,omitempty"`
	Environment []string     `json:"environment,omitempty"`
	Tests       []deviceTest `json:"tests,omitempty"`
	*Failure
}

type deviceTest struct {
	Device string               `json:"device"`
	Passed bool                 `json:"passed"`
	Error  string               `json:"error,omitempty"`
	Checks []devicetest.Outcome `json:"checks"`

	Launch   millis `json:"launch_ms"`
	ToDevice number `json:"to_device_bytes_per_s"`
	ToHost   number `json:"to_host_bytes_per_s"`
	Memory   number `json:"memory_bytes_per_s"`
	Flops    number `json:"float32_flop_per_s"`
}

// NewDevices returns the report of what a machine has.
func NewDevices(inventory discover.Inventory) *Devices {
	return &Devices{Devices: list(inventory.Devices), Libraries: list(inventory.Libraries), Untried: list(untried(inventory.Devices))}
}

// untried keeps to the table "What has run on hardware" of docs/devices.md.
func untried(listed []discover.Listed) (what []string) {
	viaCUDA, read := 0, false
	for _, d := range listed {
		if read = read || d.Reading != nil; strings.HasPrefix(d.ID, "cuda:") {
			viaCUDA++
		} else if d.Kind == devices.GPU && (runtime.GOOS != "linux" || !strings.HasPrefix(d.Vendor, "NVIDIA")) {
			what = append(what, fmt.Sprintf("the driver of %s, %s on %s", d.ID, d.Driver, runtime.GOOS))
		}
	}
	if viaCUDA > 0 {
		what = append(what, "the CUDA back end, with cuBLAS and cuSOLVER")
	}
	if viaCUDA > 1 {
		what = append(what, "copies from one card to another")
	}
	if read {
		what = append(what, "NVML's readings")
	}
	return what
}

// DescribeProcess adds what a bug report needs to know of the program and its settings.
func (r *Devices) DescribeProcess() {
	version := "of unknown version"
	if build, ok := debug.ReadBuildInfo(); ok {
		version = build.Main.Version
	}
	r.Build = fmt.Sprintf("tandem %s, %s, %s/%s", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	for _, setting := range slices.Sorted(slices.Values(os.Environ())) {
		if slices.ContainsFunc([]string{"TANDEM_", "CUDA_", "OCL_ICD_", "POCL_"}, func(prefix string) bool { return strings.HasPrefix(setting, prefix) }) {
			r.Environment = append(r.Environment, setting)
		}
	}
}

// AddTest adds the test of one device, and reports whether that passed.
func (r *Devices) AddTest(id string, outcomes []devicetest.Outcome, s devicetest.Speeds, err error) bool {
	t := deviceTest{
		Device: id, Checks: list(outcomes), Passed: err == nil && !slices.ContainsFunc(outcomes, failed),
		Launch: millis(s.Launch), ToDevice: number(s.ToDevice), ToHost: number(s.ToHost), Memory: number(s.Memory), Flops: number(s.Flops),
	}
	if err != nil {
		t.Error = err.Error()
	}
	r.Tests = append(r.Tests, t)
	return t.Passed
}

func failed(o devicetest.Outcome) bool { return len(o.Failures) > 0 }

func (r *Devices) print(p *page) {
	r.printDevices(p)
	r.printReadings(p)
	p.line("")
	var rows []string
	for _, l := range r.Libraries {
		if l.Found != "" {
			rows = append(rows, l.Name+"\t"+l.Found)
		}
		if l.Missing != "" {
			rows = append(rows, l.Name+"\tmissing: "+l.Missing)
		}
	}
	p.table(rows)
	if len(r.Untried) > 0 {
		p.line("\nNot yet run on hardware by Tandem's authors: %s.", strings.Join(r.Untried, "; "))
	}
	if r.Build != "" {
		r.printTests(p)
	}
}

func (r *Devices) printDevices(p *page) {
	rows := []string{"id\tkind\tunits\tmemory\tfloat64\tname"}
	for _, d := range r.Devices {
		memory, float64s, name := units.Bytes(float64(d.MemoryBytes)), "no", d.Name
		if d.SharesHost {
			memory = "the host's"
		}
		if d.Float64 {
			float64s = "yes"
		}
		if len(d.Also) > 0 {
			name += " (also " + strings.Join(d.Also, ", ") + ")"
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%s\t%s\t%s", d.ID, d.Kind, d.Units, memory, float64s, name))
	}
	p.table(rows)
}

// orDash is for figures that are zero if they were not measured.
func orDash(v float64, text string) string {
	if v == 0 {
		return "-"
	}
	return text
}

func (r *Devices) printReadings(p *page) {
	var rows []string
	for _, d := range r.Devices {
		if s := d.Reading; s != nil {
			rows = append(rows, strings.Join([]string{
				d.ID, s.Model, units.Bytes(float64(s.UsedBytes)) + " of " + units.Bytes(float64(s.MemoryBytes)),
				orDash(float64(s.LinkLanes), fmt.Sprintf("PCIe %d x%d", s.LinkGeneration, s.LinkLanes)), units.Percent(s.Load), units.Percent(s.OthersLoad),
				orDash(s.Watts, fmt.Sprintf("%.0f W", s.Watts)), orDash(s.LimitWatts, fmt.Sprintf("%.0f W", s.LimitWatts)),
			}, "\t"))
		}
	}
	if len(rows) > 0 {
		p.line("")
		p.table(append([]string{"card\tmodel\tmemory in use\tlink\tload\tby others\tpower\tlimit"}, rows...))
	}
}

func (r *Devices) printTests(p *page) {
	p.line("\n%s\n", strings.Join(append([]string{r.Build}, r.Environment...), "\n"))
	rows := []string{"device\tchecks passed\tlaunch\tto device\tto host\tmemory\tfloat32, unfused"}
	var failures []string
	for _, t := range r.Tests {
		perSecond := func(bytes number) string { return orDash(float64(bytes), units.Bytes(float64(bytes))+"/s") }
		passed := len(slices.DeleteFunc(slices.Clone(t.Checks), failed))
		rows = append(rows, strings.Join([]string{
			t.Device, fmt.Sprintf("%d of %d", passed, len(t.Checks)), orDash(float64(t.Launch), t.Launch.String()),
			perSecond(t.ToDevice), perSecond(t.ToHost), perSecond(t.Memory),
			orDash(float64(t.Flops), units.Scaled(float64(t.Flops)/1e6, "MFlop/s", "GFlop/s", "TFlop/s")),
		}, "\t"))
		for _, o := range t.Checks {
			for _, failure := range o.Failures {
				failures = append(failures, fmt.Sprintf("%s, %s: %s", t.Device, o.Name, failure))
			}
		}
		if t.Error != "" {
			failures = append(failures, t.Device+": "+t.Error)
		}
	}
	p.table(rows)
	p.line("The CPU's figures are those of one core.")
	for _, failure := range failures {
		p.line("\nFAILED %s", failure)
	}
}
