//go:build linux

package loader_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/internal/loader"
	"github.com/tandemrt/tandem/internal/testenv"
)

func TestToolkitIsFoundWherePipPutsIt(t *testing.T) {
	testenv.NVRTC(t)
	root := t.TempDir()
	t.Setenv("VIRTUAL_ENV", root)
	folder := filepath.Join(root, "lib/python3.12/site-packages/nvidia/cu13/lib")
	for _, err := range []error{
		os.MkdirAll(folder, 0o700), os.Symlink(os.Getenv("TANDEM_NVRTC"), filepath.Join(folder, "libsound.so.12")),
		os.WriteFile(filepath.Join(folder, "libbroken.so.13"), nil, 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	const variable = "TANDEM_TEST_LIBRARY"
	if l, err := loader.Toolkit(variable, "libabsent.so.14", "libbroken.so.13", "libsound.so.12"); err != nil || filepath.Dir(l.Name()) != folder {
		t.Errorf("got %v, %v", l, err)
	}
	for name, want := range map[string]string{"libabsent.so.14": "found no libabsent.so.14", "libbroken.so.13": folder} {
		if _, err := loader.Toolkit(variable, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", name, err, want)
		}
	}
	t.Setenv(variable, "none")
	if _, err := loader.Toolkit(variable, "libsound.so.12"); err == nil {
		t.Error("a library that is turned off was loaded")
	}
}

func TestToolkitIsFoundWithoutAnActivatedEnvironment(t *testing.T) {
	testenv.NVRTC(t)
	prefix, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Join(prefix, "bin"))
	if err := errors.Join(os.Mkdir(filepath.Join(prefix, "bin"), 0o700), os.WriteFile(filepath.Join(prefix, "bin", "python3"), nil, 0o700)); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		prefix + "/lib/python3.11/dist-packages/nvidia/cuda_nvrtc/lib/libbeside.so.12",
		home + "/.local/lib/python3.12/site-packages/nvidia/cu13/lib/libuser.so.13",
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(os.Getenv("TANDEM_NVRTC"), path)); err != nil {
			t.Fatal(err)
		}
		if l, err := loader.Toolkit("TANDEM_TEST_LIBRARY", filepath.Base(path)); err != nil || l.Name() != path {
			t.Errorf("got %v, %v for %s", l, err, path)
		}
	}
}
