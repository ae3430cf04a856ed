package benchmarks

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// This file has what the benchmarks share to build and run programs in other languages.

// outputOf returns what a command prints, or fails with its errors.
func outputOf(b *testing.B, cmd *exec.Cmd) string {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func numberIn(b *testing.B, text string) float64 {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	must(b, err)
	return number
}

// needOpenMP skips unless the compiler links with OpenMP, so that a later failure is a peer's own.
func needOpenMP(b *testing.B, compiler string) {
	cmd := exec.CommandContext(b.Context(), compiler, "-fopenmp", "-x", "c", "-", "-o", filepath.Join(b.TempDir(), "probe"))
	cmd.Stdin = strings.NewReader("#include <omp.h>\nint main(void) { return omp_get_thread_num(); }\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Skipf("this benchmark needs %s with OpenMP, which for clang is Debian's libomp-dev: %v\n%s", compiler, err, out)
	}
}

// libraryFlags returns gcc's flags for libraries, or skips if one is missing.
func libraryFlags(b *testing.B, libraries ...string) []string {
	out, err := exec.CommandContext(b.Context(), "pkg-config", append([]string{"--cflags", "--libs"}, libraries...)...).Output()
	if err != nil {
		b.Skipf("this benchmark needs pkg-config and %s: %v", strings.Join(libraries, ", "), err)
	}
	return strings.Fields(string(out))
}
