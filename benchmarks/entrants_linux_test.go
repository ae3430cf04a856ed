package benchmarks

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"gopkg.in/yaml.v3"
)

// This file builds and starts the versions of a program that BenchmarkPrograms compares.

// entrant runs a program once and returns its milliseconds. Unless out is empty, it leaves its output there.
type entrant func(b *testing.B, out string) float64

// pinned is the numbers of the cores that all entrants run on. Nothing else limits JAX.
type pinned []string

// pin takes the last cores that the process may use, since the first tends to serve interrupts.
func pin(b *testing.B, cores int) (on pinned) {
	var allowed unix.CPUSet
	must(b, unix.SchedGetaffinity(0, &allowed))
	if allowed.Count() < cores {
		b.Skipf("this benchmark needs %d cores", cores)
	}
	for core := 0; len(on) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			on = append(on, strconv.Itoa(core))
		}
	}
	return on[len(on)-cores:]
}

func (on pinned) command(b *testing.B, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context(), "taskset", append([]string{"-c", strings.Join(on, ",")}, args...)...)
	// Tandem and NumPy ask for huge pages, so the C gets them too.
	cmd.Env = slices.Concat(os.Environ(), env, []string{"GLIBC_TUNABLES=glibc.malloc.hugetlb=1", fmt.Sprint("OMP_NUM_THREADS=", len(on))})
	return cmd
}

// programBuilds keeps in scratch what is made for a program only once.
type programBuilds struct {
	program
	binary, home, scratch string
}

// cached returns a path in scratch, which build makes if it is not there.
func (p *programBuilds) cached(name string, build func(path string)) string {
	path := filepath.Join(p.scratch, name)
	if _, err := os.Stat(path); err != nil {
		build(path)
	}
	return path
}

func (p *programBuilds) inC(b *testing.B, on pinned, compiler string) entrant {
	binary := p.cached(compiler, func(path string) {
		outputOf(b, exec.Command(compiler, "-O3", "-march=native", "-fopenmp", "-fno-math-errno", filepath.Join(p.dir, "peer.c"), "-o", path, "-lm"))
	})
	return func(b *testing.B, out string) float64 {
		cmd := on.command(b, nil, binary)
		if out != "" {
			cmd.Args = append(cmd.Args, out)
		}
		return numberIn(b, outputOf(b, cmd))
	}
}

func (p *programBuilds) inTandem(b *testing.B, on pinned, compiler string, relaxed bool) entrant {
	kernels := p.read(b, "kernels.go")
	if relaxed {
		kernels = strings.ReplaceAll(kernels, "//tandem:kernel\n", "//tandem:kernel\n//tandem:relaxed\n")
	}
	dir := p.cached(fmt.Sprint("relaxed-", relaxed), func(path string) { writeApp(b, path, p.withSavedInputs(b), kernels) })
	return func(b *testing.B, out string) float64 {
		cmd := on.command(b, []string{"TANDEM_HOME=" + p.home}, p.binary, "run", dir, "--json", "--devices", "none", "--cpus", strconv.Itoa(len(on)), "--cc", compiler)
		if out != "" {
			cmd.Args = append(cmd.Args, "--out", out)
		}
		var run commandRun
		must(b, json.Unmarshal([]byte(outputOf(b, cmd)), &run))
		return run.TimeMS
	}
}

// appFile is what withSavedInputs changes of an app file. Params keep their order.
type appFile struct {
	Name    string                    `yaml:"name"`
	Params  yaml.Node                 `yaml:"params,omitempty"`
	Arrays  map[string]map[string]any `yaml:"arrays"`
	Run     any                       `yaml:"run"`
	Outputs any                       `yaml:"outputs"`
	Others  map[string]any            `yaml:",inline"`
}

// withSavedInputs returns the app with files in place of its init expressions, which take longer than the timed run.
func (p *programBuilds) withSavedInputs(b *testing.B) appFile {
	app := appFile{Name: p.name}
	must(b, yaml.Unmarshal([]byte(p.read(b, "app.yaml")), &app))
	var computed []string
	for name, array := range app.Arrays {
		if _, isExpression := array["init"].(string); isExpression {
			computed = append(computed, name)
		}
	}
	if len(computed) == 0 {
		return app
	}
	inputs := p.cached("inputs", func(path string) {
		saver, dir := app, b.TempDir()
		saver.Run, saver.Outputs = []any{map[string]any{"sync": computed}}, computed
		writeApp(b, dir, saver, p.read(b, "kernels.go"))
		cmd := exec.CommandContext(b.Context(), p.binary, "run", dir, "--devices", "none", "--out", path)
		cmd.Env = append(os.Environ(), "TANDEM_HOME="+p.home)
		outputOf(b, cmd)
	})
	for _, name := range computed {
		delete(app.Arrays[name], "init")
		app.Arrays[name]["file"] = filepath.Join(inputs, name+".npy")
	}
	return app
}

func writeApp(b *testing.B, dir string, app appFile, kernels string) {
	text, err := yaml.Marshal(app)
	must(b, err)
	must(b, os.MkdirAll(dir, 0o700))
	must(b, os.WriteFile(filepath.Join(dir, "app.yaml"), text, 0o600))
	must(b, os.WriteFile(filepath.Join(dir, "kernels.go"), []byte(kernels), 0o600))
}

// inPython starts a process that stays until the benchmark ends. peerlib.py describes the exchange.
func (p *programBuilds) inPython(b *testing.B, on pinned, python, library string) entrant {
	env := []string{
		"PYTHONPATH=" + filepath.Dir(p.dir), "PYTHONPYCACHEPREFIX=" + filepath.Join(p.home, "python"),
		"NUMBA_CACHE_DIR=" + p.scratch, fmt.Sprint("NUMBA_NUM_THREADS=", len(on)), "JAX_PLATFORMS=cpu",
	}
	cmd := on.command(b, env, python, filepath.Join(p.dir, "peer.py"), library)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	requests, err := cmd.StdinPipe()
	must(b, err)
	stdout, err := cmd.StdoutPipe()
	must(b, err)
	must(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() }) // the benchmark's context has killed it
	answers := bufio.NewScanner(stdout)
	answer := func(b *testing.B) string {
		if !answers.Scan() {
			err := cmd.Wait()
			b.Fatalf("%s: %v\n%s", cmd, err, &stderr)
		}
		return answers.Text()
	}
	if line := answer(b); line != "ready" {
		b.Fatalf("%s printed %q before it was ready", cmd, line)
	}
	return func(b *testing.B, out string) float64 {
		_, err := fmt.Fprintln(requests, out)
		must(b, err)
		return numberIn(b, answer(b))
	}
}
