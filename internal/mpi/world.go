// Package mpi carries messages between the ranks that mpirun or srun has started, over
// MPICH or Open MPI, and shares out a machine among its ranks. A process that no launcher
// started loads nothing. What the messages mean is left to package cluster.
package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/loader"
)

// process is what MPI keeps for a whole process: it starts only once.
var process struct {
	sync.Mutex
	tried   bool
	version string
	// follows is set once MPI has started, in all ranks but the first.
	follows atomic.Bool
	quiet   atomic.Bool
}

// launched is fixed at first, since start changes the environment.
var launched = sync.OnceValue(func() *launcher { return detect(os.Getenv) })

// ErrJoined reports a second Join in a process.
var ErrJoined = errors.New("MPI can start only once in a process")

// World is this process's membership of a job. It implements cluster.Transport. Goroutines
// may share it, and whoever joins closes it.
type World struct {
	rank, ranks   int
	share         Share
	watcher       *watcher
	spansMachines bool
	hasCards      bool // ShareCards was called
	// finalize asks the thread that started MPI to stop it, and stopped answers.
	finalize chan struct{}
	stopped  chan error
	polls    atomic.Uint32
	abortMu  sync.Mutex

	// mu guards the library and all below.
	mu         sync.Mutex
	requests   requests
	operations []*operation // one for each request
	room       func(bytes int) []byte
	deliver    func(from int, message []byte)
	early      []*operation // messages that came before Listen
	peers      []peer
	leaving    bool
	ended      bool
}

// Join starts MPI, waits for the other ranks, and moves the process to its share of the
// machine's cores. workers is how many it will run, or 0 if that is to follow from the
// share. Without a launcher, or with one rank, it returns nil.
func Join(workers int) (*World, error) {
	w, err := start()
	if w == nil {
		return nil, err
	}
	if err := w.shareCores(workers); err != nil {
		return nil, errors.Join(err, w.closeWithError(err))
	}
	return w, nil
}

// Decline is for a process that fails before it joins. The other ranks would wait for it,
// so it gives their Join its error. It does nothing after a Join, or without a launcher.
func Decline(cause error) {
	if w, _ := start(); w != nil { // a process that cannot start MPI cannot tell them
		_ = w.closeWithError(cause) // the cause is the error to report
	}
}

// Follower reports whether the process has joined or declined a job as another rank than the
// first, which then reports its errors.
func Follower() bool { return process.follows.Load() }

func start() (*World, error) {
	l := launched()
	if l == nil {
		return nil, nil
	}
	process.Lock()
	defer process.Unlock()
	if process.tried {
		return nil, ErrJoined
	}
	process.tried = true
	var w *World
	err := loader.WithEnv(settings(), func() (err error) {
		w, err = l.join()
		return err
	})
	if err != nil {
		return nil, err
	}
	process.version = w.requests.version
	process.follows.Store(w.rank > 0)
	// A program that this one starts inherits the launcher's variables, but is no rank.
	_ = os.Setenv(variable, "none") // which fails only for a malformed name
	return w, nil
}

// settings returns the environment variables that hold while MPI starts.
func settings() map[string]string {
	return map[string]string{
		// hwloc would start OpenCL's drivers before they are told their share of the cores, and look for displays.
		"HWLOC_COMPONENTS": cmp.Or(os.Getenv("HWLOC_COMPONENTS"), "-opencl,-gl"),
		// These libraries keep memory registered with the network until the C library gives it back
		// to the system. Go does that itself, so they would send stale pages. A site's own settings
		// must not turn that on again.
		"UCX_MEM_EVENTS": "n", "UCX_RCACHE_ENABLE": "n", "FI_MR_CACHE_MAX_COUNT": "0", "OMPI_MCA_mpi_leave_pinned": "0",
	}
}

func (l *launcher) join() (*World, error) {
	lib, err := l.load()
	if err != nil {
		return nil, err
	}
	w := &World{requests: requests{library: lib}, finalize: make(chan struct{}), stopped: make(chan error), watcher: watch(l)}
	go w.runMainThread()
	err = l.await(w.stopped)
	if err == nil && l.size > 0 && w.ranks != l.size {
		close(w.finalize)
		err = errors.Join(l.mismatch(lib, w.ranks), <-w.stopped)
	}
	if err != nil {
		w.watcher.stop()
		return nil, err
	}
	w.peers = make([]peer, w.ranks)
	return w, nil
}

// runMainThread holds the thread that initialises MPI, which must also finalise it.
func (w *World) runMainThread() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	w.rank, w.ranks, err = w.requests.start()
	if w.stopped <- err; err == nil {
		<-w.finalize
		w.stopped <- w.requests.stop()
	}
}

// Rank returns this process's number, from 0.
func (w *World) Rank() int { return w.rank }

// Ranks returns the number of processes.
func (w *World) Ranks() int { return w.ranks }

// peer is what has come from another rank, apart from its messages.
type peer struct {
	contributions [][]byte // to allgather
	left          bool
	cause         error
}

// allgather gives every rank the contribution of each, by rank. All must call it, before Listen.
func (w *World) allgather(contribution []byte) (contributions [][]byte, err error) {
	w.broadcast(gatherTag, contribution, false)
	contributions = make([][]byte, w.ranks)
	next := 0
	w.pollUntil(func() bool {
		for ; next < w.ranks; next++ {
			switch p := &w.peers[next]; {
			case next == w.rank:
				contributions[next] = contribution
			case len(p.contributions) > 0:
				contributions[next], p.contributions = p.contributions[0], p.contributions[1:]
			case p.left:
				if err = p.cause; err == nil {
					err = fmt.Errorf("rank %d ended before the job had started", next)
				}
				return true
			default:
				return false
			}
		}
		return true
	})
	return contributions, err
}

// Close returns when every rank has called it, and stops MPI.
func (w *World) Close() error { return w.leave(nil) }

// closeWithError is Close for a rank that cannot join. The others get the cause.
func (w *World) closeWithError(cause error) error {
	kind := byte(failed)
	if errors.Is(cause, invalid.Err) {
		kind = badInput
	}
	return w.leave(append([]byte{kind}, cause.Error()...))
}

// The kinds of a cause, which are also exit statuses.
const (
	failed   = 1
	badInput = 2
)

func causeOf(rank int, final []byte) error {
	switch {
	case len(final) == 0:
		return nil
	case final[0] == badInput:
		return invalid.Errorf("rank %d: %s", rank, final[1:])
	}
	return fmt.Errorf("rank %d: %s", rank, final[1:])
}

// leave sends a final message to every rank. Once each rank's has arrived, no message is in flight.
func (w *World) leave(final []byte) error {
	if !w.broadcast(finalTag, final, true) {
		return nil
	}
	next := 0
	w.pollUntil(func() bool {
		for next < w.ranks && (next == w.rank || w.peers[next].left) {
			next++
		}
		w.ended = next == w.ranks && len(w.operations) == 0
		return w.ended
	})
	if w.spansMachines && w.requests.family == mpich {
		// Over TCP, its MPI_Finalize waits for an answer from each peer, and then answers no more.
		// So none may begin while another still polls: that one would answer, and then ask in vain.
		time.Sleep(100 * time.Millisecond)
	}
	close(w.finalize)
	const timeout = time.Minute
	select {
	case err := <-w.stopped:
		w.watcher.stop()
		return err
	case <-time.After(timeout):
		return fmt.Errorf("all ranks have closed, but MPI_Finalize has not returned after %v", timeout)
	}
}

// SuppressWarnings turns Warn off, for a program that reports every error itself.
func SuppressWarnings() { process.quiet.Store(true) }

// Warn prints the cause.
func (*World) Warn(cause error) {
	if !process.quiet.Load() {
		_, _ = fmt.Fprintf(os.Stderr, "tandem: %v\n", cause)
	}
}

// Abort prints the cause and ends every process of the job.
func (w *World) Abort(cause error) {
	w.abortMu.Lock() // for good
	_, _ = fmt.Fprintf(os.Stderr, "tandem: %v\n", cause)
	w.watcher.stop()
	status := failed
	if errors.Is(cause, invalid.Err) {
		status = badInput
	}
	// A launcher may drop the output that it has not yet read when the job is aborted.
	time.Sleep(50 * time.Millisecond)
	time.AfterFunc(2*time.Second, func() { os.Exit(status) }) // if the library is stuck
	if w.mu.Lock(); !w.ended {
		mpiAbort.Call(w.requests.world, uintptr(status))
	}
	os.Exit(status)
}
