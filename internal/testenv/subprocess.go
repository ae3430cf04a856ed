package testenv

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// childVariable holds, in a subprocess, the name of the test that started it.
const childVariable = "TANDEM_TEST_CHILD"

func inChild(t *testing.T) bool { return os.Getenv(childVariable) == t.Name() }

// Subprocess runs the calling test again in a new process, with settings of the
// form NAME=VALUE added to its environment. There it returns true. Here it takes
// over the outcome and returns false:
//
//	if !testenv.Subprocess(t, "POCL_DEVICES=pthread pthread") {
//		return
//	}
func Subprocess(t *testing.T, env ...string) bool {
	t.Helper()
	if inChild(t) {
		return true
	}
	run(t, child(t, env))
	return false
}

func child(t *testing.T, env []string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	args := []string{"-test.v", "-test.run=" + strings.Join(levels, "/")}
	for _, name := range []string{"test.short", "test.timeout"} {
		args = append(args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	if emulator := os.Getenv("TANDEM_TEST_EXEC"); emulator != "" { // that of go test -exec
		self, args = emulator, append([]string{self}, args...)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	// The race detector would otherwise sleep for a second before each exit.
	cmd.Env = append(os.Environ(), childVariable+"="+t.Name(), "GORACE="+os.Getenv("GORACE")+" atexit_sleep_ms=0")
	if slices.ContainsFunc(env, func(setting string) bool { return strings.HasPrefix(setting, "OCL_ICD_VENDORS=") }) {
		// A test that chooses the drivers wants no others, and Khronos's loader adds these.
		cmd.Env = slices.DeleteFunc(cmd.Env, func(setting string) bool { return strings.HasPrefix(setting, "OCL_ICD_FILENAMES=") })
	}
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	reports := func(outcome string) bool { return strings.Contains(string(out), "--- "+outcome+": "+t.Name()+" (") }
	switch {
	case err != nil:
		t.Errorf("in a subprocess: %v\n%s", err, out)
	case reports("SKIP"):
		t.Skipf("in a subprocess:\n%s", out)
	case !reports("PASS"):
		t.Errorf("the subprocess did not run the test:\n%s", out)
	}
}
