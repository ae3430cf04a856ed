package translate

import (
	"cmp"
	"fmt"
	"go/token"
	"math/bits"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/lanes"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// Remarks is what the C compiler says of a call's program.
type Remarks struct {
	Compiler string
	// Marked counts the loops that are shaped for vectors, and Done those that became so.
	Done, Marked int
	// Err is set if the compiler would not say, and Missing if there is none.
	Err     error
	Missing bool
}

// Vectors tells whether the CPU runs a call's work-items as vectors.
type Vectors struct {
	// Vectorised is set if the C is shaped for vectors, unless the compiler is known to make none.
	Vectorised bool `json:"vectorised"`
	// Lanes is how many items then run in step, or 0.
	Lanes  int  `json:"lanes"`
	Masked bool `json:"masked"`
	// Form says which loop has the lanes, and how many.
	Form string `json:"form"`
	// Timed names the other forms that a run compares with the cost model's choice.
	Timed []string `json:"timed,omitempty"`
	// Scalar says why some or all of the work is done one item at a time, and is empty if none is.
	Scalar string `json:"scalar"`
	// Compiler is what the C compiler made of the loops.
	Compiler string `json:"compiler,omitempty"`
}

// vectors judges the call, and returns advice for whatever stays scalar.
func (c *Call) vectors(verdict lanes.Verdict, r Remarks) (v Vectors, advice string) {
	told := r.Err == nil && r.Marked > 0
	if told {
		v.Compiler = fmt.Sprintf("%s reports %d of the %d loops over the items as vectorised", r.Compiler, r.Done, r.Marked)
	} else if r.Err != nil && !r.Missing && verdict.Vectorised {
		v.Compiler = "that is not confirmed, as " + r.Err.Error()
	}
	if v.Vectorised = verdict.Vectorised && !r.Missing && (!told || r.Done > 0); v.Vectorised {
		v.Lanes, v.Masked, v.Form = verdict.Lanes, verdict.Masked, verdict.Form
	}
	for i := 0; i < len(verdict.Close) && !r.Missing; i++ {
		v.Timed = append(v.Timed, verdict.Close[i].String())
	}
	own, others := verdict.Obstacle, c.obstacle()
	switch {
	case r.Missing:
		v.Scalar, advice = "there is no C compiler", "install gcc or clang, or name a compiler in TANDEM_CC"
	case c.kernel.Rank == 0:
		v.Scalar, advice = "there is one work-item", "make the counter of the outermost loop an index: an int parameter before the first array"
	case c.facts.Serial:
		v.Scalar, advice = "the work-items may depend on each other, so they run in order", independenceAdvice
	case c.conflicts.Race != "":
		v.Scalar, advice = "a group's items take turns, also on a GPU, because "+c.conflicts.Race, "end the loop over the items between those two accesses"
	case !verdict.Vectorised:
		o := cmp.Or(own, others, lanes.Obstacle{Reason: "it computes too little for vectors to gain", Advice: "do more in one kernel"})
		v.Scalar, advice = o.Reason, o.Advice
	case !v.Vectorised || told && 2*r.Done <= r.Marked:
		o := cmp.Or(others, own, lanes.Obstacle{Reason: "the compiler found a loop too hard, or not worth it", Advice: "try another compiler, as with TANDEM_CC=clang"})
		v.Scalar, advice = "most likely because "+o.Reason, o.Advice
	case verdict.Partly:
		v.Scalar, advice = own.Reason, own.Advice
	}
	return v, advice
}

// obstacle returns an operation of the fast path that compilers seldom vectorise, if there is one.
func (c *Call) obstacle() lanes.Obstacle {
	outcomes := c.facts.Anywhere
	if c.facts.Interior != nil {
		outcomes = c.facts.Interior
	}
	body := opt.Specialize(c.kernel.code.Body, outcomes)
	var divides, converts bool
	var calls []string
	ir.WalkExprs(body, func(e ir.Expr) {
		switch e := e.(type) {
		case *ir.Binary:
			by, constant := e.Y.(*ir.Const)
			divides = divides || (e.Op == token.QUO || e.Op == token.REM) && e.T.IsInteger() && (!constant || e.T.Bits() == 64 && bits.OnesCount64(by.Bits) != 1)
		case *ir.Convert:
			converts = converts || e.X.Type().IsFloat() && e.T.IsInteger()
		case *ir.Call:
			if e.Func.Cost > ir.Lookup("math", "Sqrt").Cost && e.Func.Name != "Exp" && e.Func.Name != "Log" {
				calls = appendNew(calls, e.Func.Package+"."+e.Func.Name)
			}
		}
	})
	switch {
	case calls != nil:
		return lanes.Obstacle{Reason: "the C library may have no vector form of " + Briefly(calls), Advice: "write it with math.Exp, math.Log and math.Sqrt, or try gcc with glibc 2.35 or later"}
	case divides:
		return lanes.Obstacle{Reason: "vectors cannot divide such integers", Advice: "divide int32 values by a constant, or by a scalar that //tandem:constant names"}
	case ir.Contains[*ir.Check](body):
		return lanes.Obstacle{Reason: "a check may fail anywhere", Advice: guardAdvice}
	case converts:
		return lanes.Obstacle{Reason: "few processors convert vectors of floats to 64-bit integers", Advice: "convert to int32, or try another compiler, as with TANDEM_CC=clang"}
	}
	return lanes.Obstacle{}
}
