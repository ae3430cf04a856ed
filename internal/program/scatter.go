package program

import (
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/translate"
)

// Scatter is a reduced array of a Go kernel whose private copies are costly. Its work-items
// only fold values into it, so a launch may as well be given the array itself.
type Scatter struct {
	Use int // its position in Bound.Uses
	// Operator folds private copies. It is nil if the call is to have none.
	Operator *data.Operator
	// CopyCost is that of one private copy, in bytes.
	CopyCost float64
	// Density is how many times CopyCost the whole call loads and stores.
	Density float64
	// Logged is set if several launches on the CPU may share the array: see Share.
	Logged bool
}

// Scatters returns those of a call.
func (b *Bound) Scatters() (scatters []Scatter) {
	code, use := translated(b.Parts), 0
	for i := 0; i < len(b.Args) && code != nil; i++ {
		if b.Args[i].View == nil {
			continue
		}
		if code.Logged(i) || code.Private(i) && code.CopyCost(i) > 0 {
			s := Scatter{Use: use, CopyCost: code.CopyCost(i), Density: code.Traffic() / code.CopyCost(i), Logged: code.Logged(i)}
			if code.Copied(i) {
				s.Operator = goCodeOf(b.Kernel.Code).operators[i]
			}
			scatters = append(scatters, s)
		}
		use++
	}
	return scatters
}

// translated returns the translator's analysis behind a call's parts, or nil.
func translated(parts Parts) *translate.Call {
	switch p := parts.(type) {
	case goParts:
		return p.code
	case rowParts:
		return translated(p.Parts)
	}
	return nil
}

// Share tells a launch how many others on the CPU may update its Logged arrays meanwhile.
// All that share an array must be told the same number. Until it is told, a launch
// expects others in the arrays that are not private.
func (b *Bound) Share(l *devices.Launch, others int) {
	code := translated(b.Parts)
	for i := 0; i < len(l.Args) && code != nil; i++ {
		if code.Logged(i) {
			l.Args[i].Bits = uint64(others)
		}
	}
}

// assumedOthers serves launches that are not told how many share an array.
const assumedOthers = 7

// serialized returns a generated Go loop whose launches run one at a time if they share a
// declared reduction, which it updates by plain stores.
func serialized(loop func(*devices.Launch) error, params []translate.Param) func(*devices.Launch) error {
	for i, p := range params {
		if loop == nil || p.Reduction == nil || !p.Reduction.Declared {
			continue
		}
		var turn sync.Mutex
		inner := loop
		loop = func(l *devices.Launch) error {
			if l.Args[i].Bits != 0 {
				turn.Lock()
				defer turn.Unlock()
			}
			return inner(l)
		}
	}
	return loop
}
