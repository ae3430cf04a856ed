package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/devices/opencl"
)

// machine holds the "key: value" lines of an output.
type machine map[string]string

// programs are those whose version a hardware line can give.
var programs = []struct {
	key, name string
	command   []string
}{
	{"gcc", "gcc", []string{"gcc", "-dumpfullversion"}},
	{"clang", "clang", []string{"clang", "-dumpversion"}},
	{"starpu", "StarPU", []string{"pkg-config", "--modversion", "starpu-1.3"}},
	{"numba", "Numba", pythonVersionOf("numba")},
	{"jax", "JAX", pythonVersionOf("jax")},
	{"chromium", "Chromium", []string{"chromium", "--version"}},
}

func pythonVersionOf(library string) []string {
	return []string{os.Getenv("TANDEM_PYTHON"), "-c", "import importlib.metadata as m; print(m.version('" + library + "'))"}
}

var version = regexp.MustCompile(`\d+(\.\d+)+`)

// describeMachine returns lines in the format of go test's own. They are kept with
// each output, since a log may be read on another machine.
func describeMachine() string {
	host := cpu.Open(cpu.Config{})
	lines := []string{"cpu: " + host.Info().Name, fmt.Sprint("cores: ", runtime.GOMAXPROCS(0))}
	_ = host.Close() // it has built nothing
	if info, err := os.ReadFile("/proc/cpuinfo"); err == nil && strings.Contains(string(info), " hypervisor") {
		lines = append(lines, "virtual: yes")
	}
	for _, p := range programs {
		if out, err := exec.Command(p.command[0], p.command[1:]...).Output(); err == nil {
			lines = append(lines, fmt.Sprintf("%s: %s %s", p.key, p.name, version.Find(out)))
		}
	}
	if out, err := exec.Command("df", "--output=fstype", os.TempDir()).Output(); err == nil {
		lines = append(lines, "disk: "+lastLines(string(out), 1))
	}
	infos, _ := opencl.List(opencl.Config{}) // without a driver, the benchmarks that need one skip
	for _, info := range infos {
		if info.Kind == devices.CPU {
			lines = append(lines, "opencl: "+strings.Replace(info.Driver, "Portable Computing Language", "PoCL", 1))
			break
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// sentence says what the figures were measured on, and with which of the things that keys name.
func (m machine) sentence(keys []string) (string, error) {
	var facts []string
	for _, key := range append([]string{"cores", "cpu"}, keys...) {
		if m[key] == "" {
			return "", fmt.Errorf("the output has no line %q for the hardware", key+": ...")
		}
		facts = append(facts, m[key])
	}
	text, with := fmt.Sprintf("**Measured** on %s cores of %s", facts[0], facts[1]), facts[2:]
	if m["virtual"] != "" {
		text += " in a virtual machine"
	}
	if n := len(with); n > 1 {
		with = []string{strings.Join(with[:n-1], ", ") + " and " + with[n-1]}
	}
	if len(with) > 0 {
		text += ", with " + with[0]
	}
	return text + ".", nil
}
