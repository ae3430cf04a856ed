// Package check tests what kernels are declared to touch against what they do.
//
// It needs nothing of a kernel's language. It runs parts of a call on private copies of the
// arrays. A write shows as a change; a read shows when poison in the elements that a part
// may not read changes what it writes, and halving the poison then names the element.
package check

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/program"
)

// Report is what a check found.
type Report struct {
	Kernels   []Kernel   `json:"kernels"`
	Problems  []Problem  `json:"problems"`
	Proposals []Proposal `json:"proposals"`
	Notes     []string   `json:"notes"`
}

// Kernel says how far a kernel was tested.
type Kernel struct {
	Name string `json:"name"`
	// Calls were made, of which Tested were tried, in so many Parts in all.
	Calls   int      `json:"calls"`
	Tested  int      `json:"tested"`
	Parts   int      `json:"parts"`
	Devices []string `json:"devices"`
}

// Problem is an element with which a kernel does what it must not.
type Problem struct {
	Kernel string `json:"kernel"`
	Param  string `json:"param"`
	Index  []int  `json:"index"`
	Text   string `json:"text"`
}

// Error implements error.
func (p Problem) Error() string {
	return fmt.Sprintf("kernel %s, parameter %s: %s", p.Kernel, p.Param, p.Text)
}

// Proposal is a declaration that passed the tests, for an array that had no region or a wrong one.
type Proposal struct {
	Kernel string `json:"kernel"`
	Param  string `json:"param"`
	Access string `json:"access"`
}

// ErrStopped ends a program after a kernel has reached outside an array.
var ErrStopped = errors.New("the check has stopped")

// Checker tests the calls of one run of a program.
type Checker struct {
	// Devices are tried in order, within a call of WhileOpen.
	Devices   []devices.Device
	WhileOpen func(func() error) error

	report  Report
	kernels map[string]*kernel
	order   []*kernel
}

// kernel is all that is known of a kernel so far.
type kernel struct {
	Kernel
	report          *Report
	shapes          map[string]int // counts the calls with each range and shapes of arrays
	spent           time.Duration
	proposed, noted map[string]bool // by parameter
	strayed         bool
}

func (k *kernel) note(text string) {
	if !slices.Contains(k.report.Notes, text) {
		k.report.Notes = append(k.report.Notes, text)
	}
}

func (k *kernel) noteOnce(param, text string) {
	if !k.noted[param] {
		k.noted[param] = true
		k.note(text)
	}
}

func (k *kernel) blame(p Problem) {
	if !slices.ContainsFunc(k.report.Problems, func(q Problem) bool { return q.Kernel == p.Kernel && q.Param == p.Param }) {
		k.report.Problems = append(k.report.Problems, p)
	}
}

// Report returns what has been found so far.
func (c *Checker) Report() *Report {
	r := Report{Kernels: []Kernel{}, Problems: append([]Problem{}, c.report.Problems...), Proposals: append([]Proposal{}, c.report.Proposals...), Notes: append([]string{}, c.report.Notes...)}
	for _, k := range c.order {
		r.Kernels = append(r.Kernels, k.Kernel)
	}
	return &r
}

// Wrap returns a program that tests calls as it comes to them, on the data that they
// would find. It then makes each without trusting its regions.
func (c *Checker) Wrap(s program.Step) program.Step {
	return program.MapCalls(s, func(call *program.Call) program.Step {
		var plain program.Step
		if call.Kernel.Builtin || call.RangeErr != nil {
			return program.Step{Node: call}
		}
		if !call.Kernel.Sketch {
			plain.Node = call.Undeclared()
		}
		return program.Step{Node: &program.Later{Like: plain, Build: func(ctx context.Context) (program.Step, error) {
			return plain, c.visit(ctx, call)
		}}}
	})
}

// Of the calls with the same shapes, the first few are tested and then ever fewer, until
// a kernel has had its time.
const firstCalls, timeForKernel = 4, 5 * time.Second

func (c *Checker) visit(ctx context.Context, call *program.Call) error {
	name := call.Kernel.Name
	k := c.kernels[name]
	if k == nil {
		k = &kernel{Kernel: Kernel{Name: name, Devices: []string{}}, report: &c.report, shapes: map[string]int{}, proposed: map[string]bool{}, noted: map[string]bool{}}
		if c.kernels == nil {
			c.kernels = map[string]*kernel{}
		}
		c.kernels[name], c.order = k, append(c.order, k)
	}
	if k.Calls++; call.Kernel.Sketch {
		k.note(name + " is a sketch, so there is nothing to test, and its calls are left out")
		return nil
	}
	if call.Over.Empty() || k.spent > timeForKernel {
		return nil
	}
	key := fmt.Sprintf("%p %v %v", call.Kernel, call.Over, call.Group)
	for _, a := range call.Args {
		if a.View != nil {
			key += fmt.Sprint(a.View.Shape)
		}
	}
	if k.shapes[key]++; k.shapes[key] > firstCalls && bits.OnesCount(uint(k.shapes[key])) > 1 {
		return nil
	}
	start := time.Now()
	err := c.testCall(ctx, call.Bind(false), k)
	if k.Tested, k.spent = k.Tested+1, k.spent+time.Since(start); err == nil && k.strayed {
		return ErrStopped
	}
	return err
}
