package apps_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/array"
)

// countingApp adds to a backed file, and names a file of each other kind.
var countingApp = fstest.MapFS{
	"app.yaml": {Data: []byte(`
arrays:
  x: {file: x.csv}
  sum: {file: sum.npy, backed: true, type: float64, shape: [2]}
kernels: {one: {go: k.go}, two: {opencl: k.cl}}
run: {repeat: 2, do: "axpy(sum, x, 1)"}
`)},
	"x.csv":     {Data: []byte("5\n7\n")},
	"k.go":      {Data: []byte("package k\n\n//tandem:kernel\nfunc one(i int, x []float32) { x[i] = 1 }\n")},
	"k.cl":      {Data: []byte("#include \"sub/two.h\"\n__kernel void two(__global float *x) { x[0] = TWO; }\n")},
	"sub/two.h": {Data: []byte("#define TWO 2\n")},
}

func loadFolder(t *testing.T, dir string) *apps.App {
	t.Helper()
	app, err := apps.Load(t.Context(), dir, apps.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(app.Free)
	return app
}

func countingFolder(t *testing.T) (string, *tandem.Runtime) {
	dir := t.TempDir()
	rt, err := tandem.Open(tandem.Home(""), tandem.Devices("none"), tandem.Compiler("none"))
	if err := errors.Join(err, os.CopyFS(dir, countingApp)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rt.Close() })
	return dir, rt
}

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q in it", err, want)
	}
}

func TestACheckpointSuitsOnlyItsKernelsAndInputs(t *testing.T) {
	dir, rt := countingFolder(t)
	saved := filepath.Join(t.TempDir(), "saved")
	app := loadFolder(t, dir)
	_, _, err := app.Resume(t.Context(), saved, 0)
	if err := errors.Join(err, rt.Run(t.Context(), app.Step())); err != nil {
		t.Fatal(err)
	}
	// Each copy is in another folder, which is no change; nor are other line ends in a source.
	for _, c := range []struct {
		name, old, new string
		refused        bool
	}{{"x.csv", "7", "8", true}, {"k.go", "= 1", "= 3", true}, {"k.cl", "x[0]", "x[1]", true}, {"sub/two.h", "2", "3", true}, {"k.go", "\n", "\r\n", false}} {
		moved, changed := t.TempDir(), strings.ReplaceAll(string(countingApp[c.name].Data), c.old, c.new)
		if err := errors.Join(os.CopyFS(moved, countingApp), os.WriteFile(filepath.Join(moved, c.name), []byte(changed), 0o600)); err != nil {
			t.Fatal(err)
		}
		if _, where, err := loadFolder(t, moved).Resume(t.Context(), saved, 0); c.refused {
			expectRefusal(t, err, `"`+c.name+`" has changed`)
		} else if err != nil || where == "" {
			t.Errorf("resuming %q: %v", where, err)
		}
	}
}

func TestTwoRunsOnABackedFileLoseNothing(t *testing.T) {
	dir, rt := countingFolder(t)
	ctx, first, second := t.Context(), loadFolder(t, dir), loadFolder(t, dir)
	if err := rt.Run(ctx, first.Step()); err != nil {
		t.Fatal(err)
	}
	expectRefusal(t, rt.Run(ctx, second.Step()), "sum.npy is in use by another run")
	if _, err := first.WriteBack(ctx); err != nil {
		t.Fatal(err)
	}
	expectRefusal(t, rt.Run(ctx, second.Step()), "sum.npy has changed since it was opened")

	text := append(countingApp["app.yaml"].Data, "outputs: [sum]"...)
	if err := os.WriteFile(filepath.Join(dir, "app.yaml"), text, 0o600); err != nil {
		t.Fatal(err)
	}
	third := loadFolder(t, dir)
	err := rt.Run(ctx, third.Step())
	if sum, unread := third.Outputs()["sum"].(*array.Array[float64]).At(ctx, 1); sum != 28 {
		t.Errorf("got %v: %v", sum, errors.Join(err, unread))
	}
}
