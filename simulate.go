package tandem

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/profile/platform"
	"github.com/tandemrt/tandem/sched"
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

type simulationConfig struct {
	noise, modelError float64
	slowdowns         map[string]float64
	nodes             int
	network           sim.Network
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
	return func(c *config) error {
		c.simulation.noise = deviation
		return checkDeviation("a noise", deviation)
	}
}

// ModelError shows the planner of a simulation what profiling would: the speed of each
// kernel on each device, and of each link, is off by a factor with the given deviation.
func ModelError(deviation float64) Option {
	return func(c *config) error {
		c.simulation.modelError = deviation
		return checkDeviation("a model error", deviation)
	}
}

// Slowdown makes the simulated tasks of a device take so many times as long as the
// planner and the policy expect.
func Slowdown(device string, factor float64) Option {
	return func(c *config) error {
		if !(factor > 0) || math.IsInf(factor, 0) {
			return invalid.Errorf("%s cannot be slowed by a factor of %v: give one above 0", device, factor)
		}
		if c.simulation.slowdowns == nil {
			c.simulation.slowdowns = map[string]float64{}
		}
		c.simulation.slowdowns[device] = factor
		return nil
	}
}

// virtual is a platform with options applied. It is for one goroutine.
type virtual struct {
	// believed is the machine as the planner sees it.
	truth, believed analyze.Machine
	options         sim.Options
	nodes           int
	network         sim.Network
	log             *slog.Logger
	kinds           listedKinds
}

func (p *Platform) open(options []Option) (*virtual, error) {
	c, err := configure(options)
	if err != nil {
		return nil, err
	}
	inner := *p.inner
	all := p.Devices()
	if inner.Machine.Devices, all[sched.CPU].Units = all, cmp.Or(c.cpus, all[sched.CPU].Units); c.objective == Energy && inner.Machine.Power == nil {
		return nil, invalid.Errorf("the platform %s gives no idle_power and busy_power, so energy cannot be the objective", inner.Name)
	}
	for d := 1; d < len(all) && c.deviceMemory > 0; d++ {
		all[d].MemoryBytes = c.budget(all[d])
	}
	policy, err := c.choosePolicy(len(all) - 1)
	if err != nil {
		return nil, err
	}
	v := &virtual{log: c.log(), options: sim.Options{Seed: c.seed, Noise: c.simulation.noise, HostLimit: c.host.Limit}}
	v.nodes, v.network = cmp.Or(c.simulation.nodes, inner.Nodes, 1), cmp.Or(c.simulation.network, inner.Network)
	v.truth = analyze.Machine{
		Devices: all, Models: &platform.Models{Platform: &inner}, Schedulers: v.kinds.watch(policy).schedulers(),
		Window: c.throttle(all[sched.CPU].Units).Tasks, Objective: c.objective, Shapes: new(analyze.Shapes),
		HostBytes: c.host.Limit, KeepHostCopies: c.keepHostCopies,
	}
	v.believed = v.truth
	v.believed.Models = &platform.Models{Platform: &inner, Error: c.simulation.modelError, Seed: c.seed}
	for id, factor := range c.simulation.slowdowns {
		d, err := v.truth.Find(id)
		if err != nil {
			return nil, err
		}
		if v.options.Slowdown == nil {
			v.options.Slowdown = slices.Repeat([]float64{1}, len(all))
		}
		v.options.Slowdown[d] = factor
	}
	return v, nil
}

func choiceOn(m *analyze.Machine, s Step, effort int) (*analyze.Choice, error) {
	r, _, err := newRequest(m, s.step, nil)
	if err != nil {
		return nil, err
	}
	r.Effort = effort
	return m.Choose(r.Request)
}

// Plan is that of a Runtime on the platform.
func (p *Platform) Plan(ctx context.Context, s Step, options ...Option) (*Plan, error) {
	v, err := p.open(options)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	plan, err := planOf(choiceOn(&v.believed, s, explainedEffort))
	return plan, cmp.Or(err, v.kinds.check(true))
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

func (v *virtual) simulate(ctx context.Context, s Step) (*Result, error) {
	start := time.Now()
	choice, err := choiceOn(&v.believed, s, explainedEffort)
	if err != nil {
		return nil, err
	}
	setup, graph := time.Since(start), newGraph(v.truth.Devices, v.nodes)
	v.options.Graph = graph
	r, err := v.run(ctx, s, choice)
	if err != nil {
		return nil, err
	}
	r.Setup = setup
	r.Bounds, err = graph.Bounds()
	return r, err
}

func (v *virtual) run(ctx context.Context, s Step, choice *analyze.Choice) (*Result, error) {
	v.log.Info("simulating", "strategy", string(choice.Plan.Strategy))
	run := v.runAlone
	if v.nodes > 1 {
		run = v.runOnRanks
	}
	r, err := run(ctx, s, choice)
	switch err = cmp.Or(err, v.kinds.check(true)); {
	case errors.Is(err, devices.ErrOutOfMemory):
		return nil, invalid.Errorf("%w", err)
	case err != nil:
		return nil, err
	case r.Time >= sim.Longest:
		return nil, invalid.Errorf("the program would take longer than the eighteen years that can be simulated")
	}
	for _, d := range r.Devices {
		r.Joules += d.Joules
	}
	return r, nil
}

func (v *virtual) runAlone(ctx context.Context, s Step, choice *analyze.Choice) (*Result, error) {
	simulated, err := v.truth.Simulate(ctx, s.step, choice, v.options)
	if err != nil {
		return nil, err
	}
	return &Result{Plan: choice.Plan, Time: simulated.Time, Planning: simulated.Planning, Devices: v.usage(simulated, simulated.Time), Host: v.hostUsage(simulated)}, nil
}

// hostUsage is nil without a limit.
func (v *virtual) hostUsage(simulated *sim.Result) *HostUsage {
	if v.options.HostLimit == 0 {
		return nil
	}
	u := simulated.Host
	return &HostUsage{Limit: v.options.HostLimit, Peak: u.Peak, BytesRead: int64(u.BytesRead), BytesWritten: int64(u.BytesWritten)}
}

// usage is that of one machine in a run that took so long.
func (v *virtual) usage(simulated *sim.Result, took time.Duration) (all []Usage) {
	hardware := v.truth.Models.Hardware()
	for d, u := range simulated.Devices {
		all = append(all, Usage{
			ID: v.truth.Devices[d].ID, Tasks: int64(u.Tasks), Items: int64(u.Items), BytesIn: int64(u.BytesIn), BytesOut: int64(u.BytesOut),
			Busy: u.Busy, Joules: hardware.Energy(d, took, u.Busy),
		})
	}
	return all
}
