package translate

import (
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/translate/interp"
)

// unrelaxed returns the kernel without the licence of //tandem:relaxed.
func (k *Kernel) unrelaxed() *Kernel {
	code := *k.code
	code.Relaxed = false
	return &Kernel{
		Name: k.Name, Indices: k.Indices, Rank: k.Rank, Params: k.Params, Hash: k.Hash, OpenEnded: k.OpenEnded, Atomic: k.Atomic, Types: k.Types,
		code: &code, analyzer: k.analyzer, broadcast: k.broadcast, bounds: k.bounds, programs: map[string]*devices.Program{},
	}
}

// Relaxed reports whether a kernel has the directive //tandem:relaxed.
func (p *Package) Relaxed(name string) bool { return p.source.Relaxed(name) }

// Interpret has the kernels that are translated from now on run whole, on the CPU, by package
// interp, unless rounding is nil. It must be called before the package is shared.
func (p *Package) Interpret(rounding *interp.Rounding) { p.rounding = rounding }

// Interpreted reports whether the call runs in the interpreter. Its launch must not be cut, since
// each part would round the sums again.
func (c *Call) Interpreted() bool { return c.kernel.rounding != nil }

// interpreted completes a call whose kernel is interpreted. Of what inference found, it uses only
// whether devices may reorder the work-items, which can widen a tolerance but changes no result.
func (c *Call) interpreted(b Binding) *Call {
	k, how := c.kernel, interp.Call{Unordered: c.conflicts.Dependence == ""}
	for _, arg := range b.Args {
		how.Aliased = append(how.Aliased, arg.Aliased)
	}
	b.Serial, c.conflicts.Dependence = true, "it is interpreted"
	c.facts = c.findFacts(b, nil)
	k.mu.Lock()
	defer k.mu.Unlock()
	key := fmt.Sprint(how)
	if k.programs[key] == nil {
		p, _ := k.newProgram(c.facts)
		p.Source, p.Loop, k.programs[key] = nil, interp.Loop(k.code, how, k.rounding), p
	}
	c.program = k.programs[key]
	return c
}

// Handle lets a public type carry a Package that only this module can reach.
type Handle struct{ pkg *Package }

// Handle returns the handle of p.
func (p *Package) Handle() Handle { return Handle{p} }

func (h Handle) held() *Package { return h.pkg }

// PackageOf returns the package of a type that embeds a Handle.
func PackageOf(holder interface{ held() *Package }) *Package { return holder.held() }
