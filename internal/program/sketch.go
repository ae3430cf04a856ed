package program

import (
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/access"
)

// NewSketch returns a kernel with no source, whose parameters are arrays. A call of
// it is one task until a region is declared.
func NewSketch(name string, params []Param) *Kernel {
	return &Kernel{Name: name, Params: params, Sketch: true, Code: sketch{}}
}

type sketch struct{ *Call }

func (sketch) Fit(int, *Arg) error          { return nil }
func (sketch) Work(part region.Box) float64 { return float64(part.Size()) }
func (sketch) Complete(*devices.Launch)     {}

func (sketch) Bind(c *Call, _ bool) Analysis {
	if c.Kernel.Rank == 0 {
		return Analysis{Unsplittable: "it is a sketch", Parts: sketch{c}}
	}
	a := c.separate(c.Group)
	a.Parts = sketch{c}
	a.Order = c.order(a.Parts.Use)
	return a
}

func (s sketch) Use(param int, part region.Box) data.Use {
	if s.Declared != nil {
		return s.Declared[param].use(part, s.Group)
	}
	mode, _ := s.Kernel.wholeMode(param)
	return data.Use{View: s.Args[param].View, Mode: mode}
}

// wholeMode returns the mode in which a sketch uses all of an array, if that is all
// there is to say. Such a use is the fastest to make and to track.
func (k *Kernel) wholeMode(param int) (mode data.Mode, ok bool) {
	clauses := k.clauses(param)
	switch clauses[0].Mode {
	case access.Read:
		mode = data.Read
	case access.Write:
		mode = data.Write
	case access.Overwrite:
		mode = data.Overwrite
	default:
		return mode, false
	}
	return mode, len(clauses) == 1
}
