package translate

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

var (
	kernelCount   = flag.Uint64("kernels", 600, "how many random kernels to analyse")
	compiledCount = flag.Int("compiled", 10, "how many random kernels to compile")
)

// experiment is a random call of a random kernel, and what it really does.
type experiment struct {
	*rand.Rand
	story         string // enough to repeat it
	binding       Binding
	call          *Call
	before, after [][]int64
	traces        []*trace
}

// experiments returns a few calls of the kernel that a seed gives.
func experiments(t *testing.T, seed uint64) (list []*experiment) {
	random := rand.New(rand.NewPCG(seed, 0))
	source := randomKernel(random)
	k, err := translateSource(source, "random")
	if err != nil {
		t.Fatalf("seed %d: %v\n%s", seed, err, source)
	}
	for range 4 {
		e := &experiment{Rand: random}
		e.choose(k)
		e.story = fmt.Sprintf("seed %d, %+v\n%s", seed, e.binding, source)
		e.call, e.after = k.Bind(e.binding), e.memory()
		if e.traces = e.execute(e.after, func([3]int) []ir.Stmt { return k.code.Body }); e.traces != nil {
			list = append(list, e)
		}
	}
	return list
}

func (e *experiment) execute(memory [][]int64, body func(item [3]int) []ir.Stmt) []*trace {
	return (&machine{kernel: e.call.kernel.code, body: body, args: e.binding.Args, memory: memory}).run(e.binding.Over)
}

func (e *experiment) choose(k *Kernel) {
	over, rank := region.Whole(region.Pad(nil)), k.Rank
	for d := range rank {
		lo, longest := e.IntN(2)*e.IntN(5), 5
		if d == rank-1 && rank < 3 && e.IntN(2) == 0 {
			longest = 36
		}
		over = over.With(d, lo, lo+1+e.IntN(longest))
	}
	size := func(ample int) int { return []int{e.IntN(12), ample, ample, ample}[e.IntN(4)] }
	scalar := func() uint64 { return uint64([]int{e.IntN(9) - 1, e.IntN(9), over.Hi[max(rank-1, 0)]}[e.IntN(3)]) }
	args := []Arg{
		{Shape: [3]int{size(4000), 1, 1}}, {Shape: [3]int{size(400), 1, 1}, Same: 1}, {Shape: [3]int{size(48), size(48), 1}, Same: 2},
		{Bits: scalar(), Same: 3}, {Bits: scalar(), Same: 4}, {Bits: e.Uint64N(2), Same: 5},
	}
	if n := int(args[3].Bits); e.IntN(6) == 0 && n > 0 { // so that indices wrap at the arrays' ends
		args[1].Shape[0], args[2].Shape = n, [3]int{n, n, 1}
	}
	if e.IntN(5) == 0 {
		args[1] = args[0]
	}
	e.binding = Binding{Over: over, Args: args}
	for _, arg := range args[:3] {
		elems := make([]int64, region.Whole(arg.Shape).Size())
		for i := range elems {
			elems[i] = e.Int64N(12)
		}
		e.before = append(e.before, elems)
	}
	if b := e.before[1]; !k.Params[1].Written && args[1].Same == 1 && len(b) > 0 && e.IntN(2) == 0 { // b is a table of offsets
		for i := range b {
			b[i] = b[i]%4 - 1
		}
		args[1].Values = &[2]int64{slices.Min(b), slices.Max(b)}
	}
}

// memory returns a copy of the arrays as they are before the call.
func (e *experiment) memory() (arrays [][]int64) {
	for i, elems := range e.before {
		arrays = append(arrays, slices.Clone(elems))
		arrays[i] = arrays[e.binding.Args[i].Same]
	}
	return arrays
}

func holds(b region.Box, p [3]int) bool {
	return b.Contains(region.Box{Lo: p, Hi: [3]int{p[0] + 1, p[1] + 1, p[2] + 1}})
}

func (e *experiment) faults() bool {
	return slices.ContainsFunc(e.traces, func(tr *trace) bool { return tr.faulted })
}

// checkRegions returns whether anything was claimed to be overwritten.
func (e *experiment) checkRegions(t *testing.T, part region.Box) (overwrites bool) {
	for param := range e.before {
		access, written, faulted := e.call.Access(param, part), map[[3]int]bool{}, false
		for _, tr := range e.traces {
			if !holds(part, tr.item) {
				continue
			}
			faulted = faulted || tr.faulted
			for _, touched := range tr.touches {
				if touched.param != param {
					continue
				}
				claimed := access.Read
				if touched.write {
					claimed, written[touched.at] = access.Write, true
				}
				if !slices.ContainsFunc(claimed, func(b region.Box) bool { return holds(b, touched.at) }) {
					t.Fatalf("item %v of %v does %+v, outside %+v\n%s", tr.item, part, touched, access, e.story)
				}
			}
		}
		if !region.Whole(e.binding.Args[param].Shape).Contains(access.Read.Union(access.Write).Hull()) || len(access.Overwrite.Minus(access.Write)) > 0 {
			t.Fatalf("parameter %d has the regions %+v\n%s", param, access, e.story)
		}
		for _, b := range access.Overwrite {
			eachPoint(b, func(p [3]int) {
				if overwrites = !faulted; !faulted && !written[p] {
					t.Fatalf("%v does not overwrite %v of parameter %d\n%s", part, p, param, e.story)
				}
			})
		}
	}
	return overwrites
}

// checkIndependence returns whether several work-items write, and were found independent.
func (e *experiment) checkIndependence(t *testing.T) bool {
	if e.call.Dependence() != "" {
		return false
	}
	writers, items := map[touch]*trace{}, map[*trace]bool{}
	for _, writes := range []bool{true, false} {
		for _, tr := range e.traces {
			for _, touched := range tr.touches {
				element := touch{param: e.binding.Args[touched.param].Same, at: touched.at}
				if other := writers[element]; other != nil && other != tr {
					t.Fatalf("items %v and %v meet at %+v\n%s", other.item, tr.item, element, e.story)
				}
				if writes && touched.write {
					writers[element], items[tr] = tr, true
				}
			}
		}
	}
	return len(items) > 1
}

// checkOutcomes holds every site, and so every dropped check, against the traces.
func (e *experiment) checkOutcomes(t *testing.T) {
	interior := e.call.kernel.analyzer.Interior(e.call.whole)
	for _, tr := range e.traces {
		inside := holds(e.call.Interior(), tr.item)
		if tr.faulted && (inside || !e.call.Program().MayFault) {
			t.Fatalf("item %v faults\n%s", tr.item, e.story)
		}
		for site, seen := range tr.outcomes {
			if seen&^e.call.whole.Outcomes[site] != 0 || holds(interior.Items, tr.item) && seen&^interior.Outcomes[site] != 0 {
				t.Fatalf("item %v has the outcome %d at site %d\n%s", tr.item, seen, site, e.story)
			}
		}
		for _, ran := range tr.trips {
			if lo, hi, ok := e.call.whole.Trips(ran.loop); (ok || hi > 0) && (ran.count < lo || ran.count > hi) {
				t.Fatalf("item %v makes %d trips, not %d to %d\n%s", tr.item, ran.count, lo, hi, e.story)
			}
		}
	}
}

// checkSpecialised runs the code of the interior and of the rim, which must write the
// same elements as the kernel does, with the same values. It returns the outcomes.
func (e *experiment) checkSpecialised(t *testing.T) []ir.Outcome {
	facts, body, memory := e.call.facts, e.call.kernel.code.Body, e.memory()
	rim := opt.Specialize(body, facts.Anywhere)
	interior := rim
	if facts.Interior != nil {
		interior = opt.Specialize(body, facts.Interior)
	}
	traces := e.execute(memory, func(item [3]int) []ir.Stmt {
		if holds(e.call.interior, item) || holds(e.call.checked, item) {
			return interior
		}
		return rim
	})
	writes := func(tr *trace) []touch {
		return slices.DeleteFunc(slices.Clone(tr.touches), func(touched touch) bool { return !touched.write })
	}
	same := func(a, b *trace) bool { return a.faulted == b.faulted && slices.Equal(writes(a), writes(b)) }
	if !slices.EqualFunc(traces, e.traces, same) || !slices.EqualFunc(memory, e.after, slices.Equal) {
		t.Fatalf("the specialised code does something else\n%s", e.story)
	}
	return slices.Concat(facts.Anywhere, facts.Interior)
}

func TestInferenceIsSound(t *testing.T) {
	claims := map[string]uint64{}
	count := func(claim string, made bool) {
		if claims[claim] += 0; made {
			claims[claim]++
		}
	}
	for seed := range *kernelCount {
		for _, e := range experiments(t, seed) {
			over, d := e.binding.Over, e.IntN(2)
			lo := over.Lo[d] + e.IntN(over.Shape()[d])
			count("overwritten", e.checkRegions(t, over))
			count("overwritten by a part", e.checkRegions(t, over.With(d, lo, lo+1+e.IntN(over.Hi[d]-lo))))
			count("wraps", slices.ContainsFunc(e.call.whole.Uses(), func(u infer.Use) bool { return u.Reach[0].Wraps }))
			count("independent", e.checkIndependence(t))
			count("cannot fault", !e.call.Program().MayFault)
			count("has a rim", !e.call.Interior().Empty() && e.call.Interior() != over)
			e.checkOutcomes(t)
			var one, several bool
			for _, outcome := range e.checkSpecialised(t) {
				lo, hi, ok := outcome.Quotients()
				one, several = one || ok && lo == hi, several || ok && lo < hi
			}
			count("has one quotient", one)
			count("has several quotients", several)
		}
	}
	// An analysis that claims nothing would pass all of the above.
	for claim, n := range claims {
		if t.Logf("%s: %d calls", claim, n); n < *kernelCount/20 {
			t.Errorf("too few calls are %q", claim)
		}
	}
}

// TestRandomKernelsCompile takes the calls whose fast path has a loop, since
// those are the ones that the printer rearranges.
func TestRandomKernelsCompile(t *testing.T) {
	testenv.Compiler(t)
	device := cpu.Open(cpu.Config{CacheDir: testenv.CacheDir(t)})
	defer func() {
		if err := device.Close(); err != nil {
			t.Error(err)
		}
	}()
	for seed, done := uint64(0), 0; done < *compiledCount; seed++ {
		for _, e := range experiments(t, seed) {
			program := e.call.Program()
			if program.Rank == 0 || e.faults() || e.call.Interior().Shape()[program.Rank-1] < 16 ||
				!ir.Contains[*ir.Count](e.call.kernel.code.Body) || slices.EqualFunc(e.before, e.after, slices.Equal) {
				continue
			}
			e.runOn(t, device)
			done++
			break
		}
	}
}

func (e *experiment) runOn(t *testing.T, device devices.Device) {
	kernel, err := device.Build(e.call.Program())
	if err != nil {
		t.Fatalf("%v\n%s", err, e.story)
	}
	memory, launch := e.memory(), &devices.Launch{Range: devices.Box(e.binding.Over)}
	e.call.Complete(launch)
	for i, arg := range e.binding.Args {
		launch.Args = append(launch.Args, devices.Arg{Bits: arg.Bits, Shape: arg.Shape, Stride: region.Strides(arg.Shape)})
		if i < len(memory) {
			launch.Args[i].Host = unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(memory[i]))), 8*len(memory[i]))
		}
	}
	if _, err := kernel.Run(launch); err != nil || !slices.EqualFunc(memory, e.after, slices.Equal) {
		t.Fatalf("the results differ, with error %v\n%s\n%s", err, e.story, e.call.Program().Source(devices.C))
	}
}
