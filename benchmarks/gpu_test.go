package benchmarks

import (
	"math"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/benchmarks/internal/gpupeers"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/internal/testenv"
)

// Each benchmark here repeats its own work, so -benchtime 1x is enough.

func throughEachDriver(b *testing.B, benchmark func(b *testing.B, id string)) {
	for _, driver := range []string{"cuda", "opencl"} {
		testenv.OnCard(b, driver, benchmark)
	}
}

func reportAll(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}

// BenchmarkGPUDrivers is the benchmark of tandem devices --test.
func BenchmarkGPUDrivers(b *testing.B) {
	throughEachDriver(b, func(b *testing.B, id string) {
		d, err := discover.OpenDevice(id, discover.Config{Home: testenv.CacheDir(b), Note: func(note string) { b.Log(note) }})
		must(b, err)
		defer func() { must(b, d.Close()) }()
		var s devicetest.Speeds
		for b.Loop() {
			s, err = devicetest.Measure(d)
			must(b, err)
		}
		reportAll(b, map[string]float64{
			"launch-us": 1e6 * s.Launch.Seconds(), "up-GB/s": s.ToDevice / 1e9, "down-GB/s": s.ToHost / 1e9, "memory-GB/s": s.Memory / 1e9, "GFlop/s": s.Flops / 1e9,
		})
	})
}

// BenchmarkGPULimits measures launches and copies in plain CUDA.
func BenchmarkGPULimits(b *testing.B) {
	testenv.OnCard(b, "cuda", func(b *testing.B, _ string) {
		launches, bytes := 1000, 256<<20
		if testenv.Rehearsing() {
			launches, bytes = 10, 1<<20
		}
		var l gpupeers.Limits
		for b.Loop() {
			var err error
			l, err = gpupeers.MeasureLimits(launches, bytes)
			must(b, err)
		}
		reportAll(b, map[string]float64{"launch-us": 1e6 * l.Waited, "queued-us": 1e6 * l.Queued, "up-GB/s": l.ToDevice / 1e9, "down-GB/s": l.ToHost / 1e9})
	})
}

func forEachWorkload(b *testing.B, benchmark func(b *testing.B, w gpupeers.Workload, params map[string]string)) {
	for _, w := range gpupeers.Workloads {
		params := w.Large
		if testenv.Rehearsing() {
			params = w.Small
		}
		b.Run(w.App, func(b *testing.B) { benchmark(b, w, params) })
	}
}

// BenchmarkGPUPlain holds the card alone against hand-written CUDA.
func BenchmarkGPUPlain(b *testing.B) {
	testenv.OnCard(b, "cuda", func(b *testing.B, id string) { besidePeer(b, id, gpupeers.PlainCUDA) })
}

// BenchmarkGPUCuPy holds the card alone against CuPy. A rehearsal takes NumPy.
func BenchmarkGPUCuPy(b *testing.B) {
	testenv.OnCard(b, "cuda", func(b *testing.B, id string) {
		module := "cupy"
		if testenv.Rehearsing() {
			module = "numpy"
		}
		if err := gpupeers.HasModule(b.Context(), module); err != nil {
			b.Skip(err)
		}
		dir := b.TempDir()
		besidePeer(b, id, func(job gpupeers.Job) (gpupeers.Result, error) { return gpupeers.Python(b.Context(), module, job, dir) })
	})
}

// besidePeer times each workload from inputs on the host to outputs on the host, and fails if the two disagree.
func besidePeer(b *testing.B, id string, peer func(gpupeers.Job) (gpupeers.Result, error)) {
	const runs = 3
	forEachWorkload(b, func(b *testing.B, w gpupeers.Workload, params map[string]string) {
		ctx, rt := b.Context(), open(b, tandem.Devices(id))
		var theirs gpupeers.Result
		var ours []float64
		for b.Loop() {
			for run := range 1 + runs {
				app, err := w.Load(ctx, "..", params)
				must(b, err)
				if run == 0 {
					job, err := gpupeers.NewJob(ctx, app, runs)
					must(b, err)
					theirs, err = peer(job)
					must(b, err)
				}
				result, err := rt.Measure(ctx, app.Step().Strategy(tandem.OnlyGPU))
				if must(b, err); run > 0 {
					ours = append(ours, result.Time.Seconds())
				} else {
					must(b, w.Check(ctx, theirs, app))
				}
				app.Free()
			}
		}
		seconds := gpupeers.Median(ours)
		reportAll(b, map[string]float64{
			"tandem-ms": 1e3 * seconds, "peer-ms": 1e3 * theirs.Seconds, "peer-kernels-ms": 1e3 * theirs.KernelSeconds, "tandem/peer": seconds / theirs.Seconds,
		})
	})
}

// BenchmarkGPUSplits is tandem compare on the workloads.
func BenchmarkGPUSplits(b *testing.B) {
	throughEachDriver(b, func(b *testing.B, id string) {
		forEachWorkload(b, func(b *testing.B, w gpupeers.Workload, params map[string]string) { againstOracle(b, id, w.App, params) })
	})
}

// BenchmarkGPUApps is tandem compare on each bundled app, at its default size.
func BenchmarkGPUApps(b *testing.B) {
	throughEachDriver(b, func(b *testing.B, id string) {
		var params map[string]string
		if testenv.Rehearsing() {
			params = map[string]string{"n": "6"}
		}
		for _, name := range apps.Names() {
			b.Run(name, func(b *testing.B) { againstOracle(b, id, name, params) })
		}
	})
}

func againstOracle(b *testing.B, id, name string, params map[string]string) {
	rt := openCompiled(b, tandem.Devices(id))
	app, err := apps.Load(b.Context(), name, apps.Options{Set: params})
	must(b, err)
	defer app.Free()
	var c *tandem.Comparison
	for b.Loop() {
		c, err = rt.Compare(b.Context(), app.Step())
		must(b, err)
	}
	figures := map[string]float64{"chosen-ms": 1e3 * c.Chosen.Time.Seconds(), "chosen/best": c.Chosen.Time.Seconds() / c.Best.Time.Seconds()}
	bestSplit := math.Inf(1)
	for _, way := range slices.Concat([]tandem.Contender{c.Chosen}, c.Forced) {
		b.Log(way.Strategy, way.Shares, way.Time, way.Failed)
	}
	for _, way := range c.Forced {
		switch ms := 1e3 * way.Time.Seconds(); {
		case way.Failed != "":
		case way.Split != nil && ms < bestSplit:
			bestSplit, figures["split-ms"], figures["split-%"] = ms, ms, 100*way.Split[0]
		case way.Split == nil && way.Strategy == tandem.OnlyCPU:
			figures["cpu-ms"], figures["cpu/chosen"] = ms, ms/figures["chosen-ms"]
		case way.Split == nil && way.Strategy == tandem.OnlyGPU:
			figures["card-ms"] = ms
		}
	}
	reportAll(b, figures)
}
