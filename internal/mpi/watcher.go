package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"
)

// watcher is a shell that outlives a rank which is killed, crashes or exits without Close.
// It names the rank, which MPICH's launcher does not, and ends the job, which srun does not.
// It inherits the rank's socket to the launcher, who thus sees the rank end only afterwards.
type watcher struct {
	shell   *exec.Cmd
	alive   *os.File
	stopped sync.Once
}

// watcherScript takes the rank's name, Slurm's step and the rank's process: $PPID is another if the
// rank dies before the shell is up. Its output is the socket to MPICH's launcher, which would
// report success if a rank left the job with a status of 0.
const watcherScript = `read -r _ && exit
read -r status 2>/dev/null </proc/$3/stat
status=${status##* }
if [ -z "$status" ]; then how="was killed, or ended without closing its runtime"
elif [ $((status & 127)) != 0 ]; then how="was killed by signal $((status & 127))"
else how="exited with status $((status >> 8)) before it had closed its runtime"
fi
printf 'tandem: %s %s\n' "$1" "$how" >&2
[ -z "$2" ] || exec scancel --signal=KILL "$2" >&2
[ "$status" != 0 ] || { sleep 0.05; echo cmd=abort exitcode=1; }`

// watch must come before MPI starts, as some networks do not survive a fork. Without a
// shell, it returns nil, and only the launcher reports a dead rank.
func watch(l *launcher) *watcher {
	listening, alive, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer func() { _ = listening.Close() }() // nothing was written to it
	name, _ := os.Hostname()                 // it only helps to find the process
	rank := fmt.Sprintf("rank %d (process %d on %s)", l.rank, os.Getpid(), name)
	shell := exec.Command("/bin/sh", "-c", watcherScript, "tandem-watcher", rank, l.step, strconv.Itoa(os.Getpid()))
	shell.Stdin, shell.Stderr = listening, os.Stderr
	if socket := launcherSocket(); socket != nil {
		defer func() { _ = socket.Close() }() // it is a duplicate
		shell.Stdout = socket
	}
	if shell.Start() != nil {
		_ = alive.Close()
		return nil
	}
	return &watcher{shell: shell, alive: alive}
}

func (w *watcher) stop() {
	if w != nil {
		w.stopped.Do(func() { // the write fails harmlessly if the shell has ended
			_, _ = w.alive.WriteString("\n")
			_, _ = w.alive.Close(), w.shell.Wait()
		})
	}
}

// await returns the result of starting MPI, which waits for all ranks. MPICH's launcher lets
// them wait for ever for one that has ended without starting it. So does Open MPI's, if that
// one succeeded before any other had begun.
func (l *launcher) await(started <-chan error) error {
	const timeout = 60 // seconds
	second := time.NewTicker(time.Second)
	defer second.Stop()
	for waited, wasMissing := 1, false; ; waited++ {
		select {
		case err := <-started:
			return err
		case <-second.C:
		}
		missing := l.siblingIsMissing()
		if missing && wasMissing {
			return fmt.Errorf("rank %d: another rank on this machine ended before it opened a runtime", l.rank)
		}
		if wasMissing = missing; waited == timeout {
			_, _ = fmt.Fprintf(os.Stderr, "tandem: rank %d has waited %d s for all ranks to open their runtimes\n", l.rank, timeout)
		}
	}
}
