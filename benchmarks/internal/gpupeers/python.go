package gpupeers

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed peers.py
var script string

// HasModule returns an error unless the python3 on the PATH finds a module.
func HasModule(ctx context.Context, module string) error {
	const find = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
	if err := exec.CommandContext(ctx, "python3", "-c", find, module).Run(); err != nil {
		return fmt.Errorf("python3 has no %s: %w", module, err)
	}
	return nil
}

// Python runs a job with the arrays of a module: "cupy", or "numpy" to try the same
// code without a card. The arrays travel as files in dir.
func Python(ctx context.Context, module string, job Job, dir string) (Result, error) {
	for name, a := range job.Arrays {
		if err := os.WriteFile(filepath.Join(dir, name+".bin"), a.Bytes, 0o600); err != nil {
			return Result{}, err
		}
	}
	description, err := json.Marshal(job)
	if err != nil {
		return Result{}, err
	}
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, "python3", "-c", script, module, string(description), dir)
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	var times struct{ Whole, Kernels []float64 }
	if err == nil {
		err = json.Unmarshal(printed, &times)
	}
	if err != nil {
		return Result{}, fmt.Errorf("%s in %s: %w\n%s%s", job.App, module, err, printed, &complaints)
	}
	r := Result{Median(times.Whole), Median(times.Kernels), map[string][]byte{}}
	for _, name := range job.Outputs {
		if r.Outputs[name], err = os.ReadFile(filepath.Join(dir, name+".bin")); err != nil {
			return Result{}, err
		}
	}
	return r, nil
}
