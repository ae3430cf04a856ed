package testenv

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Launcher is the mpirun of one MPI. Its jobs talk only over loopback and shared memory.
type Launcher struct {
	// Name is "mpich" or "openmpi", as Debian has it.
	Name string
	// Args and Env are the launcher's own. A test may add to them.
	Args, Env []string
	// Before is a command that runs the launcher, or nil.
	Before []string
}

// Launchers returns MPICH's and Open MPI's.
func Launchers() []Launcher {
	return []Launcher{
		{Name: "mpich", Args: []string{"-launcher", "fork", "-localhost", "127.0.0.1"}, Env: []string{"UCX_TLS=self,sm"}},
		{Name: "openmpi", Args: []string{"--allow-run-as-root", "--oversubscribe"}, Env: []string{
			"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_osc=sm",
			"OMPI_MCA_odls_base_sigkill_timeout=0",
		}},
	}
}

// EachLauncher runs a parallel subtest with each.
func EachLauncher(t *testing.T, test func(*testing.T, Launcher)) {
	t.Helper()
	for _, l := range Launchers() {
		t.Run(l.Name, func(t *testing.T) {
			t.Parallel()
			test(t, l)
		})
	}
}

// noGraphics keeps a launcher from loading drivers and contacting a display.
const noGraphics = "HWLOC_COMPONENTS=-opencl,-gl"

// Line returns the start of a command line for so many ranks.
func (l Launcher) Line(t testing.TB, ranks int) []string {
	t.Helper()
	debian := map[string]string{"mpich": "mpich", "openmpi": "openmpi-bin"}[l.Name]
	mpirun := slices.Concat([]string{Program(t, "mpirun."+l.Name, debian)}, l.Args)
	// What a test has added may work only under its Before.
	plain := Launchers()[slices.IndexFunc(Launchers(), func(other Launcher) bool { return other.Name == l.Name })]
	probe(t, debian, "unused", "", slices.Concat([]string{"env", noGraphics, "OMPI_MCA_orte_tmpdir_base=."}, plain.Env, mpirun[:1], plain.Args, []string{"-n", "1", "true"})...)
	// Open MPI's jobs race to make and remove the folder that they would otherwise share.
	folder, err := os.MkdirTemp("", "mpi")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) }) // it is in the folder for what may be left
	return slices.Concat(l.Before, []string{"env", noGraphics, "OMPI_MCA_orte_tmpdir_base=" + folder, "OMPI_MCA_btl_vader_backing_directory=" + folder},
		l.Env, mpirun, []string{"-n", strconv.Itoa(ranks)})
}

// Command returns a job that is ended if it hangs.
func (l Launcher) Command(t testing.TB, ranks int, program ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	line := append(l.Line(t, ranks), program...)
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // which it passes on to the ranks
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Job returns a command that runs the calling test again on so many ranks. There it returns nil.
func (l Launcher) Job(t *testing.T, ranks int, env ...string) *exec.Cmd {
	t.Helper()
	if inChild(t) {
		return nil
	}
	alone := child(t, env)
	cmd := l.Command(t, ranks, alone.Args...)
	cmd.Env = alone.Env
	return cmd
}

// Ranks is Subprocess for so many ranks, all of which must pass.
func (l Launcher) Ranks(t *testing.T, ranks int, env ...string) bool {
	t.Helper()
	cmd := l.Job(t, ranks, env...)
	if cmd != nil {
		run(t, cmd)
	}
	return cmd == nil
}

// CheckMPI is Check with the launcher's mpi.h. main, which is C++, must return 0.
func (c *Claims) CheckMPI(t testing.TB, l Launcher, main string) {
	t.Helper()
	program, debian := t.TempDir()+"/claims", "g++ lib"+l.Name+"-dev"
	compiler := []string{Program(t, "mpicxx."+l.Name, debian), "-std=c++17", "-DMPICH_SKIP_MPICXX", "-DOMPI_SKIP_MPICXX"}
	probe(t, debian, "probe.cc", "#include <mpi.h>\n#include <string_view>\nint main() { return MPI_Finalize(); }", append(compiler, "probe.cc")...)
	cmd := exec.CommandContext(t.Context(), compiler[0], append(compiler[1:], "-o", program, "-x", "c++", "-")...)
	cmd.Stdin = strings.NewReader(c.program([]string{"mpi.h"}) + "int main() {" + main + "}")
	for _, cmd := range []*exec.Cmd{cmd, exec.CommandContext(t.Context(), program)} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
}
