package benchmarks

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/internal/taskbench"
)

// The comparisons are made on two workers, whatever the machine.
const workers = 2

// yardstick is the path of a built program of testdata/peers, which results/tasks.md describes.
type yardstick string

func buildYardstick(b *testing.B, name string, flags ...string) yardstick {
	path := filepath.Join(b.TempDir(), name)
	outputOf(b, exec.CommandContext(b.Context(), "gcc", append([]string{"-O2", "testdata/peers/" + name + ".c", "-o", path}, flags...)...))
	return yardstick(path)
}

func graphYardsticks(b *testing.B) (omp, starpu yardstick) {
	if runtime.GOARCH != "amd64" {
		b.Skip("the yardsticks' kernel is for x86-64")
	}
	needOpenMP(b, "gcc")
	return buildYardstick(b, "omp_graphs", "-fopenmp"), buildYardstick(b, "starpu_graphs", libraryFlags(b, "starpu-1.3")...)
}

// with returns a run under a policy of StarPU, whose figure is the one that the program prints.
func (y yardstick) with(b *testing.B, policy string, args ...any) contender {
	env := append(os.Environ(), "STARPU_NOPENCL=0", "STARPU_SILENT=1", "STARPU_SCHED="+policy, "STARPU_HOME="+b.TempDir(),
		"OPENBLAS_NUM_THREADS=1", fmt.Sprint("STARPU_NCPU=", workers), fmt.Sprint("OMP_NUM_THREADS=", workers))
	return func() float64 {
		cmd := exec.CommandContext(b.Context(), string(y), strings.Fields(fmt.Sprintln(args...))...)
		cmd.Env = env
		return numberIn(b, outputOf(b, cmd))
	}
}

func runGraph(b *testing.B, c taskbench.Config) taskbench.Result {
	c.Options = append(c.Options, tandem.CPUs(workers), tandem.Devices("none"))
	runtime.GC()
	r, err := taskbench.Run(b.Context(), c)
	must(b, err)
	return r
}

// microseconds is for each task.
func microseconds(b *testing.B, c taskbench.Config) contender {
	return func() float64 {
		r := runGraph(b, c)
		return 1e6 * r.Elapsed.Seconds() / float64(r.Tasks)
	}
}

func BenchmarkTasksAgainstStarPU(b *testing.B) {
	const tasks = 200_000
	omp, starpu := graphYardsticks(b)
	for _, graph := range taskbench.Graphs {
		b.Run(graph, func(b *testing.B) {
			contenders := []contender{
				microseconds(b, taskbench.Config{Graph: graph, Tasks: tasks}),
				microseconds(b, taskbench.Config{Graph: graph, Tasks: tasks, Options: []tandem.Option{tandem.Scheduler("dmda")}}),
				omp.with(b, "", graph, tasks),
			}
			for _, policy := range []string{"dmda", "eager", "lws", "prio"} {
				contenders = append(contenders, starpu.with(b, policy, graph, tasks))
			}
			all := inTurn(b, contenders...)
			// StarPU's best policy is the one with the least median, not each round's luckiest.
			best := slices.MinFunc([]int{3, 4, 5, 6}, func(i, j int) int {
				return cmp.Compare(all.median(column(i)), all.median(column(j)))
			})
			for name, i := range map[string]int{"us": 0, "dmda-us": 1, "libgomp-us": 2, "starpu-dmda-us": 3, "starpu-us": best} {
				all.report(b, name, column(i))
			}
			all.report(b, "of-starpu", func(t []float64) float64 { return t[0] / t[best] })
			all.report(b, "dmda-of-starpu-dmda", func(t []float64) float64 { return t[1] / t[3] })
			all.report(b, "of-libgomp", func(t []float64) float64 { return t[0] / t[2] })
		})
	}
}

// metg returns the core time a task, in microseconds, at which half of that time
// is useful work. Both functions give microseconds a task of some length.
func metg(parallel, serial func(iters int) float64) float64 {
	var lastGrain, lastEfficiency float64
	for iters := 64; ; iters += iters / 2 {
		grain := workers * parallel(iters)
		efficiency := serial(iters) / grain
		if efficiency >= 0.5 {
			if lastGrain == 0 {
				return grain
			}
			return lastGrain + (grain-lastGrain)*(0.5-lastEfficiency)/(efficiency-lastEfficiency)
		}
		lastGrain, lastEfficiency = grain, efficiency
	}
}

func BenchmarkMETG(b *testing.B) {
	const tasks, long = 100_000, 20_000_000
	omp, starpu := graphYardsticks(b)
	all := inTurn(b,
		func() float64 {
			perIter := 1e6 * timed(func() { runtime.KeepAlive(taskbench.Spin(long)) })() / long
			return metg(
				func(iters int) float64 {
					return microseconds(b, taskbench.Config{Graph: "stencil", Tasks: tasks, Iters: iters})()
				},
				func(iters int) float64 { return perIter * float64(iters) })
		},
		func() float64 { return peerMETG(b, omp, starpu, "eager", tasks/5, long) },
		func() float64 { return peerMETG(b, omp, starpu, "lws", tasks/5, long) })
	best := 1
	if all.median(column(2)) < all.median(column(1)) {
		best = 2
	}
	all.report(b, "us", column(0))
	all.report(b, "starpu-us", column(best))
	all.report(b, "of-starpu", func(t []float64) float64 { return t[0] / t[best] })
}

func peerMETG(b *testing.B, omp, starpu yardstick, policy string, tasks, long int) float64 {
	perIter := omp.with(b, "", "serial", 1, long)() / float64(long)
	return metg(
		func(iters int) float64 { return starpu.with(b, policy, "stencil", tasks, iters)() },
		func(iters int) float64 { return perIter * float64(iters) })
}

func BenchmarkPendingTask(b *testing.B) {
	inTurn(b, func() float64 {
		return runGraph(b, taskbench.Config{Graph: "stencil", Tasks: 500_000, Pending: true}).PendingBytes
	}).report(b, "bytes", column(0))
}

// watchHeap returns the most live heap that the collector found while c ran.
func watchHeap(c contender) (figure, megabytes float64) {
	runtime.GC()
	stop, most := make(chan struct{}), make(chan uint64)
	go func() {
		var peak uint64
		for sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}; ; {
			select {
			case <-stop:
				most <- peak
				return
			case <-time.After(5 * time.Millisecond):
				metrics.Read(sample)
				peak = max(peak, sample[0].Value.Uint64())
			}
		}
	}()
	figure = c()
	close(stop)
	return figure, float64(<-most) / 1e6
}

func BenchmarkLongRunsStayFlat(b *testing.B) {
	for _, graph := range taskbench.Graphs {
		b.Run(graph, func(b *testing.B) {
			var heap [2]float64
			watched := func(i, tasks int) contender {
				return func() float64 {
					us, megabytes := watchHeap(microseconds(b, taskbench.Config{Graph: graph, Tasks: tasks}))
					heap[i] = max(heap[i], megabytes)
					return us
				}
			}
			inTurn(b, watched(0, 1e5), watched(1, 1e7)).report(b, "1e7/1e5", func(t []float64) float64 { return t[1] / t[0] })
			b.ReportMetric(heap[0], "MB-at-1e5")
			b.ReportMetric(heap[1], "MB-at-1e7")
		})
	}
}

func BenchmarkManyTiles(b *testing.B) {
	tiles := func(n int) contender {
		return microseconds(b, taskbench.Config{Graph: "stencil", Tasks: 1_000_000, Width: n / 2})
	}
	all := inTurn(b, tiles(128), tiles(16384))
	all.report(b, "us-at-128", column(0))
	all.report(b, "16384/128", func(t []float64) float64 { return t[1] / t[0] })
}

// choleskyRate returns the GFlop/s of the bundled app.
func choleskyRate(b *testing.B, rt *tandem.Runtime, n, tile int, strategy tandem.Strategy) float64 {
	app, err := apps.Load(b.Context(), "cholesky", apps.Options{Set: map[string]string{"n": strconv.Itoa(n), "tile": strconv.Itoa(tile)}})
	must(b, err)
	defer app.Free()
	runtime.GC()
	return math.Pow(float64(n), 3) / 3 / running(b, rt, app.Step().Strategy(strategy))() / 1e9
}

func BenchmarkCholeskyAgainstStarPU(b *testing.B) {
	const n, tile = 8192, 256
	starpu := buildYardstick(b, "starpu_cholesky", append(libraryFlags(b, "starpu-1.3", "lapacke", "openblas"), "-lm")...)
	theirs, rt := starpu.with(b, "lws", n, tile), open(b, tandem.CPUs(workers))
	all := inTurn(b, func() float64 { return choleskyRate(b, rt, n, tile, tandem.Auto) }, theirs)
	all.report(b, "GFlop/s", column(0))
	all.report(b, "starpu-GFlop/s", column(1))
	all.report(b, "of-starpu", func(t []float64) float64 { return t[0] / t[1] })
}
