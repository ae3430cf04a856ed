package profile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/safefile"
)

// tuning is what the timing of a program's variants needs of a runtime.
type tuning struct {
	// Build builds a variant for the device, perhaps on a goroutine of its own.
	Build func(*devices.Program) (devices.Kernel, error)
	// Dir, if not empty, keeps the choice between runs, under Key: the kernel's code and the device.
	Dir, Key string
	// Kernel is the name by which ForgetVariants knows it.
	Kernel string
	// Work counts the operations of the first call.
	Work float64
}

const (
	// Contenders are built at once for a call of minEagerWork, which takes about a millisecond,
	// and else once the kernel has run for contendersAfter. The other variants take about
	// half as long to compile as the othersAfter for which it must have run.
	minEagerWork    = 1e7
	contendersAfter = 50 * time.Millisecond
	othersAfter     = 500 * time.Millisecond
	// maxRanges bounds what a kernel leaves behind whose ranges never recur.
	maxRanges = 256
	// A slice of a launch must have whole sets of lanes, and take long enough to be timed.
	sliceItems, minSliceTime = 64, 20 * time.Microsecond
	// provisional marks a stored choice that only the contenders were compared for.
	provisional = " (of the contenders)"
)

// tuned returns a kernel that does what the usual one does, and keeps the fastest of its
// variants. They take turns on the real launches: first the contenders, and the others once
// the kernel has been busy for a while. A choice that an earlier run made holds from the start.
func tuned(p *devices.Program, usual devices.Kernel, t tuning) devices.Kernel {
	if p.Variants == nil || p.Rank == 0 || usual.Via() == devices.ViaGo {
		return usual
	}
	k := &tuner{tuning: t, program: p, via: usual.Via(), usual: variant{"usual", usual}, pending: map[devices.Box]round{}}
	if k.best = k.usual; t.Dir != "" {
		source := p.Text(map[bool]devices.Dialect{false: devices.OpenCL, true: devices.C}[k.via == devices.ViaC])
		k.file = filepath.Join(t.Dir, fmt.Sprintf("%s%x", variantPrefix(t.Kernel), sha256.Sum256([]byte(t.Key+source))))
	}
	if stored, err := os.ReadFile(k.file); err == nil {
		name, open := strings.CutSuffix(string(stored), provisional)
		if name != k.best.name {
			k.best = append(k.build(func(p *devices.Program) bool { return p.Variant == name }), k.best)[0]
		}
		if !open {
			return k.best.kernel
		}
		k.stage = others
	} else if k.via != "c" {
		k.stage = others
	} else if t.Work >= minEagerWork {
		k.start()
	}
	return k
}

// stage is the variants that are timed next.
type stage int

const (
	contenders stage = iota
	others
)

type tuner struct {
	tuning
	program *devices.Program
	via     string
	usual   variant
	file    string
	chosen  atomic.Pointer[devices.Kernel]

	mu       sync.Mutex
	best     variant
	stage    stage
	busy     time.Duration
	building bool
	// comparison is nil unless variants take turns.
	comparison *comparison
	// whole is set once slices have proved too short to time. A round is then some launches
	// of one range, and pending holds those that have begun.
	whole   bool
	pending map[devices.Box]round
}

func (k *tuner) Via() string { return k.via }

func (k *tuner) Run(l *devices.Launch) (time.Duration, error) {
	if chosen := k.chosen.Load(); chosen != nil {
		return (*chosen).Run(l)
	}
	k.mu.Lock()
	c, turn := k.comparison, k.best
	sliced := c != nil && k.slices(c) && k.sliceLength(l, len(c.left)) > 0
	begun, recurs := k.pending[l.Range]
	if !recurs {
		if len(k.pending) == maxRanges {
			clear(k.pending)
		}
		k.pending[l.Range] = round{}
	}
	if c != nil && recurs && !sliced {
		turn = c.next(begun)
	}
	after := map[stage]time.Duration{contenders: contendersAfter, others: othersAfter}[k.stage]
	if c == nil && !k.building && k.busy >= after && (recurs || k.via == devices.ViaC) {
		k.building = true
		go k.start()
	}
	k.mu.Unlock()
	if sliced {
		return k.runSlices(l, c)
	}
	took, err := turn.kernel.Run(l)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.busy += took; err == nil && recurs && c != nil && c == k.comparison {
		if begun[turn.name] = took; c.isComplete(begun) {
			k.pending[l.Range] = round{}
			k.record(c, begun)
		}
	}
	return took, err
}

// slices reports whether a comparison takes slices of launches. Some of the other variants
// need whole launches to show their speed, but a hopeless one must not get one.
func (k *tuner) slices(c *comparison) bool {
	return k.via == devices.ViaC && !k.whole && (k.stage == contenders || c.screening)
}

// sliceLength returns the length along the first index that gives each of some variants a
// slice in each round, or 0 if the launch is too small for that.
func (k *tuner) sliceLength(l *devices.Launch, variants int) int {
	step := 1
	if k.program.Rank == 1 {
		step = sliceItems
	}
	return l.Range.Shape()[0] / (sliceRounds * variants) / step * step
}

// sliceRounds are cut from one launch.
const sliceRounds = 8

// runSlices gives adjacent slices of a launch to the variants, which then have about the same work.
func (k *tuner) runSlices(l *devices.Launch, c *comparison) (total time.Duration, err error) {
	k.mu.Lock()
	width := len(c.left)
	k.mu.Unlock()
	length, slice := k.sliceLength(l, width), *l
	run := func(v variant, from, to int) (took time.Duration) {
		if slice.Range = l.Range.With(0, from, to); from < to && err == nil {
			took, err = v.kernel.Run(&slice)
		}
		total += took
		return took
	}
	// The order is random, since work may vary along the range.
	for _, number := range append(rand.Perm(sliceRounds), sliceRounds) {
		from := l.Range.Lo[0] + number*width*length
		to := from + width*length
		k.mu.Lock()
		best, turns := k.best, slices.Clone(c.left)
		if number == sliceRounds {
			to, turns = l.Range.Hi[0], nil
		} else if c != k.comparison || !k.slices(c) {
			turns = nil
		}
		k.mu.Unlock()
		times, longest := round{}, time.Duration(0)
		for _, i := range rand.Perm(len(turns)) {
			times[turns[i].name] = run(turns[i], from, from+length)
			from, longest = from+length, max(longest, times[turns[i].name])
		}
		if run(best, from, to); err != nil {
			return total, err
		}
		k.mu.Lock()
		if turns != nil && longest >= minSliceTime {
			k.record(c, times)
		}
		k.mu.Unlock()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.busy += total
	k.whole = k.whole || total < time.Duration(sliceRounds*width)*minSliceTime
	return total, nil
}

// start builds the variants of the present stage, and has them take turns.
func (k *tuner) start() {
	// A first launch may have misjudged the contenders, as its data was not yet in the cache.
	built := k.build(func(p *devices.Program) bool { return (p.Contender || k.stage == others) && p.Variant != k.best.name })
	if k.best.name != k.usual.name {
		built = append(built, k.usual)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.building, k.comparison = false, &comparison{left: append([]variant{k.best}, built...), screening: k.stage == others && k.via == devices.ViaC}
	clear(k.pending)
	if built == nil {
		k.finish()
	}
}

// build leaves out what the device refuses, or would run in another way.
func (k *tuner) build(wanted func(*devices.Program) bool) (built []variant) {
	for _, p := range k.program.Variants(k.via) {
		if !wanted(p) {
			continue
		}
		if kernel, err := k.Build(p); err == nil && kernel.Via() == k.via {
			built = append(built, variant{p.Variant, kernel})
		}
	}
	return built
}

func (k *tuner) record(c *comparison, times round) {
	if c == k.comparison && c.add(times) {
		k.finish()
	}
}

func (k *tuner) finish() {
	compared := k.comparison.rounds != nil
	k.best, k.comparison = k.comparison.left[0], nil
	name := k.best.name
	if k.stage == contenders {
		k.stage, name = others, name+provisional
	} else {
		k.building = true // for good
		k.chosen.Store(&k.best.kernel)
	}
	if compared && k.file != "" && os.MkdirAll(k.Dir, 0o700) == nil {
		_ = safefile.WriteBytes(k.file, 0o600, []byte(name)) // the next run would only time them again
	}
}

const variantFiles = "variant-v1-"

func variantPrefix(kernel string) string {
	return fmt.Sprintf("%s%.8x-", variantFiles, sha256.Sum256([]byte(kernel)))
}

// ForgetVariants removes the choices that a folder keeps for a kernel, or with "" for all.
func ForgetVariants(dir, kernel string) (err error) {
	prefix := variantFiles
	if kernel != "" {
		prefix = variantPrefix(kernel)
	}
	entries, _ := os.ReadDir(dir) // there may be none
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, e.Name())))
		}
	}
	return err
}
