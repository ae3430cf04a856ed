package tandem

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile/platform"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/cluster"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Platform describes a machine, and what kernels cost on it. Its methods plan and run
// programs in virtual time: they give no array any storage and call no kernel, no Host
// and no condition of an Until. Of the options, those count that do not name the devices
// or the folders of this machine. It is immutable, and goroutines may share it.
type Platform struct{ inner *platform.Platform }

//go:embed configs/*.yaml
var configs embed.FS

// Platforms returns the names of those that come with Tandem.
func Platforms() (names []string) {
	files, _ := fs.Glob(configs, "configs/*.yaml") // the pattern is valid
	for _, file := range files {
		names = append(names, strings.TrimSuffix(filepath.Base(file), ".yaml"))
	}
	return names
}

// LoadPlatform returns one of Platforms by its name, or else reads the file at a path.
// The format is described in docs/simulation.md.
func LoadPlatform(nameOrPath string) (*Platform, error) {
	if text, err := configs.ReadFile("configs/" + nameOrPath + ".yaml"); err == nil {
		return ParsePlatform(nameOrPath+".yaml", text)
	}
	if _, err := os.Stat(nameOrPath); errors.Is(err, fs.ErrNotExist) && filepath.Base(nameOrPath) == nameOrPath && filepath.Ext(nameOrPath) == "" {
		return nil, invalid.Errorf("%w", suggest.Unknown("platform", nameOrPath, Platforms()))
	}
	text, err := yamlfile.ReadText(nameOrPath)
	if err != nil {
		return nil, yamlfile.Place{}.Wrap(err)
	}
	return ParsePlatform(nameOrPath, text)
}

// ParsePlatform reads the text of a platform file. name is what errors call it.
func ParsePlatform(name string, text []byte) (*Platform, error) {
	inner, err := platform.Parse(name, text)
	if err != nil {
		return nil, err
	}
	return &Platform{inner}, nil
}

// Name returns the platform's name.
func (p *Platform) Name() string { return p.inner.Name }

// Devices is like that of a Runtime.
func (p *Platform) Devices() []devices.Info { return slices.Clone(p.inner.Machine.Devices) }

// Save writes the platform as a file, which is either replaced whole or left as it was.
func (p *Platform) Save(path string) error {
	return safefile.Write(path, 0o666, func(w io.Writer) error { return p.inner.Write(w) })
}

func checkDeviation(what string, x float64) error {
	if !(x >= 0 && x <= 1) {
		return invalid.Errorf("%s of %v is impossible: give 0 to 1, such as 0.05 for 5%%", what, x)
	}
	return nil
}

// Noise makes each simulated task's time deviate from its cost, by a factor whose mean is 1
// and whose standard deviation is about the one given.
func Noise(deviation float64) Option {
	return func(c *run.Config) error {
		c.Simulated().Noise = deviation
		return checkDeviation("a noise", deviation)
	}
}

// ModelError shows the planner of a simulation what profiling would: the speed of each
// kernel on each device, and of each link, is off by a factor with the given deviation.
func ModelError(deviation float64) Option {
	return func(c *run.Config) error {
		c.Simulated().ModelError = deviation
		return checkDeviation("a model error", deviation)
	}
}

// Slowdown makes the simulated tasks of a device take so many times as long as the planner and
// the policy expect. A name such as "node1" stands for all devices of one of the Nodes, whose
// rank then finds that out as it times them.
func Slowdown(device string, factor float64) Option {
	return func(c *run.Config) error {
		if !(factor > 0) || math.IsInf(factor, 0) {
			return invalid.Errorf("%s cannot be slowed by a factor of %v: give one above 0", device, factor)
		}
		if c.Simulated().Slowdowns == nil {
			c.Simulated().Slowdowns = map[string]float64{}
		}
		c.Simulated().Slowdowns[device] = factor
		return nil
	}
}

// Nodes makes a simulation that of a job with so many ranks, each on a machine like the
// platform. The default is the platform's own number.
func Nodes(n int) Option {
	return func(c *run.Config) error {
		if c.Simulated().Nodes = n; n < 1 || n > platform.MostNodes {
			return invalid.Errorf("there cannot be %d nodes: give 1 to %d", n, platform.MostNodes)
		}
		return nil
	}
}

// Network replaces the platform's: the bytes a second of each node's link, and the latency of a message.
func Network(bandwidth float64, latency time.Duration) Option {
	return func(c *run.Config) error {
		if c.Simulated().Network = (sim.Network{Latency: latency, Bandwidth: bandwidth}); !(bandwidth > 0) || math.IsInf(bandwidth, 0) || latency < 0 || latency > sim.MaxTime {
			return invalid.Errorf("a network cannot have a bandwidth of %v bytes a second and a latency of %v", bandwidth, latency)
		}
		return nil
	}
}

// usualNetwork is InfiniBand of 100 Gbit/s.
var usualNetwork = sim.Network{Latency: 2 * time.Microsecond, Bandwidth: 12.5e9}

// virtual is a platform with options applied. It is for one goroutine.
type virtual struct {
	analyze.Simulation
	// believed is the machine as the planner sees it.
	believed *analyze.Machine
	log      *slog.Logger
	kinds    run.ListedKinds
}

func (p *Platform) open(options []Option) (*virtual, error) {
	c, err := configure(options)
	if err != nil {
		return nil, err
	}
	inner := *p.inner
	all := p.Devices()
	if inner.Machine.Devices, all[sched.CPU].Units = all, cmp.Or(c.Devices.CPUs, all[sched.CPU].Units); c.Objective == Energy && inner.Machine.Power == nil {
		return nil, invalid.Errorf("the platform %s gives no idle_power and busy_power, so energy cannot be the objective", inner.Name)
	}
	for d := 1; d < len(all) && c.DeviceMemory > 0; d++ {
		all[d].MemoryBytes = c.Budget(all[d])
	}
	policy, err := c.ChoosePolicy(len(all) - 1)
	if err != nil {
		return nil, err
	}
	v := &virtual{log: c.Log()}
	v.Options = sim.Options{Seed: c.Seed, Noise: c.Simulated().Noise, HostLimit: c.HostMemory}
	v.Nodes, v.Network = cmp.Or(c.Simulated().Nodes, inner.Nodes, 1), cmp.Or(c.Simulated().Network, inner.Network)
	v.Machine = &analyze.Machine{Window: c.Throttle(all[sched.CPU].Units).Tasks, Objective: c.Objective, KeepHostCopies: c.KeepHostCopies}
	v.Machine.Machine = partition.Machine{Devices: all, HostBytes: c.HostMemory, Models: &platform.Models{Platform: &inner}, Cache: new(partition.Cache)}
	v.Machine.SetPolicy(v.kinds.Watch(policy))
	v.believed = v.Machine.With(&platform.Models{Platform: &inner, Error: c.Simulated().ModelError, Seed: c.Seed})
	for name, factor := range c.Simulated().Slowdowns {
		if err := v.slowDown(name, factor); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func nodeName(rank int) string { return fmt.Sprint("node", rank) }

func (v *virtual) slowDown(name string, factor float64) error {
	d, err := v.Machine.Find(name)
	if err == nil {
		if v.Options.Slowdown == nil {
			v.Options.Slowdown = slices.Repeat([]float64{1}, len(v.Machine.Devices))
		}
		v.Options.Slowdown[d] = factor
		return nil
	}
	number, isNode := strings.CutPrefix(name, "node")
	rank, notNumber := strconv.Atoi(number)
	if !isNode || notNumber != nil {
		return err
	}
	if v.NodeSlowdown == nil {
		v.NodeSlowdown = map[int]float64{}
	}
	v.NodeSlowdown[rank] = factor
	return cluster.CheckRank(rank, v.Nodes)
}

func choose(m *analyze.Machine, s Step, effort int) (r analyze.Request, choice *analyze.Choice, err error) {
	if r, err = m.Request(s.step); err == nil {
		r.Effort = effort
		choice, err = r.Choose()
	}
	return r, choice, err
}

// Plan is that of a Runtime on the platform.
func (p *Platform) Plan(ctx context.Context, s Step, options ...Option) (*Plan, error) {
	v, err := p.open(options)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	_, choice, err := choose(v.believed, s, analyze.ExplainedEffort)
	if err != nil {
		return nil, err
	}
	return choice.Plan, v.kinds.Check(true)
}

// Simulate is Measure on the platform, with all data on the host at the start. Every task
// is simulated, and the result has their bounds. The same options give the same result,
// but for Setup and Planning, which are real times.
func (p *Platform) Simulate(ctx context.Context, s Step, options ...Option) (*Result, error) {
	v, err := p.open(options)
	if err != nil {
		return nil, err
	}
	return v.simulate(ctx, s)
}

// Compare is that of a Runtime, simulated. The forced ways are planned with the true costs
// and far more care, so that their best is an oracle.
func (p *Platform) Compare(ctx context.Context, s Step, options ...Option) (*Comparison, error) {
	v, err := p.open(options)
	if err != nil {
		return nil, err
	}
	const oracleEffort = 30_000
	c := analyze.Comparer{Machine: v.Machine, Steps: 20, Refinements: 3, Rounds: 1, Log: v.log}
	c.Run = func(s program.Step, forced bool) (*Plan, time.Duration, float64, error) {
		switch {
		case !forced:
			return outcome(v.run(ctx, Step{s}, v.believed, analyze.ExplainedEffort))
		case s.Split != nil: // there is nothing to choose
			return outcome(v.run(ctx, Step{s}, v.Machine, 0))
		}
		return outcome(v.run(ctx, Step{s}, v.Machine, oracleEffort))
	}
	return c.Compare(s.step)
}

func (v *virtual) simulate(ctx context.Context, s Step) (*Result, error) {
	v.Options.Graph = run.NewGraph(v.Machine.Devices, v.Nodes)
	r, err := v.run(ctx, s, v.believed, analyze.ExplainedEffort)
	if err == nil {
		r.Bounds, err = v.Options.Graph.Bounds()
	}
	return r, err
}

// run plans a step on a machine, and simulates it on the true one.
func (v *virtual) run(ctx context.Context, s Step, planned *analyze.Machine, effort int) (*Result, error) {
	start := time.Now()
	request, choice, err := choose(planned, s, effort)
	if err != nil {
		return nil, err
	}
	r, simulation := &Result{Plan: choice.Plan, Setup: time.Since(start)}, v.Simulation
	if v.Nodes > 1 {
		analyze.Note(r.Plan, "the plan and its predicted time are those of the whole program on one node")
		if v.Network.Bandwidth == 0 {
			simulation.Network = usualNetwork
			r.Notes = append(r.Notes, "the platform names no network, so each node is taken to have 12.5 GB/s and a latency of 2 µs")
		}
	}
	v.log.Info("simulating", "strategy", string(r.Plan.Strategy), trace.Preparing.Attr())
	accounts, notes, err := simulation.Run(ctx, request, choice)
	if err = cmp.Or(err, v.kinds.Check(true)); errors.Is(err, devices.ErrOutOfMemory) {
		return nil, invalid.Errorf("%w", err)
	} else if err != nil {
		return nil, err
	}
	for _, a := range accounts {
		r.Time, r.Planning = max(r.Time, a.Time), max(r.Planning, a.Planning)
	}
	if r.Time >= sim.MaxTime {
		return nil, invalid.Errorf("the program would take longer than the eighteen years that can be simulated")
	}
	for rank, a := range accounts {
		r.Ranks = append(r.Ranks, RankUsage{
			Host: nodeName(rank), Devices: v.usage(a.Result, r.Time), Messages: a.Messages, BytesSent: a.BytesSent, BytesReceived: a.BytesReceived,
			PeakBytes: a.Host.Peak,
		})
	}
	if r.Devices, r.Notes = sumOver(r.Ranks), append(r.Notes, notes...); v.Nodes == 1 {
		r.Ranks = nil
	}
	if u := accounts[0].Host; v.Options.HostLimit > 0 {
		r.Host = &HostUsage{Limit: v.Options.HostLimit, Peak: u.Peak, BytesRead: int64(u.BytesRead), BytesWritten: int64(u.BytesWritten)}
	}
	r.sumJoules()
	return r, nil
}

// usage is that of one machine in a run that took so long.
func (v *virtual) usage(simulated *sim.Result, took time.Duration) (all []Usage) {
	hardware := v.Machine.Models.Hardware()
	for d, u := range simulated.Devices {
		all = append(all, Usage{
			ID: v.Machine.Devices[d].ID, Tasks: int64(u.Tasks), Items: int64(u.Items), BytesIn: int64(u.BytesIn), BytesOut: int64(u.BytesOut),
			Busy: u.Busy, Joules: hardware.Energy(d, took, u.Busy),
		})
	}
	return all
}
