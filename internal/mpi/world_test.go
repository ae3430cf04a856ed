//go:build linux

package mpi

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func join(t testing.TB) *World {
	t.Helper()
	w, err := Join(0)
	must(t, err)
	return w
}

func room(bytes int) []byte { return make([]byte, bytes) }

func messageOf(from, to, size int) []byte {
	return bytes.Repeat([]byte{byte(from), byte(to), byte(size)}, size)[:size]
}

// talk sends messages of many sizes between all ranks, and never polls.
func talk(t *testing.T, w *World) {
	sizes := []int{0, 1, 100, 8200, 70_000, 3 << 20}
	var ended sync.WaitGroup
	ended.Add(2 * len(sizes) * (w.Ranks() - 1))
	w.Listen(room, func(from int, message []byte) {
		defer ended.Done()
		if !slices.Contains(sizes, len(message)) || !bytes.Equal(message, messageOf(from, w.Rank(), len(message))) {
			t.Errorf("a wrong message of %d bytes came from rank %d", len(message), from)
		}
	})
	for _, size := range sizes {
		for to := range w.Ranks() {
			if message := messageOf(w.Rank(), to, size); to != w.Rank() {
				w.Send(to, message, func() {
					clear(message)
					ended.Done()
				})
			}
		}
		runtime.GC()
	}
	ended.Wait()
}

func cpuTime(t *testing.T) time.Duration {
	var u syscall.Rusage
	must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

func TestRanksTalk(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		if !l.Ranks(t, 3) {
			return
		}
		w := join(t)
		if lib := w.requests.library; lib.family != familyOf(l) || w.Ranks() != 3 {
			t.Errorf("%s has %d ranks", lib.version, w.Ranks())
		}
		cards, err := w.ShareCards([]string{"a", "b"})
		if want := [][]string{{"a"}, {"b"}, nil}[w.Rank()]; err != nil || !slices.Equal(cards, want) {
			t.Errorf("rank %d has the cards %v, %v", w.Rank(), cards, err)
		}
		talk(t, w)

		const rest = 200 * time.Millisecond
		before := cpuTime(t)
		time.Sleep(rest)
		if used := cpuTime(t) - before; used > rest/4 {
			t.Errorf("waiting for %v took %v of a core", rest, used)
		}
		func() {
			defer func() { _ = recover() }() // MPI's own handler would end the process
			t.Log(*(*int)(nil))
		}()
		must(t, errors.Join(w.Close(), w.Close()))
		if _, err := Join(0); !errors.Is(err, ErrJoined) {
			t.Errorf("a second Join gave %v", err)
		}
	})
}

func TestRanksShareTheCores(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		all := fmt.Sprint(allowedCores(0))
		if l.Job(t, 2) != nil && runtime.NumCPU() < 2 {
			t.Skip("this test needs two cores")
		}
		if l.Args = append(l.Args, "--bind-to", "none"); !l.Ranks(t, 2, "ALL="+all) {
			return
		}
		w := join(t)
		own := allowedCores(0)
		claims, _, err := gather(w, own, 0)
		must(t, errors.Join(err, w.Close()))
		if both := fmt.Sprint(append(claims[0].Allowed, claims[1].Allowed...)); both != os.Getenv("ALL") && runtime.NumCPU() == w.Share().Cores*2 {
			t.Errorf("the ranks have the cores %s of %s", both, os.Getenv("ALL"))
		}
		if w.Share().Cores > len(own) {
			t.Errorf("the share of %v is %+v", own, w.Share())
		}
	})
}

// A rank that stays is given no cause to end, so each of these would hang.
func TestOneRankEndsTheJob(t *testing.T) {
	t.Parallel()
	joined := func(act func(*World)) func(*testing.T) {
		return func(t *testing.T) {
			w := join(t)
			_, err := w.allgather(nil)
			must(t, err)
			act(w)
		}
	}
	for name, c := range map[string]struct {
		rank1 func(*testing.T)
		want  string
	}{
		"abort":   {joined(func(w *World) { w.Abort(errors.New("rank 1: out of tea")) }), "tandem: rank 1: out of tea"},
		"kill":    {joined(func(*World) { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) }), `rank 1 .* signal 9`},
		"exit":    {joined(func(*World) { syscall.Exit(0) }), `rank 1 .* before|rank 1 with PID`},
		"decline": {func(*testing.T) { Decline(invalid.Errorf("no such tea")) }, "true: rank 1: no such tea"},
		"absent":  {func(*testing.T) { syscall.Exit(3) }, "another rank on this machine ended before|non-zero"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
				if cmd := l.Job(t, 2); cmd != nil {
					out, err := cmd.CombinedOutput()
					said := regexp.MustCompile(c.want).Match(out)
					if err == nil || !said || strings.Contains(string(out), "never ended") {
						t.Errorf("the job ended with %v, and without %q:\n%s", err, c.want, out)
					}
					return
				}
				if launched().rank == 1 {
					c.rank1(t)
					return
				}
				w, err := Join(0)
				if err != nil {
					t.Fatalf("%v: %v", errors.Is(err, invalid.Err), err)
				}
				_, err = w.allgather(nil)
				must(t, err)
				w.Listen(room, func(int, []byte) {})
				time.Sleep(time.Minute)
				t.Fatal("the job never ended")
			})
		})
	}
}

// Open MPI's launcher misses a rank that succeeds before any other has started MPI.
func TestARankThatSucceedsAtOnceEndsTheJob(t *testing.T) {
	t.Parallel()
	l := testenv.Launchers()[1]
	if cmd := l.Job(t, 1); cmd == nil {
		_, err := Join(0)
		t.Fatal(err)
	} else {
		cmd.Args = append(cmd.Args, ":", "-n", "1", "true")
		if out, err := cmd.CombinedOutput(); err == nil || !regexp.MustCompile(`ended before it opened|without calling`).Match(out) {
			t.Errorf("the job ended with %v:\n%s", err, out)
		}
	}
}

func TestAKilledRankCancelsItsSlurmStep(t *testing.T) {
	t.Parallel()
	l := testenv.Launchers()[0]
	bin := t.TempDir()
	must(t, os.WriteFile(bin+"/scancel", []byte("#!/bin/sh\necho cancelled \"$@\"\n"), 0o700))
	if cmd := l.Job(t, 1, "PATH="+bin+":"+os.Getenv("PATH")); cmd == nil {
		defer watch(&launcher{rank: 2, step: "70.1"}).stop()
		must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	} else if out, _ := cmd.CombinedOutput(); !regexp.MustCompile(`rank 2 .*killed.*\ncancelled --signal=KILL 70.1\n`).Match(out) {
		t.Errorf("the job said:\n%s", out)
	}
}
