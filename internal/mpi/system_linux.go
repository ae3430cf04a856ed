package mpi

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sleep replaces time.Sleep, which on Linux never takes less than a millisecond.
func sleep(d time.Duration) {
	_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) // one that is cut short does no harm
}

func readText(format string, args ...any) string {
	text, _ := os.ReadFile(fmt.Sprintf(format, args...)) // what cannot be read is not known
	return strings.TrimSpace(string(text))
}

func bootID() string { return readText("/proc/sys/kernel/random/boot_id") }

// allowedCores lists those of a process, with the threads of one core, and the cores of one
// socket, side by side.
func allowedCores(process int) (cores []int) {
	var set unix.CPUSet
	if unix.SchedGetaffinity(process, &set) != nil {
		return nil
	}
	places := map[int][2]int{}
	for core := range 8 * int(unsafe.Sizeof(set)) {
		if set.IsSet(core) {
			socket, _ := strconv.Atoi(readText("/sys/devices/system/cpu/cpu%d/topology/physical_package_id", core))
			id, _ := strconv.Atoi(readText("/sys/devices/system/cpu/cpu%d/topology/core_id", core))
			cores, places[core] = append(cores, core), [2]int{socket, id}
		}
	}
	slices.SortStableFunc(cores, func(a, b int) int { return cmp.Or(places[a][0]-places[b][0], places[a][1]-places[b][1]) })
	return cores
}

// moveTo binds every thread of the process. A refusal costs only speed.
func moveTo(cores []int) {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	// A thread that starts meanwhile may have its mask from one that was not yet bound.
	bound := map[string]bool{}
	for before := -1; before < len(bound); {
		before = len(bound)
		threads, _ := os.ReadDir("/proc/self/task")
		for _, t := range threads {
			if id, err := strconv.Atoi(t.Name()); err == nil && !bound[t.Name()] {
				_, bound[t.Name()] = unix.SchedSetaffinity(id, &set), true
			}
		}
	}
}

// launcherSocket returns a duplicate of the socket to MPICH's daemon, or nil.
func launcherSocket() *os.File {
	socket, err := strconv.ParseUint(os.Getenv("PMI_FD"), 10, 31)
	if err != nil {
		return nil
	}
	duplicate, err := unix.FcntlInt(uintptr(socket), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(duplicate), "the launcher's socket")
}

// siblingIsMissing reports whether the launcher's daemon on this machine has fewer ranks than it started.
func (l *launcher) siblingIsMissing() bool {
	daemon, marker := mpichDaemon(), "MPI_LOCALNRANKS="
	if l.families[0] == openMPI {
		daemon, marker = openMPIDaemon(), "OMPI_COMM_WORLD_RANK="
	}
	if daemon == 0 {
		return false
	}
	running := 0
	processes, _ := os.ReadDir("/proc")
	for _, p := range processes {
		if id, err := strconv.Atoi(p.Name()); err == nil && parentOf(id) == daemon {
			// Open MPI's other children reach other machines.
			if env := readText("/proc/%d/environ", id); env == "" || strings.Contains(env, marker) {
				running++
			}
		}
	}
	return running > 0 && running < l.neighbours
}

// parentOf returns 0 for a process that has ended.
func parentOf(process int) (parent int) {
	// PID (NAME) STATE PARENT ...
	stat := readText("/proc/%d/stat", process)
	if fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:]); len(fields) > 1 && fields[0] != "Z" {
		parent, _ = strconv.Atoi(fields[1])
	}
	return parent
}

// mpichDaemon returns the process at the other end of the launcher's socket, or 0.
func mpichDaemon() int {
	socket, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err != nil {
		return 0
	}
	daemon, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(daemon.Pid)
}

// openMPIDaemon returns that ancestor, or 0. A script may stand between it and the rank.
func openMPIDaemon() int {
	for id := os.Getppid(); id != 0; id = parentOf(id) {
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", id))
		if slices.Contains([]string{"orterun", "orted", "prte", "prted"}, filepath.Base(program)) {
			return id
		}
	}
	return 0
}
