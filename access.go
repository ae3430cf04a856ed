package tandem

import (
	"sync"

	"github.com/tandemrt/tandem/internal/program"
)

// Sketch returns a kernel that can be planned and simulated, but not run. Each parameter
// is an array, of which only Name and Written count. A call of it is one task, unless
// Access gives it regions: then it has a range, and can be split.
func Sketch(name string, params ...Param) *Kernel {
	var inner []program.Param
	for _, p := range params {
		inner = append(inner, program.Param{Name: p.Name, Rank: max(1, p.Rank), Read: true, Written: p.Written})
	}
	return loaded(program.NewSketch(name, inner))
}

// Access returns the kernel with a declaration of what one work-item may do with an
// array. Each clause is a mode, and then perhaps a region:
//
//	blur.Access("dst", "write [id1, id0]").Access("src", "read [id1, id0-1:id0+2]")
//
// The modes are read, write, overwrite, reduce sum, reduce min, reduce max and none;
// docs/opencl.md describes them. A declaration is taken on trust, and [Runtime.Check]
// tests it. On a Go kernel it has no effect, since what that touches is inferred.
func (k *Kernel) Access(param string, clauses ...string) *Kernel {
	return k.derive(func(inner *program.Kernel) (*program.Kernel, error) { return inner.Declare(param, clauses...) })
}

// Let returns the kernel with a name for a number, which the regions of later calls of
// Access may use beside its scalar parameters.
func (k *Kernel) Let(name string, value Arg) *Kernel {
	return k.derive(func(inner *program.Kernel) (*program.Kernel, error) { return inner.Let(name, value.arg) })
}

// Err returns why the kernel cannot be called, or nil. Its calls report the same.
func (k *Kernel) Err() error {
	_, err := k.load()
	return err
}

func (k *Kernel) derive(change func(*program.Kernel) (*program.Kernel, error)) *Kernel {
	derived := &Kernel{name: k.name, load: sync.OnceValues(func() (*program.Kernel, error) {
		inner, err := k.load()
		if err != nil {
			return nil, err
		}
		return change(inner)
	})}
	if k.instances != nil {
		derived.instances = sync.OnceValue(func() (all []*Kernel) {
			for _, instance := range k.instances() {
				all = append(all, instance.derive(change))
			}
			return all
		})
	}
	return derived
}
