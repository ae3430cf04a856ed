package run

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/sched"
)

// definedKinds holds the names of the process's kernels, codelets and operators. A policy may
// rightly list one that a step, or a whole run, does not use, so only these can show a misspelling.
var definedKinds sync.Map

var builtinKinds = []string{"fill", "copy", "sum", "min", "max"}

// DefineKind records a name, and returns it.
func DefineKind(name string) string {
	definedKinds.LoadOrStore(name, true)
	return name
}

func isDefinedKind(name string) bool {
	_, defined := definedKinds.Load(name)
	return defined || slices.Contains(builtinKinds, name)
}

// ListedKinds holds the kinds of task that policies name in their settings. Goroutines may share it.
type ListedKinds struct {
	// unchecked is clear once all are known to be defined.
	unchecked atomic.Bool

	mu    sync.Mutex
	names []string
}

// Watch returns a policy that adds its kinds to l whenever it is made.
func (l *ListedKinds) Watch(p analyze.Policy) analyze.Policy {
	factory := p.Factory
	p.Factory = func(m sched.Machine) sched.Policy {
		made := factory(m)
		if lister, ok := made.(interface{ Kinds() []string }); ok {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.names = slices.Compact(slices.Sorted(slices.Values(append(lister.Kinds(), l.names...))))
			l.unchecked.Store(true)
		}
		return made
	}
	return p
}

// Check returns an error for a kind that is not defined. Unless it is final, one that is
// not near any other gets the benefit of the doubt, as it may be defined later.
func (l *ListedKinds) Check(final bool) error {
	if !l.unchecked.Load() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	unknown := slices.DeleteFunc(slices.Clone(l.names), isDefinedKind)
	if l.unchecked.Store(len(unknown) > 0); len(unknown) == 0 {
		return nil
	}
	var unlisted []string
	for name := range definedKinds.Range {
		if !slices.Contains(l.names, name.(string)) {
			unlisted = append(unlisted, name.(string))
		}
	}
	for _, name := range unknown {
		if _, near := suggest.Nearest(name, unlisted); near || final {
			return invalid.Errorf("the scheduler's priorities: %w", suggest.Unknown("kind of task", name, unlisted))
		}
	}
	return nil
}
