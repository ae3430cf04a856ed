package mpi

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/internal/testenv"
)

const srun = "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=2 SLURM_JOB_ID=70 SLURM_STEP_ID=1 "

func TestDetect(t *testing.T) {
	for env, want := range map[string]string{
		"": "",
		"SLURM_NTASKS=4 SLURM_PROCID=0 SLURM_JOB_ID=70":  "",
		srun + "SLURM_PTY_PORT=4000":                     "",
		srun + "TANDEM_MPI=none":                         "",
		"PMI_SIZE=1 PMI_RANK=0":                          "",
		"PMI_SIZE=3 PMI_RANK=1":                          "MPICH's mpirun: MPICH 1/3 ",
		"PMIX_RANK=1":                                    "a PMIx launcher: Open MPI 1/-1 ",
		srun:                                             "srun: MPICH 2/4 70.1",
		srun + "PMI_SIZE=4 PMI_RANK=2":                   "srun: MPICH 2/4 70.1",
		srun + "PMIX_RANK=2":                             "srun: Open MPI 2/4 70.1",
		srun + "PMI_SIZE=8 PMI_RANK=5 MPI_LOCALNRANKS=2": "MPICH's mpirun: MPICH 5/8 ",
		srun + "OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_RANK=5 PMIX_RANK=5": "Open MPI's mpirun: Open MPI 5/8 ",
	} {
		settings := map[string]string{}
		for setting := range strings.FieldsSeq(env) {
			name, value, _ := strings.Cut(setting, "=")
			settings[name] = value
		}
		got := ""
		if l := detect(func(name string) string { return settings[name] }); l != nil {
			got = fmt.Sprintf("%s: %s %d/%d %s", l.name, l.families[0].name, l.rank, l.size, l.step)
		}
		if got != want {
			t.Errorf("%q is taken for %q, want %q", env, got, want)
		}
	}
}

func TestNothingIsLoadedWithoutALauncher(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	if w, err := Join(0); w != nil || err != nil {
		t.Errorf("Join gave %v, %v", w, err)
	}
	Decline(os.ErrNotExist)
	loaded := func() bool {
		maps, _ := os.ReadFile("/proc/self/maps")
		return strings.Contains(string(maps), "libmpi")
	}
	if loaded() {
		t.Error("MPI was loaded")
	}
	found, err := Installed()
	if !strings.Contains(found, "MPICH") || !strings.Contains(found, "Open MPI") {
		testenv.Missing(t, "this test needs both MPIs: %q, %v", found, err)
	}
	if !loaded() {
		t.Error("the test cannot see what is loaded")
	}
}

func TestALauncherWithoutItsLibraryIsExplained(t *testing.T) {
	t.Parallel()
	const openMPIRun = "OMPI_COMM_WORLD_SIZE=2 "
	for name, c := range map[string]struct{ env, want string }{
		"absent":   {openMPIRun, "Open MPI's mpirun started this program, but there is no MPI library to match it: found no libabsent.so of Open MPI (apt"},
		"misnamed": {openMPIRun + "TANDEM_MPI=libabsent.so", "TANDEM_MPI: libabsent.so"},
		"no MPI":   {openMPIRun + "TANDEM_MPI=libc.so.6", "libc.so.6 has no function MPI_"},
		"other":    {openMPIRun + "TANDEM_MPI=libmpich.so.12", "names a library of MPICH"},
		"alone":    {srun + "UCX_TLS=self,sm", "does not match it and sees 1: give srun --mpi="},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Launchers()[0].Line(t, 1)
			if !testenv.Subprocess(t, strings.Fields(c.env)...) {
				return
			}
			openMPI.files = []string{"libabsent.so"}
			if _, err := Join(0); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestASiteCannotTurnOnCachesOfRegisteredMemory(t *testing.T) {
	t.Setenv("OMPI_MCA_mpi_leave_pinned", "1")
	t.Setenv("HWLOC_COMPONENTS", "-cuda")
	if got := settings(); got["OMPI_MCA_mpi_leave_pinned"] != "0" || got["HWLOC_COMPONENTS"] != "-cuda" {
		t.Errorf("got %v", got)
	}
}
