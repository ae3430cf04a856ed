package gpupeers

import (
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// agrees holds a peer against Tandem on the CPU, and sees that the check could fail.
func agrees(t *testing.T, peer func(Job) (Result, error)) {
	testenv.Compiler(t)
	rt, err := tandem.Open(tandem.Home(testenv.CacheDir(t)), tandem.Devices("none"))
	must(t, err)
	defer func() { must(t, rt.Close()) }()
	for _, w := range Workloads {
		t.Run(w.App, func(t *testing.T) {
			app, err := w.Load(t.Context(), "../../..", w.Small)
			must(t, err)
			job, err := NewJob(t.Context(), app, 1)
			must(t, err)
			result, err := peer(job)
			must(t, err)
			if err := w.Check(t.Context(), result, app); err == nil || !strings.Contains(err.Error(), "for the peer") {
				t.Errorf("before Tandem has run, the check gives %v", err)
			}
			must(t, rt.Run(t.Context(), app.Step()))
			must(t, w.Check(t.Context(), result, app))
		})
	}
}

func TestPlainCUDA(t *testing.T) {
	if testenv.CUDA(t) != "" {
		agrees(t, PlainCUDA)
	}
}

func TestTheArrayExpressionsInNumPy(t *testing.T) {
	if err := HasModule(t.Context(), "numpy"); err != nil {
		t.Skip(err)
	}
	agrees(t, func(job Job) (Result, error) { return Python(t.Context(), "numpy", job, t.TempDir()) })
}

func TestAgainstHeaders(t *testing.T) {
	var claims testenv.Claims
	claims.Functions(&driverAPI, &solverAPI)
	claims.That("CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR == %d", capabilityMajor)
	claims.That("CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR == %d", capabilityMinor)
	claims.That("CUBLAS_FILL_MODE_UPPER == %d", fillUpper)
	claims.Check(t, "cuda.h", "cusolverDn.h")
}
