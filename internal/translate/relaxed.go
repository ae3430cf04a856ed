package translate

import (
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// strict returns the twin of a relaxed kernel that rounds every operation. Unless seed
// is 0, it has the errors of opt.Perturb, and its calls must be serial.
func (k *Kernel) strict(seed uint64) *Kernel {
	code, hash := *k.code, k.Hash
	if code.Relaxed = false; seed != 0 {
		code.Body, hash = opt.Perturb(&code.Names, k.code, seed), fmt.Sprint(hash, "/", seed)
	}
	return &Kernel{
		Name: k.Name, Indices: k.Indices, Rank: k.Rank, Params: k.Params, Hash: hash, OpenEnded: k.OpenEnded, Atomic: k.Atomic, Types: k.Types,
		code: &code, analyzer: k.analyzer, broadcast: k.broadcast, bounds: k.bounds, programs: map[string]*devices.Program{},
	}
}

// Relaxed reports whether a kernel has the directive //tandem:relaxed.
func (p *Package) Relaxed(name string) bool { return p.source.Relaxed(name) }

// Perturb has the relaxed kernels that are translated from now on make random errors
// where they may round differently, unless seed is 0. Only a serial runtime may run them.
// It must be called before the package is shared.
func (p *Package) Perturb(seed uint64) { p.perturbation = seed }

// Handle lets a public type carry a Package that only this module can reach.
type Handle struct{ pkg *Package }

// Handle returns the handle of p.
func (p *Package) Handle() Handle { return Handle{p} }

func (h Handle) held() *Package { return h.pkg }

// PackageOf returns the package of a type that embeds a Handle.
func PackageOf(holder interface{ held() *Package }) *Package { return holder.held() }
