package translate

import (
	"slices"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/cfamily"
	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/lanes"
)

const (
	// maxBroadcast arrays, of maxBroadcastBytes in all, take half of the arguments and
	// a quarter of the constant memory that OpenCL promises.
	maxBroadcast, maxBroadcastBytes = 4, 16 << 10
	// From batchedItems on, a GPU is kept busy even if each thread runs a batch of items.
	batchedItems, batch = 1 << 20, 16
	// maxPrograms ends the compiling of a "constant" that changes from call to call.
	maxPrograms = 64
	// Once a kernel has maxSizedPrograms, a call gets one for its own sizes only if it has
	// minCompiledWork, which takes about a tenth of the time of compiling.
	maxSizedPrograms, minCompiledWork = 3, 1e8
)

// findFacts gathers what a call's program may rely on. Each distinct answer costs
// a compilation, so it leaves out whatever would gain no speed.
func (c *Call) findFacts(b Binding, interior *infer.Result) cfamily.Facts {
	k := c.kernel
	f := cfamily.Facts{
		Serial: b.Serial || k.Rank == 0, Racy: c.conflicts.Race != "", Overlap: b.Serial,
		Params:   make([]cfamily.ParamFacts, len(b.Args)),
		Anywhere: slices.Repeat([]ir.Outcome{ir.MayBeTrue | ir.MayBeFalse}, k.code.Sites),
	}
	broadcast, remaining := 0, maxBroadcastBytes
	for i, arg := range b.Args {
		p, facts := k.Params[i], &f.Params[i]
		if p.Constant {
			facts.Fixed, facts.Bits = true, arg.Bits
		}
		if p.Rank == 0 {
			continue
		}
		bytes := region.Whole(arg.Shape).Size() * p.Elem.Size
		facts.Strided, facts.Columns, f.Overlap = arg.Strided, arg.Columns, f.Overlap || arg.Aliased
		switch {
		case f.Serial || arg.Aliased && !p.Written:
		case c.conflicts.Contended[i]:
			if facts.Sharing = c.sharing(i, arg); facts.Sharing == cfamily.Launch {
				f.Width, f.Batch = reducingShape(b.Over, k.Rank)
			}
		case k.broadcast[i] && broadcast < maxBroadcast && bytes <= remaining && !arg.Columns:
			facts.Broadcast, broadcast, remaining = true, broadcast+1, remaining-bytes
		}
		facts.Summation = c.summation(i, arg, facts.Sharing)
	}
	if f.Serial {
		interior = nil
	}
	f.Sizes = c.findSizes(b, interior)
	if b.Serial {
		return f
	}
	for _, site := range k.analyzer.Checks() {
		f.Anywhere[site] = c.whole.Outcomes[site]
	}
	if interior != nil {
		f.Interior = interior.Outcomes
	}
	return f
}

// reducingShape has few answers, since each is another program.
func reducingShape(over region.Box, rank int) (width, items int) {
	width, items = 256, 1
	for row := over.Shape()[rank-1]; rank > 1 && width > 4 && row < width; {
		width /= 8
	}
	if over.Size() >= batchedItems {
		items = batch
	}
	return width, items
}

// findBroadcast returns, by parameter, whether it is only read, at indices that are
// the same for all the work-items.
func findBroadcast(k *ir.Kernel) []bool {
	own := ir.VarSet{}
	for _, index := range k.Indices {
		own[index] = !k.Grouped()
	}
	varying := ir.Dependent(k.Body, own, ir.IsItems)
	var broadcast []bool
	for _, p := range k.Params {
		broadcast = append(broadcast, p.Read && !p.Written && !ir.Touches(k.Body, func(e *ir.Element, _ bool) bool {
			return e.Array == p && slices.ContainsFunc(e.Operands(), varying.In)
		}))
	}
	return broadcast
}

// program returns the program for a call, and leaves in its facts those that the program relies on.
func (k *Kernel) program(c *Call) *devices.Program {
	key := c.facts.Key()
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.programs[key] == nil && (len(k.programs) >= maxPrograms || len(k.programs) >= maxSizedPrograms && c.whole.Work < minCompiledWork) {
		c.facts.Sizes = generic(c.facts.Sizes)
		key = c.facts.Key()
	}
	f := c.facts
	if k.programs[key] == nil && len(k.programs) >= maxPrograms {
		for i := range f.Params {
			f.Params[i].Fixed, f.Params[i].Bits = false, 0
		}
		key = f.Key()
	}
	if k.programs[key] == nil {
		p, verdict := k.newProgram(f)
		p.Variants = func(via string) []*devices.Program { return k.variants(f, p, verdict, via) }
		k.programs[key] = p
	}
	return k.programs[key]
}

func (k *Kernel) newProgram(f cfamily.Facts) (*devices.Program, func() lanes.Verdict) {
	needs := cfamily.NeedsOf(k.code, f)
	p := &devices.Program{
		Name: k.Name, Float64: k.code.Uses(ir.Float64),
		Group: needs.Group, Tile: needs.Tile, LocalBytes: needs.LocalBytes, PrivateBytes: needs.PrivateBytes, ConstantBytes: needs.ConstantBytes, Atomics64: needs.Atomics64,
	}
	if !f.Serial {
		p.Rank = k.Rank
	}
	p.MayFault = slices.ContainsFunc(k.analyzer.Checks(), func(site ir.Site) bool { return f.Anywhere[site]&ir.MayBeTrue != 0 })
	for i, param := range k.Params {
		p.Params = append(p.Params, devices.Param{Name: param.Name, Rank: param.Rank, ElemBytes: param.Elem.Size, Written: param.Written, Constant: f.Params[i].Broadcast, Columns: f.Params[i].Columns})
		p.Params[i].Residuals = needs.Residuals != nil && needs.Residuals[i]
	}
	inC := sync.OnceValues(func() (string, lanes.Verdict) { return cfamily.C(k.code, f) })
	sources := map[devices.Dialect]func() string{
		devices.C: func() string {
			source, _ := inC()
			return source
		},
		devices.OpenCL: sync.OnceValue(func() string { return cfamily.OpenCL(k.code, f) }),
		devices.CUDA:   sync.OnceValue(func() string { return cfamily.CUDA(k.code, f) }),
	}
	p.Source = func(d devices.Dialect) string {
		if source := sources[d]; source != nil {
			return source()
		}
		return ""
	}
	return p, func() lanes.Verdict {
		_, verdict := inC()
		return verdict
	}
}
