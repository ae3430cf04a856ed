package gpupeers

import (
	"fmt"
	"math"
	"slices"
)

// buffers holds an app's arrays by name.
type buffers map[string]buffer

func (a buffers) swap(x, y string) { a[x], a[y] = a[y], a[x] }

// program is the host's side of an app. prepare does what is not timed, and returns the rest.
type program struct {
	inputs  []string
	prepare func(s *stream, a buffers, params map[string]float64) (run func())
}

var programs = map[string]program{
	"stream":       {[]string{"a"}, prepareStream},
	"heat":         {[]string{"u", "v"}, prepareHeat},
	"cg":           {[]string{"b"}, prepareCG},
	"nbody":        {[]string{"mass", "x", "y", "z", "vx", "vy", "vz"}, prepareNBody},
	"blackscholes": {[]string{"spot", "strike", "years"}, prepareBlackScholes},
	"cholesky":     {[]string{"A"}, prepareCholesky},
}

// PlainCUDA runs a job on cuda:0. All memory is allocated and pinned beforehand, and the
// host waits only where it needs a result.
func PlainCUDA(job Job) (Result, error) {
	p, found := programs[job.App]
	if !found {
		return Result{}, fmt.Errorf("%s has no peer in plain CUDA", job.App)
	}
	r := Result{Outputs: map[string][]byte{}}
	err := onFirstCard(func(s *stream) {
		a := buffers{}
		for name, array := range job.Arrays {
			a[name] = s.allocate(len(array.Bytes))
		}
		each := func(names []string, move func(buffer)) func() {
			return func() {
				for _, name := range names {
					move(a[name])
				}
			}
		}
		run := p.prepare(s, a, job.Params)
		var whole, kernels []float64
		for range 1 + job.Runs {
			for _, name := range p.inputs {
				copy(a[name].host(), job.Arrays[name].Bytes)
			}
			up, compute, down := s.seconds(each(p.inputs, s.upload)), s.seconds(run), s.seconds(each(job.Outputs, s.download))
			whole, kernels = append(whole, up+compute+down), append(kernels, compute)
		}
		r.Seconds, r.KernelSeconds = Median(whole[1:]), Median(kernels[1:])
		for _, name := range job.Outputs {
			r.Outputs[name] = slices.Clone(a[name].host())
		}
	})
	return r, err
}

func prepareStream(s *stream, a buffers, params map[string]float64) func() {
	n, scalar := int(params["n"]), float32(params["scalar"])
	return func() {
		for range int(params["steps"]) {
			s.launch("stream_copy", line(n), a["c"], a["a"], n)
			s.launch("stream_scale", line(n), a["b"], a["c"], scalar, n)
			s.launch("stream_add", line(n), a["c"], a["a"], a["b"], n)
			s.launch("stream_triad", line(n), a["a"], a["b"], a["c"], scalar, n)
		}
	}
}

func prepareHeat(s *stream, a buffers, params map[string]float64) func() {
	n := int(params["n"])
	return func() {
		for range int(params["steps"]) {
			s.launch("heat", square(n), a["v"], a["u"], n)
			a.swap("u", "v")
		}
	}
}

func prepareCG(s *stream, a buffers, params map[string]float64) func() {
	n := int(params["n"])
	cells := n * n
	converged := func() bool {
		s.download(a["rr"])
		s.wait()
		return s.err != nil || math.Sqrt(cast[float64](a["rr"].host())[0]) <= params["tolerance"]*params["n"]
	}
	return func() {
		s.clear(a["rr"])
		s.launch("cg_start", line(cells), a["x"], a["r"], a["p"], a["b"], a["rr"], cells)
		for range int(params["steps"]) {
			s.clear(a["pq"])
			s.clear(a["nextRR"])
			s.launch("cg_apply", square(n), a["q"], a["p"], a["pq"], params["shift"], n)
			s.launch("cg_descend", line(cells), a["x"], a["r"], a["p"], a["q"], a["nextRR"], a["rr"], a["pq"], cells)
			s.launch("cg_turn", line(cells), a["p"], a["r"], a["nextRR"], a["rr"], cells)
			if a.swap("rr", "nextRR"); converged() {
				return
			}
		}
	}
}

func prepareNBody(s *stream, a buffers, params map[string]float64) func() {
	n := int(params["n"])
	return func() {
		for range int(params["steps"]) {
			s.launch("advance", line(n), a["nextX"], a["nextY"], a["nextZ"], a["vx"], a["vy"], a["vz"], a["x"], a["y"], a["z"], a["mass"],
				float32(params["dt"]), float32(params["softening"]), n)
			a.swap("x", "nextX")
			a.swap("y", "nextY")
			a.swap("z", "nextZ")
		}
	}
}

func prepareBlackScholes(s *stream, a buffers, params map[string]float64) func() {
	n := int(params["n"])
	return func() {
		s.launch("price", line(n), a["call"], a["put"], a["spot"], a["strike"], a["years"], float32(params["rate"]), float32(params["volatility"]), n)
	}
}

// Limits is what the driver itself reaches.
type Limits struct {
	// Waited and Queued are the seconds of an empty launch, with a wait after each or after all.
	Waited, Queued float64
	// ToDevice and ToHost are in bytes a second, from and to pinned memory.
	ToDevice, ToHost float64
}

// MeasureLimits times so many launches on cuda:0, and copies of so many bytes.
func MeasureLimits(launches, bytes int) (l Limits, err error) {
	err = onFirstCard(func(s *stream) {
		median := func(work func()) float64 {
			s.seconds(work)
			return Median([]float64{s.seconds(work), s.seconds(work), s.seconds(work)})
		}
		launching := func(afterEach func()) float64 {
			return median(func() {
				for range launches {
					s.launch("nothing", line(1))
					afterEach()
				}
			}) / float64(launches)
		}
		b := s.allocate(bytes)
		l = Limits{
			Waited: launching(s.wait), Queued: launching(func() {}),
			ToDevice: float64(bytes) / median(func() { s.upload(b) }), ToHost: float64(bytes) / median(func() { s.download(b) }),
		}
	})
	return l, err
}
