package api

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
)

// The files of testdata/v1 were written with the first release. Never edit them, nor make
// them again: a new format gets a folder of its own.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stored returns a copy of the folder.
func stored(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	return dir
}

func open(t *testing.T, options ...tandem.Option) *tandem.Runtime {
	rt, err := tandem.Open(append([]tandem.Option{tandem.Home(t.TempDir()), tandem.Devices("none")}, options...)...)
	must(t, err)
	t.Cleanup(func() { must(t, rt.Close()) })
	return rt
}

func sameFile(t *testing.T, got []byte, path string) {
	t.Helper()
	want, err := os.ReadFile(path)
	if must(t, err); !bytes.Equal(got, want) {
		t.Errorf("%s is now %q", path, got)
	}
}

func TestAStoredAppGivesItsOutputsAlsoFromItsCheckpoint(t *testing.T) {
	testenv.Compiler(t)
	for _, version := range []string{"", "v1", "v2"} {
		dir := stored(t)
		app, err := apps.Load(t.Context(), dir, apps.Options{})
		must(t, err)
		if version != "" {
			saved, err := os.ReadFile(filepath.Join("testdata", version, "checkpoint"))
			must(t, err)
			must(t, os.WriteFile(filepath.Join(dir, "checkpoint"), saved, 0o600))
			if _, where, err := app.Resume(t.Context(), filepath.Join(dir, "checkpoint"), 0); err != nil || where == "" {
				t.Fatalf("resuming %q: %v", where, err)
			}
		}
		must(t, open(t).Run(t.Context(), app.Step()))
		paths, err := app.Save(t.Context(), dir)
		if err != nil || len(paths) != 4 {
			t.Fatalf("saved %v: %v", paths, err)
		}
		for _, path := range paths {
			got, err := os.ReadFile(path)
			must(t, err)
			sameFile(t, got, filepath.Join(dir, "outputs", filepath.Base(path)))
		}
	}
}

func TestStoredModelsOpenWhole(t *testing.T) {
	store, err := tandem.Models(func(note string) { t.Error(note) }, tandem.Home(filepath.Join(stored(t), "home")))
	must(t, err)
	models, err := store.List()
	must(t, err)
	var got []string
	for _, m := range models {
		for _, row := range m.Rows {
			got = append(got, fmt.Sprintf("%s %s: %d of %.3g s", m.Kind, m.Name, row.Count, row.Mean))
		}
	}
	want := []string{
		"link : 0 of 0 s", "link : 0 of 0 s", "timings potrf: 31 of 6.57e-07 s",
		"speed smooth: 7 of 1.23e-06 s", "speed smooth: 61 of 1.32e-05 s", "speed smooth: 7 of 3.53e-05 s", "speed smooth: 1 of 5.77e-05 s",
	}
	if !slices.Equal(got, want) || !strings.Contains(models[0].Rows[0].Fit, "21.4 GB/s") {
		t.Errorf("got %q, and the link %+v", got, models[0])
	}
}

func TestAStoredPlatformKeepsItsCosts(t *testing.T) {
	platform, err := tandem.LoadPlatform("testdata/v1/platform.yaml")
	must(t, err)
	u, v := array.New[float32](256, 256), array.New[float32](256, 256)
	r, err := platform.Simulate(t.Context(), storedKernel(t, "smooth").Call(tandem.ArrayArg(v), tandem.ArrayArg(u)).On("cpu"))
	must(t, err)
	const listed = 1.4941e6 * 0.01013e-9
	if busy := r.Devices[0].Busy.Seconds(); len(r.Devices) != 2 || busy < 0.99*listed || busy > 1.01*listed {
		t.Errorf("got %+v, want %g s on the CPU", r.Devices, listed)
	}
}

func storedKernel(t *testing.T, name string) *tandem.Kernel {
	text, err := os.ReadFile("testdata/v1/kernels.go")
	must(t, err)
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "kernels.go", Text: string(text)})
	must(t, err)
	k, err := source.Kernel(name)
	must(t, err)
	return k
}

func TestAStoredKernelDrawsTheSameRandomNumbers(t *testing.T) {
	testenv.Compiler(t)
	x := array.New[int64](5)
	must(t, open(t).Run(t.Context(), storedKernel(t, "draw").Call(tandem.ArrayArg(x), tandem.ScalarArg[uint64](7))))
	if drawn, err := x.Read(t.Context()); err != nil || !slices.Equal(drawn, []int64{98, 72, 40, 80, 0}) {
		t.Errorf("drew %v: %v", drawn, err)
	}
}
